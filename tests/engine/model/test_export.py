"""Each export, in its real runtime, against the model's own predictions."""

import runpy
import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.data.column import Column
from glassboost.features.kinds import CALENDAR
from glassboost.model.export import sql, sql_query, sql_text, sql_times
from glassboost.model.export.xgboost_features import inputs_of
from glassboost.model.export.xgboost_json import xgboost_json

FINE = {"min_child_weight": 0, "min_child_samples": 1, "learning_rate": 0.5, "reg_lambda": 0}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_sqlite(query, frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        cursor = database.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description])


def in_duckdb(query, frame, table="data"):
    with duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False}) as database:
        database.from_arrow(pa.Table.from_pandas(frame, preserve_index=False)).create("loaded")
        database.execute(f"ALTER TABLE loaded RENAME TO {sql_text.name(table)}")
        return database.execute(query).df()


DATABASES = (in_sqlite, in_duckdb)


def check_sql(model, frame, stored=None):
    """`stored` is how the database holds the frame."""
    for run in DATABASES:
        found = run(gb.to_sql(model), frame if stored is None else stored)
        if model.classes is None:
            assert_allclose(found.prediction, model.predict(frame), rtol=1e-11, atol=1e-12)
        else:
            assert_array_equal(found.prediction, model.predict(frame))
            assert_allclose(found.iloc[:, 1:], model.predict_proba(frame), rtol=1e-11)


def exported(model, **options):
    files = gb.export(model, "my model.json", **options).files
    return xgboost.Booster(model_file=files[0]), runpy.run_path(files[1])


def check_xgboost(model, frame, **options):
    booster, script = exported(model, **options)
    raw = booster.predict(script["prepare"](booster, frame), output_margin=True)
    assert_allclose(raw, model.predict_raw(frame), rtol=1e-5, atol=1e-5)
    if model.classes is None:
        assert_allclose(script["predict"](booster, frame), model.predict(frame), rtol=1e-4, atol=1e-5)
    else:
        assert_array_equal(script["predict"](booster, frame), model.predict(frame))
    return booster


def check(model, frame, **options):
    check_sql(model, frame)
    return check_xgboost(model, frame, **options)


def beside_thresholds(model, frame, name):
    """Copies of some rows, with the column at each of its thresholds and next to it in both precisions."""
    nodes = model.forest.nodes[model.forest.nodes["left"] > 0]
    lanes = [
        i for i, v in enumerate(model.features) if (model.schema.names[v.column], v.kind) == (name, "value")
    ]
    at = np.unique(nodes["threshold"][np.isin(nodes["feature"], lanes)])
    assert len(at)
    if frame[name].dtype.kind == "M":
        values = pd.to_datetime(
            np.concatenate([at * 1e6 + step for step in (-1, 0, 1)]).astype(int), unit="us"
        )
    else:
        with np.errstate(over="ignore"):
            near = [np.nextafter(each, side) for each in (at, at.astype("f4")) for side in (-np.inf, np.inf)]
            values = np.concatenate([at, at.astype("f4"), *near, [np.nan, np.inf, -np.inf]])
    return frame.sample(len(values) * 8, replace=True, random_state=0).assign(**{name: np.tile(values, 8)})


def with_oddities(frame):
    frame = frame.copy()
    for step, (name, values) in enumerate(
        {
            "plan": ["gold", " PLUS ", "", "Tri_al.", "N/A"],
            "town": ["Oz", None, "TOWN 3", "town12", "town 1 2"],
        }.items()
    ):
        frame.loc[frame.index[step::2][:50], name] = values * 10
    return frame.assign(when=frame.when.where(np.arange(len(frame)) % 9 > 0))


@pytest.mark.parametrize(
    ("loss", "more"),
    [
        ("squared_error", {"categories": "sets"}),
        ("quantile", {"grow_policy": "leafwise"}),
        ("log_loss", {"positive_class": "no", "grow_policy": "symmetric"}),
        ("softmax", {}),
        ("cross_entropy", {}),
        ("poisson", {}),
        ("gamma", {}),
        ("tweedie", {}),
        ("lambdamart", {}),
        ("cox", {}),
    ],
)
def test_every_task_with_gaps_unseen_categories_and_dates(table_for, loss, more):
    frame, roles = table_for(loss)
    model = gb.train(frame, "y", loss=loss, n_estimators=8, max_depth=4, learning_rate=0.4, **roles, **more)
    if loss == "log_loss":
        model = model.with_cutoff(0.8)
    check(model, with_oddities(table_for(loss, 200, 1)[0]))


