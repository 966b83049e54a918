"""The loss for ordering the rows within each group, or query. A row's gain is 2^relevance − 1."""

from typing import TYPE_CHECKING, Any

import numpy as np

from glassboost.losses.base import Evaluator, Loss, Targets

if TYPE_CHECKING:  # the window reads the losses' labels before the compiler has loaded
    from glassboost.kernels.ranking import Ranking

NDCG_AT = 10
PAIRED_RANKS = 30  # a pair counts if one of its rows is ranked this high


class Queries:
    """The queries of some rows, numbered in sorted order. A query's weight is the mean of its rows'."""

    def __init__(self, targets: Targets) -> None:
        assert targets.group is not None
        _, self.of_row, sizes = np.unique(targets.group, return_inverse=True, return_counts=True)
        self.starts = np.append(0, np.cumsum(sizes))
        self.weights = np.bincount(self.of_row, targets.weights) / sizes
        self.gains = np.exp2(targets.values) - 1
        self.discounts = 1 / np.log2(np.arange(sizes.max()) + 2)
        self._order = np.argsort(self.of_row, kind="stable")
        self._ideal = self.dcg(self.gains, NDCG_AT)

    def dcg(self, scores: np.ndarray, top: int) -> np.ndarray:
        """Return each query's discounted cumulative gain over its first `top` places.

        Rows with equal scores share their places, so the order of the table does not count.
        """
        return self.rank(self.job(top), scores).copy()

    def job(self, top: int) -> "Ranking":
        """Return the arguments for `rank`, which is quicker when it has ranked similar scores with them."""
        from glassboost.kernels.ranking import LANES, Ranking

        return Ranking(
            query_count=len(self.weights),
            starts=self.starts,
            order=self._order.copy(),
            gains=self.gains,
            discounts=np.append(self.discounts, np.zeros(LANES)),
            top=min(top, len(self.discounts)),
            dcg=np.empty(len(self.weights)),
        )

    def rank(self, job: "Ranking", scores: np.ndarray, pool: Any = None) -> np.ndarray:
        """Sort each query's rows in the job by these scores, and return the queries' DCG."""
        from glassboost.kernels.ranking import QUERIES_A_TASK, rank_queries
        from glassboost.kernels.thread_pool import ThreadPool

        job.raw = np.ascontiguousarray(scores, np.float64)
        (pool or ThreadPool(1)).run(rank_queries, job, -(-job.query_count // QUERIES_A_TASK))
        return job.dcg

    def ndcg_by_query(self, scores: np.ndarray, top: int = NDCG_AT) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's NDCG and its weight in a mean. Both are 0 for a query with no relevant row."""
        return self.normalised(self.dcg(scores, top), top)

    def normalised(self, dcg: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Return what `ndcg_by_query` does, from each query's DCG."""
        ideal = self._ideal if top == NDCG_AT else self.dcg(self.gains, top)
        return dcg / np.where(ideal > 0, ideal, 1), self.weights * (ideal > 0)


class LambdaMART(Loss):
    """LambdaMART's pairwise gradients for NDCG. They come from no loss, so 1 − NDCG is reported as one."""

    name, label, task, metric, raw_unit = "lambdamart", "LambdaMART", "ranking", "ndcg", "ranking score"
    needs, allowed = "group", "a relevance from 0 to 255"
    reported_label = f"1 − NDCG@{NDCG_AT}"

    def accepts(self, values: np.ndarray) -> np.ndarray:
        return (values >= 0) & (values <= 255)

    def typical_hessian(self, targets: Targets) -> float:
        return 0.1

    def evaluator(self, targets: Targets, pool: Any) -> Evaluator:
        from glassboost.kernels.ranking import LANES, QUERIES_A_TASK, SCRATCH_ARRAYS, lambdarank_gradients

        queries = Queries(targets)
        job, ideal = queries.job(NDCG_AT), queries.dcg(queries.gains, PAIRED_RANKS)
        stride = len(queries.discounts) + LANES
        job.set(
            paired=PAIRED_RANKS,
            ideal=np.where(ideal > 0, ideal, 1),
            weights=queries.weights,
            scratch=np.zeros((pool.size, SCRATCH_ARRAYS, stride)),
            stride=stride,
        )

        def evaluate(raw: np.ndarray, derivatives: np.ndarray | None) -> float:
            ndcg, weights = queries.normalised(queries.rank(job, raw[0], pool), NDCG_AT)
            if derivatives is not None:
                job.derivatives = derivatives[0]
                pool.run(lambdarank_gradients, job, -(-len(ideal) // QUERIES_A_TASK))
            counted = weights > 0
            return 1 - float(np.average(ndcg[counted], weights=weights[counted])) if counted.any() else 0.0

        return evaluate
