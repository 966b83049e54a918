import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassboost import DataError, read_table, threads
from glassboost.data.column import Column
from glassboost.data.learning import CONSTANT, EMPTY, ID
from glassboost.data.provenance import table_hash
from glassboost.data.reading import Pasted, read
from glassboost.data.schema import Schema

nan = np.nan
DAY = 86400.0


def table(**columns):
    return pd.DataFrame({name: pd.Series(values) for name, values in columns.items()})


@pytest.mark.parametrize(
    ("values", "kind", "encoded"),
    [
        ([1, 2, 2**53 - 1], "number", [1, 2, 2**53 - 1]),
        (pd.array([1, None, 3], "Int64"), "number", [1, nan, 3]),
        (pd.array([1.5, None, 3], "float64[pyarrow]"), "number", [1.5, nan, 3]),
        (np.array([1, None, 2.5], object), "number", [1, nan, 2.5]),
        ([Decimal("1.5"), pd.NA, Decimal(2)], "number", [1.5, nan, 2]),
        (["1.5", " ", "20"], "number", [1.5, nan, 20]),
        (pd.arrays.SparseArray([0.0, 1.0, 0.0]), "number", [0, 1, 0]),
        (pd.to_timedelta(["1min", None, "1D"]), "number", [60, nan, DAY]),
        ([True, False, True], "category", [0, 1, 0]),
        (pd.array([True, None, False, False], "boolean"), "category", [1, nan, 0, 0]),
        (["b", "a", " a", "", None], "category", [1, 0, 0, nan, nan]),
        (np.array([1, "1", 1.0, "1.0", "x"], object), "category", [0, 0, 0, 1, 2]),
        (pd.Categorical([3, 3, 1], categories=[9, 1, 3]), "category", [0, 0, 1]),
        (pd.Categorical(["1.5", "1.5", "2"]), "category", [0, 0, 1]),
        (pd.to_datetime(["1970-01-02", None, "1969-12-31"]), "date", [DAY, nan, -DAY]),
        ([dt.date(1970, 1, 2), None, dt.date(1970, 1, 3)], "date", [DAY, nan, 2 * DAY]),
        (["1970-01-02", "1970-01-03T01:00:00"], "date", [DAY, 2 * DAY + 3600]),
        (pd.period_range("1970-01", periods=2, freq="M"), "date", [0, 31 * DAY]),
    ],
)
def test_each_dtype(values, kind, encoded):
    frame = table(x=values)
    schema, first = Schema.learn_and_encode(frame)
    assert schema.columns[0].kind == kind
    assert_array_equal(first[0], encoded)
    assert_array_equal(schema.encode(frame)[0], encoded)


def test_ids_and_constants_are_unused_and_need_not_be_present():
    frame = table(id=list("abcd"), same=[7] * 4, empty=[nan] * 4, gap=[7, 7, nan, 7], count=range(4))
    schema = Schema.learn(frame)
    assert [column.reason for column in schema.columns] == [ID, CONSTANT, EMPTY, "", ""]
    encoded = schema.encode(frame[["count", "gap"]])
    assert encoded[:3] == [None] * 3
    assert_array_equal(encoded[4], range(4))


@pytest.mark.parametrize(
    ("spell", "kind"),
    [("K{}".format, "unused"), ("{}.5".format, "number"), (lambda n: f"{1000 + n}-01-01", "date")],
)
def test_long_columns_of_distinct_text(spell, kind):
    assert Schema.learn(table(x=[spell(n) for n in range(900)])).columns[0].kind == kind


@pytest.mark.parametrize("odd", [" 7", "7\u00a0", ""])
def test_many_categories_are_spelled_as_few_are(odd):
    names = [*map(str, range(600))] * 2
    assert sorted(Schema.learn(table(x=[*names, odd])).columns[0].categories) == sorted(set(names))


def test_a_column_that_varies_only_late_is_used():
    array = np.zeros((1000, 2))
    array[-1, 1] = 1
    assert [column.kind for column in Schema.learn(array).columns] == ["unused", "number"]


