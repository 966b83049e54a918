"""A trained model. It holds no rows, never changes, and is safe to use from several threads."""

import os
from dataclasses import dataclass, fields, replace
from functools import cached_property, wraps
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.dataset import Subset
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.prepare import as_subset
from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema, as_table
from glassboost.errors import DataError, SettingError
from glassboost.features.views import View
from glassboost.losses import Loss
from glassboost.losses.objective import mean_loss
from glassboost.metrics import METRICS, decide
from glassboost.model.file import read_model, write_model
from glassboost.model.forest import Forest
from glassboost.model.history import History
from glassboost.model.listing import list_tree, to_dataframe
from glassboost.model.predictor import Predictor
from glassboost.model.record import TrainingRecord
from glassboost.model.shap_values import ShapValues
from glassboost.model.task import Task, checked_cutoff
from glassboost.model.tree import Tree
from glassboost.settings import Settings


def _replacing_record_fields(cls: Any) -> Any:
    """Let `dataclasses.replace` take a model's `settings` and `history`, which belong to its record."""
    init = cls.__init__

    @wraps(init)
    def __init__(self: Any, *values: Any, **named: Any) -> None:
        if changes := {name: named.pop(name) for name in ("settings", "history") if name in named}:
            named["record"] = replace(named["record"], **changes)
        init(self, *values, **named)

    cls.__init__ = __init__
    return cls


