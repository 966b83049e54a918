"""Raw scores from elsewhere, to which the trees add."""

import sqlite3
from contextlib import closing

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from fastapi.testclient import TestClient
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

import glassboost as gb
from glassboost.losses import LOSSES


def problem(classes, rows=400):
    """Few distinct values, so that every library has the same bins, and a prior that X does not show."""
    random = np.random.default_rng(0)
    X = random.integers(0, 12, (rows, 3)).astype(float)
    prior = random.normal(size=(rows, 3) if classes > 2 else rows)
    if classes > 2:
        return X, (prior + X / 4 + random.gumbel(size=(rows, 3))).argmax(axis=1), prior
    signal = prior + (X[:, 0] - X[:, 1]) / 5 + random.logistic(size=rows)
    return X, (signal > 0).astype(int) if classes else signal, prior


@pytest.mark.parametrize("loss", LOSSES)
def test_starting_from_a_models_scores_is_continuing_it(table_for, loss):
    frame, roles = table_for(loss)
    given = {
        "loss": loss,
        "preset": "xgboost",
        "n_estimators": 3,
        "huber_delta" if loss == "huber" else "gamma": 0.5,
    }
    first = gb.train(frame, "y", **roles, **given)
    prior = first.predict_raw(frame, **{"exposure": 1} if "exposure" in roles else {})
    second = gb.train(frame, "y", init_score=prior, **roles, **given)
    both = gb.train(frame, start=first, **given)
    assert_allclose(second.predict_raw(frame, init_score=prior), both.predict_raw(frame), atol=1e-8)
    assert second.score(frame, init_score=prior) == pytest.approx(both.score(frame))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_lightgbm_grows_the_same_trees(classes):
    X, y, prior = problem(classes)
    theirs, ours = (
        (lgb.LGBMClassifier, gb.GlassboostClassifier)
        if classes
        else (lgb.LGBMRegressor, gb.GlassboostRegressor)
    )
    shared = {"n_estimators": 5, "min_child_samples": 0, "min_child_weight": 3.0, "n_jobs": 1}
    theirs = theirs(num_leaves=4, verbose=-1, **shared).fit(X, y, init_score=prior)
    ours = ours(preset="lightgbm", max_leaves=4, **shared).fit(X, y, init_score=prior)
    assert_allclose(ours.model_.predict_raw(X), theirs.predict(X, raw_score=True), atol=1e-5)


@pytest.mark.parametrize("classes", [0, 2])
def test_xgboost_predicts_the_same_with_a_base_margin(classes):
    X, y, prior = problem(classes)
    theirs, ours = (
        (xgb.XGBClassifier, gb.GlassboostClassifier)
        if classes
        else (xgb.XGBRegressor, gb.GlassboostRegressor)
    )
    shared = {"n_estimators": 5, "max_depth": 2, "n_jobs": 1}
    theirs = theirs(**shared).fit(X, y, base_margin=prior)
    ours = ours(preset="xgboost", **shared).fit(X, y, init_score=prior)
    method = "predict_proba" if classes else "predict"
    assert_allclose(
        getattr(ours, method)(X, init_score=prior), getattr(theirs, method)(X, base_margin=prior), atol=1e-5
    )


@pytest.mark.parametrize(
    "settings", [{}, {"n_bags": 3}, {"preset": "random_forest", "n_bags": 20, "max_depth": 4}]
)
def test_inner_splits_and_bags_keep_each_rows_own_score(settings):
    X, y, prior = problem(2, 1200)
    train, held = slice(800), slice(800, None)
    aware = gb.GlassboostClassifier(**settings).fit(
        X[train],
        y[train],
        init_score=prior[train],
        eval_set=[(X[held], y[held])] * bool(settings),
        eval_init_score=[prior[held]] * bool(settings),
    )
    best = log_loss(y[held], 1 / (1 + np.exp(-prior - (X[:, 0] - X[:, 1]) / 5))[held])
    found = log_loss(y[held], aware.predict_proba(X[held], init_score=prior[held]))
    assert found < best + 0.04
    if settings:
        assert aware.best_score_["validation_0"]["loss"] == pytest.approx(found)
        assert log_loss(y[train], aware.oof_prediction_) < best + 0.1