def test_floats_and_sparse_matrices_are_not_copied():
    array = np.random.default_rng(0).random((9, 3), np.float32)
    assert Schema.learn(array).encode(array) is array
    frame = pd.DataFrame(array)
    assert np.shares_memory(Schema.learn(frame).encode(frame)[1], frame[1].to_numpy())
    matrix = scipy.sparse.csr_array(array)
    assert Schema.learn(matrix).encode(matrix) is matrix


def test_categories_match_by_value_and_unseen_ones_are_counted():
    schema = Schema.learn(
        table(c=pd.Categorical([1, 1, 2]), word=["Yes", "Yes", "No"], flag=[True, True, False])
    )
    other = table(flag=[0, 1, 1], c=["2.0", "5", "5"], word=["no", "YES", "maybe"])
    assert_array_equal(schema.encode(other), [[1, -1, -1], [1, 0, -1], [1, 0, 0]])
    assert schema.unseen(other) == {"c": {"5": 2}, "word": {"maybe": 1}}


def test_dates_are_wall_clock_times_in_the_zone_of_training():
    moments = pd.to_datetime(["2024-01-01 09:00", "2024-07-01 09:00"]).tz_localize("Europe/Berlin")
    schema = Schema.learn(table(when=moments))
    for same in (moments, moments.tz_convert("Asia/Tokyo"), moments.tz_localize(None), moments.astype(str)):
        assert_array_equal(schema.encode(table(when=same))[0] % DAY, [9 * 3600] * 2)


def test_odd_and_repeated_names():
    frame = pd.DataFrame(np.arange(8).reshape(2, 4), columns=[0, "a", "a", "a (2)"])
    schema = Schema.learn(frame)
    assert schema.names == ["0", "a", "a (3)", "a (2)"]
    assert_array_equal(schema.encode(frame), frame.T)


def test_rows_come_in_many_forms():
    schema = Schema.learn(table(x=[1.0, 2, 3], c=list("aab")))
    row = {"c": "b", "x": 2}
    for form in (row, [row], pd.Series(row), [[2, "b"]], {"X ": ["2"], "C": ["b"]}):
        assert_array_equal(schema.encode(form), [[2], [1]])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (table(price=[1], wen=["2024-01-01"]), "no column named 'when'. Did you mean 'wen'"),
        (table(price=["cheap"], when=[None]), "'price' must hold numbers, but it has 'cheap'"),
        (table(price=[1], when=[45000]), "'when' must hold dates"),
        (table(price=[1], when=["01/02/2024"]), "year first"),
        (table(price=[[1]], when=[None]), "lists"),
        (np.zeros((1, 3)), "takes 2 columns, but got 3"),
        (np.zeros(2), "rows and columns"),
        ("new.csv", "read_table"),
    ],
)
def test_faults_are_named(features, message):
    schema = Schema.learn(table(price=[1, 2], when=pd.date_range("2024", periods=2)))
    with pytest.raises(DataError, match=message):
        schema.encode(features)


def test_names_and_categories_match_loosely_but_signs_count():
    schema = Schema.learn(table(home_town=["Old Town", "Old Town", "A"]))
    other = table(**{"Home Town": ["old town.", "ＯldTown", "A-"]})
    assert_array_equal(schema.encode(other)[0], [0, 0, -1])


def test_one_column_does_not_stand_in_for_two():
    with pytest.raises(DataError, match="named 'a'"):
        Schema.learn(table(A=[1, 2], a=[3, 4])).encode(table(A=[1]))


@pytest.mark.parametrize(
    "saved", [{}, {"columns": [{"name": 3}], "named": True}, {"columns": [[]], "named": 1}]
)
def test_a_damaged_description_is_refused(saved):
    with pytest.raises(DataError, match="damaged"):
        Schema.from_dict(saved)


def test_values_are_shown_in_the_users_terms():
    assert [Column("c", "category", ("a",)).format(v) for v in (0, -1, nan)] == ["a", "unseen", "missing"]
    assert [Column("d", "date").format(v) for v in (DAY, 36000)] == ["1970-01-02", "1970-01-01 10:00"]
    assert [Column("x").format(v) for v in (0.1, 20260101)] == ["0.1", "20,260,101"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.sampled_from(["a", "B", " a", "é", "1", 1, 2.5]), min_size=1), st.randoms())