@_replacing_record_fields
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    task: Task
    schema: Schema
    views: tuple[View, ...]
    base: np.ndarray  # F_0, for each output
    forest: Forest
    record: TrainingRecord | None = None
    cutoff: float = 0.5  # the positive class is predicted where its probability is above this
    costs: tuple[float, float] | None = None  # of a false alarm and of a miss, if the cut-off weighed them

    def __repr__(self) -> str:
        return f"<Model of {self.target!r}: {self.loss.name}, {self.rounds} rounds>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the predictor, which holds addresses."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def rounds(self) -> int:
        return self.forest.rounds

    @property
    def outputs(self) -> int:
        return self.forest.outputs

    @property
    def loss(self) -> Loss:
        return self.task.loss

    @property
    def target(self) -> str:
        return self.task.roles.target

    @property
    def classes(self) -> np.ndarray | None:
        return self.task.classes

    @property
    def positive_class(self) -> Any:
        return None if self.classes is None or self.outputs > 1 else self.classes.tolist()[self.task.positive]

    @property
    def raw_unit(self) -> str:
        return self.loss.raw_unit or self.target

    @property
    def probability_note(self) -> str:
        """What to show beside the probabilities, if anything."""
        if self.class_weight is None:
            return ""
        return "Class weights distort these probabilities: they do not match how often a class occurs."

    if TYPE_CHECKING:  # as `_replacing_record_fields` has it
        settings: Settings = Settings()
    else:

        @property
        def settings(self) -> Settings:
            """The value of every setting in training. Raises `SettingError` if the model has no record."""
            return self._required_record("settings").settings

    @property
    def history(self) -> History:
        """The learning curves and the best round. Raises `SettingError` if the model has no record."""
        return self._required_record("learning curves").history

    @property
    def provenance(self) -> Provenance:
        """The tables that the model learned from, and their split; empty if that is not known."""
        return self.record.provenance if self.record else Provenance()

    @property
    def recipe(self) -> dict[str, Any]:
        """`provenance` as a dict, with the keys that a model file has."""
        return self.provenance.to_dict()

    @property
    def profile(self) -> Profile | None:
        """How each column was distributed in the training rows, if that is known."""
        return self.record.profile if self.record else None

    @property
    def class_weight(self) -> Any:
        """The class weights in training; None if there were none, or the model has no record."""
        return self.record.settings.class_weight if self.record else None

    @property
    def has_custom_loss(self) -> bool:
        """Whether the model was trained with the user's own loss function, for which `loss` stands in."""
        return self.record is not None and self.record.settings.loss != self.loss.name

    @property
    def n_jobs(self) -> int | None:
        """The most threads to predict with, as in training. None means all processors."""
        return self.record.settings.n_jobs if self.record else None

    def _required_record(self, wanted: str) -> TrainingRecord:
        if self.record is None:
            raise SettingError(f"This model keeps no record of its training, so it has no {wanted}.")
        return self.record

    def with_record(self, **changes: Any) -> "Model":
        """Return a copy in which some fields of the `TrainingRecord` have new values."""
        return replace(self, record=replace(self._required_record(" or ".join(changes)), **changes))

    def up_to(self, rounds: int) -> "Model":
        return replace(self, forest=self.forest.between(0, self.checked_rounds(rounds)))

    def with_cutoff(self, cutoff: float, costs: tuple[float, float] | None = None) -> "Model":
        """The same trees with another cut-off. `costs` are kept for scores and reports."""
        if self.loss.task != "binary":
            raise SettingError("Only a model of two classes has a cut-off.")
        other = replace(self, **checked_cutoff(cutoff, costs))
        if "_predictor" in vars(self):
            vars(other)["_predictor"] = self._predictor
        return other

    def predict_raw(self, X: Any, rounds: int | None = None, *, exposure: Any = None) -> np.ndarray:
        """Scores before the link function, after `rounds` rounds: (rows,), or (rows, classes)."""
        raw = self.raw_scores(X, rounds, exposure)
        return raw[0] if len(raw) == 1 else raw.T

    def staged_raw(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """Raw scores at F_0 and after each round: (rounds + 1, rows), or (rounds + 1, rows, classes)."""
        table, offset = self.features_and_offset(X, exposure, needs_exposure=True)
        steps = self._predictor.steps(self.schema.encode(table), table.shape[0], self.base)
        raw = steps.cumsum(axis=0) + (0 if offset is None else offset)
        return raw[:, 0] if self.outputs == 1 else raw.transpose(0, 2, 1)

    def predict(self, X: Any, rounds: int | None = None, *, exposure: Any = None) -> np.ndarray:
        return self._predictions(self.raw_scores(X, rounds, exposure))

    def predict_proba(self, X: Any, rounds: int | None = None) -> np.ndarray:
        """(rows, classes), with the classes in sorted order. For a share p, 1 − p and p."""
        if self.classes is None and self.loss.link != "logit":
            raise SettingError(f"A model with the loss {self.loss.name} has no classes, so no probabilities.")
        return self._probabilities(self.raw_scores(X, rounds))

    def answers(self, X: Any, *, exposure: Any = None) -> tuple[np.ndarray, np.ndarray | None]:
        """`predict` and, where there are classes, `predict_proba`, in one pass through the trees."""
        raw = self.raw_scores(X, None, exposure)
        return self._predictions(raw), None if self.classes is None else self._probabilities(raw)

    def _predictions(self, raw: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return self.loss.inverse_link(raw)[0]
        return self.task.numbered[decide(self.loss, raw, self.cutoff)]

    def _probabilities(self, raw: np.ndarray) -> np.ndarray:
        return self.loss.inverse_link(raw if len(raw) > 1 else raw * _SIGNS[self.task.positive]).T

    def score(self, rows: Any) -> dict[str, float]:
        """The loss and every metric that suits the task, on a Part or on a table that has the target."""
        if not isinstance(rows, Subset):
            rows = as_subset(rows, replace(self.task.roles, ignored=()), features=self.schema.names)
        subset = self.task.knowable(rows)
        targets, raw = self.task.targets(subset), self.raw_scores(subset)
        suited = {name: metric for name, metric in METRICS.items() if self.loss.task in metric.tasks}
        scores = {name: metric.at(self.cutoff)(self.loss, targets, raw) for name, metric in suited.items()}
        if self.has_custom_loss:  # the user's own loss has only derivatives
            return scores
        return {"loss": mean_loss(self.loss, targets, raw), **scores}

    def shap(self, X: Any, rounds: int | None = None, start: int = 0, *, exposure: Any = None) -> ShapValues:
        """Exact TreeSHAP of the rounds after `start`, up to `rounds`. An exposure left out is 1."""
        stop = self.checked_rounds(rounds)
        start = min(self.checked_rounds(start), stop)
        table, offset = self.features_and_offset(X, exposure, needs_exposure=False)
        return self.shap_of_encoded(self.schema.encode(table), table.shape[0], offset, start, stop)

    def shap_of_encoded(
        self, encoded: Any, rows: int, offset: np.ndarray | None, start: int, stop: int
    ) -> ShapValues:
        predictor, first = self._predictor_for(start, stop)
        values = predictor.shap(encoded, rows, len(self.schema.columns), first, first + stop - start).T
        base = np.tile(self.forest.between(start, stop).expected_values(), (rows, 1))
        if start == 0:
            base += self.base if offset is None else self.base + offset[:, None]
        if self.outputs == 1:
            values, base = values[..., 0], base[:, 0]
        return ShapValues(values, base, self.schema.names, encoded, self.classes)

    def tree(self, round: int, output: int = 0) -> Tree:
        """Rounds count from 1. With many classes, `output` is a class's place in `classes`."""
        if not (1 <= round <= self.rounds and 0 <= output < self.outputs):
            raise SettingError(
                f"The model has rounds 1 to {self.rounds} and outputs 0 to {self.outputs - 1}."
            )
        return list_tree(self.forest, round, output, self.schema.columns, self.views)

    def paths(self, X: Any, round: int, output: int = 0) -> list[list[int]]:
        """For each row, the nodes that it passes in one tree, from the root to its leaf."""
        routes = {0: [0]}
        for node in self.tree(round, output).nodes:
            routes |= {child: [*routes[node.index], child] for child in (node.left, node.right) if child}
        one = self.forest.between(round - 1, round).compact()
        one.nodes["weight"] = np.arange(len(one.nodes)) - one.starts[one.tree_of]  # so a score names a leaf
        round_parameters = one.round_parameters.copy()
        round_parameters["learning_rate"] = 1
        table, _ = self.features_and_offset(X, None, needs_exposure=False)
        predictor = Predictor(replace(one, round_parameters=round_parameters), self.views, 1)
        leaves = predictor.predict(self.schema.encode(table), table.shape[0], np.zeros(self.outputs), 1)
        return [routes[int(leaf)] for leaf in leaves[output]]

    def trees_to_dataframe(self) -> pd.DataFrame:
        """One row for each node."""
        return to_dataframe(
            [self.tree(r + 1, output) for r in range(self.rounds) for output in range(self.outputs)]
        )

    def split_gains(self) -> np.ndarray:
        """The summed gain of the splits on each column in each round: (rounds, columns)."""
        forest, width = self.forest, len(self.schema.columns)
        splits = np.flatnonzero(forest.nodes["left"])
        columns = np.array([view.column for view in self.views], np.intp)[forest.nodes["feature"][splits]]
        places = forest.tree_of[splits] // self.outputs * width + columns
        gains = np.bincount(places, forest.nodes["gain"][splits], self.rounds * width)
        return gains.reshape(-1, width).astype(float, copy=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(vars(self), path)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.views, self.n_jobs)

    def _predictor_for(self, start: int, stop: int) -> tuple[Predictor, int]:
        """A predictor, and the round in it that is our `start`. A few rounds do not pay for preparing all."""
        if "_predictor" in vars(self) or (stop - start) * 4 >= self.rounds:
            return self._predictor, start
        return Predictor(self.forest.between(start, stop), self.views, self.n_jobs), 0

    def checked_rounds(self, rounds: int | None) -> int:
        if rounds is not None and not (isinstance(rounds, Integral) and 0 <= rounds <= self.rounds):
            raise SettingError(f"rounds must be a whole number from 0 to {self.rounds}, not {rounds!r}.")
        return self.rounds if rounds is None else int(rounds)

    def raw_scores(self, X: Any, rounds: int | None = None, exposure: Any = None) -> np.ndarray:
        """Return what `predict_raw` does, but always with the shape (outputs, rows)."""
        table, offset = self.features_and_offset(X, exposure, needs_exposure=True)
        return self.raw_of_encoded(self.schema.encode(table), table.shape[0], offset, rounds)

    def raw_of_encoded(
        self, encoded: Any, rows: int, offset: np.ndarray | None, rounds: int | None
    ) -> np.ndarray:
        """Return `raw_scores` for rows that `schema.encode` has already turned into numbers."""
        rounds = self.checked_rounds(rounds)
        raw = self._predictor_for(0, rounds)[0].predict(encoded, rows, self.base, rounds)
        return raw if offset is None else raw + offset

    def features_and_offset(
        self, X: Any, exposure: Any, needs_exposure: bool
    ) -> tuple[Any, np.ndarray | None]:
        """The features, and the log of the exposure."""
        if isinstance(X, Subset):
            X, exposure = X.features, X.exposure if exposure is None else exposure
        table, name = X if type(X) is np.ndarray and X.ndim == 2 else as_table(X), self.task.roles.exposure
        if name is None:
            if exposure is not None:
                raise DataError("This model was trained without an exposure.")
            return table, None
        if exposure is None and isinstance(table, pd.DataFrame):
            names = distinct_names(table.columns)
            if needs_exposure or match([name], names)[0] >= 0:
                exposure = table.iloc[:, find_columns([name], names)[0]]
        if exposure is None and needs_exposure:
            raise DataError("This model was trained with an exposure, so pass one for these rows.")
        return table, None if exposure is None else np.log(role_array("exposure", exposure, table.shape[0]))

    _raw, _rows, _checked, _shap = raw_scores, features_and_offset, checked_rounds, shap_of_encoded


_SIGNS = (np.array([[1.0], [-1.0]]), np.array([[-1.0], [1.0]]))  # by the place of the positive class


def load(path: str | os.PathLike[str]) -> Model:
    return Model(**read_model(path))