def test_at_and_beside_every_threshold_of_a_continued_model(mixed_table):
    frame = mixed_table()
    model = gb.train(frame, "y", n_estimators=5, max_depth=5, grow_policy="depthwise", **FINE)
    model = gb.train(mixed_table(seed=2), start=model, n_estimators=5)
    booster = check(
        model, pd.concat([beside_thresholds(model, frame, name) for name in ("size", "gappy", "when")])
    )
    assert {"town (table)", "when (month)", "when (weekday)", "when (hour)"} <= set(booster.feature_names)
    with pytest.raises(ValueError, match="feature_names mismatch"):
        booster.predict(xgboost.DMatrix(frame[["size", "age", "gappy"]]))


def test_plain_columns_need_no_preparation_and_keep_their_shap_values(mixed_table):
    frame = mixed_table().round({"size": 1, "gappy": 1}).drop(columns=["town", "when"])
    frame = frame.assign(
        old=frame.age > 4,
        young=frame.age < 6,
        age=1 - frame.age % 2,
    )
    model = gb.train(frame, "y", n_estimators=15, **FINE)
    booster, rows = check(model, frame), frame.drop(columns="y")
    rows = rows.assign(size=(rows["size"] + 0.05).round(2))  # on the thresholds, as a person types them
    rows["plan"] = pd.Categorical(rows.plan, ["trial", "max", "basic", "plus"])
    matrix = xgboost.DMatrix(rows, enable_categorical=True)
    assert_allclose(booster.predict(matrix), model.predict(rows), atol=1e-5)
    assert_allclose(booster.predict(matrix, pred_contribs=True)[:, :-1], model.shap(rows).values, atol=1e-4)
    accented = gb.train(frame.replace("max", "größer"), "y", n_estimators=2)
    assert "plan (prepared)" in exported(accented)[0].feature_names


def test_a_model_of_a_float32_array_takes_that_array():
    X = np.random.default_rng(0).normal(size=(300, 3)).astype("f4")
    X[:, 1], X[:, 2] = 7, 1 + np.arange(300) % 4 * np.finfo("f4").eps  # neighbours, with no float32 between
    model = gb.GlassboostRegressor(n_estimators=6, **FINE).fit(X, X[:, 0] + np.arange(300) % 4).model_
    assert_allclose(check_xgboost(model, X).predict(xgboost.DMatrix(X)), model.predict(X), atol=1e-5)
    check_sql(model, X, pd.DataFrame(X, columns=model.schema.names))


@pytest.mark.parametrize(
    "values",
    [[1.0, 1 + 1e-9, 5.0, 9.0], 2**60 + 1 + 1024 * np.arange(8), [1e-300, 2e-300, 1e39, 3e300, -np.inf]],
)
def test_values_that_float32_merges_are_refused_or_ranked(tmp_path, values):
    frame = pd.DataFrame({"id": np.tile(values, 20), "y": np.tile(np.arange(len(values)) ** 2.0, 20)})
    gb.train(frame, "y", loss="squared_error", n_estimators=4, **FINE).save("m.gbm")
    model = gb.load("m.gbm")
    with pytest.raises(gb.ExportError, match="float32, which merges values of 'id'"):
        gb.export(model, "m.json")
    assert [each.name for each in tmp_path.iterdir()] == ["m.gbm"]
    rows = pd.concat([frame, beside_thresholds(model, frame, "id")])
    assert check(model, rows, prepared=True).feature_names == ["id (rank)"]


@settings(max_examples=10)
@given(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=20, max_size=60))
def test_xgboost_reads_thresholds_of_any_size_exactly(numbers):
    frame = pd.DataFrame({"x": np.unique([*numbers, -1, 1]), "y": 0.0})
    frame["y"] = np.arange(len(frame)) % 3 * 1.0
    model = gb.train(frame, "y", loss="squared_error", n_estimators=3, **FINE)
    check_xgboost(model, beside_thresholds(model, frame, "x"), prepared=True)


