"""What a model holds, and the steps from a table to raw scores that all its uses share."""

from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.dataset import Subset
from glassboost.data.init_scores import init_score_array
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema, as_table
from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature
from glassboost.losses import Loss
from glassboost.model.bag_record import BagRecord
from glassboost.model.forest import Forest
from glassboost.model.history import History
from glassboost.model.intervals import Intervals
from glassboost.model.predictor import Predictor
from glassboost.model.recalibration import Recalibration
from glassboost.model.record import TrainingRecord
from glassboost.model.source import ModelSource
from glassboost.model.task import Task
from glassboost.model.wording import Phrase
from glassboost.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class ModelBase:
    """The fields and properties of a `Model`, whose docstring describes them."""

    task: Task
    schema: Schema
    features: tuple[Feature, ...]
    base: np.ndarray
    forest: Forest
    record: TrainingRecord | None = None
    cutoff: float = 0.5
    costs: tuple[float, float] | None = None
    n_jobs: int | None = None
    source: ModelSource | None = None
    intervals: Intervals | None = None
    recalibration: Recalibration | None = None
    wording: tuple[Phrase, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """Return the fields to pickle. The cached predictor is left out, since it holds memory addresses."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def rounds(self) -> int:
        """The number of boosting rounds."""
        return self.forest.rounds

    @property
    def outputs(self) -> int:
        """The raw scores that a row gets: 1, or one for each of several quantiles or over two classes."""
        return self.forest.outputs

    @property
    def loss(self) -> Loss:
        """The loss that training minimised, with its link function."""
        return self.task.loss

    @property
    def target(self) -> str:
        """The name of the column that the model predicts."""
        return self.task.roles.target

    @property
    def formulas(self) -> dict[str, str]:
        """The text of each formula column, by its name."""
        return self.schema.shaping.texts

    @property
    def where(self) -> list[str]:
        """The conditions that the training rows had to meet."""
        return self.schema.shaping.where

    @property
    def classes(self) -> np.ndarray | None:
        """The target's classes in sorted order, or None if the target is a number."""
        return self.task.classes

    @property
    def quantiles(self) -> tuple[float, ...]:
        """The quantile of each column of `predict`, if there are several; otherwise empty."""
        return self.loss.quantiles

    @property
    def positive_class(self) -> Any:
        """Of two classes, the one that a high raw score points to; otherwise None."""
        return None if self.classes is None or self.outputs > 1 else self.classes.tolist()[self.task.positive]

    @property
    def raw_unit(self) -> str:
        """The unit of raw scores and SHAP values, such as log-odds."""
        return self.loss.raw_unit or self.target

    @property
    def probability_note(self) -> str:
        """A warning to show beside the probabilities, or "" if they need none."""
        if self.class_weight is None or self.recalibration:
            return ""
        return "Class weights distort these probabilities: they do not match how often a class occurs."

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
    def bag(self) -> BagRecord | None:
        """The members and the out-of-fold scores, or None if the model is a single sequence of trees."""
        return self.record.bag if self.record else None

    @property
    def is_refitted(self) -> bool:
        """Whether this is a final model from `refit`, which has learned from its held-out rows too."""
        return self.record is not None and self.record.judged is not None

    @property
    def class_weight(self) -> Any:
        """The class weights in training; None if there were none, or the model has no record."""
        return self.record.settings.class_weight if self.record else None

    @property
    def has_custom_loss(self) -> bool:
        """Whether the model was trained with a loss that Glassboost lacks, for which `loss` stands in."""
        if self.record is None:
            return self.source is not None and not self.source.is_same_loss
        return self.record.settings.loss != self.loss.name

    def _required_record(self, wanted: str) -> TrainingRecord:
        """Return the training record, or raise a SettingError that says there is no `wanted`."""
        if self.record is None:
            raise SettingError(f"This model keeps no record of its training, so it has no {wanted}.")
        return self.record

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.forest, self.features, self.n_jobs)

    def _predictor_for(self, start: int, stop: int) -> tuple[Predictor, int]:
        """Return a predictor for the rounds after `start` up to `stop`, and the round in it that is `start`.

        A few rounds get a predictor of their own, which is quicker than preparing all the trees.
        """
        if "_predictor" in vars(self) or (stop - start) * 4 >= self.rounds:
            return self._predictor, start
        return Predictor(self.forest.between(start, stop), self.features, self.n_jobs), 0

    def checked_rounds(self, rounds: int | None) -> int:
        """Return `rounds`, or all the rounds for None. Raise `SettingError` if the model has fewer."""
        if rounds is not None and not (isinstance(rounds, Integral) and 0 <= rounds <= self.rounds):
            raise SettingError(f"rounds must be a whole number from 0 to {self.rounds}, not {rounds!r}.")
        return self.rounds if rounds is None else int(rounds)

    def raw_scores(
        self, X: Any, rounds: int | None = None, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Return what `predict_raw` does, but always with the shape (outputs, rows)."""
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        raw = self.raw_of_encoded(self.schema.encode(table), table.shape[0], offset, rounds)
        own = self.init_scores(X, init_score, table.shape[0])
        return raw if own is None else raw + own.T

    def init_scores(self, X: Any, given: Any, rows: int) -> np.ndarray | None:
        """Return the init scores that were given, or else those of a Subset, as (rows, outputs)."""
        if given is None and isinstance(X, Subset):
            given = X.init_score
        return None if given is None else self.task.checked_init_score(init_score_array(given, rows))

    def raw_of_encoded(
        self, encoded: Any, rows: int, offset: np.ndarray | None, rounds: int | None
    ) -> np.ndarray:
        """Return `raw_scores` for rows that `schema.encode` has already turned into numbers."""
        rounds = self.checked_rounds(rounds)
        raw = self._predictor_for(0, rounds)[0].predict(encoded, rows, self.base, rounds)
        return raw if offset is None else raw + offset

    def table_and_offset(self, X: Any, exposure: Any, needs_exposure: bool) -> tuple[Any, np.ndarray | None]:
        """Return `X` as a table, and the log of its rows' exposure if the model has one.

        Without `needs_exposure`, rows that lack an exposure are no error, and get None.
        """
        if isinstance(X, Subset):
            X, exposure = X.with_sources, X.exposure if exposure is None else exposure
        table, name = X if type(X) is np.ndarray and X.ndim == 2 else as_table(X), self.task.roles.exposure
        if name is None:
            if exposure is not None:
                raise DataError("This model was trained without an exposure.")
            return table, None
        if exposure is None and isinstance(table, pd.DataFrame):
            if name in (shaping := self.schema.shaping).by_name:
                table = shaping.add_to(table, [name] * needs_exposure, shaping.values(table, [name]))
            names = distinct_names(table.columns)
            if needs_exposure or match([name], names)[0] >= 0:
                exposure = table.iloc[:, find_columns([name], names)[0]]
        if exposure is None and needs_exposure:
            raise DataError("This model was trained with an exposure, so pass one for these rows.")
        return table, None if exposure is None else np.log(role_array("exposure", exposure, table.shape[0]))
