"""One worker's side of training: it applies the driver's splits to its rows, and builds their histograms."""

from dataclasses import dataclass, field

import numpy as np

from glassboost.data.dataset import Subset
from glassboost.errors import SettingError
from glassboost.features.base import Feature
from glassboost.features.inputs import Edges
from glassboost.kernels import boosting
from glassboost.kernels.grower_state import ROW_CHUNK
from glassboost.kernels.memory import LINE, aligned
from glassboost.kernels.row_partition import RowSample, draw_rows
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.losses import Targets
from glassboost.settings import Settings
from glassboost.training.backend import TrainingSetup
from glassboost.training.booster_state import BoosterState
from glassboost.training.cluster.limits import METRIC_POWERS
from glassboost.training.cluster.statistics import CategoryBlocks
from glassboost.training.rows import EncodedRows, TrainingRows

# the limit for one histogram for each leaf, as the driver keeps all that it may subtract from
_HISTOGRAM_BYTES = 2**32
_CHUNKS_A_THREAD = 4


@dataclass(frozen=True)
class WorkerSetup:
    """What was learned from all the rows, on which every worker must agree."""

    training: TrainingSetup
    settings: Settings
    totals: Targets  # a few weighted targets that stand for all the training rows
    firsts: dict[int, int]  # by partition: the number of its first training row
    edges: Edges | None = None
    # for each target statistic: its blocks, and its value in each of their buckets
    ordered: dict[Feature, tuple[CategoryBlocks, np.ndarray]] = field(default_factory=dict)

    def targets(self, subset: Subset) -> Targets:
        """Return a subset's targets, with class weights that follow from all the training rows."""
        task = self.training.task
        return task.weigh_classes(task.targets(subset), self.settings.class_weight, self.totals)

    def encode(self, train: Subset, validation: Subset | None, threads: int) -> EncodedRows:
        """Encode one worker's rows, as `rows.encode_rows` does a whole table's. Nothing is learned here."""
        columns = self.training.schema.encode(train.features)
        ordered = {
            feature: values[blocks.of(train, columns[feature.column])]
            for feature, (blocks, values) in self.ordered.items()
        }
        targets = self.targets(train), None if validation is None else self.targets(validation)
        pool = ThreadPool(thread_count(self.settings.n_jobs or threads))
        return EncodedRows(self.training, train, validation, *targets, columns, ordered, pool, self.edges)


