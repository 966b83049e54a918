"""Each export reads a value as the model does, or refuses it with the column's name."""

import runpy
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

import glassboost as gb
from glassboost.data.parsing.spelling import SECONDS
from glassboost.data.values import TRUTHS

SPACES = [each for each in map(chr, range(0x110000)) if each.isspace()]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(values):
    return pd.DataFrame({"item": values})


def trained(values, **column):
    """Return a model that tells all these values, and a missing one, apart. `column` changes its schema."""
    places = np.tile(np.arange(len(values) + 1), 12)
    frame = rows(pd.Series(values).reindex(places).array).assign(y=places + 1.0)
    settings = {"min_child_weight": 0, "min_child_samples": 1, "learning_rate": 1, "reg_lambda": 0}
    model = gb.train(frame, "y", loss="squared_error", n_estimators=6, max_depth=6, **settings)
    assert len(np.unique(model.predict(frame).round(4))) == len(values) + 1
    columns = (replace(model.schema.columns[0], **column),)
    return replace(model, schema=replace(model.schema, columns=columns))


def categories(*names):
    return trained(pd.Categorical(names))


def in_sqlite(model, values):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE data (item)")
        database.executemany("INSERT INTO data VALUES (?)", [[each] for each in values])
        return [row[0] for row in database.execute(gb.to_sql(model))]


def in_duckdb(model, values, as_type=""):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        cells = f"CAST(? AS {as_type}[])" if as_type else "?"
        database.execute(f"CREATE TABLE data AS SELECT unnest({cells}) AS item", [list(values)])
        return database.execute(gb.to_sql(model)).df().prediction


def exported(model):
    files = gb.export(model, "model.json").files
    return xgboost.Booster(model_file=files[0]), runpy.run_path(files[1])


def in_xgboost(model, values):
    booster, script = exported(model)
    return script["predict"](booster, rows(values))


RUNTIMES = (in_sqlite, in_duckdb, in_xgboost)


def check(model, values, meant=None, runtimes=RUNTIMES):
    """Compare with the model's predictions for the values, or for those that are `meant`."""
    expected = model.predict(rows(values if meant is None else meant))
    for run in runtimes:
        assert_allclose(run(model, values), expected, rtol=1e-6, err_msg=run.__name__)


def check_refused(model, value, cause, runtimes=RUNTIMES):
    for run in runtimes:
        with pytest.raises((sqlite3.Error, duckdb.Error, ValueError), match=f"item'? must .*{cause}"):
            run(model, [value])


def check_refused_as_by_the_model(model, value, cause):
    with pytest.raises(gb.DataError, match="'item'"):
        model.predict(rows([value]))
    check_refused(model, value, cause)


DURATIONS = ["1:30:00", "-0:00:05.5", "2 days 03:00:00", "1 day", "-1 day, 23:00:00", "100:00:00", "-2 days"]
DURATIONS += ["0:00:00", "-3 days +01:00:00", "0:00:05.25", "0:00:05.2500019", "0:00:05.250002"]


@pytest.fixture(scope="module")
def waits():
    seconds = [5400, -5.5, 183_600, 86_400, -3600, 360_000, -172_800, 0, -255_600, 5.25, 5.250001, 5.250002]
    return trained(pd.to_timedelta([pd.Timedelta(seconds=each) for each in seconds]).round("us"))


def test_durations_as_text(waits):
    check(waits, [*DURATIONS, None, "", "NA"])


def test_durations_in_their_own_types(waits):
    intervals = [
        "90 minutes",
        "-5.5 seconds",
        "2 days 3 hours",
        "1 day",
        "-1 day 23 hours",
        "1 day -25 hours",
    ]
    meant = pd.to_timedelta(["5400s", "-5.5s", "183600s", "86400s", "-3600s", "-3600s", None])
    assert_allclose(in_duckdb(waits, [*intervals, None], "INTERVAL"), waits.predict(rows(meant)))
    for values in (meant, meant.astype(object), meant.astype("duration[us][pyarrow]"), pd.Categorical(meant)):
        check(waits, values, runtimes=[in_xgboost])
    check(waits, [time(1, 30), time(0, 0, 5, 250_000), None], runtimes=[in_duckdb, in_xgboost])


@pytest.mark.parametrize(
    "value", [5400, 5400.5, "5400", "1:75:00", "1:30:75", "--1:30:00", "x days", "1 dayz"]
)
def test_what_is_no_duration_is_refused(waits, value):
    check_refused_as_by_the_model(waits, value, "durations")


