"""The computations behind the Explain page.

Each view's result is computed in one job, so that its charts agree with each other.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.data import ID_REASONS, Subset, label, match
from glassboost.explain import PartialDependence, PreparedRows, Scale, Waterfall
from glassboost.model import ShapValues
from glassboost.project import ID, Plan, Table
from glassboost_app import text
from glassboost_app.state.final_model import ModelInUse, RefitCache
from glassboost_app.state.model_steps import formulas_fed_by, unmet_filters
from glassboost_app.state.picked_row import PickedRow, ScoredRows
from glassboost_app.state.row_values import RowValue, row_values
from glassboost_app.state.shap_sample import ShapSample, explained_positions, explained_subset

PARTIAL_ROWS, PARTIAL_POINTS, WHAT_IF_POINTS = 200, 24, 120
SHUFFLED_ROWS, SHUFFLED_COLUMNS, SHUFFLES = 5000, 40, 3
LARGEST_ERRORS, TELLING_WORDS = 50, 30
NO_TABLE = "Open a table with this model's columns to see its predictions explained."
T = TypeVar("T")


def id_columns(plan: Plan) -> list[str]:
    """Return the columns that identify rows, by their role or by how they were read."""
    return [name for name in plan.columns if plan.role_of(name) == ID or is_id(plan.table, name)]


def find_row(plan: Plan, wanted: str) -> int:
    """Return the position of the row with this ID or number. A formula may be an ID."""
    ids = id_columns(plan)
    has_formula = not set(ids).issubset(plan.table.columns)
    return gb.find_row(plan.shaped.frame if has_formula else plan.table.frame, wanted, ids)


def is_id(table: Table, name: str) -> bool:
    """Return whether the reader set this column aside as an identifier."""
    return table.set_aside.get(name) in ID_REASONS


@dataclass(eq=False)
class ExplainedRows:
    """The rows that a run is explained on, with a cache of results computed from them.

    They are the run's own rows or, for a model from a file, the open table's.
    """

    source: Plan | Table | None
    _cache: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    _refits: RefitCache = field(default_factory=RefitCache)

    @cached_property
    def sample(self) -> ShapSample:
        if self.source is None:
            raise gb.DataError(NO_TABLE)
        return ShapSample(self.source)

    def labelled(self, model: "gb.Model") -> tuple[Subset | pd.DataFrame, np.ndarray | None]:
        """Return all the rows that the sample is drawn from, with their targets.

        If they are only some rows of a frame, their positions in the table follow, and otherwise None.
        """
        if self.source is None:
            raise gb.DataError(NO_TABLE)
        if isinstance(self.source, Plan):
            return explained_subset(self.source), None
        frame, positions = self.source.frame, explained_positions(model, self.source)
        return (frame, None) if len(positions) == len(frame) else (frame.iloc[positions], positions)

    def for_errors(self, request: "ExplanationRequest") -> "ExplanationRequest":
        """Return the request, with the judged model as its scorer if these are a final model's own rows."""
        model, source = request.model, self.source
        if not (model.is_refitted and isinstance(source, Table)):
            return request
        if self.cached("is own", None, lambda: model.for_scores_on(source.frame) is not model):
            return replace(request, scorer=ModelInUse(model, request.round, False, None, self._refits))
        return request

    def cached(self, name: str, key: Any, make: Callable[[], T]) -> T:
        """Return the result cached under `name`, calling `make` again only if `key` has changed."""
        if name not in self._cache or self._cache[name][0] != key:
            self._cache[name] = key, make()
        return self._cache[name][1]

    def encoded(self, name: str, model: "gb.Model", picked: PickedRow) -> PreparedRows:
        """Return the picked row, with its edits, prepared for the model."""
        return self.cached(name, picked, lambda: PreparedRows.of(model, picked.frame(model)))