@pytest.mark.parametrize("classes", [2, 3])
def test_every_view_of_the_model_agrees(classes, tmp_path):
    X, y, prior = problem(classes)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=pd.Categorical(y))
    data = gb.prepare(frame, gb.Roles("y"), gb.Split(0.2, 0.2), init_score=prior, where="a > 0")
    gb.train(data, n_estimators=5).save(tmp_path / "m.gbm")
    model, test = gb.load(tmp_path / "m.gbm"), data.test
    raw = model.predict_raw(test)
    assert_allclose(raw, model.predict_raw(test.features) + prior[test.rows])
    assert_allclose(model.staged_raw(test)[-1], raw)
    shap = model.shap(test.features, init_score=prior[test.rows])
    assert_allclose(shap.base_values + shap.values.sum(axis=1), raw, atol=1e-9)
    assert_allclose(model.shap_interactions(test).base_values, shap.base_values)
    scores = gb.evaluate(model, test).scores(0).loc["log_loss"]
    assert scores.value == pytest.approx(log_loss(y[test.rows], model.predict_proba(test)))
    assert scores.baseline == pytest.approx(model.up_to(0).score(test)["loss"])
    assert model.history.validation_loss[-1] == pytest.approx(model.score(data.validation)["loss"])

    with pytest.warns(UserWarning, match="of the trees alone"):
        alone = model.predict_proba(frame)
    assert_array_equal(alone, model.predict_proba(frame, init_score=0))
    gb.export(model, tmp_path / "m.json")
    exported = xgb.Booster(model_file=tmp_path / "m.json")
    assert_allclose(
        exported.predict(xgb.DMatrix(frame.iloc[:, :3], base_margin=prior), output_margin=True),
        model.predict_raw(frame, init_score=prior),
        atol=1e-5,
    )


@pytest.mark.filterwarnings("ignore:The model was trained with an init_score")
def test_the_server_and_sql_give_the_trees_part():
    X, y, prior = problem(0)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = gb.train(frame.assign(y=y), "y", init_score=prior, n_estimators=3)
    expected = model.predict(frame[:4], init_score=0)
    answer = TestClient(gb.server_app(model)).post("/predict", json={"rows": frame[:4].to_dict("records")})
    assert_allclose(answer.json()["predictions"], expected)
    with closing(sqlite3.connect(":memory:")) as database:
        frame[:4].to_sql("rows", database, index=False)
        assert_allclose(pd.read_sql(gb.to_sql(model, table="rows"), database).prediction, expected)


def test_cross_validation_predicts_with_each_rows_score():
    X, y, prior = problem(0)
    result = gb.cross_validate(pd.DataFrame(X).assign(y=y + 50 * prior), "y", init_score=51 * prior, folds=3)
    assert np.std(result.out_of_fold - y - 50 * prior) < 2.1  # the noise alone has 1.8


def test_mistakes_are_refused():
    X, y, prior = problem(3)
    fit = gb.GlassboostClassifier(n_estimators=1).fit
    for given, message in (
        ({"init_score": prior[:, 0]}, "a column for each of the 3 classes"),
        ({"init_score": prior.ravel()}, r"needs the shape \(400,\)"),
        ({"init_score": prior * np.inf}, "finite in every row"),
        ({"init_score": "prior"}, "pass its values"),
        ({"init_score": prior, "eval_set": [(X[:9], y[:9])]}, "need one too"),
        ({"eval_set": [(X, y)], "eval_init_score": [prior]}, "trained without an init_score"),
    ):
        with pytest.raises(gb.DataError, match=message):
            fit(X, y, **given)
    with pytest.raises(gb.DataError, match="trained without an init_score"):
        fit(X, y).predict(X, init_score=prior)
