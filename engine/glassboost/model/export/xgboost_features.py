"""A model's features as XGBoost takes them: in float32, and with x < cut in place of x <= threshold."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from glassboost.data.column import Column
from glassboost.data.names import distinct_names, listed, loose_index
from glassboost.data.parsing.missing import ANYWHERE
from glassboost.data.parsing.numbers import missing_numbers
from glassboost.data.parsing.spelling import DURATION
from glassboost.errors import ExportError
from glassboost.features.generated import LARGEST_TERM, Arithmetic, GroupTable, WeightedSum
from glassboost.features.imported import CategoryGroups, MaskedValue
from glassboost.features.kinds import CategoryFeature, CategorySet, Value
from glassboost.model.export.other_spellings import other_spellings
from glassboost.model.export.splits import FeatureSplits, doubtful_ranges, needed_groups, splits_by_feature
from glassboost.model.model import Model

_MOST = np.finfo(np.float32).max
_NOT_IN_A_NAME = re.compile(r"[\[\]<\x00-\x1f]")


@dataclass(frozen=True, eq=False)
class Input:
    """One column of the matrix that the exported XGBoost model reads."""

    splits: FeatureSplits
    name: str
    cuts: np.ndarray | None  # one for each threshold; None where the thresholds are counted instead

    @property
    def is_categorical(self) -> bool:
        """Whether XGBoost splits it into sets of categories. True and false are given as 1 and 0."""
        feature = self.splits.feature
        return isinstance(feature, CategoryGroups) or (
            feature.levels > 0 and not self.splits.column.index.is_flag
        )

    @property
    def categories(self) -> Sequence[str]:
        """The names of the categories that XGBoost is told of, by their codes."""
        if isinstance(self.splits.feature, CategoryGroups):
            return [f"group {number}" for number in range(self.splits.feature.levels)]
        return self.splits.column.categories * self.is_categorical

    @property
    def is_plain(self) -> bool:
        """Whether XGBoost takes the user's column as it is."""
        return self.name == self.splits.column.name

    def conditions(self, thresholds: np.ndarray) -> np.ndarray:
        """Return XGBoost's split condition for each of these thresholds."""
        places = self.splits.thresholds.searchsorted(thresholds)
        return places + 0.5 if self.cuts is None else self.cuts[places]

    def spec(self) -> dict[str, Any]:
        """Return what xgboost_input.py needs in order to compute this input from the user's columns."""
        column, feature = self.splits.column, self.splits.feature
        spec: dict[str, Any] = {"kind": feature.xgboost_kind(self.splits.sources)}
        if not (feature.levels or self.splits.is_ranked):
            cuts = None if self.cuts is None else self.cuts.tolist()
            spec |= {"thresholds": self.splits.thresholds.tolist(), "cuts": cuts}
        if isinstance(feature, CategoryFeature):
            return spec | _category_spec(column, feature.xgboost_lookup(column))
        if isinstance(feature, MaskedValue):
            spec["mask"] = [feature.low, feature.high]
        if not feature.is_generated:
            return spec | _number_spec(column)
        spec["sources"] = [source.name for source in self.splits.sources]
        if isinstance(feature, Arithmetic):
            spec["operators"] = feature.operators
        if isinstance(feature, WeightedSum):
            spec |= {"weights": list(feature.weights), "fills": list(feature.fills), "largest": LARGEST_TERM}
        if isinstance(feature, GroupTable):
            groups, entries, unseen = needed_groups(self.splits)
            spec |= {"groups": groups.T.tolist(), "entries": entries.tolist(), "unseen": unseen}
        return spec


def source_specs(inputs: list[Input]) -> dict[str, dict[str, Any]]:
    """Return, by name, what xgboost_input.py needs to encode each column that a generated feature reads."""
    columns = {c.name: c for each in inputs if each.splits.feature.is_generated for c in each.splits.sources}
    return {
        name: {"kind": column.kind}
        | (
            _category_spec(column, [*range(len(column.categories)), np.nan, -1])
            if column.kind == "category"
            else _number_spec(column)
        )
        for name, column in columns.items()
    }


def _number_spec(column: Column) -> dict[str, Any]:
    """Return how to read a column of numbers, durations or dates."""
    return {
        "column": column.name,
        "blanks": [*ANYWHERE, "NA", *column.missing],
        "missing": missing_numbers(column.missing).tolist(),
        "decimal": column.decimal,
        "unit": column.unit,
        "zone": column.zone,
        "needs_offset": column.needs_offset,
        "span": column.span,
        "doubtful": doubtful_ranges(column),
    }


def _category_spec(column: Column, values: list[float]) -> dict[str, Any]:
    """Return how to read categories. `values` has a number for each, then for missing and unseen ones."""
    codes = {name: -2 if code != code else int(code) for name, code in column.index.codes.items()}
    return {
        "column": column.name,
        "codes": {"": -2} | codes,
        "loose": loose_index(column.categories),
        "values": values,
        **asdict(other_spellings(column)),
    }


