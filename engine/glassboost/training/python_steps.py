"""A round of boosting with some steps in Python, for the methods and losses that `boost` does not cover.

GOSS, first-order boosting and ordered boosting choose splits by other gradients than the true ones. Some
losses compute their gradients in Python, or set their leaves by another rule than a Newton step. The trees
are still grown by the same kernels.
"""

from dataclasses import replace

import numpy as np

from glassboost.kernels import boosting
from glassboost.kernels.boosting import Booster
from glassboost.kernels.memory import aligned
from glassboost.kernels.row_partition import RowSample, draw_rows
from glassboost.kernels.walks import walk_shard
from glassboost.losses.objective import Objective
from glassboost.settings import Settings
from glassboost.training.leaf_weights import newton_steps, set_leaves
from glassboost.training.ordered_boosting import SupportingModels
from glassboost.training.rows import TrainingRows
from glassboost.training.workspace import make_walk


def needs_python(rows: TrainingRows, settings: Settings) -> bool:
    """Return whether a round needs PythonSteps, so that it cannot run in the compiled loop alone."""
    changes_gradients = settings.first_order or settings.ordered_boosting or settings.sampling == "goss"
    return changes_gradients or rows.loss.formula is None or rows.loss.solves_leaves


def one_side_sample(sizes: np.ndarray, settings: Settings, round: int) -> np.ndarray:
    """Return each row's factor under gradient-based one-side sampling (GOSS), from its absolute gradient.

    The factor is 1 for the largest gradients, (1 − top_rate) / other_rate for a random sample of the other
    rows, and 0 for the rest.
    """
    count = len(sizes)
    top = int(settings.top_rate * count + 0.5)
    others = min(max(int(settings.other_rate * count + 0.5), 1), count - top)
    chances = np.random.default_rng([settings.random_state, 2, round]).random(count)
    # Ties in size are broken at random, not by the order of the table.
    is_kept = _is_among_lowest(sizes * (-1 - 1e-9 * chances[::-1]), top)
    is_drawn = _is_among_lowest(chances + is_kept, others)
    return is_kept + is_drawn * ((1 - settings.top_rate) / settings.other_rate)


def _is_among_lowest(values: np.ndarray, count: int) -> np.ndarray:
    """Return a mask of the `count` lowest values. Of equal ones, the first are taken."""
    if count == 0:
        return np.zeros(len(values), bool)
    last = np.partition(values, count - 1)[count - 1]  # several times as quick as argpartition
    is_low = values < last
    is_low[np.flatnonzero(values == last)[: count - np.count_nonzero(is_low)]] = True
    return is_low


class PythonSteps:
    """Runs one round at a time, and writes the split gradients or the leaf weights between the kernels."""

    def __init__(self, rows: TrainingRows, settings: Settings, train: Objective, booster: Booster) -> None:
        self._rows, self._settings, self._train, self._booster = rows, settings, train, booster
        loss_state, count = train.loss_state, len(rows.targets)
        # The grower overwrites the split gradients, so they are a copy where the true ones set the leaves.
        self._keeps_gradients = settings.first_order or settings.ordered_boosting
        self._sets_leaves = self._keeps_gradients or rows.loss.solves_leaves
        self.supports = SupportingModels(rows, train.raw) if settings.ordered_boosting else None
        self.factors: np.ndarray | None = None  # by row, where not all count once
        self._drawn = aligned(count, np.uint8, np.ones)
        self._directions = booster.builders[0].grower.table.features["monotone"]
        self._walk = make_walk(rows.binned.table, loss_state, leaves=np.empty(count, np.int32))
        if self._keeps_gradients:
            booster.split_gradients = aligned(loss_state.derivatives.shape, np.float64)
        booster.abs_sums = loss_state.abs_sums.copy()
        booster.applies_at_once = not self._sets_leaves
        for builder in booster.builders if settings.sampling == "goss" else ():
            builder.grower.chosen_rows = self._drawn

    def write_split_gradients(self) -> None:
        """Write the gradients and Hessians that will choose this round's splits, and set `factors`."""
        booster, settings, train = self._booster, self._settings, self._train
        split_gradients = booster.split_gradients[:, : len(self._drawn)]
        if self._keeps_gradients:
            split_gradients[:] = self.supports.derivatives() if self.supports else train.derivatives
        if settings.first_order:
            split_gradients[..., 1] = train.targets.weights
        if settings.sampling == "goss":
            self.factors = one_side_sample(
                np.abs(split_gradients[..., 0]).sum(axis=0), settings, booster.round
            )
            self._drawn[:] = self.factors > 0
            booster.row_factors = self.factors
        elif settings.subsample < 1 and self._sets_leaves:
            boosting.prepare_grower(booster)
            key, drawn = booster.builders[0].grower.row_key, self._drawn
            draw_rows(RowSample(key=key, fraction=settings.subsample, rows=len(drawn), drawn=drawn))
            self.factors = drawn.astype(np.float64)
        self._rows.pool.run(boosting.sum_split_gradients, booster, train.loss_state.shard_count)

    def run_round(self) -> None:
        """Grow one tree for each output, set its leaves if need be, and add it to the raw scores."""
        booster, pool = self._booster, self._rows.pool
        self.write_split_gradients()
        pool.call_parallel(boosting.for_each_output, booster, boosting.grow_output.address)
        if self._sets_leaves:
            for output, (size, _) in enumerate(booster.buffer_sizes):
                self.update_leaves(
                    booster.tree_buffer[output, :size], booster.buffer_sets[output], output, sets_leaves=True
                )
            pool.call_parallel(boosting.for_each_output, booster, boosting.apply_output.address)
        boosting.finish_round(booster)

    def update_leaves(self, nodes: np.ndarray, sets: np.ndarray, output: int, sets_leaves: bool) -> None:
        """Set a tree's leaf weights if `sets_leaves`, and add its splits to any supporting models."""
        self._walk.set(nodes=nodes, size=len(nodes), sets=sets)
        self._rows.pool.run(walk_shard, self._walk, self._walk.shard_count)
        leaves, factors, supports = self._walk.leaves, self.factors, self.supports
        if sets_leaves:
            steps = self._steps(self._train, output, leaves, len(nodes), factors)
            set_leaves(nodes, steps, self._directions)
        if supports:
            groups = supports.models * np.int32(len(nodes)) + leaves[supports.rows]
            factors = supports.learns if factors is None else supports.learns * factors[supports.rows]
            steps = self._steps(supports.objective, output, groups, supports.count * len(nodes), factors)
            supports.objective.raw[output] += (steps * self._settings.learning_rate)[groups]

    def _steps(
        self, objective: Objective, output: int, groups: np.ndarray, count: int, factors: np.ndarray | None
    ) -> np.ndarray:
        """Return the best step for each of `count` groups of rows, by Newton's rule or the loss's own."""
        if not self._rows.loss.solves_leaves:
            assert objective.derivatives is not None
            G, H = (
                np.bincount(groups, each if factors is None else each * factors, count)
                for each in objective.derivatives[output].T
            )
            return newton_steps(G, H, self._settings)
        targets, bound = objective.targets, self._settings.max_delta_step or np.inf
        if factors is not None:
            targets = replace(targets, weight=targets.weights * factors)
            groups = np.where(factors > 0, groups, np.int32(-1))
        steps = self._rows.loss.of_output(output).best_steps(
            targets, objective.raw[output], groups, count, self._rows.pool
        )
        return np.clip(steps, -bound, bound)
