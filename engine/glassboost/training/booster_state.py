"""The backend for rows in this process: their raw scores and gradients, and the kernels' memory.

`BoosterState.train` is where Python hands over to compiled code. The docstring of `glassboost.kernels`
follows one round from there.
"""

from dataclasses import dataclass

import numpy as np

from glassboost import memory
from glassboost.kernels.boosting import boost
from glassboost.kernels.records import Formula
from glassboost.kernels.table import DENSE, BinnedTable
from glassboost.kernels.walks import walk_shard
from glassboost.losses.objective import Objective
from glassboost.metrics import METRICS
from glassboost.metrics.custom import CustomMetric
from glassboost.model.forest import Forest
from glassboost.settings import Settings
from glassboost.training.memory_needs import ADVICE, MANY_SCORES, score_bytes
from glassboost.training.python_steps import PythonSteps, needs_python
from glassboost.training.rows import TrainingRows
from glassboost.training.store import TreeStore
from glassboost.training.workspace import make_booster, make_walk


@dataclass(frozen=True)
class Checkpoint:
    """All that a BoosterState needs in order to continue from some round."""

    round: int  # the number of rounds so far
    # (outputs, rows): the raw scores of the training rows, then of any validation rows
    raw: tuple[np.ndarray, ...]
    supports: np.ndarray | None  # the raw scores of the supporting models, under ordered boosting


def _stores_gradients_only(rows: TrainingRows, settings: Settings) -> bool:
    """Return whether to store no Hessians, because the table is large and the gradients determine them."""
    return (
        rows.loss.formula in (Formula.SQUARED_ERROR, Formula.LOG_LOSS, Formula.SOFTMAX)
        and rows.targets.weight is None
        and rows.binned.layout == DENSE
        and len(rows.targets) * rows.setup.task.outputs > MANY_SCORES
        and not needs_python(rows, settings)
    )