def inputs_of(model: Model, prepared: bool) -> list[Input]:
    """Return the inputs of the exported model.

    Every column that needs no preparing is one, even if no split reads it, so that the user's table fits. An
    input that needs preparing has a name that no column has, so XGBoost refuses the raw table.
    """
    columns, by_feature = model.schema.columns, splits_by_feature(model)
    _refuse_formulas(model, by_feature)
    read = {splits.feature.column for splits in by_feature if not splits.feature.is_generated}
    sets = {feature.column: feature for feature in model.features if feature.levels}
    for index, column in enumerate(columns):
        is_kept = (
            column.kind == "number" or index in sets or (column.kind == "unused" and not model.schema.named)
        )
        if index not in read and is_kept and index not in model.schema.formula_inputs:
            by_feature.append(FeatureSplits(sets.get(index, Value((index,))), (column,)))
    by_feature = sorted(by_feature, key=lambda splits: splits.feature.column)
    by_feature = by_feature or [FeatureSplits(Value((0,)), (replace(columns[0], kind="unused"),))]
    prepared |= any(_difference(each) for each in by_feature) or model.task.roles.exposure is not None
    prepared |= not model.schema.named and bool(sets)
    inputs = [_input(model, splits, prepared) for splits in by_feature]
    if prepared and all(each.is_plain for each in inputs):
        inputs = [replace(each, name=f"{each.name} (prepared)") for each in inputs]
    names = distinct_names(each.name for each in inputs)
    return [replace(each, name=name) for each, name in zip(inputs, names, strict=True)]


def _refuse_formulas(model: Model, by_feature: list[FeatureSplits]) -> None:
    """Refuse a model that needs a formula to predict. The input script has no way to compute one."""
    needed = {model.task.roles.exposure, *(source.name for each in by_feature for source in each.sources)}
    if names := [name for name in model.formulas if name in needed]:
        raise ExportError(
            f"The XGBoost export cannot compute the formula{'s' * (len(names) > 1)} {listed(names)}. "
            "Export as SQL, or train on the table that model.with_formulas gives."
        )


def _difference(splits: FeatureSplits) -> str:
    """Return a word for how a feature differs from the user's column, or "" if it does not."""
    column, is_set = splits.column, splits.feature.levels > 0
    if splits.feature.is_generated:
        return "rank" if splits.is_ranked else "generated"
    if not isinstance(splits.feature, Value | CategorySet):
        return splits.feature.xgboost_kind(splits.sources)
    if column.kind == "date":
        return "rank"
    if column.unit == DURATION:  # XGBoost would refuse durations, and take numbers in any unit
        return "seconds"
    if not all(map(str.isascii, column.categories)):  # XGBoost 3.2 mistakes such names for one another
        return "prepared"
    if is_set and not column.index.is_flag:
        others = other_spellings(column)
        if others.truths or others.has_numbers:  # XGBoost would take True or 7 for a category's position
            return "prepared"
    has_codes = column.missing if is_set else len(missing_numbers(column.missing))
    return "prepared" if has_codes or not column.name or _NOT_IN_A_NAME.search(column.name) else ""


def _input(model: Model, splits: FeatureSplits, prepared: bool) -> Input:
    """Return one feature's input. If float32 would merge its thresholds, it is ranked or else refused."""
    column, difference, cuts = splits.column, _difference(splits), None
    if not splits.feature.levels and difference != "rank":
        cuts = _cuts(splits.thresholds)
        if len(merged := _merged(model, splits, cuts)):
            if not prepared:
                raise ExportError(
                    f"XGBoost rounds to float32, which merges values of {listed([column.name])} that the "
                    f"model tells apart, near {merged[0]:.9g}. Export with prepared input, or as SQL."
                )
            cuts, difference = None, "rank"
    name = splits.feature.name(splits.sources) if splits.feature.is_generated else column.name
    return Input(splits, _NOT_IN_A_NAME.sub("_", name) + f" ({difference})" * bool(difference), cuts)


def _cuts(thresholds: np.ndarray) -> np.ndarray:
    """Return the float32 cut that stands for each threshold.

    Values on both sides of a threshold round to one float32, which is sent where the likeliest of them would
    go. That is the number as it was typed, such as 2.55, if the threshold is so short, and else the float32
    itself.
    """
    nearest = np.clip(thresholds, -_MOST, np.nextafter(_MOST, -_MOST)).astype(np.float32)
    typed = nearest.astype(str).astype(float)
    likeliest = np.where(np.isclose(typed, thresholds, 1e-14, 0), typed, nearest)
    return np.where((likeliest <= thresholds) | (nearest == -_MOST), np.nextafter(nearest, _MOST), nearest)


def _merged(model: Model, splits: FeatureSplits, cuts: np.ndarray) -> np.ndarray:
    """Return the thresholds that float32 cannot keep."""
    thresholds = splits.thresholds
    is_lost = np.isfinite(thresholds) & (np.abs(thresholds) >= _MOST)
    nearest = np.clip(thresholds, -_MOST, _MOST).astype(np.float32)
    is_lost[1:] |= cuts[1:] <= cuts[:-1]
    profile = model.profile and model.profile.columns.get(splits.column.name)
    for low, high in profile.twins if profile and isinstance(splits.feature, Value) else ():
        is_lost |= (nearest >= low) & (nearest <= high)
    return thresholds[is_lost]
