"""Each method against the library that made it known."""

import lightgbm
import numpy as np
import pytest
import xgboost
from numpy.testing import assert_allclose
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

import glassboost as gb


@pytest.fixture
def rows():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(400, 5)).astype(np.float32)
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(size=400) / 4


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 4, "reg_lambda": 2, "min_child_weight": 8},
        {"max_depth": 3, "reg_alpha": 1.5},
        {"max_depth": 1, "gamma": 2},
    ],
)
def test_exact_search_is_xgboosts(rows, settings, gaps):
    X, y = rows
    X = np.where(np.random.default_rng(2).random(X.shape) < gaps, np.nan, X)
    settings = {
        "n_estimators": 12,
        "learning_rate": 0.3,
        "tree_method": "exact",
        "reg_lambda": 1,
        "min_child_weight": 5,
    } | settings
    theirs = xgboost.XGBRegressor(
        **settings | {"gamma": 2 * settings.get("gamma", 0)}, base_score=y.mean()
    ).fit(X, y)
    ours = gb.GlassboostRegressor(preset="xgboost", **settings).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-5)
    if not gaps:
        assert_allclose(ours.predict(X * 0.9), theirs.predict(X * 0.9), atol=1e-5)


def test_exact_log_loss_is_xgboosts(rows):
    X, y = rows[0], rows[1] > 0
    settings = {
        "n_estimators": 10,
        "learning_rate": 0.3,
        "max_depth": 3,
        "tree_method": "exact",
        "min_child_weight": 4,
        "reg_lambda": 1,
    }
    theirs = xgboost.XGBClassifier(**settings, base_score=y.mean()).fit(X, y)
    assert_allclose(
        gb.GlassboostClassifier(preset="xgboost", **settings).fit(X, y).predict_proba(X),
        theirs.predict_proba(X),
        atol=1e-5,
    )


@pytest.mark.parametrize("loss", ["squared_error", "quantile"])
def test_friedmans_regression_is_scikit_learns(rows, loss):
    X, y = rows[0][:399], rows[1][:399]
    # At this quantile no leaf has an interval of minimisers, of which the two would take different points.
    rounds, quantile = 15 if loss == "squared_error" else 1, 0.70013
    theirs = GradientBoostingRegressor(
        loss=loss, alpha=quantile, n_estimators=rounds, min_samples_leaf=25, max_depth=2
    )
    ours = gb.GlassboostRegressor(
        preset="friedman",
        loss=loss,
        quantile=quantile if loss == "quantile" else None,
        n_estimators=rounds,
        min_child_samples=25,
        max_depth=2,
        tree_method="exact",
    ).fit(X, y)
    start = type(
        "Start",
        (),
        {
            "fit": lambda self, X, y: self,
            "predict": lambda self, X: np.full(len(X), ours.model_.base[0] - 1e-12),
        },
    )
    assert_allclose(
        ours.predict(X),
        theirs.set_params(init=start()).fit(X, y).predict(X),
        atol=0.003 if loss == "quantile" else 1e-9,
    )


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_friedmans_classification_is_scikit_learns(rows, cuts):
    X, y = rows[0], np.digitize(rows[1], cuts)
    theirs = GradientBoostingClassifier(n_estimators=10, max_depth=2, min_samples_leaf=30).fit(X, y)
    ours = gb.GlassboostClassifier(
        preset="friedman", n_estimators=10, max_depth=2, min_child_samples=30, tree_method="exact"
    )
    assert_allclose(ours.fit(X, y).predict_proba(X), theirs.predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass"])
def test_leafwise_growth_is_lightgbms_where_bins_coincide(objective):
    rng = np.random.default_rng(4)
    X = rng.integers(1, 30, (3000, 5)).astype(float)
    y = np.sin(X[:, 0] / 4) * X[:, 1] / 10 + (X[:, 2] > 12) + rng.normal(size=3000)
    X[rng.random(X.shape) < 0.1] = np.nan
    settings = {
        "n_estimators": 6,
        "learning_rate": 0.2,
        "reg_lambda": 1,
        "min_child_weight": 15,
        "min_child_samples": 0,
    }
    kinds = (lightgbm.LGBMRegressor, gb.GlassboostRegressor)
    if objective != "regression":
        y, kinds = (
            np.digitize(y, [0.5] if objective == "binary" else [0, 1]),
            (lightgbm.LGBMClassifier, gb.GlassboostClassifier),
        )
    theirs = kinds[0](num_leaves=12, verbose=-1, **settings).fit(X, y)
    ours = kinds[1](preset="lightgbm", max_leaves=12, **settings).fit(X, y)
    predict = "predict" if objective == "regression" else "predict_proba"
    assert_allclose(getattr(ours, predict)(X), getattr(theirs, predict)(X), atol=1e-5)
