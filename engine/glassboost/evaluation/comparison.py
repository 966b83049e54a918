"""Comparing two models on the rows that both held out, and judging a model against simple ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.names import check_choice, label, listed
from glassboost.data.prepare import named
from glassboost.errors import DataError, SettingError
from glassboost.evaluation import classes, quantities, ranking, survival
from glassboost.evaluation.challenger import Challenger
from glassboost.evaluation.evaluation import RESAMPLES, Evaluation, check_resamples
from glassboost.evaluation.origin import KnownRows, fair_model_for
from glassboost.evaluation.paired import (
    BETTER,
    NO_BETTER,
    TOO_FEW_ROWS,
    WORSE,
    PairedDifference,
    deciding_score,
    independent_units,
    outcome,
    paired_difference,
)
from glassboost.evaluation.shared_rows import held_out, shared_rows, subsets_for, with_entities
from glassboost.explain.scale import Scale
from glassboost.losses.regression import SquaredError
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples
from glassboost.model.model import Model

BASELINE, CHALLENGER = "the baseline", "the linear challenger"
_SENTENCES = {
    BETTER: "{Model} does better than {other}.",
    WORSE: "{Model} does worse than {other}.",
    NO_BETTER: "{Model} does no better than {other}.",
    TOO_FEW_ROWS: "Too few {units} to tell if {model} beats {other}.",
}
_quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


def errors(rows: RawScores, output: int) -> pd.DataFrame:
    """Return the size of error that 0%, 1%... 99% of the rows are within."""
    sizes, shares = np.abs(rows.targets.values - rows.predicted[0]), np.arange(100) / 100
    within = np.quantile(sizes, shares, weights=rows.targets.weights, method="inverted_cdf")
    return pd.DataFrame({"error": within, "share": shares})


_CLASS_VIEWS = (classes.roc, classes.precision_recall, classes.calibration)
_VIEWS = {
    "binary": _CLASS_VIEWS,
    "multiclass": _CLASS_VIEWS,
    "regression": (errors, quantities.calibration),
    "count": (quantities.lorenz, quantities.calibration, errors),
    "ranking": (ranking.ndcg, ranking.relevance),
    "survival": (survival.auc_by_time, quantities.lorenz),
}


@dataclass(frozen=True)
class Verdict:
    """What one score says of a model against another. As text, it is a plain sentence.

    Attributes
    ----------
    outcome : {"better", "worse", "no better", "too few rows"}
        "no better" means that any gain is small: under 2% of an error, or under 5% of what a score such as
        AUC lacks of 1. With "too few rows", the interval holds both no gain and a larger one.
    sentence : str
        The outcome in words.
    score : str
        The name of the metric.
    value, other, difference, low, high : float
        The two scores, the first less the second, and the 95% interval of that.
    """

    outcome: str
    sentence: str
    score: str
    value: float
    other: float
    difference: float
    low: float
    high: float

    def __str__(self) -> str:
        return self.sentence


class _Side(NamedTuple):
    """One of the two models, as the metrics take it."""

    name: str
    rows: RawScores
    cutoff: float


class Comparison:
    """Two models' scores and curves on the same rows, as `compare` returns them.

    Attributes
    ----------
    model : Model
        The first model. Its weights, groups, costs and positive class hold for both.
    names : (str, str)
        What the verdicts call the two.
    part : Subset
        The rows.
    noun : str
        What to call one of them, such as "test row".
    notes : tuple of str
        Any reasons not to take the comparison at face value.
    """

    def __init__(
        self, evaluation: Evaluation, first: _Side, second: _Side, noun: str, notes: tuple[str, ...]
    ) -> None:
        self.model, self.part, self.groups = evaluation.model, evaluation.part, evaluation.groups
        self.names, self.noun, self.notes = (first.name, second.name), noun, notes
        self._sides, self.loss = (first, second), first.rows.loss
        self._found: dict[tuple[str, int, int], PairedDifference] = {}

    def __repr__(self) -> str:
        return f"<Comparison of {' and '.join(self.names)} on {len(self.part):,} {self.noun}s>"

    @property
    def score_names(self) -> list[str]:
        """The names of the metrics that are compared. The first gives the verdict by default."""
        suited = [
            name
            for name, metric in METRICS.items()
            if self.loss.task in metric.tasks
            and metric.better
            and (self.model.costs or not metric.needs_costs)
        ]
        suited.sort(key=lambda name: METRICS[name].uses_cutoff)
        first = [name for name in [deciding_score(self.model)] if name in suited]
        return first + [name for name in suited if name not in first and METRICS[name].is_reported(self.loss)]

    @property
    def view_names(self) -> list[str]:
        """The names that `view` accepts."""
        return [view.__name__ for view in _VIEWS[self.loss.task]]

    def scores(self, resamples: int = RESAMPLES, seed: int = 0) -> pd.DataFrame:
        """Return both models' scores, and each difference with its 95% paired bootstrap interval.

        Parameters
        ----------
        resamples : int, default 1000
            The number of resamples, from 100 to 10,000, or 0 for no intervals.
        seed : int, default 0
            The seed of the resampling.

        Returns
        -------
        DataFrame
            A row for each of `score_names`, with the columns `label`, `value` (the first model's), `other`,
            `difference`, `low`, `high` and `outcome`, which is as in a `Verdict`. Of two classes,
            ``attrs["cutoffs"]`` has the cut-off at which each model flags a row.
        """
        names = self.score_names
        found = self._differences(names, resamples, seed)
        table = pd.DataFrame(found, pd.Index(names, name="score"))
        table.insert(0, "label", [METRICS[name].label for name in names])
        if self.loss.task == "binary":
            table.attrs["cutoffs"] = tuple(side.cutoff for side in self._sides)
        return table.assign(outcome=list(map(outcome, names, found)))

    def verdict(self, score: str | None = None, resamples: int = RESAMPLES, seed: int = 0) -> Verdict:
        """Say whether the first model does better than the second.

        Parameters
        ----------
        score : str, optional
            One of `score_names`; by default the first.
        resamples, seed : int
            As for `scores`.

        Returns
        -------
        Verdict
        """
        score = score or self.score_names[0]
        check_choice("The score", score, self.score_names)
        (found,) = self._differences([score], resamples, seed)
        result, (model, other) = outcome(score, found), self.names
        sentence = _SENTENCES[result].format(
            Model="The model" if model == "the model" else model,
            model=model,
            other=other,
            units="rows" if self.groups is None else "groups",
        )
        return Verdict(result, sentence, score, *found)

    @_quietly
    def view(self, name: str, output: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the numbers behind one curve of each model, such as the ROC curve.

        Parameters
        ----------
        name : str
            One of `view_names`.
        output : int, default 0
            With many classes, the place in `model.classes` of the class to set against the rest.

        Returns
        -------
        (DataFrame, DataFrame)
            For each model, a row for each point of its curve.
        """
        check_choice("The view", name, self.view_names)
        view, output = _VIEWS[self.loss.task][self.view_names.index(name)], Scale(self.model, output).output
        output = 0 if self.model.quantiles else output
        return view(self._sides[0].rows, output), view(self._sides[1].rows, output)

    @_quietly
    def _differences(self, names: list[str], count: int, seed: int) -> list[PairedDifference]:
        check_resamples(count, seed)
        if missing := [name for name in names if (name, count, seed) not in self._found]:
            resamples = Resamples(self._sides[0].rows.targets, count, seed)
            units = independent_units(self._sides[0].rows, resamples)
            both = [MetricInputs(side.rows, resamples, side.cutoff, self.model.costs) for side in self._sides]
            for name in missing:
                first, second = map(METRICS[name].formula, both)
                self._found[name, count, seed] = paired_difference(first, second, units)
        return [self._found[name, count, seed] for name in names]


def compare(
    model: Model,
    other: Model | Challenger | None,
    *tables: pd.DataFrame,
    rows: str | None = None,
    dataset: Dataset | None = None,
    names: tuple[str, str] | None = None,
) -> Comparison:
    """Compare two models of one target, on the rows that both held out.

    Both are scored on the same bootstrap resamples, so the interval of a difference is much narrower than the
    two scores' own intervals suggest. Groups, and entities that the split kept together, are resampled whole.

    Parameters
    ----------
    model : Model
        The first model.
    other : Model, Challenger or None
        The second. None stands for the baseline, which ignores the columns.
    *tables : DataFrame
        The table that they were trained on, any validation or test table, or a new table with the target.
    rows : {"validation", "test"}, optional
        Use only these rows; by default, all that both held out.
    dataset : Dataset, optional
        As for `split_rows`.
    names : (str, str), optional
        What the verdicts call the two.

    Returns
    -------
    Comparison
        It gives the scores' differences with intervals, a verdict, and the numbers behind curves.

    Raises
    ------
    DataError
        If the two predict different things, or share no held-out rows.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> data = gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(0.3))
    >>> model, stump = gb.train(data, n_estimators=50), gb.train(data, n_estimators=1, max_depth=1)
    >>> print(gb.compare(model, stump, frame).verdict())
    The model does better than the other model.
    """
    if not isinstance(model, Model) or not isinstance(other, Model | Challenger | None):
        raise SettingError("compare takes a Model, then a Model, a Challenger or None, and then the tables.")
    if not tables:
        raise DataError("Give the table on which to compare the models.")
    second = other.model if isinstance(other, Challenger) else other or model
    _check_same_target(model, second)
    frames = list(map(named, tables))
    own = held_out(model, frames, dataset)
    shared = shared_rows(own, own if second is model else held_out(second, frames, dataset), rows)
    given = model, second
    model = model.for_scores_on(shared.table)  # a final model has seen the rows that it once held out
    if isinstance(other, Model):
        other = second = other.for_scores_on(shared.table)
    elif other is None:
        second = model
    mine, theirs = subsets_for(model, second, shared)
    if not np.array_equal(model.task.targets(mine).values, _target_values(model, theirs)):
        raise DataError(f"The two models compute {model.target!r} differently, so they cannot be compared.")
    evaluation = Evaluation(model, with_entities(model, mine, shared.table), shared.table)
    notes = shared.notes
    if model is not given[0] or (isinstance(other, Model) and other is not given[1]):
        notes += ("A model that was refitted on all rows is scored as it was judged, before the refit.",)
    if second.task.roles.weight != (weight := model.task.roles.weight):
        how = f"weighted by {weight}" if weight else "counted alike"
        notes += (f"The two have different weights. Here the rows are {how} for both.",)
    return _against(evaluation, other, theirs, shared.noun, notes, names)


def judge(model: Model, rows: Any, challenger: Challenger | None = None) -> dict[str, Verdict]:
    """Say whether a model does better than the baseline, and than its linear challenger.

    Parameters
    ----------
    model : Model
        The model.
    rows : an item of `split_rows`, or a DataFrame
        Rows that it did not learn from. Of its training table, the held-out rows are used.
    challenger : Challenger, optional
        From `train_challenger`.

    Returns
    -------
    dict of str to Verdict
        The verdict against the "baseline" and, if one is given, against the "challenger".

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> model = gb.train(gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(0.3)), n_estimators=20)
    >>> verdicts = gb.judge(model, frame, gb.train_challenger(model, frame))
    >>> print(verdicts["baseline"])
    The model does better than the baseline.
    >>> verdicts["challenger"].outcome == "better"
    False
    """
    return {name: each.verdict() for name, each in simple_comparisons(model, rows, challenger).items()}


def simple_comparisons(model: Model, rows: Any, challenger: Challenger | None) -> dict[str, Comparison]:
    """Return the comparisons behind the verdicts of `judge`, which takes the same arguments."""
    rivals: Mapping[str, Challenger | None] = {"baseline": None} | (
        {"challenger": challenger} if challenger else {}
    )
    if not isinstance(rows, KnownRows):
        return {name: compare(model, rival, rows) for name, rival in rivals.items()}
    if rows.name == "train":
        raise DataError("Training rows flatter a model, so a verdict needs validation or test rows.")
    model = fair_model_for(model, rows)
    evaluation = Evaluation(model, with_entities(model, rows.part, rows.table), rows.table)
    notes = (rows.doubt,) if rows.doubt else ()
    return {
        name: _against(evaluation, each, evaluation.part, rows.noun, notes) for name, each in rivals.items()
    }


def _against(
    evaluation: Evaluation,
    other: Model | Challenger | None,
    theirs: Subset,
    noun: str,
    notes: tuple[str, ...],
    names: tuple[str, str] | None = None,
) -> Comparison:
    """Return the comparison of an evaluated model with another, which reads the same rows as `theirs`."""
    model, first = evaluation.model, evaluation.raw_rows
    # A model's cut-off suits its own probabilities, so a simple rival gets the one that suits the costs.
    cutoff = classes.break_even(model.costs or classes.EVEN_COSTS)
    if other is None:
        second, name = first.baseline, BASELINE
    else:
        owner, name = (other, "the other model") if isinstance(other, Model) else (other.model, CHALLENGER)
        raw, cutoff = other.raw_scores(theirs), owner.cutoff if owner is other else cutoff
        if owner.task.positive != model.task.positive:
            raw, cutoff = -raw, 1 - cutoff if owner is other else cutoff
        loss = owner.loss.of_output(owner.loss.main_output)
        if owner.quantiles and owner is other:  # the quantile that the first is scored at, or the nearest
            place = np.abs(np.array(owner.quantiles) - (first.loss.quantile or 0.5)).argmin()
            raw = owner.loss.inverse_link(raw)[[place]]
        second = replace(first, raw=raw)
        if loss.link is not first.loss.link:  # only their predictions have the same scale
            plain = replace(first.targets, offset=None, init_score=None)
            base = SquaredError().initial_score(plain)
            both = first.predicted, loss.inverse_link(raw)
            first, second = (RawScores(SquaredError(), plain, each, base) for each in both)
    names = names or ("the model", name)
    return Comparison(
        evaluation, _Side(names[0], first, model.cutoff), _Side(names[1], second, cutoff), noun, notes
    )


def _target_values(model: Model, subset: Subset) -> np.ndarray:
    """Return the targets of another model's rows as this model numbers them."""
    task = model.task
    return subset.target.astype(float) if task.classes is None else task.targets(subset).values


def _check_same_target(first: Model, second: Model) -> None:
    """Raise a DataError unless two models predict the same thing."""
    if first.target != second.target:
        raise DataError(f"One model predicts {first.target!r} and the other {second.target!r}.")
    kinds = [
        f"the classes {listed(sorted(map(label, each.classes)), 1000)}"
        if each.classes is not None
        else {"ranking": "an order", "survival": "a risk"}.get(each.loss.task, "a number")
        for each in (first, second)
    ]
    if kinds[0] != kinds[1]:
        raise DataError(
            f"One model predicts {kinds[0]} and the other {kinds[1]}, so they cannot be compared."
        )
