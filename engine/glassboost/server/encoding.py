"""From a request's raw rows to what a model reads, with its formulas and filters, and without pandas."""

from typing import Any, NamedTuple

import numpy as np

from glassboost.data.categories import UNSEEN
from glassboost.data.formulas.operations import TEXT
from glassboost.data.formulas.sources import as_encoded
from glassboost.data.records import RecordEncoder, RecordNames, free_text, source_text
from glassboost.data.schema import Encoded
from glassboost.extras import pa
from glassboost.model.model import Model
from glassboost.scoring.inputs import FilterCheck, schema_for_scoring
from glassboost.server.one_row import compile_for_row, formula_encoder, source_reader

Unseen = dict[str, list[str]]  # by column, the categories that training never saw
Marks = list[bool | None] | None  # for each row, as `FilterCheck.outside` has it; None without filters


class EncodedRequest(NamedTuple):
    """The rows of a request, ready to be scored."""

    rows: Encoded
    exposure: np.ndarray | None  # not yet checked
    unseen: Unseen
    outside_filter: Marks


class RequestEncoder:
    """Encodes rows that are dicts for one model.

    Attributes
    ----------
    required, optional : dict of str to Column
        The columns that a row must have, and those that only a filter reads.
    shaping : Shaping
        The model's formulas and filters, with only the sources that scoring reads.
    check : FilterCheck
        The filters that rows are checked against.
    """

    def __init__(self, model: Model) -> None:
        schema, exposure = schema_for_scoring(model), model.task.roles.exposure
        self.required, self.optional = schema.raw_inputs, schema.optional_inputs
        self.shaping, self.check = schema.shaping, FilterCheck(model)
        self._model_schema, self._columns = model.schema, schema.columns
        self._exposure = next((at for at, each in schema.inputs.items() if each.name == exposure), None)
        types = dict(self.shaping.types)
        if exposure in types and types[exposure] != "text":
            types[exposure] = "number"  # a duration counts as its seconds
        self._formulas = [(at, schema.columns[at], types[name]) for at, name in schema.formula_inputs.items()]
        own = {at: each for at, each in schema.inputs.items() if at not in schema.formula_inputs}
        self._free_text = {at: each for at, each in own.items() if each.kind == "text"}
        own = {at: each for at, each in own.items() if at not in self._free_text}
        self._text_sources = [each for each in self.shaping.sources if each.type == "text"]
        sources = [each for each in self.shaping.sources if each.type != "text"]
        # A column that is both a feature and a source is encoded once, if both describe it alike.
        columns = dict.fromkeys([*own.values(), *(each.column for each in sources)])
        places = {column: place for place, column in enumerate(columns)}
        self._own = {at: places[each] for at, each in own.items()}
        self._sources = [(each, places[each.column]) for each in sources]
        self._names = RecordNames(list(self.required), list(self.optional))
        self._encoder = RecordEncoder(list(columns))
        self._has_steps = bool(self._formulas or self.check.filters)
        self._compile_for_row()

    def _compile_for_row(self) -> None:
        """Prepare the functions that `_shape_row` calls."""
        shaping, names = self.shaping, [column.name for _, column, _ in self._formulas]
        needed = shaping.reads(*names, *self.check.filters).union(names)
        self._row_sources = [(each.name, place, source_reader(each)) for each, place in self._sources]
        self._row_formulas = [
            (each.name, compile_for_row(shaping.expressions[each]))
            for each in shaping.formulas
            if each.name in needed
        ]
        self._row_encoders = [
            (at, each.name, formula_encoder(each, type)) for at, each, type in self._formulas
        ]
        self._row_filters = [
            (frozenset(sources), compile_for_row(shaping.expressions[step]))
            for step, sources in self.check.sources.items()
        ]

    def spelled(self, rows: list[Any]) -> list[dict[str, Any]]:
        """Return the rows with the columns under the model's names for them."""
        return self._names.spelled(rows)

    def encode(self, rows: list[Any]) -> EncodedRequest:
        """Encode the rows. Raise a RowError for the first that cannot be."""
        rows = self.spelled(rows)
        numbers, unseen = self._encoder.encode(rows)
        columns: list[Any] = [None] * len(self._columns)
        for at, place in self._own.items():
            columns[at] = numbers[place]
        for at, column in self._free_text.items():
            columns[at] = free_text(column, rows)
        outside = None
        if self._has_steps:
            shape = self._shape_row if len(rows) == 1 else self._shape_rows
            outside = shape(rows, numbers, columns, unseen)
        exposure = None if self._exposure is None else columns[self._exposure]
        del columns[len(self._model_schema.columns) :]
        return EncodedRequest(Encoded(self._model_schema, columns, len(rows)), exposure, unseen, outside)

    def _shape_rows(
        self, rows: list[dict[str, Any]], numbers: np.ndarray, columns: list[Any], unseen: Unseen
    ) -> Marks:
        """Put the formulas in `columns` and their new categories in `unseen`. Return the filters' marks."""
        values: dict[str, Any] = {
            source.name: source.from_encoded(numbers[place]) for source, place in self._sources
        }
        for source in self._text_sources:
            values[source.name] = pa.array(source_text(source, rows), TEXT)
        self.shaping.complete(values, len(rows))
        for at, column, type in self._formulas:
            columns[at] = codes = as_encoded(column, type, computed := values[column.name])
            if type == "text" and column.kind == "category" and UNSEEN in codes:
                unseen[column.name] = computed.filter(codes == UNSEEN).unique().to_pylist()
        if not self.check.filters:
            return None
        lacking = {name: np.array([name not in row for row in rows], bool) for name in self.optional}
        is_outside, is_unknown = self.check.outside(values, len(rows), lacking)
        return np.where(is_unknown, np.array(None), is_outside).tolist()

    def _shape_row(
        self, rows: list[dict[str, Any]], numbers: np.ndarray, columns: list[Any], unseen: Unseen
    ) -> Marks:
        """Do what `_shape_rows` does, several times as fast, for a single row."""
        encoded = numbers.ravel().tolist()
        values: dict[str, Any] = {name: read(encoded[place]) for name, place, read in self._row_sources}
        for source in self._text_sources:
            (values[source.name],) = source_text(source, rows)
        for name, compute in self._row_formulas:
            values[name] = compute(values)
        for at, name, encode in self._row_encoders:
            columns[at] = encode(value := values[name])
            if type(value) is str and columns[at][0] == UNSEEN and self._columns[at].kind == "category":
                unseen[name] = [value]
        if not self._row_filters:
            return None
        mark: bool | None = False
        for sources, meets in self._row_filters:
            if not rows[0].keys() >= sources:
                mark = None
            elif meets(values) != 1:
                return [True]
        return [mark]