@dataclass(frozen=True)
class ExplanationRequest:
    """What to explain: a model at one round and output, and optionally a column and a row."""

    name: str  # the run's
    model: "gb.Model"
    round: int
    output: int
    column: str = ""  # empty for the one that matters most
    picked: PickedRow | None = None
    scorer: ModelInUse | None = None  # what predicted the picked row or the errors, if that is not `model`

    @property
    def scale(self) -> Scale:
        return Scale(self.model, self.output)

    @property
    def extent(self) -> str:
        if self.scorer:
            return self.scorer.extent if self.scorer.is_final else "before the refit"
        return text.extent(self.model, self.round) + " (refitted on all rows)" * self.model.is_refitted

    @property
    def at(self) -> dict[str, Any]:
        """The round and the output, as keyword arguments for the engine."""
        return {"rounds": self.round, "output": self.output}

    @property
    def read(self) -> list[str]:
        """The names of the columns that the model reads."""
        return [column.name for column in self.model.schema.inputs.values()]

    @property
    def shown_column(self) -> str | None:
        """The column to show, if one is requested. One that only formulas read gives way to the first."""
        if self.column in self.read:
            return self.column
        return next(iter(formulas_fed_by(self.model, self.column)), None)

    def telling_words(self, rows: PreparedRows, column: str) -> pd.DataFrame | None:
        """Return the column's telling words in these rows, or None if it is not free text."""
        schema = self.model.schema
        if schema.columns[schema.names.index(column)].kind != "text":
            return None
        return gb.telling_words(self.model, rows, column, count=TELLING_WORDS, **self.at)


@dataclass(frozen=True)
class Effects:
    """What the Effects view shows: a sample's SHAP values, and one column's partial dependence.

    `column` and `partner`, the column that it interacts with most, are indices into the model's schema.
    A column of free text has `words` in place of a partner and curves.
    """

    request: ExplanationRequest
    sample: ShapSample
    shap: ShapValues
    column: int
    waterfall: Waterfall | None  # the picked row's
    partner: int | None = None
    curves: PartialDependence | None = None
    picked_line: PartialDependence | None = None
    words: pd.DataFrame | None = None


def effects(rows: ExplainedRows, request: ExplanationRequest) -> Effects:
    """Compute the Effects view for the requested column or, by default, the most important one."""
    model, names, shap = request.model, request.model.schema.names, _shap(rows, request)
    column = request.shown_column or gb.shap_importance(shap)[request.read].idxmax()
    sample = rows.sample.encoded(model)
    row = rows.encoded("row", model, request.picked) if request.picked else None
    waterfall = gb.waterfall(model, row, **request.at) if row else None
    found = Effects(request, rows.sample, shap, names.index(column), waterfall)
    if (words := request.telling_words(sample, column)) is not None:
        return replace(found, words=words)
    partner = gb.strongest_interaction(model, shap, column)
    grid = {"values": sample, "points": PARTIAL_POINTS, **request.at}
    some = sample.take(np.linspace(0, sample.rows - 1, min(sample.rows, PARTIAL_ROWS)).astype(int))
    return replace(
        found,
        partner=None if partner is None else names.index(partner),
        curves=gb.partial_dependence(model, replace(some, offset=None), column, **grid),
        picked_line=gb.partial_dependence(model, replace(row, offset=None), column, **grid) if row else None,
    )


def importances(
    rows: ExplainedRows, request: ExplanationRequest
) -> tuple[ExplanationRequest, pd.DataFrame, str]:
    """Return the request, the table of importances, and why it has no SHAP values if it has none."""
    table = gb.importances(request.model, **request.at).assign(permutation=np.nan, shap=np.nan)
    try:
        shap = _shap(rows, request)
    except gb.DataError as error:
        return request, table.loc[request.read], str(error)
    return request, table.assign(shap=gb.shap_importance(shap)).loc[request.read], ""


def permutation(rows: ExplainedRows, request: ExplanationRequest) -> tuple[ExplanationRequest, pd.DataFrame]:
    """Return the request, and the permutation importance of the columns with the most gain."""
    gains = gb.importances(request.model, rounds=request.round)["gain"][request.read]
    table = gb.permutation_importance(
        request.model, rows.labelled(request.model)[0], rounds=request.round,
        columns=gains.nlargest(SHUFFLED_COLUMNS).index, repeats=SHUFFLES, most_rows=SHUFFLED_ROWS,
    )  # fmt: skip
    return request, table


def largest_errors(
    rows: ExplainedRows, request: ExplanationRequest
) -> tuple[ExplanationRequest, pd.DataFrame]:
    """Return the request, and the rows that the model predicts worst."""
    labelled, positions = rows.labelled(request.model)
    request = rows.for_errors(request)
    model = request.scorer.get(lambda share: None) if request.scorer else request.model
    table = gb.largest_errors(
        model, labelled, LARGEST_ERRORS, rounds=None if request.scorer else request.round
    )
    return request, table if positions is None else table.assign(row=positions[table["row"]])


