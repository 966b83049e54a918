"""A trained model, the changed copies that it makes, and the function that loads one from a file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from glassboost.data.dataset import Roles, Subset
from glassboost.data.init_scores import init_score_array
from glassboost.data.prepare import as_subset, named
from glassboost.errors import SettingError
from glassboost.losses.objective import mean_loss
from glassboost.metrics import usual_scores
from glassboost.model.explaining import ExplainingModel
from glassboost.model.file import read_model, write_model
from glassboost.model.history import History
from glassboost.model.intervals import USUAL_COVERAGE, required_intervals
from glassboost.model.pictures.card import model_picture
from glassboost.model.predicting import PredictingModel
from glassboost.model.recalibration import Recalibration
from glassboost.model.recognition import is_own
from glassboost.model.record import Trained
from glassboost.model.task import checked_cutoff
from glassboost.model.wording import checked_wording, suited_wording


@dataclass(frozen=True, eq=False, repr=False)
class Model(PredictingModel, ExplainingModel):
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

    def __repr__(self) -> str:
        return f"<Model of {self.target!r}: {self.loss.name}, {self.rounds} rounds>"

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows: the facts, the learning curves and the main columns."""
        return model_picture(self)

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
        >>> model, new = gb.train(frame[::2], "rent"), frame[1::2]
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that `load` reads. The file holds no code.

        Parameters
        ----------
        path : str or path
            Where to write. The usual suffix is `.gbm`.
        """
        write_model(vars(self), path)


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
