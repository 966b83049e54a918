"""Default settings on what real tables hold: units, offsets, weights, rare values, labels and dtypes."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import glassboost as gb
from glassboost.data.arrays import make_subset
from glassboost.data.splits import hold_out


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1200, 3)), columns=[*"abc"])
    return X, (2 * X.a + X.b * X.c + rng.normal(size=1200) / 10).to_numpy()


def fit(X, y, weight=None, **settings):
    return gb.GlassboostRegressor(**settings).fit(X, y, sample_weight=weight)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "gamma", "poisson", "tweedie"])
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_the_targets_unit_does_not_matter(rows, loss, unit):
    X, y = rows[0], rows[1] + 20
    assert r2_score(y, fit(X, y * unit, loss=loss).predict(X) / unit) > 0.95


def test_offsets_do_not_matter(rows):
    X, y = rows
    assert r2_score(y, fit(X + 1e12, y + 1e12).predict(X + 1e12) - 1e12) > 0.95


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_weights_unit_does_not_matter(rows, unit):
    X, y = rows
    weight = np.arange(1200) % 3 + 1.0
    assert r2_score(fit(X, y, weight).predict(X), fit(X, y, weight * unit).predict(X)) > 0.995
    classifier = gb.GlassboostClassifier().fit(X, y > 0, sample_weight=weight * unit)
    assert classifier.score(X, y > 0) > 0.95


def test_one_huge_weight_or_target_leaves_the_signal(rows):
    X, y = rows
    first = np.arange(1200) == 0
    assert r2_score(y, fit(X, y, np.where(first, 1e9, 1)).predict(X)) > 0.9
    for seed, loss in enumerate(["huber", "huber", "absolute_error", "absolute_error"]):
        model = fit(X, np.where(first, 1e12, y), loss=loss, random_state=seed)
        assert r2_score(y[1:], model.predict(X)[1:]) > 0.9


def test_one_wild_held_out_target_does_not_end_training(rows):
    X, y = pd.concat([rows[0] + n / 1e6 for n in range(8)]), np.tile(rows[1], 8)
    held = hold_out(make_subset(X, y), 0.2, False, 0)[1]
    y[held[y[held].argmin()]] = 9999
    assert fit(X, y).model_.rounds > 30


@pytest.mark.parametrize("wild", [1e4, -1e4])
def test_one_wild_training_target_does_not_end_training(rows, wild):
    X, y = rows
    spoiled = np.append(wild, y[1:1000])
    ours, peers = (
        np.median(np.abs(model.fit(X[:1000], spoiled).predict(X[1000:]) - y[1000:]))
        for model in (gb.GlassboostRegressor(), LGBMRegressor(verbose=-1, n_jobs=1))
    )
    assert ours < min(peers, y.std() / 2)


def test_rows_of_no_weight_are_absent_whatever_they_hold(rows):
    X, y = rows
    weight = (np.arange(1200) % 4 > 0) * 1.0
    spoiled = fit(X.mask(np.tile(weight[:, None] == 0, 3), 1e9), np.where(weight, y, 1e15), weight)
    assert_array_equal(spoiled.predict(X), fit(X[weight > 0], y[weight > 0]).predict(X))


@pytest.mark.parametrize("usual", ["zero", "missing", "few values"])
def test_a_rare_value_can_be_split_off(usual):
    rng = np.random.default_rng(0)
    flag = {
        "zero": np.zeros(300_000),
        "missing": np.full(300_000, np.nan),
        "few values": rng.integers(0, 3, 300_000) * 1.0,
    }[usual]
    flag[[77, 150_001, 299_998]] = 7
    X = np.column_stack([flag, rng.normal(size=300_000)])
    assert fit(
        X, 100.0 * (flag == 7), n_estimators=1, learning_rate=1, reg_lambda=0, colsample_bynode=1, subsample=1
    ).predict(X[77:78]) == pytest.approx(100)


def test_a_rare_class_is_learned(rows):
    X, _ = rows
    y = np.where(X.a > 2.3, "fraud", "fine")
    assert 5 < (y == "fraud").sum() < 20
    assert (gb.GlassboostClassifier().fit(X, y).predict(X)[y == "fraud"] == "fraud").mean() > 0.7


def test_a_class_of_one_row_is_kept(rows):
    X, y = rows
    labels = np.where(np.arange(1200) == 5, 9, y > 0)
    assert gb.GlassboostClassifier().fit(X, labels).predict_proba(X).shape == (1200, 3)


def test_one_huge_count_does_not_blow_up(rows):
    X, y = rows
    counts = np.random.default_rng(0).poisson(np.exp(y / 4 - 3))
    counts[3] = 50_000
    assert fit(X, counts, loss="poisson", n_estimators=100).predict(X).max() < 100_000


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        [-1, 1],
        [2.0, 7.0],
        ["b", "a"],
        [" >50K", " <=50K"],
        ["10", "9", "8"],
        [2**60, 2**60 + 1],
        np.array([5, 3], np.uint8),
    ],
    ids=str,
)
def test_labels_come_back_as_they_were(rows, labels, tmp_path):
    X, y = rows
    target = np.asarray(labels)[pd.qcut(y, len(labels), labels=False)]
    model = gb.GlassboostClassifier().fit(X, pd.Series(target)).model_
    model.save(tmp_path / "m.gbm")
    for each in (model, gb.load(tmp_path / "m.gbm")):
        assert each.classes.tolist() == sorted(np.asarray(labels).tolist())
        assert (each.predict(X) == target).mean() > 0.9


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "i1", "u8", "O"])
def test_any_numeric_array_gives_one_model(rows, dtype):
    X, y = (rows[0].to_numpy() * 10 + 50).round(), rows[1]
    expected = fit(X, y, n_estimators=5).predict(X)
    backwards = np.asfortranarray(X[::-1, ::-1]).astype(dtype)[::-1, ::-1]
    assert_array_equal(fit(backwards, y, n_estimators=5).predict(backwards), expected)


def test_neighbouring_floats_and_infinities_stay_apart():
    x = np.tile([-np.inf, -1.7e308, 1.0, np.nextafter(1, 2), 1.7e308, np.inf, np.nan], 20)[:, None]
    y = np.tile([3.0, 0, 5, 1, 6, 2, 4], 20)
    for method in ("hist", "exact"):
        model = fit(
            x, y, n_estimators=1, learning_rate=1, reg_lambda=0, max_depth=7, tree_method=method, subsample=1
        )
        assert_allclose(model.predict(x), y, atol=1e-9)


@pytest.mark.parametrize("count", [1, 2, 3, 60])
def test_tables_with_nothing_to_learn_give_the_mean(count):
    X, y = np.ones((count, 2)), np.arange(count) * 1.0
    model = fit(X, y)
    assert_allclose(model.predict(X), y.mean(), atol=0.3)
    assert not model.model_.shap(X).values.any()
    assert_array_equal(fit(y[:, None], X[:, 0] * 0.1).predict(y[:, None]), 0.1)


def test_a_sorted_table_is_split_fairly(rows):
    X, y = rows
    order = np.argsort(y)
    assert r2_score(y, fit(X.iloc[order], y[order]).predict(X)) > 0.95


@pytest.mark.parametrize(("count", "large"), [(1000, 4), (10_000, 5), (30_000, 30)])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_a_rare_segment_with_a_large_target_is_learned(count, large, loss):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"plan": np.where(np.arange(count) < large, "big", "basic"), "x": rng.normal(size=count)}
    )
    y = rng.poisson(50 + 3 * X.x + 5000 * (X.plan == "big"))
    predicted = fit(X, y, loss=loss).predict(X)
    assert predicted[:large] == pytest.approx(5050, rel=0.05)
    assert np.std(predicted[large:] - y[large:]) < 7.5


@pytest.mark.parametrize("count", [15, 40, 49, 50, 120])
def test_a_few_rows_of_noise_seldom_give_confident_probabilities(count):
    shares = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        model = gb.GlassboostClassifier().fit(rng.normal(size=(count, 10)), np.arange(count) % 2)
        shares.append((model.predict_proba(rng.normal(size=(300, 10))).max(axis=1) > 0.9).mean())
    assert np.median(shares) == 0 and np.mean(shares) < 0.05


def test_a_few_rows_or_groups_still_learn_a_clear_signal():
    x = np.arange(20.0)[:, None]
    assert fit(x, 2 * x[:, 0]).score(x, 2 * x[:, 0]) > 0.9
    noise = np.random.default_rng(0).normal(size=(90, 5))
    by_group = gb.GlassboostRegressor().fit(noise[:, 1:], noise[:, 0], group=np.arange(90) % 3)
    assert by_group.model_.rounds < 30