def test_scores_that_float32_cannot_add_up_are_refused(mixed_table):
    frame = mixed_table()
    model = gb.train(frame.assign(y=frame.y + 1e9), "y", n_estimators=3)
    with pytest.raises(gb.ExportError, match=r"scores near 1e\+09"):
        gb.export(model, "m.json")
    check_sql(model, frame)


HOSTILE = [
    'a"b',
    "x'); DROP TABLE data; --",
    "[1] < 2",
    "new\nline",
    "größe €",
    "v1",
    "select",
    "\\",
    "?",
    "{0}%s",
]


def test_hostile_names_and_values_stay_text():
    rng = np.random.default_rng(0)
    words = [*HOSTILE, "a\rb", "É", "é", "ΟΔΟΣ", "yes", "YES", "1 2", "12", "1.5", "a.", "*", "-- x"]
    codes = {name: rng.integers(0, len(words), 500) for name in HOSTILE}
    frame = pd.DataFrame({n: np.array(words)[c] if i % 2 else c for i, (n, c) in enumerate(codes.items())})
    frame["y"] = np.array(['it\'s "a"', "b\n--", "c;"])[sum(c % 3 == 0 for c in codes.values()) % 3]
    model = gb.train(frame, "y", n_estimators=6, max_depth=5, **FINE)
    rows = frame.replace({"?": "Yes", "12": "12.00", "a.": "A", "größe €": "GRÖSSE €"})
    check(model, pd.concat([frame, rows]))
    for run in DATABASES:
        found = run(gb.to_sql(model, 'my "t"; --', keep=HOSTILE[:3]), frame, 'my "t"; --')
        assert list(found)[:4] == [*HOSTILE[:3], "prediction"]
        assert_array_equal(found.iloc[:, :3], frame.iloc[:, :3])


def test_codes_flags_and_classes_keep_their_meaning_in_any_type(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"n": rng.choice([-999, 1, 2, 3], 300), "zip": rng.integers(1, 9, 300), "on": rng.random(300) < 0.5}
    )
    frame.assign(y=(frame.n < 2) ^ (frame.zip % 2 > 0) ^ frame.on).to_csv("t.csv", index=False)
    model = gb.train(
        gb.read_table("t.csv", missing=["-999"], kinds={"zip": "category"}), "y", n_estimators=9, **FINE
    )
    for rows in (frame, frame.astype(float), frame.astype(str).replace({"2": " ", "3": "NA"})):
        check(model, rows)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Australia/Lord_Howe"])
def test_times_with_an_offset_move_to_the_training_zone(mixed_table, zone):
    frame = mixed_table()[["when", "y"]]
    frame = frame.assign(when=frame.when.dt.tz_localize("UTC").dt.tz_convert(zone))
    model = gb.train(frame, "y", n_estimators=5, **FINE)
    rows = pd.DataFrame({"when": pd.date_range("2024-03-09", "2024-04-08", freq="30min", tz="Asia/Kolkata")})
    check(model, rows)
    check(model, rows.assign(when=rows.when.dt.tz_localize(None)))


@settings(max_examples=5)
@given(
    st.lists(
        st.datetimes(pd.Timestamp("1700").to_pydatetime(), pd.Timestamp("2250").to_pydatetime()), min_size=40
    )
)
def test_calendar_arithmetic_in_sql(moments):
    days = pd.to_datetime(
        ["1900-02-28", "1900-03-01", "2000-02-29", "2000-03-01", "1969-12-31", "2024-01-01"]
    )
    frame, column = pd.DataFrame({"x": [*days, *moments]}), Column("x", "date")
    seconds, features = column.encode(frame.x), [kind((0,)) for kind in CALENDAR]
    parts = ", ".join(f"{each.to_sql(['s'], [column])} AS {each.kind}" for each in features)
    query = (
        f"SELECT s, {parts} FROM (SELECT {sql_times.as_moment('CAST(x AS TEXT)', column)[0]} AS s FROM data)"
    )
    for run in DATABASES:
        assert_array_equal(run(query, frame).T, [seconds, *(each.read(seconds) for each in features)])


@settings(max_examples=10)
@given(st.lists(st.floats(allow_nan=False), min_size=50, max_size=200))
def test_numbers_are_spelled_to_the_last_bit(numbers):
    query = "SELECT " + ", ".join(f"{sql_text.number(each)} AS n{i}" for i, each in enumerate(numbers))
    for run in DATABASES:
        assert run(query, pd.DataFrame({"x": [1]})).iloc[0].tolist() == numbers


