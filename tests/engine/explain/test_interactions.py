"""The ranking of pairs of columns, and two-way partial dependence."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import glassboost as gb
from glassboost.model import predictor

QUICK = {"n_estimators": 30, "n_jobs": 1, "learning_rate": 0.3}


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 3, (400, 3)), columns=["a", "b", "c"])
    frame["town"] = random.choice(["x", "y", "z"], 400)
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, 400), "D")
    frame["y"] = 4 * (frame.a - 2) * (frame.town == "x") + frame.b / frame.c + (frame.day.dt.month > 5)
    return frame.assign(c=frame.c.where(frame.index % 9 > 0))


@pytest.mark.parametrize("classes", [False, True])
def test_the_ranking_sums_up_the_exact_matrix_whatever_the_pieces(frame, classes, monkeypatch):
    table = frame.assign(y=pd.qcut(frame.y, 3, labels=list("LMH")).astype(str)) if classes else frame
    model = gb.train(table, "y", **QUICK)
    monkeypatch.setattr(predictor, "_PAIR_VALUES", 1)
    found = gb.interactions(model, table, rounds=20, output=2 * classes)
    matrix = model.shap_interactions(table, 20).values
    sizes = np.abs(matrix[..., 2] if classes else matrix).mean(axis=0)
    sizes = pd.DataFrame(sizes, model.schema.names, model.schema.names)
    wanted = np.array([2 * sizes.loc[pair] for pair in zip(found["first"], found["second"], strict=True)])
    assert_allclose(found[["strength", "share"]].T, [wanted, wanted / sizes.to_numpy().sum()])
    assert found["share"].sum() == pytest.approx(1 - np.trace(sizes) / sizes.to_numpy().sum())
    assert classes or set(found.iloc[0, :2]) == {"a", "town"}


def test_stumps_have_no_pairs(frame):
    model = gb.train(frame, "y", max_depth=1, **QUICK)
    assert gb.interactions(model, frame).empty
    assert_allclose(gb.pair_dependence(model, frame, "a", "town").interaction().average, 0, atol=1e-9)


def test_a_wide_table_needs_no_matrix_for_each_row():
    X = np.random.default_rng(0).normal(size=(500, 400))
    model = gb.GlassboostRegressor(max_depth=3, **QUICK).fit(X, X[:, 7] * (X[:, 300] + 1)).model_
    gb.interactions(model, X[:2])
    tracemalloc.start()
    found = gb.interactions(model, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(found.iloc[0, :2]) == ["x7", "x300"] and peak < 8 * 500 * 400**2 / 20


@pytest.mark.parametrize("pair", [("a", "town"), ("day", "c"), ("town", "day")])
def test_two_way_dependence_equals_predicting_edited_tables(frame, pair):
    rows = frame.assign(w=np.arange(400) % 3)
    model = gb.train(rows, "y", weight="w", formulas={"ratio": "a / c"}, **QUICK)
    found = gb.pair_dependence(model, rows[:60], *pair, points=4)

    def value(column, code):
        if column.kind == "category":
            return column.categories[int(code)]
        return pd.Timestamp(code, unit="s") if column.kind == "date" else code

    for place in np.ndindex(found.average.shape):
        edits = {
            c.name: value(c, grid[at]) for c, grid, at in zip(found.columns, found.grids, place, strict=True)
        }
        wanted = np.average(model.predict(rows[:60].assign(**edits)), weights=rows.w[:60])
        assert found.average[place] == pytest.approx(wanted)


def test_a_formula_and_its_source_vary_apart_in_either_order(frame):
    model = gb.train(frame, "y", formulas={"ratio": "b / c"}, **QUICK)
    one, other = (
        gb.pair_dependence(model, frame, *pair, points=4) for pair in (("b", "ratio"), ("ratio", "b"))
    )
    assert_allclose(one.average, other.average.T)
    assert np.ptp(one.average, axis=1).min() > 0.1
    with pytest.raises(gb.SettingError, match="two different columns"):
        gb.pair_dependence(model, frame, "a", "a")
