"""A table at a glance: each column's kind, role, distribution and relation to the target."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.column import Column
from glassboost.data.dataset import SMALLER, Dataset, Roles
from glassboost.data.display import FEW_NUMBERS
from glassboost.data.finding import Finding
from glassboost.data.identifiers import ID_REASONS, reason_to_ignore
from glassboost.data.learning import ID, learn_column
from glassboost.data.names import label, listed
from glassboost.data.prepare import ROLES, feature_names, named, resolve
from glassboost.data.shaping import Shaping
from glassboost.data.steps import Formulas, Where
from glassboost.data.summary import findings
from glassboost.data.summary.counts import about_counts
from glassboost.data.summary.relation import strength
from glassboost.data.target import (
    choose_loss,
    class_codes,
    has_classes,
    is_categorical,
    positive_index,
    present_target,
)
from glassboost.data.target_leaks import outcome_columns, with_outcome_ignored
from glassboost.data.values import is_whole, native
from glassboost.errors import DataError

BARS = 12
READ_BY_TARGET = "The target's formula reads it."
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 10_000_000
_SORTED_CELLS = 20_000_000  # to count different numbers, which takes about half a second


@dataclass(frozen=True)
class ColumnSummary:
    """One column at a glance. In a long table, the histogram and the strength come from a sample.

    Attributes
    ----------
    name : str
        The column's name.
    kind : {"number", "category", "date", "text"}
        What its values are. The histogram of free text is that of its lengths.
    role : str
        "feature", "ID", "ignored", or a field of `Roles` such as "target".
    reason : str
        Why it is set aside, if it is.
    missing_share : float
        The share of the rows that have no value.
    distinct : int
        The number of different values.
    summary : str
        The range, or the commonest categories, in a few words.
    labels, counts : tuple
        The label and the row count of each bar of a histogram of the known values.
    missing_count : int
        The missing values among the same rows as `counts`.
    target_means : tuple of float or None
        For each bar, the mean target or the share of the positive class.
    strength : float or None
        Its association with the target: the share of the variance that it alone explains, from 0 to 1. It is
        None for free text, whose words only training weighs.
    missing_target_mean : float
        As `target_means`, for the rows that have no value.
    has_order : bool
        Whether its values rise or fall, so that it can take a monotone constraint.
    distinct_is_exact : bool
        False in a very large table, where different numbers are counted in some rows only.
    starts : tuple of float
        Where each bar starts, with dates and durations in seconds. If the first is −∞, each bar reaches up to
        the next. Otherwise each holds that one value. It is empty for categories.
    """

    name: str
    kind: str
    role: str
    reason: str
    missing_share: float
    distinct: int
    summary: str
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    missing_count: int = 0
    target_means: tuple[float, ...] | None = None
    strength: float | None = None
    missing_target_mean: float = math.nan
    has_order: bool = False
    distinct_is_exact: bool = True
    starts: tuple[float, ...] = ()

    def __repr__(self) -> str:
        return f"ColumnSummary({self.name!r}, {self.kind}, {self.role}, {self.summary[:80]!r})"

    @property
    def distinct_text(self) -> str:
        """The number of different values, with "at least" where it is not exact."""
        return f"{self.distinct:,}" if self.distinct_is_exact else f"at least {self.distinct:,}"

    def bars(self) -> tuple[tuple[str, ...], tuple[int, ...], tuple[float, ...] | None]:
        """Return the labels, counts and target means, with a last bar for missing values if there are any."""
        if not self.missing_count:
            return self.labels, self.counts, self.target_means
        means = None if self.target_means is None else (*self.target_means, self.missing_target_mean)
        return (*self.labels, "(missing)"), (*self.counts, self.missing_count), means


@dataclass(frozen=True)
class TargetSummary:
    """The target at a glance.

    Attributes
    ----------
    loss : str
        The loss that was given, or that training would choose.
    classes : tuple
        The classes, sorted. It is empty for a quantity.
    counts : tuple of int
        The number of rows in each class.
    positive_class : label or None
        None unless there are two classes.
    missing : int
        The number of rows that have no target.
    """

    loss: str
    classes: tuple[Any, ...]
    counts: tuple[int, ...]
    positive_class: Any
    missing: int

    def __repr__(self) -> str:
        return f"TargetSummary(loss={self.loss!r}, classes={len(self.classes)}, missing={self.missing})"


@dataclass(frozen=True)
class Description:
    """The result of `describe`.

    Attributes
    ----------
    rows : int
        The number of rows, without those that a filter leaves out.
    columns : tuple of ColumnSummary
        A summary of each column, in the table's order, and then of each formula.
    target : TargetSummary or None
        None if no target was named.
    findings : tuple of Finding
        What could mislead, with the warnings first.
    """

    rows: int
    columns: tuple[ColumnSummary, ...]
    target: TargetSummary | None
    findings: tuple[Finding, ...]

    def __repr__(self) -> str:
        return f"Description(rows={self.rows}, columns={len(self.columns)}, findings={len(self.findings)})"

    @property
    def date_columns(self) -> tuple[str, ...]:
        """The columns that could set a split by time."""
        return tuple(
            c.name for c in self.columns if c.kind == "date" and c.distinct > 1 and c.role != "target"
        )


@memory.guarded("Describing the table", SMALLER)
def describe(
    frame: pd.DataFrame,
    roles: Roles | None = None,
    dataset: Dataset | None = None,
    *,
    loss: str | None = None,
    formulas: Formulas = None,
    where: Where = None,
) -> Description:
    """Summarise every column of a table, and find what could mislead a model or its user.

    The findings include target leaks, IDs, codes for missing values, rare classes and copied rows.

    Parameters
    ----------
    frame : DataFrame
        The table.
    roles : Roles, optional
        The target and any other roles. With them, each column's association with the target is measured.
    dataset : Dataset, optional
        The same table after `prepare`. Its split is checked too. Its roles, formulas and filters are the
        default.
    loss : str, optional
        The loss, which decides whether the target holds classes. By default, it follows the target.
    formulas, where : optional
        As for `prepare`. The formulas are described as columns, and only the rows that meet the filters
        count.

    Returns
    -------
    Description
        The summaries and the findings.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> description = gb.describe(frame, gb.Roles("rent"))
    >>> description.rows, description.target.loss
    (4000, 'squared_error')
    >>> [(column.name, column.kind) for column in description.columns[:2]]
    [('listed', 'date'), ('district', 'category')]
    """
    frame = named(frame)
    is_inherited = formulas is None and where is None
    shaping = dataset.shaping if dataset and is_inherited else Shaping.learn(frame, formulas, where)
    frame = _kept_rows(frame, shaping) if shaping else frame
    roles = roles or (dataset.roles if dataset else None)
    roles = roles and with_outcome_ignored(resolve(roles, list(frame.columns)), shaping)
    outcome = outcome_columns(roles, shaping) if roles else set()
    memory.require(len(frame) * (40 if roles else 16), "Describing the table", SMALLER)
    size = max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(frame.shape[1], 1)), 1000)
    sample = np.sort(np.random.default_rng(0).choice(len(frame), min(size, len(frame)), replace=False))
    target = _Target(frame, roles, sample, loss) if roles else None
    found = list(target.findings) if target else []
    summaries, stride = [], math.ceil(frame.size / _SORTED_CELLS) or 1
    codes: dict[str, str | None] = {}
    for name, series in frame.items():
        column, values = learn_column(name, series)
        role, reason = _role(column, values, roles)
        reason = READ_BY_TARGET if role == "ignored" and name in outcome else reason
        summary, bars = _summarise(column, series, values, sample, role, reason)
        summary = replace(summary, has_order=bool(column.direction))
        if column.kind in ("number", "date") and len(sample) < len(frame):
            distinct = max(_count_distinct(values[::stride]), summary.distinct)
            summary = replace(summary, distinct=distinct, distinct_is_exact=stride == 1)
        if target and role != "target" and column.kind != "unused":
            summary = target.related(summary, values[sample], bars)
        if target and role == "target":
            found += about_counts(column, target.values, target.summary.loss)
        if column.kind == "number" and role in ("feature", "time", "target"):
            codes[name] = findings.missing_code(values[sample])
        if role in ("feature", "time"):
            found += findings.about_counter(name, values) if column.kind == "number" else ()
            refusal = list(findings.about_leaking_formula(name, roles, shaping)) if roles else []
            has_target_classes = bool(target and target.summary.classes)
            found += refusal or findings.about_leak(name, summary.strength, has_target_classes)
        summaries.append(summary)
    found += [*findings.about_missing_codes(codes, roles.target if roles else None), *_set_aside(summaries)]
    if roles and target:
        features = frame[feature_names(list(frame.columns), roles)]
        found += findings.about_copies(
            features.iloc[target.rows] if target.summary.missing else features, target.values
        )
        if dataset:
            found += findings.about_split(dataset, bool(target.summary.classes))
    found.sort(key=lambda finding: finding.level != "warning")
    return Description(len(frame), tuple(summaries), target.summary if target else None, tuple(found))


def _kept_rows(frame: pd.DataFrame, shaping: Shaping) -> pd.DataFrame:
    """Return the rows that meet the filters, with the formula columns. It is an error if none does."""
    shaping.require(frame, shaping.filters)
    values = shaping.values(frame)
    is_kept, left_out = shaping.filtered(values, len(frame), shaping.filters)
    if len(frame) and not is_kept.any():
        raise DataError(f"No row is left after {shaping.filters[np.flatnonzero(left_out)[-1]].subject}.")
    frame = shaping.add_to(frame, (), values)
    return frame if is_kept.all() else frame.iloc[np.flatnonzero(is_kept)]


class _Target:
    """The target's summary and findings, and its values in the sampled rows."""

    def __init__(self, frame: pd.DataFrame, roles: Roles, sample: np.ndarray, loss: str | None) -> None:
        self.values, self.rows = present_target(frame[roles.target])
        categorical = is_categorical(frame[roles.target])
        loss = loss or choose_loss(self.values, categorical)
        numbers, classes, counts, positive = self.values, np.empty(0), np.empty(0, int), None
        if has_classes(self.values, loss, categorical) or self.values.dtype == object:
            numbers, classes = class_codes(self.values)
            counts = np.bincount(numbers)
            positive = positive_index(classes, roles.positive_class) if len(classes) == 2 else None
        self.summary = TargetSummary(
            loss,
            tuple(classes.tolist()),
            tuple(counts.tolist()),
            None if positive is None else classes.tolist()[positive],
            len(frame) - len(self.rows),
        )
        self.findings = findings.about_target(
            roles.target, self.values, self.summary.missing, self.summary.classes, self.summary.counts
        )
        places = np.searchsorted(self.rows, sample).clip(max=len(self.rows) - 1)
        self._known = self.rows[places] == sample
        sampled = numbers[places[self._known]]
        self._ranked = sampled if len(classes) else pd.Series(sampled).rank().to_numpy()
        self._averaged = sampled if not len(classes) else None if positive is None else sampled == positive

    def related(self, summary: ColumnSummary, values: np.ndarray, bars: np.ndarray) -> ColumnSummary:
        """Return a column's summary with its association with the target, and the mean for each bar."""
        values, bars = values[self._known], bars[self._known] + 1
        share = strength(values, summary.kind == "category", self._ranked, len(self.summary.classes))
        share = None if summary.kind == "text" else share  # that of the length would pass for the words'
        if self._averaged is None:
            return replace(summary, strength=share)
        sums, sizes = (np.bincount(bars, each, len(summary.counts) + 1) for each in (self._averaged, None))
        of_missing, *means = np.divide(sums, sizes, out=np.full(len(sums), np.nan), where=sizes > 0).tolist()
        return replace(summary, strength=share, target_means=tuple(means), missing_target_mean=of_missing)