def test_durations_of_uncertain_length_are_refused(waits):
    check_refused(waits, "8:30", "durations")
    for interval in ("1 month", "1 year 2 days", "1 month 03:00:00"):
        with pytest.raises(duckdb.Error, match="item must hold durations"):
            in_duckdb(waits, [interval], "INTERVAL")


def test_a_format_1_duration_takes_numbers_and_durations():
    model = trained([5400.0, 60, 86_400, -5.5], unit=SECONDS, missing=("-999",))
    for values in ([5400.0, -5.5, -999, None], ["60", "-999.0", "NA"], ["1:30:00", "1 day", "-0:00:05.5"]):
        check(model, values)
    check(model, [timedelta(minutes=1), timedelta(days=1), None], runtimes=[in_duckdb, in_xgboost])
    check_refused_as_by_the_model(model, "soon", "")


def test_a_value_that_shows_an_abbreviation_was_misread_is_refused():
    laps = trained(pd.to_timedelta(["3:45:00", "4:10:00"]), is_abbreviated=True)
    check(laps, ["3:45:00", "5:00:00", "0:01:00"])
    check_refused_as_by_the_model(laps, "0:03:50", "training range")
    births = trained(pd.to_datetime(["2030-01-01", "2040-01-01"]), is_abbreviated=True)
    check(births, ["2030-01-01", "1990-01-01"])
    check_refused_as_by_the_model(births, "1935-01-01", "training range")


@pytest.mark.parametrize("value", ["1.2.3", "--5", "5e", "-", "1_000", "e5", "2024-01-31", "0x10"])
def test_text_that_is_no_plain_number_is_refused(value):
    check_refused(trained([1.0, 2.0]), value, "numbers")


def test_plain_numbers_as_text_and_decimals():
    model = trained([0.5, -1.25, 7, 1e-5, 2e20])
    check(model, [".5", "-1.250", "+7", "007", "1e-05", "2E+20", "NA", None])
    check(model, [Decimal("0.50"), Decimal("-1.25"), None], runtimes=[in_duckdb, in_xgboost])


@pytest.mark.parametrize("kind", ["sets", "statistics"])
def test_numeric_categories_are_matched_by_value(kind):
    frame = rows(pd.Categorical(["1.5", "0.25", "7", "1,000", "0.1", "other"] * 20))
    model = gb.train(frame.assign(y=np.arange(120) % 6 * 1.5), "y", n_estimators=9, categories=kind)
    decimals = [Decimal(each) for each in ("1.50", "0.25", "7.00", "1000.00", "0.10", "2.50")]
    assert model.schema.unseen(rows(decimals)) == {"item": {"2.50": 1}}
    check(model, decimals, runtimes=[in_duckdb, in_xgboost])
    check(model, [1.5, 0.25, 7.0, 1000.0, 0.1, 2.5, None])
    assert_allclose(in_duckdb(model, ["nan"], "DOUBLE"), model.predict(rows([np.nan])))
    check(model, ["1.50", ".25", "+7", "1e3", "0.100", "007", "1,000", "new", "A-1"])
    check_refused(model, "25%", "as they were written")


def test_categories_that_share_a_value_need_text():
    model = categories("3.1", "3.10", "4.5")
    check(model, ["3.1", "3.10", "3.100", "4.50"])
    check_refused_as_by_the_model(model, 3.1, "text")


def test_sql_refuses_a_float_category_that_its_text_would_change():
    model = categories(0.3, 0.1 + 0.2)
    check(model, [0.3, 0.1 + 0.2], runtimes=[in_duckdb, in_xgboost])
    check_refused(model, 0.1 + 0.2, "text", [in_sqlite])
    check_refused(categories(1e16, 2.0), 1e16, "text", [in_sqlite, in_duckdb])


def test_an_infinite_category_is_not_zero():
    check(categories("inf", "1", "2"), ["0", "inf", "2.0"])


def test_respelled_dates_and_amounts_among_categories_are_refused():
    months = categories("2024-01-31", "2024-02-29")
    check(months, ["2024-01-31", "2024-02-29 00:00:00", "2024-03-31", "never"])
    check_refused(months, "31 Jan 2024", "as they were written")
    check_refused(categories("$5", "$10"), "$5.00", "as they were written")


