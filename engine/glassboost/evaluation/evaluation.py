"""Evaluating a model on rows whose targets are known, and choosing its cut-off."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.dataset import Subset
from glassboost.data.names import check_choice, counted, label, match
from glassboost.data.prepare import named, role_values
from glassboost.data.time_span import time_span
from glassboost.data.values import is_sparse
from glassboost.errors import DataError, SettingError
from glassboost.evaluation import classes, quantities, ranking, survival
from glassboost.evaluation.classes import EVEN_COSTS
from glassboost.evaluation.deciles import decile_table
from glassboost.evaluation.fairness import fairness_table
from glassboost.evaluation.origin import (
    KnownRows,
    fair_model_for,
    rows_to_choose_on,
    whole,
)
from glassboost.evaluation.over_time import actual_and_predicted, over_time
from glassboost.evaluation.scores import Estimate, estimates, reported_metrics
from glassboost.evaluation.segments import segment
from glassboost.evaluation.worst_segments import unrelated_to_outcome, worst_segments
from glassboost.explain.encoded import values_of
from glassboost.explain.misses import row_errors
from glassboost.explain.scale import Scale
from glassboost.losses.quantiles import Quantiles
from glassboost.metrics import METRICS
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples
from glassboost.model.model import Model
from glassboost.model.recognition import known_as
from glassboost.training.defaults import without_zero_weights

RESAMPLES, SEGMENT_RESAMPLES, MOST_RESAMPLES = 1000, 300, 10_000

ViewFunction = Callable[[RawScores, int], pd.DataFrame]
_CLASS_VIEWS = (
    *(classes.roc, classes.precision_recall, classes.calibration),
    *(classes.gains, classes.lift, classes.ks, classes.probabilities),
)
_VIEWS: dict[str, tuple[ViewFunction, ...]] = {
    "binary": _CLASS_VIEWS,
    "multiclass": _CLASS_VIEWS,
    "regression": (quantities.predictions, quantities.residuals, quantities.calibration, quantities.spread),
    "count": (quantities.calibration, quantities.lorenz, quantities.predictions, quantities.residuals),
    "ranking": (ranking.ndcg, ranking.relevance, ranking.queries, ranking.grades),
    "survival": (survival.survival, survival.auc_by_time, survival.calibration, quantities.lorenz),
}
_FEWER = "Evaluate a sample of the rows."
# A score that the rows leave undefined, such as the AUC of one class, is NaN.
_quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


def evaluate(model: Model, rows: Any) -> "Evaluation":
    """Evaluate a model on rows whose targets are known.

    Parameters
    ----------
    model : Model
        The model to evaluate. A final model from `refit` has seen its held-out rows, so its own tables and
        subsets are scored by its `judged` model.
    rows : DataFrame, Subset or an item of `split_rows`
        The rows, with their target. Rows that the model learned from flatter it, so passing its whole
        training table gives a warning.

    Returns
    -------
    Evaluation
        It gives scores with intervals and baselines, scores by segment, and the numbers behind charts.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> model = gb.train(frame[::2], "diagnosis", n_estimators=20)
    >>> scores = gb.evaluate(model, frame[1::2]).scores()
    >>> list(scores.columns)
    ['label', 'value', 'low', 'high', 'baseline']
    >>> bool(scores.loc["auc", "low"] > scores.loc["auc", "baseline"])
    True
    """
    if isinstance(rows, KnownRows):
        return Evaluation(fair_model_for(model, rows), rows.part, rows.table)
    if isinstance(rows, Subset):
        return Evaluation(fair_model_for(model, rows), rows, None)
    table = named(rows)
    if "train" in known_as(model, table):
        warnings.warn(
            "The model learned from this table. For its held-out rows, use split_rows.", stacklevel=2
        )
    model = model.for_scores_on(table)
    return Evaluation(model, whole(model, table), table)


def choose_cutoff(model: Model, rows: Any, costs: tuple[float, float] = EVEN_COSTS) -> Model:
    """Return a model of two classes with the cut-off that costs least on some rows.

    The positive class is predicted where its probability is above the cut-off. The trees stay the same.

    Parameters
    ----------
    model : Model
        A model of two classes.
    rows : DataFrame, Subset or an item of `split_rows`
        Rows with their target. Of the model's training table, only the validation rows are used.
    costs : (float, float), default (1, 1)
        The cost of a false alarm (a false positive) and of a miss (a false negative).

    Returns
    -------
    Model
        A copy with the new `cutoff` and `costs`.

    Raises
    ------
    DataError
        If the rows are the model's training or test rows, or all have one class.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> model = gb.train(frame[::2], "diagnosis", n_estimators=20)
    >>> careful = gb.choose_cutoff(model, frame[1::2], costs=(1, 20))
    >>> careful.costs, careful.cutoff < model.cutoff
    ((1.0, 20.0), True)
    """
    rows, _ = rows_to_choose_on(model, rows, "Choose the cut-off")
    return model.with_cutoff(evaluate(model, rows).cheapest_cutoff(costs), costs)


class Evaluation:
    """A model's scores and charts on some rows, as `evaluate` returns them.

    The rows are predicted once, and scores are kept once computed. Every result uses the rows' weights.
    The baseline is the model that ignores the features and gives every row the same raw score.

    Attributes
    ----------
    model : Model
        The model that is evaluated.
    part : Subset
        The rows that are scored. Those of weight 0, or of a class that training never saw, are left out.
    """

    def __init__(
        self, model: Model, subset: Subset, table: pd.DataFrame | None, raw: np.ndarray | None = None
    ) -> None:
        if not len(subset):
            raise DataError("There are no rows to score.")
        # Raw scores, predictions and the baseline's predictions; then the rows' order and blocks.
        memory.require(len(subset) * (24 * model.outputs + 40), f"Evaluating {len(subset):,} rows", _FEWER)
        self.model, self._table = model, table
        self.part = model.task.without_unseen_classes(without_zero_weights(subset))
        targets = model.task.targets(self.part)
        # Class weights move F_0 away from the classes' true shares, which would make the baseline too easy.
        # Another library's F_0 may be any number.
        self._has_own_baseline = model.class_weight is not None or model.source is not None
        self._base = (
            model.loss.base_score(targets) if self._has_own_baseline else model.with_recalibration(None).base
        )
        # Raw scores that are given are those of the whole table.
        raw = model.raw_scores(self.part) if raw is None else np.ascontiguousarray(raw[:, self.part.rows])
        self._every_raw = raw
        self._rows = RawScores(model.loss, targets, raw, self._base)
        self._resamples = lru_cache(2)(partial(Resamples, targets))
        # Estimates by metric, resamples and seed. Those that hold at any cut-off are shared with copies.
        self._at_any_cutoff: dict[tuple[str, int, int], Estimate] = {}
        self._at_this_cutoff: dict[tuple[str, int, int], Estimate] = {}

    def __repr__(self) -> str:
        return f"<Evaluation of {self.model!r} on {len(self.part):,} rows>"

    def with_cutoff(self, cutoff: float, costs: tuple[float, float] | None = None) -> "Evaluation":
        """Return the evaluation at another cut-off, without predicting again.

        Parameters
        ----------
        cutoff : float
            The probability above which the positive class is predicted.
        costs : (float, float), optional
            The cost of a false alarm and of a miss. With them, the scores include `cost`.

        Returns
        -------
        Evaluation
        """
        other = copy.copy(self)
        other.model, other._at_this_cutoff = self.model.with_cutoff(cutoff, costs), {}
        return other

    def of_output(self, output: int) -> "Evaluation":
        """Return the evaluation of another of several quantiles. Any other evaluation returns itself.

        Scores and charts are of one quantile at a time, which at first is the nearest to the median.

        Parameters
        ----------
        output : int
            The quantile's place in `model.quantiles`.

        Returns
        -------
        Evaluation
        """
        model = self.model
        if not model.quantiles or Scale(model, output).output == model.loss.main_output:
            return self
        other, loss = copy.copy(self), Quantiles(model.quantiles, output)
        other.model = replace(model, task=replace(model.task, loss=loss))
        other._rows = RawScores(loss, model.task.targets(self.part), self._every_raw, self._base)
        other._at_any_cutoff, other._at_this_cutoff = {}, {}
        return other

    def by_quantile(self) -> pd.DataFrame:
        """Return the scores of each of several quantiles.

        Returns
        -------
        DataFrame
            For each quantile, the share of targets at or `below` it, its `pinball` loss and the `baseline`'s.
        """
        if not self.model.quantiles:
            raise SettingError("Only a model of several quantiles has scores by quantile.")
        scores = (self.of_output(output).scores(0) for output in range(self.model.outputs))
        lines = [(each["value"]["coverage"], *each.loc["pinball", ["value", "baseline"]]) for each in scores]
        index = pd.Index(self.model.task.output_names, name="quantile")
        return pd.DataFrame(lines, index, ["below", "pinball", "baseline"])

    @property
    def raw_rows(self) -> RawScores:
        """The rows' targets beside the model's raw scores, from which every result is computed."""
        return self._rows

    @property
    def score_names(self) -> list[str]:
        """The names of the metrics that suit the model, in the order of `scores`."""
        return reported_metrics(self.model)

    @property
    def headline_names(self) -> list[str]:
        """The names of the few metrics that sum the model up. A quantile is not judged as a mean is."""
        return ["pinball", "coverage"] if self.model.loss.quantile else self.score_names[:4]

    @property
    def view_names(self) -> list[str]:
        """The names that `view` accepts for this model."""
        return [view.__name__ for view in _VIEWS[self.model.loss.task]]

    @property
    def groups(self) -> int | None:
        """The number of groups, which are resampled whole, or None if the rows have no groups."""
        return None if self.part.group is None else len(pd.unique(self.part.group))

    @property
    def baseline(self) -> str:
        """A sentence that says what the baseline predicts."""
        loss, exposure = self.model.loss, self.model.task.roles.exposure
        if loss.task in ("regression", "count"):
            each = f"per unit of {exposure}" if exposure else "for every row"
            which = f"These scores are of the {loss.statistic}. " * bool(loss.quantiles)
            return f"{which}The baseline predicts {self._baseline_prediction:,.6g} {each}."
        if loss.task == "binary":
            return self._binary_baseline()
        return {
            "multiclass": "The baseline gives every row the classes' shares, and so the commonest class.",
            "ranking": "The baseline puts each query's rows in random order.",
            "survival": "The baseline gives every row the same risk.",
        }[loss.task]

    @property
    def caveat(self) -> str:
        """Words on the rows that a score leaves out and on a quantile that is off its mark, or else ""."""
        zeros = int((self._rows.targets.values == 0).sum()) if "mape" in self.score_names else 0
        left_out = f"MAPE leaves out {counted(zeros, 'row')} with an actual value of 0." * bool(zeros)
        return f"{self._quantile_caveat()} {left_out}".strip()

    def _quantile_caveat(self) -> str:
        """Return a sentence if the share of targets below a quantile is off by three standard errors."""
        if not (level := self._rows.loss.quantile):
            return ""
        targets, predicted = self._rows.targets, self._rows.predicted[0]
        weights = targets.weights / targets.weights.max()
        # A target that equals its prediction may count on either side.
        least, most = (
            np.average(each, weights=weights)
            for each in (targets.values < predicted, targets.values <= predicted)
        )
        share = float(np.clip(level, least, most))
        error = np.sqrt(level * (1 - level) * (weights**2).sum()) / weights.sum()
        words = (
            f"{share:.0%} of the targets lie below the predicted {level:g} quantile, not {100 * level:g}%."
        )
        return words * bool(abs(share - level) > max(3 * error, 0.01))

    @property
    def time_columns(self) -> list[str]:
        """The columns that `over_time` suits: the one with the time role, and then those of dates."""
        names = [self.model.task.roles.time, *(c.name for c in self.model.schema.columns if c.kind == "date")]
        own = list(map(str, self._columns))
        found = [own[at] for at in match(list(filter(None, names)), own) if at >= 0]
        found += [str(name) for name, kind in self._columns.dtypes.items() if kind.kind == "M"]
        return list(dict.fromkeys(found))

    @property
    def time_span(self) -> str:
        """The rows' first and last time, as in "2024-01-01 to 2024-06-30", or "" without a time role."""
        if self.part.time_span or not (name := self.model.task.roles.time):
            return self.part.time_span
        try:
            return time_span(values := self.column_values(name), role_values("time", values, self.part.rows))
        except DataError:  # rows to be scored need no time
            return ""

    @property
    def dotted_rows(self) -> np.ndarray:
        """The positions in the table of the rows in the views `predictions` and `residuals`."""
        return self.part.rows[quantities.dotted(len(self.part))]

    @cached_property
    def _columns(self) -> pd.DataFrame:
        """The whole table with its formulas or, for a subset without a table, the subset's own columns."""
        if self._table is not None:
            return self.model.with_formulas(self._table)
        if is_sparse(self.part.features):
            raise DataError("These rows are a sparse matrix. To divide them by a column, give a DataFrame.")
        frame, time = pd.DataFrame(self.part.with_sources), self.part.time_column
        frame = frame if self.model.schema.named else frame.set_axis(self.model.schema.names, axis=1)
        return frame if time is None else frame.assign(**dict(time.items()))

    @property
    def baseline_flags(self) -> bool:
        """Whether the baseline of two classes flags every row. If not, it flags none."""
        return self._baseline_prediction > classes.break_even(self._costs(self.model.costs))

    @property
    def _baseline_prediction(self) -> float:
        return float(self.model.loss.inverse_link(self._base)[self.model.loss.main_output])

    def _binary_baseline(self) -> str:
        positive = label(self.model.positive_class)
        if self._has_own_baseline:  # each set of rows then has a baseline of its own
            return (
                f"The baseline gives every row the share of {positive} among the scored rows, "
                "and flags all rows or none, whichever costs less."
            )
        flags, why = "all" if self.baseline_flags else "none", " at these costs" * bool(self.model.costs)
        probability = f"{100 * self._baseline_prediction:.3g}%"
        return f"The baseline gives every row a {probability} chance of {positive}, so{why} it flags {flags}."

    @_quietly
    @memory.guarded("Evaluating", _FEWER)
    def scores(self, resamples: int = RESAMPLES, seed: int = 0) -> pd.DataFrame:
        """Return every metric that suits the model, with its 95% bootstrap interval and its baseline.

        Parameters
        ----------
        resamples : int, default 1000
            The number of bootstrap resamples, from 100 to 10,000, or 0 for no intervals.
        seed : int, default 0
            The seed of the resampling.

        Returns
        -------
        DataFrame
            A row for each of `score_names`, with the columns `label`, `value`, `low`, `high` and
            `baseline`. What the rows leave undefined, such as the AUC of one class, is NaN.
        """
        check_resamples(resamples, seed)
        names = self.score_names

        def cache(name: str) -> dict[tuple[str, int, int], Estimate]:
            return self._at_this_cutoff if METRICS[name].uses_cutoff else self._at_any_cutoff

        if missing := [name for name in names if (name, resamples, seed) not in cache(name)]:
            found = estimates(missing, self.model, self._rows, self._resamples(resamples, seed))
            for name, estimate in zip(missing, found, strict=True):
                cache(name)[name, resamples, seed] = estimate
        table = pd.DataFrame(
            [cache(name)[name, resamples, seed] for name in names], pd.Index(names, name="score")
        )
        table.insert(0, "label", [METRICS[name].label for name in names])
        return table

    @_quietly
    def by(
        self,
        column: str,
        score: str | None = None,
        *,
        period: str | None = None,
        resamples: int = SEGMENT_RESAMPLES,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Return one metric in each segment of the rows: by category, range of numbers or period.

        Parameters
        ----------
        column : str
            The column that divides the rows. The model need not use it.
        score : str, optional
            One of `score_names`; by default the first.
        period : {"day", "week", "month", "quarter", "year"}, optional
            How dates are divided; by default, as suits their span.
        resamples : int, default 300
            The number of bootstrap resamples, from 100 to 10,000, or 0 for no intervals.
        seed : int, default 0
            The seed of the resampling.

        Returns
        -------
        DataFrame
            A row for each segment, with the columns `rows`, `value`, `low`, `high` and `baseline`.
            Its `attrs` name the column, the score and the period.
        """
        check_resamples(resamples, seed)
        score = score or self.score_names[0]
        check_choice("The score", score, self.score_names)
        values = self.column_values(column)
        codes, names, period = segment(values, period)
        if self.model.loss.needs == "group":  # a query is scored whole, in its first row's segment
            of_row = self._rows.queries.of_row
            codes = codes[np.unique(of_row, return_index=True)[1]][of_row]
        found = []
        for code, positions in sorted(pd.Series(codes).groupby(codes).indices.items()):
            rows = self._rows.take(positions)
            (estimate,) = estimates([score], self.model, rows, Resamples(rows.targets, resamples, seed))
            found.append((names[code], len(positions), *estimate))
        table = pd.DataFrame(found, columns=["segment", "rows", *Estimate._fields]).set_index("segment")
        table.attrs = {"column": values.name, "score": score, "period": period}
        return table

    def column_values(self, column: str) -> pd.Series:
        """Return the scored rows' values in any column of their table, or in a formula of the model."""
        values = values_of(self._columns, column)
        return values if self._table is None else values.iloc[self.part.rows]

    @_quietly
    def deciles(self, count: int = 10, output: int = 0) -> pd.DataFrame:
        """Return a classifier's rows in bands of equal weight, from the highest probability down.

        Rows of one probability stay together, so ties can make the bands uneven, or fewer.

        Parameters
        ----------
        count : int, default 10
            The number of bands, from 2 to 100.
        output : int, default 0
            With many classes, the place in `model.classes` of the class to set against the rest.

        Returns
        -------
        DataFrame
            For each band: its `lowest` and `highest` probability; its counts of `rows` and `positives`; its
            `weight`; the mean `predicted` probability; the `actual` share of positives, with the 95% interval
            `low` to `high`; and the `lift`. Down to that band: the share `flagged`, the `recall`, the
            `cumulative_lift`, and `ks`, the gap between the shares of the two classes.
        """
        if self.model.classes is None:
            raise SettingError("Only a model of classes has a decile table. See the view calibration.")
        return decile_table(self._rows, Scale(self.model, output).output, count)

    @_quietly
    def fairness(self, column: str, reference: Any = None, bands: Sequence[float] = ()) -> pd.DataFrame:
        """Compare how a model of two classes treats each group of rows, at its cut-off.

        Parameters
        ----------
        column : str
            The column that names the groups, which are the segments of `by`. The model need not use it.
        reference : str or number, optional
            The group to compare the others with, by its name or a number in it. By default, the largest.
        bands : sequence of float, optional
            For a column of numbers, those at which a new group starts, such as the ages 25 and 62.

        Returns
        -------
        DataFrame
            For each group, its `rows` and `positives`, and four measures: the share `flagged`, the
            `false_positive_rate`, the `false_negative_rate`, and `calibration`, which is actual ÷ predicted.
            Each also has a `_ratio` to the reference group, and both have a 95% interval, `_low` to `_high`.
            A rate of no rows is NaN. The `attrs` name the column and the reference.
        """
        if self.model.loss.task != "binary":
            raise SettingError("Only a model of two classes flags rows. Compare scores by segment instead.")
        return fairness_table(self._rows, self.model.cutoff, self.column_values(column), reference, bands)

    @_quietly
    def over_time(
        self, column: str | None = None, period: str | None = None, output: int = 0
    ) -> pd.DataFrame:
        """Return the mean actual value and the mean prediction in each period.

        For classes, they are the share of a class and its mean probability.

        Parameters
        ----------
        column : str, optional
            A column of dates or numbers; by default the first of `time_columns`. The model need not use it.
        period : {"hour", "day", "week", "month", "quarter", "year"}, optional
            How dates are divided; by default as finely as gives at most 100 periods.
        output : int, default 0
            With many classes, the place in `model.classes` of the class.

        Returns
        -------
        DataFrame
            A row for each period that has rows, with the columns `start`, `rows`, `actual`, `predicted`,
            `margin` and `mae`. Chance alone keeps the two means within `margin` in 95% of periods. Its
            `attrs` name the column and the period, and count the `undated` rows.
        """
        if (column := column or next(iter(self.time_columns), None)) is None:
            raise DataError("These rows have no column of dates, and the model has no time column.")
        return over_time(self._rows, Scale(self.model, output).output, self.column_values(column), period)

    @_quietly
    def worst_segments(self, count: int = 5, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Find the segments, of one column or two, whose errors are larger than chance would make them.

        If the errors are spread evenly, the chance that any segment is found is about 1% or less.

        Parameters
        ----------
        count : int, default 5
            The most segments to return.
        columns : sequence of str, optional
            The columns to search. By default all, used by the model or not, apart from the outcome's.

        Returns
        -------
        DataFrame
            A row for each segment, the clearest first; none if none stands out. The columns are `rows`, the
            mean `error`, its `ratio` to that of the other rows, the segment's `share` of all error, the mean
            `actual` and `predicted` values, and a `p_value` that allows for the number of segments tried.
            Its `attrs` have the `overall` mean error, what the `error` measures, and how many were `tried`.
        """
        if not isinstance(count, Integral) or count < 1:
            raise SettingError(f"count must be a whole number of at least 1, not {count!r}.")
        model, rows = self.model, self._rows
        if columns is None:
            names = list(map(str, self._columns))
            columns = unrelated_to_outcome(names, model.task.roles, model.schema.shaping)
        errors, meaning = row_errors(model, rows.targets, rows.raw)
        means = actual_and_predicted(rows, 0) if len(rows.raw) == 1 else None
        searched = map(self.column_values, [columns] if isinstance(columns, str) else columns)
        table = worst_segments(searched, errors, rows.targets, means, int(count))
        table.attrs["error"] = meaning
        return table

    @_quietly
    def view(self, name: str, output: int = 0) -> pd.DataFrame:
        """Return the numbers behind a chart, such as the ROC curve.

        Parameters
        ----------
        name : str
            One of `view_names`.
        output : int, default 0
            With many classes, the place in `model.classes` of the class to set against the rest.

        Returns
        -------
        DataFrame
            A row for each point or bar of the chart.
        """
        check_choice("The view", name, self.view_names)
        view = _VIEWS[self.model.loss.task][self.view_names.index(name)]
        return view(self._rows, Scale(self.model, output).output)

    def confusion(self) -> pd.DataFrame:
        """Return the confusion matrix.

        Returns
        -------
        DataFrame
            The rows' weight by actual class (down) and predicted class (across). Of two classes, the
            positive one is second.
        """
        if self.model.classes is None:
            raise SettingError(f"A model with the loss {self.model.loss.name} has no classes to confuse.")
        names = [label(each) for each in self.model.task.numbered]
        matrix = classes.confusion(self._rows, self.model.cutoff)
        return pd.DataFrame(matrix, pd.Index(names, name="actual"), pd.Index(names, name="predicted"))

    @_quietly
    def by_class(self) -> pd.DataFrame:
        """Return the scores of each class against the rest.

        Returns
        -------
        DataFrame
            A row for each class, with the columns `rows`, `precision`, `recall`, `f1` and `auc`.
        """
        names = self.confusion().index.rename("class")
        return classes.by_class(self._rows, self.model.cutoff).set_axis(names)

    @_quietly
    def cutoffs(self, at: Any = None) -> pd.DataFrame:
        """Return what each cut-off would flag and cost. To flag a row is to predict the positive class.

        Parameters
        ----------
        at : float or sequence of float, optional
            The cut-offs; by default 1,001 evenly spaced ones that span the probabilities.

        Returns
        -------
        DataFrame
            A row for each cut-off, with the columns `cutoff`, `flagged` (a share of the rows), `recall`,
            `false_positive_rate`, `precision` and `cost` (per row).
        """
        costs = self._costs(self.model.costs)
        return classes.cutoffs(self._rows, costs, at if at is None else np.array(at, float, ndmin=1))

    def cheapest_cutoff(self, costs: tuple[float, float] | None = None) -> float:
        """Return the cut-off that costs least on these rows.

        Parameters
        ----------
        costs : (float, float), optional
            The cost of a false alarm and of a miss; by default the model's, or else equal costs.

        Returns
        -------
        float
        """
        costs = self._costs(costs or self.model.costs)
        if len(np.unique(self._rows.targets.values)) < 2:
            raise DataError("A cut-off is chosen on rows of both classes, but these are all of one.")
        return classes.cheapest_cutoff(self._rows, costs)

    def _costs(self, costs: tuple[float, float] | None) -> tuple[float, float]:
        """Return the costs once the model has checked them, or equal costs for None."""
        return self.model.with_cutoff(self.model.cutoff, costs).costs or EVEN_COSTS


def check_resamples(resamples: int, seed: int) -> None:
    if not (isinstance(resamples, Integral) and (resamples == 0 or 100 <= resamples <= MOST_RESAMPLES)):
        raise SettingError(f"resamples must be 0, or from 100 to {MOST_RESAMPLES:,}, not {resamples!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise SettingError(f"seed must be a whole number of at least 0, not {seed!r}.")
