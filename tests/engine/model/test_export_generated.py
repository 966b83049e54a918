"""Generated features in each export's real runtime, against the model's own predictions."""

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
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.features.generated import (
    Arithmetic,
    GroupCount,
    GroupDeviation,
    GroupStatistic,
    GroupTable,
    WeightedSum,
)
from glassboost.model.export import sql_generated, sql_query
from glassboost.model.export.splits import needed_groups, splits_by_feature
from glassboost.model.export.sql_lookups import look_up
from glassboost.training.defaults import choose_settings_and_task
from glassboost.training.rows import TrainingRows

A, B, C, SHOP, ITEM, FLAG, PRICE = range(7)
ODD = [np.nan, 0.0, -0.0, np.inf, -np.inf, 1e308, -1e308, 1e300, 1e-300, 5e-324]
FEATURES = [
    *(Arithmetic((A, B), operator) for operator in "-+*/"),
    *(Arithmetic((A, B, C), operators) for operators in ("*/", "//", "-+", "+/", "/*")),
    WeightedSum((A, B), (0.37, -0.81), (4.5, -0.1)),
    WeightedSum((C, A, B), (-3.0, 1.1, 2.5), (0.0, 1e6, 2.0)),
    *(GroupStatistic(keys) for keys in [(PRICE,), (SHOP, ITEM), (FLAG, PRICE, SHOP), (A, B)]),
    *(GroupCount(keys) for keys in [(ITEM,), (PRICE,), (PRICE, SHOP), (SHOP, ITEM, FLAG)]),
    GroupDeviation((A, SHOP)),
    GroupDeviation((PRICE, ITEM)),
]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(rows=1500, seed=0, items=90):
    rng = np.random.default_rng(seed)

    def odd(values):
        return np.where(rng.random(rows) < 0.15, rng.choice(ODD, rows), values)

    frame = pd.DataFrame({name: odd(rng.normal(size=rows).round(1)) for name in "abc"})
    frame["shop"] = rng.choice(np.array(["north", "it's", "Évry", "😀", None], object), rows)
    frame["item"] = rng.choice(np.array([*(f"item é'{i}" for i in range(items)), None], object), rows)
    frame["flag"] = rng.random(rows) < 0.5
    frame["price"] = odd(rng.integers(1, 40, rows) / 10)
    return frame.assign(y=rng.normal(size=rows))


def trained(frame, generated, rounds=6, formulas=None):
    """Return a model of noise, whose deep trees split on every feature that they are given."""
    data = gb.prepare(frame, gb.Roles("y"), gb.Split(validation=0, test=0), formulas=formulas)
    given = {"n_estimators": rounds, "max_depth": 7, "min_child_samples": 2, "min_child_weight": 0}
    settings, _ = choose_settings_and_task(data, None, given | {"generated_features": 0})
    run = gb.Run(data, settings, rows=TrainingRows(data, settings, generated=generated))
    model = list(run)[-1].model()
    assert sum(each.feature.is_generated for each in splits_by_feature(model)) == len(generated)
    return model


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        return pd.read_sql(query, database)


def in_duckdb(query, frame):
    with duckdb.connect(config={"threads": 2, "autoinstall_known_extensions": False}) as database:
        database.from_arrow(pa.Table.from_pandas(frame, preserve_index=False)).create("data")
        return database.execute(query).df()


def check_sql(model, frame, stored=None):
    """`stored` is how the database holds the frame."""
    for run in (in_sqlite, in_duckdb):
        found = run(gb.to_sql(model), frame if stored is None else stored)
        if model.classes is None:
            assert_allclose(found.prediction, model.predict(frame), rtol=1e-11, atol=1e-12)
        else:
            assert_allclose(found.iloc[:, 1:], model.predict_proba(frame), rtol=1e-11)


def check(model, frame, stored=None):
    check_sql(model, frame, stored)
    files = gb.export(model, "model.json").files
    booster, prepare = xgboost.Booster(model_file=files[0]), runpy.run_path(files[1])["prepare"]
    raw = booster.predict(prepare(booster, frame), output_margin=True)
    assert_allclose(raw, model.predict_raw(frame), rtol=1e-5, atol=1e-6)
    return booster


def seen_and_unseen():
    new = table(500, seed=1, items=110).replace({"north": "NORTH", "Évry": "elsewhere"})
    return pd.concat([table(), new], ignore_index=True)


@pytest.fixture(scope="module")
def model():
    return trained(table(), FEATURES, rounds=60)


def test_every_kind_with_gaps_zeros_infinities_and_unseen_groups(model):
    booster = check(model, seen_and_unseen())
    assert {"shop & item: target statistic (rank)", "item: count (rank)"} <= set(booster.feature_names)


def test_float32_input_finds_the_same_groups(model):
    with np.errstate(over="ignore"):
        check(model, seen_and_unseen().astype(dict.fromkeys(["a", "b", "c", "price"], "f4")))