class WorkerState:
    """One worker's rows and raw scores. The driver calls its public methods by name.

    Each returns an array, which is added to those of the other workers. `row_ranges` has, for each partition
    on this worker, the number of its first training row and how many it has.
    """

    def __init__(self, rows: TrainingRows, settings: Settings, row_ranges: list[tuple[int, int]]) -> None:
        self.state = BoosterState(rows, settings)
        self._row_ranges, self._pool, self._booster = row_ranges, rows.pool, self.state.booster
        self._booster.abs_sums = np.zeros_like(self._booster.abs_sums)  # for the sums over all workers
        self._grower = grower = self._booster.builders[0].grower
        leaves, self._width = grower.max_leaves, 2 * grower.table.bin_count
        if leaves * self._width * 8 > _HISTOGRAM_BYTES:
            raise SettingError(
                f"Trees of up to {leaves:,} leaves need over {_HISTOGRAM_BYTES >> 30} GB of histograms on a "
                "cluster. Lower max_depth, max_leaves or max_bin."
            )
        # An answer's few numbers lie just before its histograms, so that it travels as one array.
        slots, self._head = leaves // 2 + 1 + _CHUNKS_A_THREAD * self._pool.size, (leaves + 4) * LINE // 8
        self._room = aligned(self._head + slots * self._width, np.int64)
        grower.set(
            histograms=self._room[self._head :].reshape(slots, self._width), chunks=np.zeros(slots, ROW_CHUNK)
        )
        if settings.subsample < 1:
            grower.chosen_rows = aligned(len(rows.targets), np.uint8)
        self._drawn_by: int | None = None

    def start_tree(self, output: int, sizes: np.ndarray) -> np.ndarray:
        """Begin a tree, given all workers' sums of absolute gradients and of Hessians.

        Return the root's three totals (see `Grower.shard_totals`), its number of rows and its histogram.
        """
        booster, grower = self._booster, self._grower
        booster.abs_sums[output, 0], self._output = sizes, output
        boosting.prepare_grower(booster, output)
        if grower.chosen_rows is not None and self._drawn_by != grower.row_key:
            drawn, self._drawn_by = grower.chosen_rows, grower.row_key
            for first, rows in self._row_ranges:
                draw_rows(
                    RowSample(
                        key=grower.row_key, fraction=grower.subsample, first=first, rows=rows, drawn=drawn
                    )
                )
                drawn = drawn[rows:]
        self._pool.call_parallel(grower.start_tree, grower)
        root = np.zeros(1, np.intp)
        return self._answer(np.append(grower.shard_totals.sum(axis=0), self._count(root)), root)

    def apply_splits(
        self,
        splits: np.ndarray,
        nodes: np.ndarray,
        sets: np.ndarray,
        open_nodes: np.ndarray,
        wanted: np.ndarray,
    ) -> np.ndarray:
        """Partition the rows, and return each child's number of rows and then the `wanted` nodes' histograms.

        `splits` has the indices of the nodes that are split, `nodes` their records, and `open_nodes` their
        children's.
        """
        booster, grower, children = self._booster, self._grower, children_of(nodes)
        booster.tree_buffer[self._output, splits] = nodes
        booster.buffer_sets[self._output, : len(sets)] = sets
        grower.splits[: len(splits)] = splits
        grower.split_count = len(splits)
        grower.open_nodes[children] = open_nodes
        self._pool.run(grower.partition, grower, grower.row_tasks)
        return self._answer(self._count(children), wanted)

    def add_trees(self, trees: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """Add a round's trees to the raw scores.

        Return the result of `evaluate`, then each node's number of rows, then each node's cover.
        """
        booster = self._booster
        for output, (nodes, sets) in enumerate(trees):
            booster.tree_buffer[output, : len(nodes)], booster.buffer_sets[output, : len(sets)] = nodes, sets
            booster.buffer_sizes[output] = len(nodes), len(sets)
        self._pool.call_parallel(boosting.for_each_output, booster, boosting.apply_output.address)
        booster.round += 1
        applied = [booster.tree_buffer[output, : len(nodes)] for output, (nodes, _) in enumerate(trees)]
        return np.concatenate(
            [self.evaluate(), *(nodes[name] for name in ("rows", "cover") for nodes in applied)]
        )

    def evaluate(self) -> np.ndarray:
        """Update the gradients and Hessians, and return the sums from which `means` computes the curves.

        Those are three weighted sums and their three weights. After them come each output's sums of absolute
        gradients and of Hessians.
        """
        state, metric, sums = self.state, self.state.settings.eval_metric, np.zeros((2, 3))
        for subset, objective in enumerate(state.objectives):
            if weight := objective.total_weight:
                sums[:, subset] = objective.evaluate() * weight, weight
        if state.validation and metric != "loss":
            sums[:, 2] = state.score(metric) ** METRIC_POWERS[metric] * sums[1, 1], sums[1, 1]
        return np.append(sums, state.training.loss_state.abs_sums.sum(axis=1))

    def _count(self, nodes: np.ndarray) -> np.ndarray:
        """Record and return how many of this worker's rows are in each node."""
        spans = self._grower.spans[:, nodes].sum(axis=0, dtype=np.int64)
        self._grower.open_nodes["rows"][nodes] = rows = spans[:, 1] - spans[:, 0]
        return rows

    def _answer(self, numbers: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Return the numbers, followed by the nodes' histograms. Threads build a large node's in chunks."""
        grower, rows = self._grower, self._grower.open_nodes["rows"][nodes].tolist()
        threads = self._pool.size
        most = max(grower.chunk_rows, -(-sum(rows) // (_CHUNKS_A_THREAD * threads if threads > 1 else 1)))
        chunks = [(slot, 0) for slot in range(len(nodes))]
        chunks += [(slot, first) for slot, count in enumerate(rows) for first in range(most, count, most)]
        grower.chunks[: len(chunks)] = [
            (nodes[slot], first, min(first + most, rows[slot]), place)
            for place, (slot, first) in enumerate(chunks)
        ]
        grower.chunk_count = len(chunks)
        self._pool.run(grower.build_chunk, grower, len(chunks) * grower.table.group_count)
        for place in range(len(nodes), len(chunks)):
            grower.histograms[chunks[place][0]] += grower.histograms[place]
        answer = self._room[self._head - len(numbers) : self._head + len(nodes) * self._width]
        answer[: len(numbers)] = numbers
        return answer


def children_of(nodes: np.ndarray) -> np.ndarray:
    """Return the indices of the nodes' children: each left child, and then its sibling."""
    return (nodes["left"][:, None] + np.arange(2)).ravel()


def means(evaluation: np.ndarray, metric: str) -> np.ndarray:
    """Return the training loss, the validation loss and the metric, from the workers' summed evaluations."""
    sums, weights = evaluation[:6].reshape(2, 3)
    found = sums / np.where(weights > 0, weights, np.nan)
    found[2] = max(found[2], 0) ** (1 / METRIC_POWERS.get(metric, 1))
    return found
