"""A trained model, and the function that loads one from a file."""

import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.arrays import role_array
from glassboost.data.dataset import Roles, Subset
from glassboost.data.init_scores import init_score_array
from glassboost.data.names import distinct_names, find_columns, match
from glassboost.data.prepare import as_subset, named
from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.data.schema import Schema, as_table
from glassboost.data.target_leaks import filters_for_scoring
from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature, columns_of_splits
from glassboost.losses import Loss
from glassboost.losses.links import LOGIT
from glassboost.losses.objective import mean_loss
from glassboost.metrics import decide, usual_scores
from glassboost.model.bag_record import BagRecord
from glassboost.model.file import read_model, write_model
from glassboost.model.forest import Forest
from glassboost.model.history import History
from glassboost.model.intervals import USUAL_COVERAGE, Intervals, required_intervals
from glassboost.model.listing import list_tree, to_dataframe
from glassboost.model.pictures.card import model_picture
from glassboost.model.predictor import Predictor
from glassboost.model.recalibration import Recalibration
from glassboost.model.recognition import is_own
from glassboost.model.record import Trained, TrainingRecord
from glassboost.model.shap_values import ShapValues
from glassboost.model.source import ModelSource
from glassboost.model.stages import leaf_indices, round_values
from glassboost.model.target_scale import check_target_scale
from glassboost.model.task import Task, checked_cutoff
from glassboost.model.tree import Tree
from glassboost.model.wording import Phrase, checked_wording, suited_wording
from glassboost.settings import Settings
from glassboost.translation import translates_keywords


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained gradient-boosting model: a sum of trees, and a link from that sum to a prediction.

    Get one from `train`, `load` or an estimator's `model_`. A model holds no rows, never changes, and is safe
    to use from several threads. It needs no training record to predict, to explain or to be saved.

    Attributes
    ----------
    task : Task
        The loss with its link, the roles of the columns, and the classes.
    schema : Schema
        The input columns, and how their values become numbers.
    features : tuple of Feature
        The features that the splits read. Each is a function of one or more columns.
    base : ndarray of shape (outputs,)
        The initial raw score, to which the trees add.
    forest : Forest
        The trees: one for each output in each round, and in a bag for each member too.
    record : TrainingRecord or None
        How the model was trained. `settings`, `history`, `provenance` and `profile` read from it.
    cutoff : float
        With two classes, the positive one is predicted where its probability is above this.
    costs : tuple of two floats, or None
        The costs of a false alarm and of a miss, if the cut-off was chosen by them.
    n_jobs : int or None
        The most threads to predict with, by default as in training. None means every core.
    source : ModelSource or None
        For a model from `import_model`, the library that trained it.
    intervals : Intervals or None
        The calibration that `predict_interval` needs, if the model has one.
    recalibration : Recalibration or None
        What `recalibrate` did to the raw scores. `base` and `forest` already include it.
    wording : tuple of Phrase
        The user's own words for the reasons in scored files and from the server.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> model = gb.train(frame, "species", n_estimators=5)
    >>> model
    <Model of 'species': softmax, 5 rounds>
    >>> model.settings.n_estimators
    5
    """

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

    def __repr__(self) -> str:
        return f"<Model of {self.target!r}: {self.loss.name}, {self.rounds} rounds>"

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows: the facts, the learning curves and the main columns."""
        return model_picture(self)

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
    def judged(self) -> "Model":
        """The model as it was judged, without its held-out rows. Unless it `is_refitted`, that is itself."""
        return self._judged if self.is_refitted else self

    @cached_property
    def _judged(self) -> "Model":
        trained = self.record and self.record.judged
        assert trained
        share = self.rounds / max(len(self.history.train_loss) - 1, 1)  # below 1 after `up_to`
        forest = trained.forest.between(0, round(trained.forest.rounds * share))
        return self._with_trained(replace(trained, forest=forest))

    @property
    def refit_note(self) -> str:
        """A sentence that says that this is a final model, and what it learned from; otherwise ""."""
        if not self.is_refitted:
            return ""
        which = "latest" if self.task.roles.time else "held-out"
        return f"The model was refitted on all {self.history.train_rows:,} rows, the {which} ones too."

    def for_scores_on(self, rows: Any) -> "Model":
        """Return the model whose scores on these rows are fair: `judged` if they are its own, or else itself.

        Parameters
        ----------
        rows : DataFrame or Subset
            A model knows its whole tables and the subsets of its split, but not other selections from them.

        Returns
        -------
        Model
        """
        return self.judged if self.is_refitted and is_own(self, rows) else self

    def with_final(self, other: "Model") -> "Model":
        """Return a final model with the trees of `other`, which learned from all of this model's rows."""
        trained, judged = (Trained.of(each.with_recalibration(None)) for each in (other, self.judged))
        judged = replace(judged, forest=judged.forest.compact())
        own = ("settings", "history", "profile", "bag", "earlier_settings")
        record = replace(judged.record, **{name: vars(trained.record)[name] for name in own}, judged=judged)
        intervals = (
            self.intervals if self.intervals and self.intervals.round is None else None
        )  # of these trees
        return replace(self, intervals=intervals)._with_trained(replace(trained, record=record))

    def _with_trained(self, trained: Trained) -> "Model":
        """Return a model of other trees, which keeps everything that was set after training."""
        other = replace(self, **vars(trained), recalibration=None).with_recalibration(self.recalibration)
        return replace(other, cutoff=self.cutoff)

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

    def with_record(self, **changes: Any) -> "Model":
        """Return a copy in which some fields of the `TrainingRecord` have new values."""
        return replace(self, record=replace(self._required_record(" or ".join(changes)), **changes))

    def up_to(self, rounds: int) -> "Model":
        """Return the model as it was after some of its rounds.

        Parameters
        ----------
        rounds : int
            How many rounds to keep. With 0, only the initial score is left.

        Returns
        -------
        Model
            It has prediction intervals only if they were calibrated for that round.
        """
        rounds = self.checked_rounds(rounds)
        intervals = self.intervals and self.intervals.up_to(rounds, self.rounds)
        return replace(self, forest=self.forest.between(0, rounds), intervals=intervals)

    def member(self, index: int) -> "Model":
        """Return one member of a bag as a model by itself, without its weight.

        Parameters
        ----------
        index : int
            Its position in ``bag.members``.

        Returns
        -------
        Model
        """
        if self.bag is None or not (isinstance(index, Integral) and 0 <= index < len(self.bag.members)):
            raise SettingError(f"The model has no member {index!r}.")
        if self.recalibration:  # which is of the whole bag
            return self.with_recalibration(None).member(index)
        member, steps = self.bag.members[index], np.flatnonzero(self.forest.members == index)
        forest = self.forest.take(steps).scaled(1 / member.weight)
        place = np.zeros(len(self.features), np.int32)
        place[list(member.features)] = np.arange(len(member.features))
        forest.nodes["feature"] = place[forest.nodes["feature"] * (forest.nodes["left"] > 0)]
        train, held_out = member.curves
        sizes = member.train_rows, member.validation_rows
        history = History(train, held_out if sizes[1] else None, None, self.bag.metric, member.rounds, *sizes)
        judged = Trained.of(self.judged.member(index)) if self.is_refitted else None
        return replace(
            self.with_record(settings=member.settings, history=history, bag=None, judged=judged),
            features=tuple(self.features[each] for each in member.features),
            base=np.array(member.base),
            forest=forest,
            intervals=None,
        )

    def of_quantile(self, quantile: float) -> "Model":
        """Return the trees of one of several quantiles as a model by themselves, which can be exported.

        Parameters
        ----------
        quantile : float
            One of `quantiles`.

        Returns
        -------
        Model
            It has no training record. It differs from that column of `predict` where quantiles would cross.
        """
        if quantile not in self.quantiles:
            raise SettingError(f"The model does not have {quantile!r} as one of several quantiles.")
        place = np.array([output := self.quantiles.index(quantile)])
        task, forest = replace(self.task, loss=self.loss.of_output(output)), self.forest.with_outputs(place)
        return replace(self, task=task, base=self.base[place], forest=forest, record=None)

    def with_target(self, target: str | Roles) -> "Model":
        """Return an imported model that knows which column it predicts, as `evaluate` needs.

        Parameters
        ----------
        target : str or Roles
            The column's name. `Roles` can also name a weight, a ranking's group or a survival event.

        Returns
        -------
        Model
        """
        if self.source is None:
            raise SettingError(f"Only an imported model can be given a target. This one has {self.target!r}.")
        task = self.task.with_roles(target, [column.name for column in self.schema.inputs.values()])
        return replace(self, task=task, source=replace(self.source, knows_target=True))

    def with_classes(self, classes: Any) -> "Model":
        """Return an imported model whose classes have other labels.

        Parameters
        ----------
        classes : sequence
            The new label of each class, in the order of `classes`; of two, the positive one is second.

        Returns
        -------
        Model
            Its `classes` are sorted, as always, and its probabilities follow that order.
        """
        if self.source is None or self.classes is None:
            raise SettingError("Only an imported classifier can be given the labels of its classes.")
        task, order = self.task.with_classes(classes)
        if self.outputs == 1:
            return replace(self, task=task)
        return replace(self, task=task, base=self.base[order], forest=self.forest.with_outputs(order))

    def with_cutoff(self, cutoff: float, costs: tuple[float, float] | None = None) -> "Model":
        """Return a two-class model with the same trees and another cut-off.

        Parameters
        ----------
        cutoff : float
            The positive class is predicted where its probability is above this.
        costs : tuple of two floats, optional
            The costs of a false alarm and of a miss. They are kept for scores and reports.

        Returns
        -------
        Model
        """
        if self.loss.task != "binary":
            raise SettingError("Only a model of two classes has a cut-off.")
        return self._with_same_trees(**checked_cutoff(cutoff, costs))

    def with_recalibration(self, recalibration: Recalibration | None) -> "Model":
        """Return a two-class model with this recalibration in place of its own. `recalibrate` fits one.

        The cut-off moves with the probabilities, so that it flags the same rows.

        Parameters
        ----------
        recalibration : Recalibration or None
            With None, the model is as it was trained.

        Returns
        -------
        Model
        """
        model = self
        if self.recalibration:
            model = replace(self, **self.recalibration.undone(self.base, self.forest, self.cutoff))
        if recalibration is None:
            return model
        self.check_can_recalibrate()
        return replace(model, **recalibration.applied(model.base, model.forest, model.cutoff))

    def check_can_recalibrate(self) -> None:
        """Raise a SettingError unless the model has two classes, and its trees give the whole raw score."""
        if self.loss.task != "binary":
            raise SettingError("Only a model of two classes can be recalibrated.")
        if self.task.has_init_score:
            raise SettingError("This model adds to an init score, which a recalibration could not scale.")

    def with_wording(self, wording: Any) -> "Model":
        """Return a model that gives its reasons in the user's own words. Any earlier wording is replaced.

        Parameters
        ----------
        wording : dict, list of Phrase, str or path
            By column: a text, a dict with the `text`, `value` and `effect` of a `Phrase`, or a list of those.
            A path names a TOML file of that form.

        Returns
        -------
        Model

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> model = gb.train(gb.read_table(SAMPLES[2].path), "species", n_estimators=5)
        >>> model.with_wording({"island": "It lives on {value}"}).wording[0].text
        'It lives on {value}'
        """
        return self._with_same_trees(wording=checked_wording(wording, self.schema))

    def with_wording_of(self, other: "Model") -> "Model":
        """Return the model with those of another model's phrases whose columns and categories it has too."""
        return self._with_same_trees(wording=tuple(suited_wording(other.wording, self.schema)))

    def _with_same_trees(self, **changes: Any) -> "Model":
        """Return a copy with other values of some fields, which shares this model's predictor."""
        other = replace(self, **changes)
        if "_predictor" in vars(self):
            vars(other)["_predictor"] = self._predictor
        return other

    @translates_keywords
    def predict_raw(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Return the raw scores: the initial score plus the trees, before the inverse link.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows,), or (rows, classes) with three or more classes
            Several quantiles have a column each, and are sorted as in `predict`.
        """
        raw = self.raw_scores(X, rounds, exposure, init_score)
        raw = self.loss.inverse_link(raw) if self.quantiles else raw
        return raw[0] if len(raw) == 1 else raw.T

    def staged_raw(self, X: Any, *, exposure: Any = None, init_score: Any = None) -> np.ndarray:
        """Return the raw scores before the first round and after each round.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rounds + 1, rows), or (rounds + 1, rows, classes) with three or more classes
            Several quantiles have a column each. These are the sums of their own trees, which may cross.
        """
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        steps = self._predictor.steps(self.schema.encode(table), table.shape[0], self.base)
        own = self.init_scores(X, init_score, table.shape[0])
        steps[0] += (0 if offset is None else offset) + (0 if own is None else own.T)
        raw = steps.cumsum(axis=0)
        return raw[:, 0] if self.outputs == 1 else raw.transpose(0, 2, 1)

    def raw_by_round(self, X: Any, exposure: Any = None, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `staged_raw` returns, one round at a time and always with the shape (outputs, rows)."""
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        encoded, rows = self.schema.encode(table), table.shape[0]
        own = self.init_scores(X, init_score, rows)
        raw = np.repeat(self.base[:, None], rows, axis=1) + (0 if offset is None else offset)
        yield (raw := raw if own is None else raw + own.T).copy()
        for added in round_values(self.forest, self.features, self.n_jobs, encoded, rows):
            raw += added
            yield raw.copy()

    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.

        Returns
        -------
        ndarray of int32, of shape (rows, trees)
            Each leaf's index in its tree's `nodes`. The trees are ordered by round, by member and by class.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> gb.train(frame, "species", n_estimators=5).apply(frame[:2]).shape
        (2, 15)
        """
        return self._leaves(self.forest, X)

    def _leaves(self, forest: Forest, X: Any) -> np.ndarray:
        table, _ = self.table_and_offset(X, None, needs_exposure=False)
        return leaf_indices(forest, self.features, self.n_jobs, self.schema.encode(table), table.shape[0])

    @translates_keywords
    def predict(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Predict each row's class, or its target value.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows,), or (rows, quantiles) with several quantiles, which never cross

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.predict(frame[:3]).shape
        (3,)
        """
        self.warn_without_init_score(X, init_score)
        return self.predictions_of(self.raw_scores(X, rounds, exposure, init_score))

    @translates_keywords
    def predict_proba(self, X: Any, rounds: int | None = None, *, init_score: Any = None) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes`. For a target that is a share p, they are 1 − p and p.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.predict_proba(frame[:2]).shape
        (2, 3)
        """
        if self.classes is None and self.loss.link is not LOGIT:
            raise SettingError(f"A model with the loss {self.loss.name} has no classes, so no probabilities.")
        self.warn_without_init_score(X, init_score)
        return self.task.probabilities(self.raw_scores(X, rounds, None, init_score))

    def predict_interval(
        self, X: Any, coverage: float = USUAL_COVERAGE, *, exposure: Any = None, init_score: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Predict a range for each row's target, which is wider where the model tends to miss by more.

        These are conformal intervals. Training calibrates them on its validation rows, or on the rows that it
        held out to choose the rounds. For a model that had neither, call `calibrate_intervals` first.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        coverage : float, default 0.9
            The share of targets to lie in their intervals, among rows like those that calibrated them.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        low, high : ndarray of shape (rows,)
            The ends, which belong to the interval. They are whole numbers if all the targets were, and
            never negative if no target was.

        Raises
        ------
        SettingError
            If the model predicts classes, is not calibrated, or had too few rows for so high a coverage.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[1].path)
        >>> model, new = gb.train(frame[:1000], "rent"), frame[1000:]
        >>> low, high = model.predict_interval(new, coverage=0.9)
        >>> round(float(new["rent"].between(low, high).mean()), 1)
        0.9
        """
        intervals = required_intervals(self)
        coverage = intervals.check_coverage(coverage)
        self.warn_without_init_score(X, init_score)
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        encoded, own = self.schema.encode(table), self.init_scores(X, init_score, table.shape[0])
        raw = self.raw_of_encoded(encoded, table.shape[0], offset, None)
        predicted = self.predictions_of(raw if own is None else raw + own.T)
        return intervals.around(predicted, self.schema, encoded, offset, coverage)

    def coverages(self, wanted: Iterable[float]) -> list[float]:
        """Return those of some coverages that `predict_interval` can give; none if it is not calibrated."""
        found = self.intervals
        return [each for each in wanted if found and found.round is None and found.supports(each)]

    def answers(
        self, X: Any, *, exposure: Any = None, init_score: Any = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the results of `predict` and `predict_proba` from one pass through the trees.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        predictions : ndarray of shape (rows,)
        probabilities : ndarray of shape (rows, classes), or None if the target has no classes
        """
        self.warn_without_init_score(X, init_score)
        raw = self.raw_scores(X, None, exposure, init_score)
        return self.predictions_of(raw), None if self.classes is None else self.task.probabilities(raw)

    def warn_without_init_score(self, X: Any, init_score: Any) -> None:
        """Warn if the model was trained with an init score, and these rows are to be predicted without."""
        if self.task.has_init_score and init_score is None and not isinstance(X, Subset):
            warnings.warn(
                "The model was trained with an init_score and these rows have none, so the predictions are "
                "of the trees alone. Pass init_score, or init_score=0 if that is meant.",
                stacklevel=4,
            )

    def predictions_of(self, raw: np.ndarray) -> np.ndarray:
        """Return the classes or numbers that raw scores of shape (outputs, rows) predict."""
        if self.classes is None:
            return self.task.estimates(raw)
        return self.task.numbered[decide(self.loss, raw, self.cutoff)]

    def with_formulas(self, X: Any) -> pd.DataFrame:
        """Return a table with the model's formula columns added. Predicting does not need this.

        Parameters
        ----------
        X : DataFrame
            The rows. A formula is left out if they lack a column that it reads.

        Returns
        -------
        DataFrame
        """
        return self.schema.shaping.add_to(named(X))

    def outside_filter(self, X: Any) -> np.ndarray:
        """Mark the rows that the model's filters would have left out of training.

        A filter that reads the target is not checked, since a row to be scored has no target yet.

        Parameters
        ----------
        X : DataFrame
            The rows, with the columns that the filters read.

        Returns
        -------
        ndarray of bool, of shape (rows,)

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[1].path)
        >>> model = gb.train(frame, "rent", where="area_m2 < 100", n_estimators=5)
        >>> bool((model.outside_filter(frame) == ~(frame["area_m2"] < 100)).all())
        True
        """
        frame, shaping = named(X), self.schema.shaping
        filters = filters_for_scoring(self.task.roles, shaping)
        shaping.require(frame, filters)
        return ~shaping.filtered(shaping.values(frame, filters), len(frame), filters)[0]

    def check_target(self, table: pd.DataFrame) -> None:
        """Raise a `DataError` if the table's target is unknown, or not on the scale of the predictions."""
        if (
            self.source
            and not self.source.knows_target
            and match([self.target], distinct_names(table))[0] < 0
        ):
            raise DataError(
                f"This model was imported from {self.source.library}, so it does not know which column it "
                'predicts. Name it, as in import_model(path, target="price") or model.with_target("price").'
            )
        base_is_typical = self.task.roles.exposure is None and not self.task.has_init_score
        if self.loss.task in ("regression", "count") and base_is_typical:
            check_target_scale(
                table, self.target, float(self.loss.inverse_link(self.base)[self.loss.main_output])
            )

    def score(self, rows: Any, *, init_score: Any = None) -> dict[str, float]:
        """Measure the loss, and every metric that suits the task.

        Parameters
        ----------
        rows : DataFrame or Subset
            Rows that have the target, such as `dataset.test`. A final model leaves its own to `judged`.
        init_score : float or array, optional
            The rows' init scores. A model that was trained with them needs them, unless a Subset has them.

        Returns
        -------
        dict of str to float
            The mean loss as "loss", and each metric by its name. A custom loss function gives no "loss".

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> bool(model.score(frame)["loss"] < model.up_to(0).score(frame)["loss"])
        True
        """
        if (fair := self.for_scores_on(rows)) is not self:
            return fair.score(rows, init_score=init_score)
        if not isinstance(rows, Subset):
            self.check_target(rows := named(rows))
            roles = replace(self.task.roles, ignored=())
            rows = as_subset(rows, roles, features=self.schema.names, shaping=self.schema.shaping)
        if init_score is not None:
            rows = replace(rows, init_score=init_score_array(init_score, len(rows)))
        subset = self.task.without_unseen_classes(rows)
        targets, raw = self.task.targets(subset), self.raw_scores(subset)
        scores = usual_scores(self.loss, targets, raw, self.cutoff)
        if self.has_custom_loss:  # the user's own loss has only derivatives
            return scores
        return {"loss": mean_loss(self.loss, targets, raw), **scores}

    def shap(
        self,
        X: Any,
        rounds: int | None = None,
        start: int = 0,
        *,
        exposure: Any = None,
        init_score: Any = None,
    ) -> ShapValues:
        """Compute exact SHAP values: how much each column adds to each row's raw score.

        The value of a feature that reads several columns is shared equally among them.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        start : int, default 0
            How many of the first rounds to leave out.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is that column of `X`, or else 1.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ShapValues
            `values` has the shape (rows, columns), or (rows, columns, classes) with three or more classes.
            A row's values and its `base_values` add up to its raw score. Several quantiles have a last axis
            too, and add up to the columns of `predict`.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.shap(frame[:2]).values.shape == (2, frame.shape[1] - 1, 3)
        True
        """
        stop = self.checked_rounds(rounds)
        return self.shap_of_rows(X, min(self.checked_rounds(start), stop), stop, exposure, init_score)

    def shap_of_rows(
        self, X: Any, start: int, stop: int, exposure: Any, init_score: Any = None, is_piece: bool = False
    ) -> ShapValues:
        """Return `shap` of the rounds after `start` up to `stop`. `is_piece` is as for `Predictor.shap`."""
        table, offset = self.table_and_offset(X, exposure, needs_exposure=False)
        rows, encoded = table.shape[0], self.schema.encode(table)
        own = self.init_scores(X, init_score, rows)
        found = self.shap_of_encoded(encoded, rows, offset, start, stop, own, is_piece)
        return found.sorted() if self.quantiles and not start else found

    def shap_interactions(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> ShapValues:
        """Compute exact SHAP interaction values: how much each pair of columns adds to each row's raw score.

        A row's matrix is symmetric, with half of a pair's effect on each side. The diagonal has each column's
        own effect, so that a line of the matrix adds up to the column's SHAP value.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is that column of `X`, or else 1.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ShapValues
            `values` has the shape (rows, columns, columns), and a last axis with three or more classes.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> model = gb.train(frame, "diagnosis", n_estimators=5)
        >>> model.shap_interactions(frame[:2]).values.shape
        (2, 30, 30)
        """
        stop = self.checked_rounds(rounds)
        table, offset = self.table_and_offset(X, exposure, needs_exposure=False)
        encoded, width = self.schema.encode(table), len(self.schema.columns)
        values = self._predictor_for(0, stop)[0].shap_interactions(encoded, table.shape[0], width, stop)
        own = self.init_scores(X, init_score, table.shape[0])
        found = self._shap_result(values.T, encoded, offset, 0, stop, own)
        return found.sorted() if self.quantiles else found

    def interaction_sizes(
        self, encoded: list[Any], weights: np.ndarray, rounds: int | None, output: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the pairs of columns that meet, their effects' sizes, and that of all columns' own effects.

        A size is a sum over the encoded rows of absolute values times `weights`.
        """
        stop = self.checked_rounds(rounds)
        return self._predictor_for(0, stop)[0].interaction_sizes(encoded, weights, stop, output)

    def shap_of_encoded(
        self,
        encoded: Any,
        rows: int,
        offset: np.ndarray | None,
        start: int,
        stop: int,
        init_score: np.ndarray | None = None,
        is_piece: bool = False,
    ) -> ShapValues:
        """Return `shap` of the rounds after `start` up to `stop`, for rows from `schema.encode`."""
        predictor, first = self._predictor_for(start, stop)
        values = predictor.shap(
            encoded, rows, len(self.schema.columns), first, first + stop - start, is_piece
        ).T
        return self._shap_result(values, encoded, offset, start, stop, init_score)

    def _shap_result(
        self,
        values: np.ndarray,
        encoded: Any,
        offset: np.ndarray | None,
        start: int,
        stop: int,
        init_score: np.ndarray | None,
    ) -> ShapValues:
        """Return values whose last axis is the outputs, together with their base values."""
        base = np.tile(self.forest.between(start, stop).expected_values, (len(values), 1))
        if start == 0:
            base += self.base if offset is None else self.base + offset[:, None]
            base += 0 if init_score is None else init_score
        if self.outputs == 1:
            values, base = values[..., 0], base[:, 0]
        return ShapValues(values, base, self.schema.names, encoded, self.classes, self.schema.columns)

    def tree(self, round: int, output: int = 0, member: int = 0) -> Tree:
        """Return one tree, with each node's rule and statistics.

        Parameters
        ----------
        round : int
            The round, counting from 1.
        output : int, default 0
            With three or more classes, the index in `classes` of the class whose tree it is.
        member : int, default 0
            In a bag, whose tree it is. The member's weight is part of the tree's learning rate.

        Returns
        -------
        Tree
        """
        if not (1 <= round <= self.rounds and 0 <= output < self.outputs):
            raise SettingError(
                f"The model has rounds 1 to {self.rounds} and outputs 0 to {self.outputs - 1}."
            )
        if not 0 <= member < self._members_in(round):
            raise SettingError(f"Round {round} has trees of the members 0 to {self._members_in(round) - 1}.")
        return list_tree(self.forest, round, output, self.schema.columns, self.features, member)

    def _members_in(self, round: int) -> int:
        return self.forest.steps_before(round) - self.forest.steps_before(round - 1)

    def paths(self, X: Any, round: int, output: int = 0, member: int = 0) -> list[list[int]]:
        """Trace each row through one tree.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        round : int
            The round, counting from 1.
        output : int, default 0
            With three or more classes, the index in `classes` of the class whose tree it is.
        member : int, default 0
            In a bag, whose tree it is.

        Returns
        -------
        list of list of int
            For each row, the indices of the nodes that it passes, from the root to its leaf.
        """
        routes = {0: [0]}
        for node in self.tree(round, output, member).nodes:
            routes |= {child: [*routes[node.index], child] for child in (node.left, node.right) if child}
        one = self.forest.take(np.array([self.forest.steps_before(round - 1) + member]))
        return [routes[leaf] for leaf in self._leaves(one, X)[:, output].tolist()]

    def trees_to_dataframe(self) -> pd.DataFrame:
        """List the nodes of all the trees.

        Returns
        -------
        DataFrame
            One row for each node. For a bag, the first column is `member`.
        """
        places = [
            (round, output, member)
            for round in range(1, self.rounds + 1)
            for member in range(self._members_in(round))
            for output in range(self.outputs)
        ]
        trees = [self.tree(*place) for place in places]
        frame = to_dataframe(trees)
        if self.forest.members is not None:
            sizes = [len(tree.nodes) for tree in trees]
            frame.insert(0, "member", np.repeat([member for *_, member in places], sizes))
        return frame

    def split_gains(self) -> np.ndarray:
        """Add up the gains of the splits on each column in each round.

        The gain of a split that reads several columns is shared equally among them.

        Returns
        -------
        ndarray of shape (rounds, columns)
        """
        forest, width = self.forest, len(self.schema.columns)
        splits = np.flatnonzero(forest.nodes["left"])
        pairs, columns, shares = columns_of_splits(self.features, forest.nodes["feature"][splits])
        splits = splits[pairs]
        places = forest.round_of_step[forest.tree_of[splits] // self.outputs] * width + columns
        gains = np.bincount(places, forest.gains[splits] * shares, self.rounds * width)
        return gains.reshape(-1, width).astype(float, copy=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` reads. The file holds no code.

        Parameters
        ----------
        path : str or path
            Where to write. The usual suffix is `.gbm`.
        """
        write_model(vars(self), path)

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


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    Model

    Raises
    ------
    FileError
        If the file is missing or damaged, is not a model, or is from a newer version.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[2].path)
    >>> gb.train(frame, "species", n_estimators=5).save("penguins.gbm")
    >>> gb.load("penguins.gbm").rounds
    5
    """
    return Model(**read_model(path))