def test_duckdbs_nan_is_missing(mixed_table):
    frame = mixed_table()[["gappy", "y"]]
    model = gb.train(frame, "y", n_estimators=3)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE data AS SELECT unnest(['nan', '-nan', NULL]::DOUBLE[]) AS gappy")
        assert_allclose(
            database.execute(gb.to_sql(model)).df().prediction, model.predict({"gappy": [np.nan] * 3})
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"size": "1,5"}, "size.* must hold numbers.*1,5"),
        ({"when": "31/01/2024"}, "when.* must hold dates.*31/01/2024"),
        ({"when": "2024-01-31 01:30 PM"}, "when.* must hold dates.*01:30 PM"),
        ({"when": "2023-02-29"}, "when.* must hold dates.*2023-02-29"),
        ({"years": 0.0}, "years.* must be above 0"),
        ({"years": np.nan}, "years.* must be above 0"),
    ],
)
def test_a_value_that_cannot_be_read_stops_the_runtime(table_for, change, message):
    frame, roles = table_for("poisson")
    model = gb.train(frame, "y", loss="poisson", n_estimators=5, **roles)
    booster, script = exported(model)
    for run in DATABASES:
        with pytest.raises((sqlite3.Error, duckdb.Error), match=message):
            run(gb.to_sql(model), frame[:3].assign(**change))
    with pytest.raises(ValueError, match=message):
        script["prepare"](booster, frame[:3].assign(**change))


def test_a_missing_column_stops_sqlite(mixed_table):
    frame = mixed_table()
    with pytest.raises(sqlite3.Error, match=r"no such column: t\.plan"):
        in_sqlite(gb.to_sql(gb.train(frame, "y", n_estimators=3)), frame.drop(columns="plan"))


def test_thousands_of_trees_a_deep_tree_many_classes_and_no_tree(mixed_table):
    frame = mixed_table(300)[["size", "age", "y"]]
    model = gb.train(frame, "y", n_estimators=2500, max_depth=1)
    check(model, frame[:20])
    check(model.up_to(0), frame[:20])
    steps = pd.DataFrame({"x": np.arange(200.0), "y": np.arange(200) % 2 * 1.0})
    model = gb.train(
        steps,
        "y",
        loss="squared_error",
        n_estimators=1,
        tree_method="exact",
        max_depth=None,
        grow_policy="leafwise",
        max_leaves=200,
        subsample=1,
        **FINE,
    )
    assert model.forest.depths.max() > 100
    check(model, steps)
    check(
        gb.train(frame.assign(y=np.arange(300) % 70), "y", loss="softmax", n_estimators=1, max_depth=2),
        frame[:20],
    )


def test_the_fullest_tree_allowed_fits_sqlites_parser(monkeypatch):
    bits = (np.arange(2**sql.MOST_NESTED)[:, None] >> np.arange(sql.MOST_NESTED)) & 1
    frame = pd.DataFrame(np.where(bits, "a", "b")).rename(columns=str).assign(y=np.arange(len(bits)) * 1.0)
    model = gb.train(
        frame, "y", n_estimators=1, max_depth=sql.MOST_NESTED, subsample=1, colsample_bynode=1, **FINE
    )
    assert len(model.forest.nodes) == 2 * len(bits) - 1
    monkeypatch.setattr(
        sql, "_sum", lambda terms: "1 - 1 + (0 + (0 + (0 + " + " + ".join(terms) + ")))"
    )  # as for 2**20 trees
    check_sql(model, frame)
    monkeypatch.setattr(sql, "MOST_NESTED", sql.MOST_NESTED - 1)
    with pytest.raises(gb.ExportError, match="Tree 1 needs 10 nested CASEs"):
        gb.to_sql(model)