def _role(column: Column, values: np.ndarray, roles: Roles | None) -> tuple[str, str]:
    """Return a column's role, and the reason why it is set aside if it is."""
    for role in ROLES:
        if getattr(roles, role, None) == column.name:
            return role, ""
    if roles and column.name not in roles.ignored and column.kind != "unused":
        return "feature", ""
    reason = reason_to_ignore(column, values)
    return "ID" if reason in ID_REASONS else "ignored" if reason or roles else "feature", reason


def _set_aside(summaries: list[ColumnSummary]) -> list[Finding]:
    """Return one finding for each reason for which columns are set aside."""
    by_reason: dict[str, list[str]] = {}
    for summary in summaries:
        by_reason.setdefault(summary.reason, []).append(summary.name)
    return [
        Finding(f"Set aside {listed(names)}. {reason}", names[0] if len(names) == 1 else None)
        for reason, names in by_reason.items()
        if reason
    ]


def _summarise(
    column: Column, series: pd.Series, values: np.ndarray, sample: np.ndarray, role: str, reason: str
) -> tuple[ColumnSummary, np.ndarray]:
    """Return a column's summary, and the histogram bar of each sampled row, or −1 for none."""
    present = ~np.isnan(values)
    count, sampled = int(present.sum()), values[sample]
    kind: str = column.kind
    labels: list[str]
    starts: list[float] = []
    if kind == "unused":
        dtype = native(series[:1000]).dtype.kind
        kind = "category" if dtype in "Ob" else "date" if dtype == "M" else "number"
        example = label(series.iloc[present.argmax()]) if count else ""
        labels = [example] if count and column.reason != ID else []
        distinct = len(labels) or count
        bars = np.where(present[sample], len(labels) - 1, -1)
        summary = f"always {example}" if labels else f"{example}, …" if count else "empty"
    elif kind == "category":
        distinct, labels = len(column.categories), list(column.categories[:BARS])
        if distinct > BARS:
            labels[-1] = f"{distinct - BARS + 1:,} others"
        bars = np.nan_to_num(np.minimum(sampled, BARS - 1), nan=-1).astype(np.intp)
        summary = ", ".join(labels[:3]) + (f" and {distinct - 3:,} more" if distinct > 3 else "")
    else:
        distinct, labels, starts, bars = _histogram(column, sampled)
        summary = column.format_range(np.nanmin(values), np.nanmax(values))
        if kind == "text":
            distinct, summary = series[present].nunique(), f"free text of {summary}"
    counts = tuple(np.bincount(bars + 1, minlength=len(labels) + 1)[1:].tolist())
    missing, missing_count = 1 - count / max(len(values), 1), int(np.isnan(sampled).sum())
    histogram = tuple(labels), counts, missing_count
    return ColumnSummary(
        column.name, kind, role, reason, missing, distinct, summary, *histogram, starts=tuple(starts)
    ), bars


