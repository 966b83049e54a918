"""The server's formulas for a single row, against those for whole columns."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from glassboost.data.formulas.operations import CALENDAR_RANGE, OPERATIONS, TEXT
from glassboost.data.formulas.sources import as_encoded
from glassboost.data.schema import Schema
from glassboost.data.shaping import Shaping
from glassboost.server.one_row import ROW_OPERATIONS, compile_for_row, formula_encoder, source_reader

NUMBERS = [np.nan, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 5e-324, 1.7e308, -1.7e308, 2.0**53, *CALENDAR_RANGE, 3e11]
NUMBERS += np.random.default_rng(0).lognormal(6, 8, 60).tolist()
TRUTHS = [0.0, 1.0, np.nan]
TEXTS = [None, "", "a", " Ab c ", "ab", "Straße", "İΣ", "\x1ca\u200b\u00a0", "e\u0301😀x"]
# For each operation that does not take one number: its operands' values, and its parameters.
CASES = {
    **dict.fromkeys(["add", "subtract", "multiply", "divide", "min", "max", "less"], (([NUMBERS] * 2, ()),)),
    **dict.fromkeys(["equal", "coalesce"], (([NUMBERS] * 2, ()), ([TEXTS] * 2, ()))),
    **dict.fromkeys(["and", "or"], (([TRUTHS] * 2, ()),)),
    **dict.fromkeys(["lower", "upper", "trim", "length"], (([TEXTS], ()),)),
    "among": [([NUMBERS], (0.0, -2.5)), ([TEXTS], ("", "ab"))],
    "if": [([TRUTHS, TRUTHS, NUMBERS], ()), ([TRUTHS, TEXTS, TEXTS], ())],
    "is_missing": [([NUMBERS], ()), ([TEXTS], ())],
    "substring": [([TEXTS], each) for each in [(1, 2), (2, 0), (3, 99)]],
    "right": [([TEXTS], (count,)) for count in (1, 2, 99)],
    **{
        name: [([TEXTS], (part,)) for part in ("", "b", " ", "😀")]
        for name in ("contains", "before", "after")
    },
    "concat": [([TEXTS, [*TEXTS, "é" * 30_000]], ())],
}


def as_column(values):
    return np.array(values) if isinstance(values[0], float) else pa.array(values, TEXT)


def comparable(values):
    return [(type(each), each if each == each else "NaN") for each in values]


@pytest.mark.parametrize("name", ROW_OPERATIONS)
def test_each_operation_gives_exactly_what_it_does_for_columns(name):
    for operands, parameters in CASES.get(name, [([NUMBERS], ())]):
        rows = list(product(*operands))
        with np.errstate(all="ignore"):
            expected = OPERATIONS[name](*map(as_column, zip(*rows, strict=True)), *parameters).tolist()
        assert comparable(ROW_OPERATIONS[name](*row, *parameters) for row in rows) == comparable(expected)


@pytest.mark.parametrize(
    "text",
    [
        "round(x ^ 2 / exp(x), 2)",
        "if(flag, x, null) > 0",
        "replace(word, 'b', 'cc') || if(word like 'a%', '!', '?')",
        "moment + x",
        "weekday(moment) + month(moment) + hour(moment)",
        "spell * x",
    ],
)
def test_a_formula_is_read_computed_and_encoded_as_for_columns(text):
    frame = pd.DataFrame(
        {
            "x": [1.5, -2, 0, np.inf, np.nan, 1 / 7, 1e5, 1e9],
            "flag": ["yes", "no", None, "yes"] * 2,
            "word": ["ab", "b", None, "é"] * 2,
            "moment": pd.to_datetime(["1969-12-31 23:00", "2024-02-29 07:30", None, "2001-01-01 00:00"] * 2),
            "spell": pd.to_timedelta([90, None, 1, 4000] * 2, "s"),
        }
    )
    shaping = Shaping.learn(frame, {"f": text})
    values, type = shaping.values(frame), shaping.types["f"]
    column = Schema.learn(shaping.add_to(frame)[["f"]]).columns[0]
    sources = {
        each.name: values[each.name].to_pylist()
        if each.type == "text"
        else map(source_reader(each), each.column.encode(frame[each.name]).tolist())
        for each in shaping.sources
    }
    compute, encode = compile_for_row(shaping.expressions[shaping.formulas[0]]), formula_encoder(column, type)
    found = [compute(dict(zip(sources, row, strict=True))) for row in zip(*sources.values(), strict=True)]
    assert comparable(found) == comparable(values["f"].tolist())
    assert_array_equal(np.concatenate([*map(encode, found)]), as_encoded(column, type, values["f"]))
