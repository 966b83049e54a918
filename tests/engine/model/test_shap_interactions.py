"""SHAP interaction values against XGBoost's, and what the shap package is given to show."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import glassboost as gb


@pytest.mark.parametrize(("classes", "depth"), [(0, 1), (0, 12), (2, 6), (3, 4)])
def test_interactions_are_xgboosts_on_the_same_trees(tmp_path, classes, depth):
    rng = np.random.default_rng(depth)
    X = rng.normal(size=(900, 7)).astype("f4")
    y = X[:, 0] * X[:, 1] + X[:, 2:5].prod(axis=1) + rng.normal(size=900) / 3
    X[rng.random(X.shape) < 0.1] = np.nan
    kind = gb.GlassboostClassifier if classes else gb.GlassboostRegressor
    target = pd.qcut(y, classes, labels=False) if classes else y
    model = kind(preset="xgboost", n_estimators=8, max_depth=depth).fit(X, target).model_
    booster = xgboost.Booster(model_file=gb.export(model, tmp_path / "model.json").files[0])
    rows = xgboost.DMatrix(X[:150], feature_names=booster.feature_names)
    theirs = booster.predict(rows, pred_interactions=True)[..., :-1, :-1]
    ours = model.shap_interactions(X[:150]).values
    assert_allclose(ours, np.moveaxis(theirs, 1, -1) if classes > 2 else theirs, atol=2e-5)


def test_interactions_add_up_in_a_bag_by_round_and_at_any_thread_count(mixed_table):
    frame = mixed_table(700)
    one, three = (gb.train(frame, "y", n_bags=2, n_estimators=30, n_jobs=threads) for threads in (1, 3))
    found = one.shap_interactions(frame, 20)
    assert_allclose(found.values.sum(axis=2), one.shap(frame, 20).values, atol=1e-10)
    assert_allclose(found.values.sum(axis=(1, 2)) + found.base_values, one.predict_raw(frame, 20), atol=1e-9)
    assert_allclose(found.values, found.values.swapaxes(1, 2), atol=1e-12)
    assert_array_equal(found.values, three.shap_interactions(frame, 20).values)


def test_no_rows_no_splits_and_sparse_rows():
    X = sparse.random(300, 5, density=0.4, random_state=0, format="csr")
    y = X[:, 0].toarray().ravel() * X[:, 1].toarray().ravel()
    model = gb.GlassboostRegressor(n_estimators=5).fit(X, y).model_
    assert_array_equal(model.shap_interactions(X).values, model.shap_interactions(X.toarray()).values)
    assert model.shap_interactions(X.toarray()[:0]).values.shape == (0, 5, 5)
    assert not model.shap_interactions(X, 0).values.any()
    constant = gb.GlassboostRegressor(n_estimators=2, gamma=1e9).fit(X, y).model_
    assert not constant.shap_interactions(X).values.any()


def test_a_matrix_too_large_for_memory_is_refused():
    X = sparse.random(20_000, 20_000, density=1e-4, rng=np.random.default_rng(0), format="csr")
    model = gb.GlassboostRegressor(n_estimators=1).fit(X, np.arange(20_000.0)).model_
    with pytest.raises(gb.GlassboostError, match="SHAP interactions for 20,000 rows"):
        model.shap_interactions(X)


def test_the_shap_package_is_given_the_names_of_categories_and_dates():
    frame = pd.DataFrame({"city": ["Oslo", "Lima", None, "Oslo"] * 20, "size": np.arange(80) / 2})
    frame["day"] = pd.date_range("2024-01-01", periods=80)
    model = gb.train(frame.assign(y=np.arange(80.0)), "y", n_estimators=2)
    explanation = model.shap(frame).to_explanation()
    assert explanation[1].display_data.tolist() == ["Lima", 0.5, "2024-01-02"]
    assert explanation[:3, "city"].display_data.tolist() == ["Oslo", "Lima", "missing"]