@dataclass(frozen=True)
class RowExplanation:
    """The picked row's SHAP waterfall, prediction by round and what-if curve.

    The `unedited` fields are for the row without the user's edits, and are None if there are none.
    If `column` is free text, `words` has the row's telling words in place of the curve.
    """

    request: ExplanationRequest
    waterfall: Waterfall
    unedited_waterfall: Waterfall | None
    by_round: np.ndarray
    unedited_by_round: np.ndarray | None
    values: list[RowValue]
    unmet_filters: list[str]
    column: str
    what_if: PartialDependence | None
    words: pd.DataFrame | None
    actual: Any  # None where the table has no target
    predicted_class: Any  # of many classes, the one that is predicted

    @property
    def actual_prediction(self) -> float | None:
        """The row's target on the scale of predictions, or None if it cannot be put on that scale."""
        scale = self.waterfall.scale
        if self.actual is None or scale.model.loss.task in ("ranking", "survival"):
            return None
        if scale.towards is not None:
            return float(label(self.actual) == scale.towards)
        number = float(pd.to_numeric(self.actual, errors="coerce"))
        return number if np.isfinite(number) else None


def explain_row(rows: ExplainedRows, request: ExplanationRequest) -> RowExplanation:
    """Explain the picked row. The what-if curve is for the requested column or the most influential."""
    assert request.picked
    given = request.model
    if not isinstance(request.picked.table, ScoredRows):
        request = rows.for_errors(request)
    if scorer := request.scorer:
        used = rows.cached("scorer", scorer, lambda: scorer.get(lambda share: None))
        request = replace(request, model=used, round=used.rounds)
    model, picked, output = request.model, request.picked, request.output
    assert picked

    def explain(name: str, picked: PickedRow) -> tuple[PreparedRows, Waterfall, np.ndarray]:
        row = rows.encoded(f"scored {name}" if scorer else name, model, picked)
        waterfall = rows.cached(
            f"{name} waterfall", (row, request.at), lambda: gb.waterfall(model, row, **request.at)
        )
        line = partial(gb.prediction_by_round, model, row, output=output)
        return row, waterfall, rows.cached(f"{name} line", (model, row, output), line)

    row, waterfall, by_round = explain("row", picked)
    unedited = explain("unedited", replace(picked, edits={})) if picked.edits else (row, None, None)
    column = request.shown_column or next(
        step.column.name for step in waterfall.steps if step.column.name in request.read
    )
    curve, words = None, request.telling_words(row, column)
    if words is None:
        index = model.schema.names.index(column)
        sample = _usual_rows(rows, given, model) or PreparedRows.of(model, picked.table.frame)
        # The grid takes in the row's own value, which may lie beyond the sample's.
        values = sample.with_column(index, np.append(sample.columns[index][1:], unedited[0].columns[index]))
        curve = gb.partial_dependence(model, row, column, values=values, points=WHAT_IF_POINTS, **request.at)
    original = unedited[0].table  # it has the target's column, also where that is a formula
    target = match([model.target], list(original.columns))[0]
    actual = None if target < 0 else original.iat[0, target]
    return RowExplanation(
        request,
        waterfall,
        unedited[1],
        by_round,
        unedited[2],
        row_values(model, row.table, waterfall),
        unmet_filters(model, row.table),
        column,
        curve,
        words,
        None if pd.isna(actual) else actual,
        model.predict(row.table, request.round)[0] if model.loss.task == "multiclass" else None,
    )


def _usual_rows(rows: ExplainedRows, own: "gb.Model", used: "gb.Model") -> PreparedRows | None:
    """Return the sample as the model in use encodes it, or None where no table with its columns is open."""
    with suppress(gb.DataError):
        sample = rows.sample.encoded(own)
        if used is own:
            return sample
        return PreparedRows.of(used, rows.sample.table.frame.iloc[rows.sample.rows])
    return None


def _shap(rows: ExplainedRows, request: ExplanationRequest) -> ShapValues:
    """Return the sample's SHAP values for the requested output, with base values of zero."""
    values = rows.sample.values(request.model, request.round, request.output)
    return ShapValues(values, np.zeros(len(values)), request.model.schema.names, rows.sample.data)