def _count_distinct(values: np.ndarray) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _histogram(column: Column, values: np.ndarray) -> tuple[int, list[str], list[float], np.ndarray]:
    """Return the number of distinct values, the bars' labels and starts, and each value's bar or −1.

    A few values get a bar each. Otherwise the bars have equal widths, with outliers in the outer ones.
    """
    missing = np.isnan(values)
    distinct = np.unique(values[~missing])
    if len(distinct) <= FEW_NUMBERS:
        bars = np.searchsorted(distinct, values)
        return (
            len(distinct),
            list(map(column.format, distinct)),
            distinct.tolist(),
            np.where(missing, -1, bars),
        )
    finite = distinct[np.isfinite(distinct)]
    low, high = np.quantile(values[np.isfinite(values)], [0.005, 0.995])
    low, high = (low, high) if low < high else finite[[0, -1]]
    step = (high - low) / BARS
    if column.kind == "date":
        unit = max(86400.0 if step >= 86400 else 60.0 if step >= 60 else 1.0, column.step)
    else:
        unit = max(10.0 ** np.floor(np.log10(step) - 1), is_whole(finite))
    inner = (np.round(low / unit) + np.arange(1, BARS) * np.ceil(step / unit)) * unit
    # The product is inexact, and a value that equals an edge as it is shown must not fall below it.
    inner = np.array([float(f"{edge:.15g}") for edge in inner[inner <= high]], values.dtype)
    # An edge belongs to the bar above it, so among whole numbers or days the bar below ends one short of it.
    ends = inner - column.step
    ranges = zip((distinct[0], *inner), (*ends, distinct[-1]), strict=True)
    labels = [column.format_range(*each) for each in ranges]
    bars = np.where(missing, -1, np.searchsorted(inner, values, "right"))
    return len(distinct), labels, [-math.inf, *inner.tolist()], bars
