"""Categorical columns in training: interactions, noise, spellings and order."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb


def names(codes):
    return [f"s{code}" for code in codes]


def held_out_rmse(frame, **settings):
    half = len(frame) // 2
    errors = gb.train(frame[:half], "y", **settings).predict(frame[half:]) - frame.y[half:]
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("stores", [16, 17, 33, 120])
@pytest.mark.parametrize("policy", ["symmetric", "depthwise"])
def test_a_slope_that_differs_by_category_is_learned(stores, policy):
    rng = np.random.default_rng(stores)
    store, x = rng.integers(0, stores, 12_000), rng.normal(size=12_000)
    y = 2 * rng.normal(size=stores)[store] * x + rng.normal(size=12_000) / 2
    assert held_out_rmse(pd.DataFrame({"store": names(store), "x": x, "y": y}), grow_policy=policy) < 0.8


@pytest.mark.parametrize("levels", [16, 17, 25])
def test_two_categorical_columns_that_interact_are_learned(levels):
    rng = np.random.default_rng(levels)
    a, b = rng.integers(0, levels, (2, 20_000))
    y = 2 * rng.normal(size=(levels, levels))[a, b] + rng.normal(size=20_000) / 2
    assert held_out_rmse(pd.DataFrame({"a": names(a), "b": names(b), "y": y})) < 0.7


@pytest.mark.parametrize("settings", [{}, {"grow_policy": "depthwise"}, {"tree_method": "exact"}], ids=str)
def test_many_categories_of_pure_noise_do_little_harm(settings):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(8000, 4)), columns=[*"abcy"]).eval("y = y + a * b + sin(2 * c)")
    noisy = frame.assign(u=names(rng.integers(0, 150, 8000)), v=names(rng.integers(0, 150, 8000)))
    assert held_out_rmse(noisy, **settings) < 1.07 * held_out_rmse(frame, **settings)


@pytest.mark.parametrize("dtype", ["category", "str", object])
@pytest.mark.parametrize("codes", [["250", "250.0", "250.00"], ["3.1", "3.10", "3.2"]], ids=str)
def test_text_that_differs_stays_different(dtype, codes, tmp_path):
    frame = pd.DataFrame({"code": pd.Series(codes * 100, dtype=dtype), "y": [0.0, 10, 20] * 100})
    gb.train(frame, "y", preset="xgboost").save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert_allclose(model.predict(frame[:3]), [0, 10, 20], atol=1e-6)
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert_array_equal(
        model.predict(gb.read_table(tmp_path / "t.csv", schema=model.schema)), model.predict(frame)
    )
    with pytest.raises(gb.DataError, match="could be any of the categories"):
        model.predict(frame.astype({"code": float}))


def test_a_number_finds_the_one_category_that_spells_it():
    frame = pd.DataFrame({"code": ["1.0", "2", "x"] * 20, "y": [0.0, 10, 20] * 20})
    model = gb.train(frame, "y", preset="xgboost")
    for codes in ([1, 2], [1.0, 2.0], ["1", "2.0"]):
        assert_allclose(model.predict(pd.DataFrame({"code": codes})), [0, 10], atol=1e-6)


@pytest.mark.parametrize("dtype", [int, float, object, "category", "Int8", "str", bool])
def test_label_codes_for_text_are_refused(dtype):
    frame = pd.DataFrame({"plan": ["basic", "plus", "max"] * 20, "y": [0.0, 1, 2] * 20})
    model = gb.train(frame, "y", n_estimators=2)
    codes = pd.Series([0, 1, 2]).astype(dtype)
    with pytest.raises(gb.DataError, match=r"'plan' held text in training.*not codes"):
        model.predict(pd.DataFrame({"plan": codes}))
    for harmless in ([np.nan, np.nan], ["plus", "404", "500"], ["404"]):
        assert np.isfinite(model.predict(pd.DataFrame({"plan": harmless}))).all()


GRADES = [f"grade {n}" for n in range(40)][::-1]


@pytest.mark.parametrize(
    "levels",
    [
        pd.Series([False, True]),
        pd.Series([False, True], dtype="boolean"),
        pd.Series(["No", "Yes"]),
        pd.Series(pd.Categorical(["low", "mid", "high"], ["low", "mid", "high"], ordered=True)),
        pd.Series(pd.Categorical(GRADES, GRADES, ordered=True)),
    ],
    ids=lambda levels: f"{len(levels)} of {levels.dtype}",
)
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("settings", [{}, {"preset": "xgboost"}, {"tree_method": "exact"}], ids=str)
def test_booleans_and_ordered_categories_take_monotone_constraints(levels, direction, settings):
    rng = np.random.default_rng(0)
    shares = np.linspace(1, 2, len(levels))[::direction] * (np.arange(len(levels)) != 20)  # one never occurs
    place, x = rng.choice(len(levels), 2000, p=shares / shares.sum()), rng.normal(size=2000)
    rank = place / (len(levels) - 1)
    y = direction * rank + 2 * x * np.cos(3 * rank) + rng.normal(size=2000)
    frame = pd.DataFrame({"level": levels.array[place], "x": x, "y": y})

    def steps(**more):
        model = gb.train(frame, "y", n_estimators=40, **settings, **more)
        return direction * np.diff([model.predict(frame.assign(level=each)) for each in levels], axis=0)

    assert steps().min() < -0.1
    constrained = steps(monotone_constraints={"level": direction})
    assert constrained.min() >= -1e-12 and constrained.sum(axis=0).mean() > 0.5


@pytest.mark.parametrize("settings", [{}, {"grow_policy": "depthwise"}, {"tree_method": "exact"}], ids=str)
def test_many_ordered_levels_are_cut_in_their_order(settings):
    rng = np.random.default_rng(0)
    level, x = rng.integers(200, size=2000), rng.normal(size=2000)
    frame = pd.DataFrame({"level": level, "x": x, "y": x + level / 100 + rng.normal(size=2000)})
    ordered = frame.assign(level=pd.Categorical(level, ordered=True))
    assert held_out_rmse(ordered, **settings) < 1.02 * held_out_rmse(frame, **settings)


def test_one_odd_spelling_leaves_a_measurement_a_number():
    dose = np.random.default_rng(0).integers(0, 200, 4000) / 10
    frame = pd.DataFrame({"dose": ["5", "5.10", *map(str, dose[2:])], "y": [5, 5.1, *dose[2:]]})
    predicted = gb.train(frame, "y").predict(pd.DataFrame({"dose": ["0.25", "19.85"]}))
    assert_allclose(predicted, [0.25, 19.85], atol=0.4)
