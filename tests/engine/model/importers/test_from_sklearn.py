import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.linear_model import LinearRegression

import glassboost as gb


def assert_same(model, fitted, X, scale=1):
    if model.classes is None:
        assert_allclose(model.predict(X), fitted.predict(X), atol=1e-10)
        return
    assert_allclose(model.predict_raw(X), scale * fitted.decision_function(X), atol=1e-10)
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X), atol=1e-10)
    assert_array_equal(model.predict(X), fitted.predict(X))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("number", {"subsample": 0.6}),
        ("number", {"loss": "huber", "init": "zero"}),
        ("number", {"loss": "quantile", "alpha": 0.3}),
        ("number", {"n_estimators": 200, "n_iter_no_change": 1, "learning_rate": 1}),
        ("binary", {}),
        ("binary", {"loss": "exponential"}),
        ("classes", {}),
    ],
)
def test_gradient_boosting(kind, settings, numbers, target_for, beside, reloaded):
    X, y = np.nan_to_num(numbers[0]), target_for(kind, numbers[1])
    make = ensemble.GradientBoostingRegressor if kind == "number" else ensemble.GradientBoostingClassifier
    fitted = make(**{"n_estimators": 6, "random_state": 0} | settings)
    fitted.fit(X, y if kind == "number" else np.array(list("dbca"))[y])
    model, first = reloaded(gb.import_model(fitted)), fitted.estimators_[0, 0].tree_
    rows = np.nan_to_num(beside(X, first.feature[first.feature >= 0], first.threshold[first.feature >= 0]))
    assert_same(model, fitted, rows, 2 if settings.get("loss") == "exponential" else 1)
    gains = gb.importances(model)["gain"][["x0", "x1", "x2"]]
    assert_allclose(gains / gains.sum(), fitted.feature_importances_)
    if kind == "number" and "init" not in settings:  # shap refuses that
        assert_allclose(model.shap(X).values, shap.TreeExplainer(fitted).shap_values(X), atol=1e-10)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("number", {}),
        ("number", {"loss": "quantile", "quantile": 0.7}),
        ("number", {"max_iter": 50, "early_stopping": True, "n_iter_no_change": 2, "learning_rate": 1}),
        ("amount", {"loss": "poisson"}),
        ("amount", {"loss": "gamma"}),
        ("binary", {}),
        ("classes", {}),
    ],
)
def test_histogram_boosting(kind, settings, table, numbers, target_for, beside, reloaded):
    (X, y), array = table(), numbers[0]
    is_number = kind in ("number", "amount")
    make = ensemble.HistGradientBoostingRegressor if is_number else ensemble.HistGradientBoostingClassifier
    fitted = make(**{"max_iter": 5, "max_leaf_nodes": 10, "random_state": 0} | settings)
    fitted.fit(X, target_for(kind, y))
    new = X.assign(town=X.town.cat.rename_categories({"t3": "new"}).where(X.rooms != 1))
    assert_same(reloaded(gb.import_model(fitted)), fitted, new)

    model = gb.import_model(fitted.fit(array, target_for(kind, y)))
    splits = model.trees_to_dataframe().dropna(subset="threshold")
    assert_same(model, fitted, beside(array, splits.column.str[1:].astype(int), splits.threshold))
    assert_allclose(model.shap(array).values, shap.TreeExplainer(fitted).shap_values(array), atol=1e-10)


def test_numbers_as_categories(numbers):
    fitted = ensemble.HistGradientBoostingRegressor(max_iter=5, categorical_features=[1]).fit(*numbers)
    assert_same(gb.import_model(fitted), fitted, numbers[0] + [0, 1, 0])


def test_an_initial_estimator_is_refused(numbers):
    fitted = ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression())
    with pytest.raises(gb.SettingError, match="a LinearRegression as its init"):
        gb.import_model(fitted.fit(np.nan_to_num(numbers[0]), numbers[1]))
