"""The loss for ordering the rows within each group, or query. A row's gain is 2^relevance − 1."""

from typing import Any

import numpy as np

from glassboost.losses.base import Evaluator, Loss, Targets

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
        self._ranks = np.arange(len(targets)) - np.repeat(self.starts[:-1], sizes)
        self._ideal = self.dcg(self.gains, NDCG_AT)

    def dcg(self, scores: np.ndarray, top: int) -> np.ndarray:
        """Return each query's discounted cumulative gain over its first `top` places.

        Rows with equal scores share their places, so the order of the table does not count.
        """
        order = np.argsort(-scores)
        order = order[
            np.argsort(self.of_row[order].astype(np.min_scalar_type(len(self.starts))), kind="stable")
        ]
        scores = scores[order]
        tie = np.cumsum((self._ranks == 0) | (scores != np.roll(scores, 1))) - 1
        shared = (np.bincount(tie, self.gains[order]) / np.bincount(tie))[tie]
        return np.add.reduceat(shared * self.discounts[self._ranks] * (self._ranks < top), self.starts[:-1])

    def ndcg_by_query(self, scores: np.ndarray, top: int = NDCG_AT) -> tuple[np.ndarray, np.ndarray]:
        """Return each query's NDCG and its weight in a mean. Both are 0 for a query with no relevant row."""
        ideal = self._ideal if top == NDCG_AT else self.dcg(self.gains, top)
        return self.dcg(scores, top) / np.where(ideal > 0, ideal, 1), self.weights * (ideal > 0)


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
        from glassboost.kernels.ranking import QUERIES_A_TASK, Ranking, lambdarank_gradients

        queries = Queries(targets)
        ideal = queries.dcg(queries.gains, PAIRED_RANKS)
        job = Ranking(
            query_count=len(ideal),
            starts=queries.starts,
            order=np.argsort(queries.of_row, kind="stable"),
            gains=queries.gains / np.where(ideal > 0, ideal, 1)[queries.of_row],
            discounts=queries.discounts,
            top=PAIRED_RANKS,
            weights=queries.weights,
            odds=np.empty(len(targets)),
        )

        def evaluate(raw: np.ndarray, derivatives: np.ndarray | None) -> float:
            if derivatives is not None:
                job.set(raw=raw[0], derivatives=derivatives[0])
                pool.run(lambdarank_gradients, job, -(-len(ideal) // QUERIES_A_TASK))
            ndcg, weights = queries.ndcg_by_query(raw[0])
            counted = weights > 0
            return 1 - float(np.average(ndcg[counted], weights=weights[counted])) if counted.any() else 0.0

        return evaluate