class BoosterState:
    """The raw scores, gradients and compiled booster of one run, which `train` advances by some rounds.

    It is the `backend.Backend` for rows in this process. Each worker of a cluster has one too.

    The raw scores start at the loss's initial score, at an earlier model's predictions, or at a
    checkpoint. Call `evaluate` before the first `train`, to compute the first gradients.

    Attributes
    ----------
    training, validation : Objective
        The loss on each subset, with its raw scores. `validation` is None without validation rows.
    booster : Booster
        The state of the kernels.
    python_steps : PythonSteps or None
        Runs the rounds, if the method or the loss needs Python within a round.
    supports : SupportingModels or None
        The supporting models of ordered boosting.
    """

    @memory.guarded("Training", ADVICE)
    def __init__(self, rows: TrainingRows, settings: Settings, checkpoint: Checkpoint | None = None) -> None:
        self.rows, self.setup, self.settings = rows, rows.setup, settings
        width = 1 if _stores_gradients_only(rows, settings) else 2
        scores = score_bytes(len(rows.targets), len(rows.validation or ()), self.setup.task.outputs, width)
        # The supporting models hold at least twice as many scores again.
        memory.require(scores * (3 if settings.ordered_boosting else 1), "Training", ADVICE)
        self.training = Objective(rows.loss, rows.targets, rows.pool, width=width)
        self.validation = None
        if rows.validation_targets is not None:
            self.validation = Objective(rows.loss, rows.validation_targets, rows.pool, width=0)
        self.objectives = [each for each in (self.training, self.validation) if each]
        if not checkpoint:
            self._set_first_scores()
        self.booster = make_booster(rows, settings, *(each.loss_state for each in self.objectives))
        indices = np.append(rows.binned.feature_of, 0) + self.setup.first_feature  # a leaf reads the first
        is_changed = self.setup.first_feature or len(rows.table_features) > len(rows.features)
        self._model_indices = indices if is_changed else None
        self.booster.round = rows.start.rounds if rows.start else 0
        in_python = needs_python(rows, settings)
        self.python_steps = PythonSteps(rows, settings, self.training, self.booster) if in_python else None
        self.supports = self.python_steps.supports if self.python_steps else None
        if checkpoint:
            self.restore(checkpoint)

    def _set_first_scores(self) -> None:
        """Set the raw scores to those of the model that the run continues, or else to the initial score."""
        rows = self.rows
        for objective in self.objectives:
            if rows.start is None:
                objective.set_initial_score(self.setup.base)
            elif objective is self.training:
                objective.raw[:] = rows.start_raw
            else:
                objective.raw[:] = rows.start.raw_scores(rows.validation)

    def evaluate(self) -> tuple[float, float]:
        """Update the gradients and Hessians, and return the mean training and validation loss (or NaN)."""
        return self.training.evaluate(), self.validation.evaluate() if self.validation else np.nan

    def score(self, metric: str | CustomMetric) -> float:
        """Return a metric's value on the validation rows."""
        assert self.validation is not None
        return METRICS[metric].compute(self.setup.task.loss, self.validation.targets, self.validation.raw)

    def train(self, store: TreeStore, rounds: int) -> np.ndarray:
        """Train at least one round and at most `rounds`, and add their trees to the store.

        Return the mean training and validation loss after each round, as (rounds trained, 2).
        """
        booster = self.booster
        store.make_room(booster, 1 if self.python_steps else rounds)
        if self.python_steps:
            self.python_steps.run_round()
            losses = np.array([self.evaluate()])
        else:
            booster.losses = losses = np.full((rounds, 2), np.nan)
            # This is the usual way: `boost` trains all these rounds without returning to Python.
            self.rows.pool.call_parallel(boost, booster, rounds)
            for index, objective in enumerate(self.objectives):  # the kernel wrote sums over the rows
                losses[:, index] = objective.mean(losses[:, index])
        store.accept_rounds(booster, self._model_indices)
        return losses[: booster.rounds_done]

    def checkpoint(self) -> Checkpoint:
        """Return a copy of the raw scores, from which `restore` can continue."""
        supports = self.supports.objective.raw.copy() if self.supports else None
        return Checkpoint(self.booster.round, tuple(each.raw.copy() for each in self.objectives), supports)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Set the round and the raw scores to those of a checkpoint."""
        self.booster.round = checkpoint.round
        for objective, raw in zip(self.objectives, checkpoint.raw, strict=True):
            objective.raw[:] = raw
        if self.supports:  # a fork that turns ordered boosting on starts them from the model so far
            saved = checkpoint.supports
            self.supports.objective.raw[:] = (
                self.training.raw[:, self.supports.rows] if saved is None else saved
            )

    def replay(self, forest: Forest, stop: int) -> None:
        """Add trees that were grown before to the raw scores, from the current round up to `stop`."""
        for round in range(self.booster.round, stop):
            if self.python_steps and self.supports:
                self.python_steps.write_split_gradients()
                for output in range(forest.outputs):
                    nodes = self.own_nodes(forest, round, output)
                    self.python_steps.update_leaves(nodes, forest.sets, output, sets_leaves=False)
            for objective in self.objectives:
                self.add_round(forest, round, objective)
            self.booster.round = round + 1

    def add_round(
        self, forest: Forest, round: int, objective: Objective, table: BinnedTable | None = None
    ) -> None:
        """Add one round's trees, counted from 0, to some rows' raw scores. `table` is as in `walk`."""
        for output in range(forest.outputs):
            nodes = self.own_nodes(forest, round, output)
            values = nodes["weight"] * forest.round_parameters[round]["learning_rate"]
            self.walk(nodes, forest.sets, objective, table, values=values, raw=objective.raw[output])

    def own_nodes(self, forest: Forest, round: int, output: int) -> np.ndarray:
        """Return a copy of one tree's nodes, whose feature indices count the binned table's features.

        `round` counts from 0. In the forest, the features of a model that the run continues come first.
        """
        start, stop = forest.starts[round * forest.outputs + output :][:2]
        nodes = forest.nodes[start:stop].copy()
        nodes["feature"] -= self.setup.first_feature
        self.rows.binned.point_at_parts(nodes)
        return nodes

    def walk(
        self,
        nodes: np.ndarray,
        sets: np.ndarray,
        objective: Objective,
        table: BinnedTable | None = None,
        **results: np.ndarray,
    ) -> None:
        """Send rows through a tree: those of `training` or `validation`, or others with their `table`.

        `results` are the fields of the Walk to fill: `leaves`, or `raw` together with `values`.
        """
        loss_state = objective.loss_state
        if table is None:
            table = self.rows.validation_table if objective is self.validation else self.rows.binned.table
        walk = make_walk(table, loss_state, nodes=nodes, size=len(nodes), sets=sets, **results)
        self.rows.pool.run(walk_shard, walk, loss_state.shard_count)