@pytest.mark.parametrize(
    ("training", "texts"),
    [
        (["a", "b"], ["a", "b", "", "NA"]),
        ([1.0, 2.5], ["1", "2.5", "", "NA"]),
        (pd.to_datetime(["2024-01-31", "2024-02-01"]), ["2024-01-31", "2024-02-01 00:00", ""]),
        (pd.to_timedelta(["1h", "2h"]), ["1:00:00", "2:00:00", ""]),
    ],
)
def test_any_space_around_a_value_is_stripped(training, texts):
    padded = [space + each + space * 2 for space in SPACES for each in texts]
    check(trained(training), padded, meant=texts * len(SPACES))


def test_spaces_around_and_inside_a_category():
    names = [f"{space}Oslo{space}" for space in SPACES] + ["New\u00a0York", "new\tyork", "\ufeffOslo", "a b"]
    check(categories("New York", "Oslo", "A\u202fB"), names)


@pytest.mark.parametrize("names", [(True, False), ("no", "Yes"), ("1", "0"), ("Wahr", "Falsch"), (True,)])
def test_every_spelling_of_true_and_false(names):
    model = categories(*names)
    check(
        model, [spell(word) for word in TRUTHS for spell in (str, str.upper, str.title)] + ["1.0", "", None]
    )
    for values in ([True, False, None], [1, 0], [1.0, 0.0]):
        check(model, values)
    assert len(gb.to_sql(model)) < len(gb.to_sql(categories("up", "down"))) + 1000


@pytest.mark.parametrize("value", ["maybe", 2, "0.5"])
def test_anything_else_among_booleans_is_refused(value):
    check_refused_as_by_the_model(categories(True, False), value, "true or false")


def test_a_new_word_beside_yes_and_no_is_unseen():
    check(categories("yes", "no"), ["maybe", "yes"])


@pytest.mark.parametrize("names", [("basic", "plus"), ("yes", "no")])
def test_label_codes_are_refused(names):
    model = categories(*names)
    for value in (2, 2.5):
        check_refused_as_by_the_model(model, value, "codes")
    check_refused(model, "2", "codes")
    check(model, ["plan 2", "2b", "1-2"])


TIMES = [
    "2024-01-31 10:00+02:00",
    "2024-01-31T10:00:00Z",
    "2024-01-31 10:00:00.5-0330",
    "2024-01-31 10:00+01",
]
TIMES += ["2024-01-31 10:00-00:30"]
CLOCKS = pd.date_range("2024-01-31 07:00", periods=16, freq="30min")


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Oslo", "+01:00"])
def test_mixed_offsets_are_read_alike_alone_and_together(zone):
    model, times = trained(CLOCKS.tz_localize(zone)), [*TIMES, "2024-01-31 10:00", "2024-01-31", None]
    check(model, times)
    alone = [in_xgboost(model, [each])[0] for each in times]
    assert_allclose(alone, model.predict(rows(times)), rtol=1e-6)
    check(model, [datetime.fromisoformat(each) for each in TIMES], runtimes=[in_xgboost])
    check(model, CLOCKS.tz_localize("Asia/Kolkata"), runtimes=[in_xgboost])


def test_a_model_of_several_offsets_needs_one():
    model = trained(CLOCKS.tz_localize("UTC"), needs_offset=True)
    check(model, [*TIMES, None, ""])
    for value in ("2024-01-31 10:00", "2024-01-31"):
        check_refused_as_by_the_model(model, value, "offset")
    check_refused(model, datetime(2024, 1, 31, 10), "offset", [in_duckdb, in_xgboost])


@pytest.mark.parametrize("value", ["2024-01-31 10:00:99", "2024-01-31 10:0055", "2024-01-31+02:00", 20240131])
def test_what_is_no_date_is_refused(value):
    check_refused_as_by_the_model(trained(CLOCKS), value, "dates")


@pytest.mark.parametrize(
    ("training", "raw"),
    [
        (pd.to_timedelta(["1h", "2h"]), [60, 120]),
        (["yes", "no"], [True, False]),
        (pd.Categorical([7, 1]), [1]),
    ],
)
def test_xgboost_refuses_raw_numbers_that_it_would_misread(training, raw):
    with pytest.raises(ValueError, match="feature_names mismatch"):
        exported(trained(training))[0].predict(xgboost.DMatrix(rows(raw)))