def test_the_schema_survives_saving_and_ignores_row_order(values, random):
    frame = table(x=np.array(values, object))
    schema, encoded = Schema.learn_and_encode(frame)
    loaded = Schema.from_dict(json.loads(json.dumps(schema.to_dict())))
    assert loaded == schema
    assert_array_equal(loaded.encode(frame)[0], encoded[0])
    random.shuffle(values)
    assert Schema.learn(table(x=np.array(values, object))) == schema


def test_text_follows_the_columns_decimal_mark_and_numbers_stay_what_they_are():
    column = Column("price", decimal=",")
    assert_array_equal(column.encode(pd.Series(["2,500", "1.000,5", " 2,0", ""])), [2.5, 1000.5, 2, nan])
    assert_array_equal(column.encode(pd.Series([1.234, 7, "1,5", "n/a"])), [1.234, 7, 1.5, nan])
    for rows in (["12.345"], ["12.345", "2,5"], ["12.345", "2.5"]):  # any program may write a point
        with pytest.raises(DataError, match=r"'12\.345' can be read with a decimal point or"):
            column.encode(pd.Series(rows))
    assert_array_equal(column.encode(pd.Series([1.234, None], dtype="category")), [1.234, nan])


def test_a_code_that_was_filled_in_after_reading_is_a_value_in_scoring_too():
    frame = read_table(Pasted("a,b\n5,5\n0,0\n7,7\n"), missing=["0"]).fillna({"a": 0})
    schema, encoded = Schema.learn_and_encode(frame)
    assert_array_equal(encoded, [[5, 0, 7], [5, nan, 7]])
    assert_array_equal(schema.encode(frame.fillna(0)), encoded)


def test_codes_of_several_widths_keep_their_zeros():
    assert Column("code", "category", ("007", "12")).index.codes_of(["7"]) == -1


def test_durations_are_never_taken_for_a_count_of_days():
    waits = table(wait=pd.to_timedelta([1, 2, 5], "D"))
    schema = Schema.learn(waits)
    assert_array_equal(
        schema.encode(read_table(Pasted(waits.to_csv()), schema=schema)), [[DAY, 2 * DAY, 5 * DAY]]
    )
    for plain in (table(wait=[1, 2]), np.array([[1.0]])):
        with pytest.raises(DataError, match="must hold durations, but it has '1"):
            schema.encode(plain)
    with pytest.raises(DataError, match="must hold numbers, but it has '1 days"):
        Schema.learn(table(wait=[1, 2, 5])).encode(waits)


@pytest.mark.parametrize("cells", [[" $-   ", "$ 5.50", "$ -"], ["-   €", "5,50 €", "- €"]])
def test_an_accountants_dash_is_zero(cells):
    text = "shop;paid\n" + "".join(f"north;{cell}\n" for cell in cells)
    assert read(Pasted(text)).frame.paid.tolist() == [0, 5.5, 0]
    assert Column("paid", unit="$").encode(pd.Series(["$ -"])).tolist() == [0]


def test_columns_that_are_read_side_by_side_give_the_same_schema_and_hash(mixed_table, monkeypatch):
    frame = mixed_table()
    schema, values = Schema.learn_and_encode(frame)
    digest = table_hash(frame)
    monkeypatch.setattr(threads, "_LONG_COLUMN", 1)
    other, other_values = Schema.learn_and_encode(frame, threads=3)
    assert other == schema and table_hash(frame) == digest
    np.testing.assert_array_equal(other_values, values)


@pytest.mark.parametrize(
    "dtype", ["float32", "int16", "int64", "Int64", "Float64", "category", "bool", "str"]
)
def test_a_short_frame_of_numbers_is_encoded_as_column_by_column(dtype):
    frame = pd.DataFrame({"a": [0.1, np.nan, 2.5], "b": [1, 0, 1]})
    schema, other = Schema.learn(frame), frame.astype({"b": dtype})
    try:
        expected = [column.encode(other[column.name]) for column in schema.columns]
    except DataError:
        with pytest.raises(DataError):
            schema.encode(other)
    else:
        np.testing.assert_array_equal(schema.encode(other), expected)
