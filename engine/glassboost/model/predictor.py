"""Preparing a forest for the prediction and SHAP kernels, and running those on rows."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from glassboost import memory
from glassboost.data.ragged import ranges
from glassboost.features.base import Feature
from glassboost.features.inputs import Edges, FeatureValues, are_plain
from glassboost.features.text import TextFeature
from glassboost.kernels import shap_row, shapley
from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import aligned
from glassboost.kernels.prediction import PredictionJob, Trees, list_all_top_splits, predict
from glassboost.kernels.records import MOST_IN_SET, RULE
from glassboost.kernels.routing import BLOCK, TOP_SPLIT
from glassboost.kernels.shap_paths import PATH, Paths, find_paths
from glassboost.kernels.thread_pool import ThreadPool, thread_count
from glassboost.model.forest import Forest
from glassboost.model.shap_pairs import by_pair_of_columns, pairs_on_branches

_EDGES_A_FEATURE = MOST_IN_SET - 1
_BYTES_A_TASK = 2**16  # of bin indices, which should stay in the cache while every tree reads them
_SHAP_BYTES_A_TASK = 2**19  # of results, likewise
_READY_VALUES = 2**14  # that each thread keeps room for, to predict a few rows at once
_VISITS_A_THREAD = 100_000  # of a row to a tree; fewer are done before a thread would wake
# Work below these sizes ends too soon for Ctrl-C to matter, and is not worth handing to another thread.
_LONG_PREDICTION = 10**8  # rows times trees and features
_LONG_SHAP = 10**8  # rows times nodes and features
_COMPUTED_VALUES = 2**24  # of features that are not columns as they stand, held at one time
_PAIR_VALUES = 2**22  # of SHAP interactions, held at one time while they are summed up
_IN_PIECES = "Take fewer rows at a time, or score a file, which is read in pieces."


class _Extent(NamedTuple):
    """The most nodes, depth and quadrature points that any tree of a forest has."""

    size: int
    depth: int
    points: int


class Predictor:
    """Computes a forest's raw scores and SHAP values.

    Rows are first binned with the forest's own thresholds as edges, so that every split compares single
    bytes. A feature with more thresholds than a byte can tell apart is binned several times, each time with
    some of them. `encoded` is always the result of `Schema.encode`, and `base` the initial score of each
    output.

    SHAP gives one value to each column, for all the features that read it alone, and one to each combination
    of columns that some feature reads. Each combination's value is then shared equally among its columns.
    """

    def __init__(self, forest: Forest, features: Sequence[Feature], n_jobs: int | None) -> None:
        self.forest, self._n_jobs, nodes = forest, n_jobs, forest.nodes
        self._local = threading.local()
        rules, is_split = np.zeros(len(nodes), RULE), nodes["left"] > 0
        for name in RULE.names or ():
            rules[name] = nodes[name] * is_split  # a kernel may read a leaf's rule, which no file vouches for
        splits = np.flatnonzero(is_split)
        by_column = np.argsort([feature.column for feature in features], kind="stable")
        place = np.argsort(by_column)[nodes["feature"][splits]]
        thresholds, is_set = nodes["threshold"][splits], nodes["set_bytes"][splits] > 0

        order = np.argsort(thresholds)
        order = order[np.argsort(place[order].astype(np.min_scalar_type(len(features))), kind="stable")]
        splits, place, thresholds, is_set = splits[order], place[order], thresholds[order], is_set[order]
        opens_feature = np.diff(place, prepend=-1) > 0
        is_new = opens_feature | ((thresholds != np.roll(thresholds, 1)) & ~is_set)
        number = np.cumsum(is_new) - 1
        rank = (number - np.maximum.accumulate(np.where(opens_feature, number, 0))) % _EDGES_A_FEATURE
        opens_binned = is_new & (rank == 0)
        rules["feature"][splits] = binned = np.cumsum(opens_binned) - 1
        rules["cut"][splits[~is_set]] = rank[~is_set] + 1

        self._features = [features[index] for index in by_column[place[opens_binned]]]
        columns = np.array([feature.column for feature in self._features], np.int64)
        self._plain_columns = columns if are_plain(self._features) else None
        self._combinations = sorted(
            {tuple(sorted(f.credited)) for f in self._features if len(f.credited) > 1}
        )
        shap_places = columns + len(self._combinations)  # the combinations' values come first
        place_of = {combination: place for place, combination in enumerate(self._combinations)}
        for index, feature in enumerate(self._features if place_of else ()):
            shap_places[index] = place_of.get(tuple(sorted(feature.credited)), shap_places[index])
        levels = np.array([feature.levels for feature in self._features], np.int64)
        counts = np.where(levels, levels - 1, np.bincount(binned[is_new], minlength=len(levels)))
        values = ranges(counts * 0, counts) + 0.5
        values[np.repeat(levels == 0, counts)] = thresholds[is_new & ~is_set]
        self._edges = Edges(values, counts)
        self._trees = Trees(
            rules=rules,
            values=forest.values,
            covers=np.ascontiguousarray(nodes["cover"]),
            columns=shap_places,
            starts=forest.starts,
            sets=forest.sets,
            outputs=forest.outputs,
            top_splits=np.empty(len(splits), TOP_SPLIT),  # what is not written takes no memory
            top_starts=np.zeros(len(forest.starts), np.int64),
        )
        list_all_top_splits(self._trees, len(forest.starts) - 1)

    def _make_job(
        self, numbers: FeatureValues, first: int, stop: int, out: np.ndarray, task_rows: int, workers: int
    ) -> PredictionJob:
        """Return the kernel's arguments for the rounds from `first` up to `stop`."""
        stride = -(-task_rows // BLOCK) * BLOCK + 64
        return PredictionJob(
            trees=self._trees,
            first_tree=self.forest.steps_before(first) * self.forest.outputs,
            end_tree=self.forest.steps_before(stop) * self.forest.outputs,
            inputs=numbers.inputs(self._edges),
            task_rows=task_rows,
            stride=stride,
            out=out,
            out_stride=out.shape[-1],
            bin_indices=aligned(workers * len(self._features) * stride, np.uint8),
        )

    def _workers(self, visits: int) -> int:
        """Return how many threads to use. Each call asks anew, since a limit may hold for just that call."""
        useful = visits * self.forest.outputs // _VISITS_A_THREAD
        return min(thread_count(self._n_jobs), useful) if useful > 1 else 1

    def predict(self, encoded: Any, rows: int, base: np.ndarray, rounds: int, own: Any = None) -> np.ndarray:
        """Return the raw scores after `rounds` rounds, as (outputs, rows).

        `own` gives some features' values outright; see `FeatureValues`.
        """
        if 0 < rows <= self._few_rows and type(encoded) is np.ndarray and self._plain_columns is not None:
            return self._predict_few(encoded.take(self._plain_columns, axis=1), rows, base, rounds)
        if rows == 1 and type(encoded) in (list, np.ndarray) and not own:
            columns = encoded if type(encoded) is list else encoded.T
            return self._predict_few([read(columns) for read in self._row_readers], 1, base, rounds)
        job = f"Predicting {rows:,} rows"
        memory.require(2 * 8 * len(base) * rows, job, _IN_PIECES)  # the scores, and what is made of them
        with memory.guarded(job, _IN_PIECES):
            raw = np.repeat(base[:, None], rows, axis=1)
            if rows <= self._rows_at_once or own or not _has_plain_arrays(encoded):
                self._add(self._trees, encoded, rounds, raw, own)
                return raw
            for start in range(0, rows, self._rows_at_once):
                part = slice(start, start + self._rows_at_once)
                piece = raw[:, part].copy()
                self._add(
                    self._trees, [each if each is None else each[part] for each in encoded], rounds, piece
                )
                raw[:, part] = piece
        return raw

    @cached_property
    def _rows_at_once(self) -> int:
        """How many rows to compute the features for at a time. An imported model may have thousands."""
        return max(_COMPUTED_VALUES // max(sum(not are_plain([each]) for each in self._features), 1), 2**12)

    @cached_property
    def _row_readers(self) -> list[Callable[[Any], float]]:
        """For each binned feature, the function that computes it from the encoded columns of one row."""
        return [_one_row_reader(feature) for feature in self._features]

    @cached_property
    def _few_rows(self) -> int:
        """The most rows that `_predict_few` takes. More would be worth a second thread, or much memory."""
        by_work = 2 * _VISITS_A_THREAD // len(self.forest.starts)
        return max(min(BLOCK, by_work, _READY_VALUES // (len(self._features) + self.forest.outputs)), 1)

    def _predict_few(self, values: Any, rows: int, base: np.ndarray, rounds: int) -> np.ndarray:
        """Return a few rows' raw scores from their features' values.

        Setting up a job takes longer than the rows do, so each thread keeps one ready.
        """
        ready = getattr(self._local, "ready", None)
        if ready is None or ready[0] != rounds:
            inputs, raw = (
                np.empty((self._few_rows, len(self._features))),
                np.empty((len(base), self._few_rows)),
            )
            numbers = FeatureValues(self._features, inputs, len(inputs), np.arange(len(self._features)))
            job = self._make_job(numbers, 0, rounds, raw, len(inputs), 1)
            ready = self._local.ready = rounds, inputs, raw, job
        _, inputs, raw, job = ready
        inputs[:rows], raw[:, :rows], job.task_rows = values, base[:, None], rows
        predict(job)
        return raw[:, :rows].copy()

    def steps(self, encoded: Any, rows: int, base: np.ndarray) -> np.ndarray:
        """Return the initial score and what each round adds to it, as (rounds + 1, outputs, rows)."""
        forest = self.forest
        shape = (len(forest.round_parameters) + 1, forest.outputs, rows)
        job, advice = f"Scoring {rows:,} rows at every round", "Take fewer rows at a time."
        memory.require(2 * 8 * math.prod(shape), job, advice)
        steps = np.zeros(shape)
        steps[0] = base[:, None]
        self._add(self._trees.copy(outputs=len(forest.starts)), encoded, forest.rounds, steps[1:])
        if forest.members is None:
            return steps
        return np.add.reduceat(steps, [0, *(forest.steps_before(each) + 1 for each in range(forest.rounds))])

    def _add(self, trees: Trees, encoded: Any, rounds: int, out: np.ndarray, own: Any = None) -> None:
        """Add the values of the first `rounds` rounds' trees to `out`, whose last axis is the rows."""
        rows = out.shape[-1]
        numbers = FeatureValues(self._features, encoded, rows, self._plain_columns, own)
        workers = self._workers(rows * (self.forest.steps_before(rounds) + 8))
        blocks = min(_BYTES_A_TASK // (len(self._features) + 8), rows // workers) // BLOCK
        task_rows = min(max(blocks, 1), 8) * BLOCK
        job = self._make_job(numbers, 0, rounds, out, task_rows, workers)
        job.trees = trees
        is_long = rows * (job.end_tree + len(self._features)) > _LONG_PREDICTION
        _run(predict, job, numbers, task_rows, workers, is_long)

    @memory.guarded("SHAP", _IN_PIECES)
    def shap(self, encoded: Any, rows: int, width: int, first: int, stop: int, is_piece: bool) -> np.ndarray:
        """Return the SHAP values of the rounds from `first` up to `stop`, as (outputs, width, rows).

        A few rows have a quicker kernel, which rounds differently. With `is_piece` it is not used, so that
        the last digits do not depend on how a table was cut into pieces.
        """
        is_few = rows < shap_row.FEW_ROWS and not is_piece
        return self._by_column(self._shapley(encoded, rows, width, range(first, stop), is_few))

    @memory.guarded("SHAP interactions", _IN_PIECES)
    def shap_interactions(self, encoded: Any, rows: int, width: int, stop: int) -> np.ndarray:
        """Return the interaction values of the first `stop` rounds, as (outputs, width, width, rows)."""
        players, job = len(self._combinations) + width, f"SHAP interactions for {rows:,} rows"
        memory.require(12 * self.forest.outputs * players**2 * (rows + 1), job, "Take fewer rows at a time.")
        shap, (first, second), halves = self._by_pair(encoded, rows, width, stop)
        matrix, diagonal = np.zeros((self.forest.outputs, width, width, rows)), np.arange(width)
        matrix[:, first, second] = matrix[:, second, first] = halves
        matrix[:, diagonal, diagonal] = shap - matrix.sum(axis=2)
        return matrix

    @memory.guarded("SHAP interactions", _IN_PIECES)
    def interaction_sizes(
        self, encoded: list[Any], weights: np.ndarray, stop: int, output: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return what `Model.interaction_sizes` does. The rows go in pieces, and no matrix is built."""
        values_a_row = self.forest.outputs * (len(self._pairs) + len(encoded))
        step, sizes, own = max(_PAIR_VALUES // values_a_row, shapley.ROWS), np.zeros(1), 0.0
        for some in np.split(np.arange(len(weights)), range(step, len(weights), step)):
            piece = [each if each is None else each[some] for each in encoded]
            shap, pairs, halves = self._by_pair(piece, len(some), len(encoded), stop)
            for side in pairs:
                np.subtract.at(shap[output], side, halves[output])
            sizes = sizes + 2 * np.abs(halves[output]) @ weights[some]
            own += (np.abs(shap[output]) @ weights[some]).sum()
        return pairs.T, sizes, own

    def _by_pair(self, encoded: Any, rows: int, width: int, stop: int) -> tuple[np.ndarray, ...]:
        """Return the SHAP values, the pairs of columns as (2, pairs), and half of each pair's effect."""
        players = len(self._combinations) + width
        found = self._shapley(encoded, rows, width, range(stop), False, self._pairs)
        pairs, halves = by_pair_of_columns(
            found[:, :players], self._pairs, found[:, players:], self._combinations
        )
        return self._by_column(found[:, :players]), pairs.T, halves

    @cached_property
    def _pairs(self) -> np.ndarray:
        places = np.append(self._trees.columns, 0)  # a forest of leaves alone has no features
        return pairs_on_branches(self.forest, places[self._trees.rules["feature"]])

    def _by_column(self, found: np.ndarray) -> np.ndarray:
        """Add each combination's SHAP values to those of its columns, and return the columns'."""
        values = found[:, len(self._combinations) :]
        for place, combination in enumerate(self._combinations):
            values[:, combination] += found[:, [place]] / len(combination)
        return values

    def _shapley(
        self,
        encoded: Any,
        rows: int,
        width: int,
        rounds: range,
        is_few: bool,
        pairs: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the values of the combinations, the columns and any `pairs`, as (outputs, those, rows)."""
        forest, columns = self.forest, len(self._combinations) + width
        first, stop = rounds.start, rounds.stop
        step = 1 if is_few else shapley.ROWS
        first_tree, end_tree = (forest.steps_before(each) * forest.outputs for each in (first, stop))
        nodes = int(forest.starts[end_tree] - forest.starts[first_tree])
        workers = self._workers(rows * nodes * (2 if is_few else 1) // (4 * forest.outputs))
        count, stride = columns + (0 if pairs is None else len(pairs)), -(-rows // step) * step + 8
        memory.require(8 * forest.outputs * (count + 1) * stride, f"SHAP for {rows:,} rows", _IN_PIECES)
        out = aligned((forest.outputs, count, stride), np.float64)
        most_rows = shapley.ROWS * min(max(_SHAP_BYTES_A_TASK // (8 * shapley.ROWS * max(count, 1)), 2), 8)
        tasks = -(-rows // (most_rows * workers)) * workers
        task_rows = max(-(-rows // (max(tasks, 1) * step)), 1) * step
        numbers = FeatureValues(self._features, encoded, rows, self._plain_columns)
        places, weights = _quadrature(self._extent.points + shap_row.POINTS)
        job = shapley.ShapJob(
            rows=self._make_job(numbers, first, stop, out, task_rows, workers),
            paths=self._paths,
            column_count=count,
            points=places,
            point_weights=weights,
            scratches=[_shap_scratch(self._extent, is_few) for _ in range(workers)],
        )
        kernel = shap_row.explain_rows if is_few else shapley.explain
        if pairs is not None:
            pair_places = np.zeros((columns, columns), np.int32)
            pair_places[*pairs.T] = pair_places[*pairs.T[::-1]] = np.arange(columns, count)
            job.set(pair_places=pair_places, pair_stride=columns)
            kernel = shapley.explain_pairs
        is_long = max(rows, shapley.ROWS) * (nodes + len(self._features)) > _LONG_SHAP
        _run(kernel, job, numbers, task_rows, workers, is_long)
        return out[..., :rows]

    @cached_property
    def _paths(self) -> Paths:
        count = len(self.forest.starts) - 1
        paths = Paths(
            trees=self._trees,
            nodes=np.zeros(len(self.forest.nodes), PATH),
            most_columns=np.zeros(count, np.int32),
        )
        find_paths(paths, count)
        return paths

    @cached_property
    def _extent(self) -> _Extent:
        return _Extent(
            int(np.diff(self.forest.starts).max(initial=1)),
            int(self._paths.nodes["depth"].max(initial=0)),
            (int(self._paths.most_columns.max(initial=0)) + 1) // 2,
        )


def _shap_scratch(extent: _Extent, is_few: bool) -> shapley.ShapScratch:
    """Return one thread's working memory, for the kernel of a few rows or for the others."""
    size, depth, points = extent
    if is_few:
        return shapley.ShapScratch(terms=aligned((size, shap_row.NODE_TERMS), np.float64, np.empty))
    products, sums, slopes, parts = aligned((4, depth + 1, points, shapley.ROWS), np.float64)
    return shapley.ShapScratch(
        moves=np.zeros(2 * size, shapley.MOVE),
        levels=np.zeros(depth + 2, shapley.LEVEL),
        terms=np.zeros(size * points * shapley.TERMS),
        products=products,
        sums=sums,
        slopes=slopes,
        parts=parts,
    )


def _run(
    kernel: Kernel, job: Any, numbers: FeatureValues, task_rows: int, workers: int, is_long: bool
) -> None:
    """Run the kernel on all the rows, `task_rows` to a task. Ctrl-C can stop it if `is_long`."""
    pool, tasks = ThreadPool(workers), -(-numbers.rows // task_rows)
    if is_long:
        job.numbers = numbers  # the job has only their addresses, and after Ctrl-C it may outlive this call
        pool.run_interruptibly(kernel, job, tasks)
    else:
        pool.run(kernel, job, tasks)


def _has_plain_arrays(encoded: Any) -> bool:
    """Return whether the rows are a list of columns, none of which is free text."""
    return type(encoded) is list and all(each is None or type(each) is np.ndarray for each in encoded)


def _one_row_reader(feature: Feature) -> Callable[[Any], float]:
    """Return a function that computes the feature from the encoded columns of one row."""
    first, columns = feature.column, feature.columns
    if are_plain([feature]):
        return lambda encoded: encoded[first].item()
    if isinstance(feature, TextFeature):  # its number, the length, does not determine it
        return lambda encoded: feature.values(encoded).item()
    read = lru_cache(1024)(feature.read_one)
    if len(columns) == 1:
        return lambda encoded: read(encoded[first].item())
    return lambda encoded: read(*[encoded[column].item() for column in columns])


@cache
def _quadrature(most: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the points and weights of the Gauss-Legendre rules on (0, 1) with 1 to `most` points, joined."""
    places, weights = np.concatenate(
        [np.polynomial.legendre.leggauss(n + 1) for n in range(max(most, 1))], axis=1
    )
    return (places + 1) / 2, weights / 2