def test_many_classes():
    frame = table().assign(y=np.random.default_rng(2).choice([*"vwxyz"], 1500))
    generated = [*(GroupStatistic((SHOP, ITEM), output) for output in range(5)), FEATURES[3], FEATURES[-1]]
    check(trained(frame, generated, rounds=3), seen_and_unseen())


def test_a_continued_model_with_new_categories(model):
    check(gb.train(table(seed=3, items=100), start=model, n_estimators=4), seen_and_unseen())


def test_tables_that_the_splits_need_nothing_of(model):
    def emptied(feature):
        return replace(feature, table=feature.table[:0]) if isinstance(feature, GroupTable) else feature

    check(replace(model, features=tuple(map(emptied, model.features))), table(100))


def test_more_tables_than_sqlite_joins_at_once(model, monkeypatch):
    monkeypatch.setattr(sql_query, "_MOST_JOINS", 2)
    check_sql(model, table(200))


def test_a_query_reads_each_column_once_and_indexes_its_tables(model):
    query = gb.to_sql(model)
    assert (
        query.count("item must hold its categories in place") == query.count("price must hold numbers") == 1
    )
    with closing(sqlite3.connect(":memory:")) as database:
        table(10).to_sql("data", database)
        plan = [row[3] for row in database.execute(f"EXPLAIN QUERY PLAN {query}")]
    assert sum("AUTOMATIC COVERING INDEX" in step for step in plan) == query.count("LEFT JOIN") >= 10


def test_groups_that_rank_as_unseen_are_not_listed(model):
    splits = next(each for each in splits_by_feature(model) if isinstance(each.feature, GroupCount))
    counts = replace(splits.feature, table=np.array([[0.0, 1], [1, 2], [2, 3], [np.inf, 9]]))
    groups, ranks, unseen = needed_groups(replace(splits, feature=counts, thresholds=np.array([2.0, 5.0])))
    assert (groups.tolist(), ranks.tolist(), unseen) == ([[2], [np.inf]], [1, 2], 0)


def test_a_lookup_holds_any_number_to_the_last_bit():
    bits = np.random.default_rng(0).integers(-(2**63), 2**63, 2000).view(float)
    numbers = np.concatenate([bits[~np.isnan(bits)], ODD[2:], [0.1, np.finfo(float).max]])
    query = sql_query.Query()
    found = look_up(query, [query.add("t.x")], [numbers, numbers[::-1]])
    for run in (in_sqlite, in_duckdb):
        rows = run(query.text("data", {"found": found}), pd.DataFrame({"x": [*numbers, 7.0]}))
        assert_array_equal(rows.found, [*numbers[::-1], np.nan])


@pytest.mark.parametrize("limit", ["MOST_GROUPS", "MOST_TABLES"])
def test_tables_past_a_limit_are_refused_by_name(model, monkeypatch, limit):
    monkeypatch.setattr(sql_generated, limit, 3)
    with pytest.raises(gb.ExportError, match=r"a & b: target statistic.*a query can have 3\."):
        gb.to_sql(model)


def test_the_notes_say_that_input_needs_preparing(model):
    first, second = gb.export(model, "model.json").notes
    assert "needs prepared input" in first
    assert "generated_features=0" in second
    with pytest.raises(ValueError, match="feature_names mismatch"):
        xgboost.Booster(model_file="model.json").predict(xgboost.DMatrix(table(5, 4)[["a"]].clip(-1, 1)))


def test_a_default_model_of_an_array():
    X = np.random.default_rng(0).lognormal(size=(3000, 4)).astype("f4")
    model = gb.GlassboostRegressor().fit(X, np.sin(3 * (X[:, 0] - X[:, 1]))).model_.up_to(20)
    assert any(each.feature.is_generated for each in splits_by_feature(model))
    check(model, X[:300], pd.DataFrame(X[:300], columns=model.schema.names))


def test_durations_and_numbered_categories_as_sources():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"wait": pd.to_timedelta(rng.integers(0, 50, 900), unit="min")})
    frame = frame.assign(n=rng.integers(0, 9, 900), id=pd.Categorical(rng.integers(1, 120, 900)))
    generated = [Arithmetic((0, 1), "/"), GroupCount((0, 1)), GroupCount((2,)), GroupDeviation((0, 2))]
    model = trained(frame.assign(y=rng.normal(size=900)), generated)
    ids = rng.integers(1, 140, 900)
    for spelled in (ids, [f"{each}e0" for each in ids]):
        rows = frame.assign(id=spelled)
        check(model, rows, rows.astype({"wait": str}))


def test_sql_computes_a_formula_that_a_generated_feature_reads():
    frame, formulas = table(), {"twice": "2 * a", "initial": "left(shop, 1)"}
    model = trained(frame, [Arithmetic((B, 7), "/"), GroupStatistic((8, PRICE))], formulas=formulas)
    assert list(model.schema.names[7:]) == list(formulas)
    check_sql(model, seen_and_unseen())
    with pytest.raises(gb.ExportError, match="cannot compute the formulas"):
        gb.export(model, "model.json")