def test_what_sql_cannot_hold_is_refused(mixed_table, monkeypatch):
    frame = mixed_table()
    model = gb.train(frame.rename(columns={"gappy": "SIZE"}), "y", n_estimators=5)
    with pytest.raises(gb.ExportError, match="cannot tell the columns 'SIZE' and 'size' apart"):
        gb.to_sql(model)
    with pytest.raises(gb.ExportError, match="NUL"):
        gb.to_sql(gb.train(frame.replace("plus", "a\0b"), "y", n_estimators=5))
    model = gb.train(frame, "y", n_estimators=5)
    for module, limit, message in (
        (sql_query, "MOST_COLUMNS", "columns at once"),
        (sql, "MOST_NODES", "nodes"),
    ):
        monkeypatch.setattr(module, limit, 3)
        with pytest.raises(gb.ExportError, match=message):
            gb.to_sql(model)


def test_another_script_of_the_same_name_is_left_alone(mixed_table, tmp_path):
    model = gb.train(mixed_table(), "y", n_estimators=2)
    assert gb.export(model, "m.json").files == gb.export(replace(model), "m.json").files
    (tmp_path / "m_input.py").write_text("mine")
    with pytest.raises(gb.FileError, match="another file has that name"):
        gb.export(model, "m.json")
    assert (tmp_path / "m_input.py").read_text() == "mine"
    for options in ({}, {"format": "xgboost", "table": "t"}, {"format": "sql", "prepared": True}):
        with pytest.raises(gb.SettingError):
            gb.export(model, "m.txt", **options)


def test_of_classes_with_equal_scores_sql_takes_the_first_as_the_model_does():
    frame = pd.DataFrame({"x": np.arange(30.0), "y": [*"abc"] * 10})
    check_sql(gb.train(frame, "y", n_estimators=1).up_to(0), frame)


def test_a_repeated_heading_or_an_estimator_is_refused_by_name():
    estimator = gb.GlassboostRegressor(n_estimators=1).fit(np.eye(4), np.arange(4))
    with pytest.raises(gb.ExportError, match="'prediction' twice"):
        gb.to_sql(estimator.model_, keep="prediction")
    with pytest.raises(gb.SettingError, match="model_"):
        gb.export(estimator, "m.sql")


def test_codes_that_lost_their_zeros_and_retyped_dates_keep_their_categories():
    pick = np.arange(90) % 3
    months = pd.Series(pd.to_datetime(["2024-01-01", "2024-02-01", "2024-03-01"])[np.arange(90) // 30])
    frame = pd.DataFrame({"zip": np.array(["02134", "00501", "94110"])[pick], "month": months})
    frame["y"] = pick + months.dt.month * 10.0
    model = gb.train(frame.astype({"month": "category"}), "y", n_estimators=4, **FINE)
    retyped = frame.astype({"zip": int, "month": str})
    assert_array_equal(model.predict(retyped), model.predict(frame))
    assert model.schema.unseen(retyped) == {}
    check(model, retyped)
    check_xgboost(model, frame)


def test_the_script_takes_arrow_dates():
    days = pd.Series(pd.date_range("2024-01-01", periods=90).date, dtype=pd.ArrowDtype(pa.date32()))
    frame = pd.DataFrame({"day": days, "y": np.arange(90.0)})
    check_xgboost(gb.train(frame, "y", n_estimators=2), frame)


def test_codes_that_differ_only_in_their_zeros_and_ordered_categories():
    rng = np.random.default_rng(0)
    code, size = rng.integers(0, 4, 400), rng.integers(0, 3, 400)
    frame = pd.DataFrame(
        {
            "code": np.array(["250", "250.0", "250.00", "7.0"])[code],
            "size": pd.Categorical.from_codes(size, ["S", "M", "L", "XL"], ordered=True),
            "y": 3.0 * code + size,
        }
    )
    model = gb.train(frame, "y", n_estimators=20, monotone_constraints={"size": 1})
    frame = frame.astype({"size": "str"})
    check(model, pd.concat([frame, frame.assign(code="7", size="XL")], ignore_index=True))


@pytest.mark.parametrize("loss", ["tweedie", "log_loss", "softmax"])
def test_no_export_reads_the_training_record(table_for, loss):
    class WithoutRecord:
        def __getattr__(self, name):
            assert name not in ("settings", "history", "recipe")
            return getattr(model, name)

    frame, roles = table_for(loss, 300)
    model, bare = gb.train(frame, "y", loss=loss, n_estimators=2, **roles), WithoutRecord()
    assert gb.to_sql(bare) == gb.to_sql(model)
    assert xgboost_json(bare, inputs_of(bare, True)) == xgboost_json(model, inputs_of(model, True))
