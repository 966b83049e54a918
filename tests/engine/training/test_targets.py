"""What a target means: classes, shares or amounts; and weights on its classes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_predict

import glassboost as gb


@pytest.fixture
def X():
    return pd.DataFrame({"x": np.linspace(-3, 3, 300)})


@pytest.mark.parametrize("classes", [[1, 3, 2], [0.5, 2.5, 1.5]])
def test_a_categorical_target_has_classes(X, classes):
    frame = X.assign(y=pd.Categorical(np.repeat(classes, 100)))
    model = gb.train(frame, "y")
    assert (model.loss.name, model.classes.tolist()) == ("softmax", sorted(classes))
    assert (model.predict(X) == frame.y).mean() > 0.97
    assert gb.describe(frame, gb.Roles("y")).target.counts == (100, 100, 100)
    assert gb.prepare(frame, gb.Roles("y"), gb.Split()).provenance.split.stratify
    assert gb.cross_validate(frame, "y", n_estimators=2).method == "stratified"
    assert gb.train(frame, "y", loss="squared_error", n_estimators=1).classes is None


def test_shares_under_log_loss_are_soft_labels(X, tmp_path):
    shares = 1 / (1 + np.exp(-X.x))
    gb.train(X.assign(y=shares), "y", loss="log_loss").save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert (model.loss.name, model.outputs) == ("cross_entropy", 1)
    assert_allclose(model.predict(X), shares, atol=0.03)
    assert_array_equal(model.predict_proba(X)[:, 1], model.predict(X))
    assert_array_equal(gb.GlassboostRegressor(loss="log_loss").fit(X, shares).predict(X), model.predict(X))
    assert (
        gb.train(X.assign(y=shares), start=model, loss="log_loss", n_estimators=1).rounds == model.rounds + 1
    )
    with pytest.raises(gb.DataError, match="a share from 0 to 1"):
        gb.train(X.assign(y=100 * shares), "y", loss="log_loss")


def test_a_share_is_a_positive_and_a_negative_row_with_those_weights(X):
    shares, settings = np.random.default_rng(0).random(300), {"preset": "xgboost", "n_estimators": 5}
    both = pd.concat([X.assign(y=1, w=shares), X.assign(y=0, w=1 - shares)])
    exact = {"tree_method": "exact"} | settings
    soft, hard = (
        gb.train(X.assign(y=shares), "y", loss="log_loss", **exact),
        gb.train(both, "y", weight="w", **exact),
    )
    assert_allclose(soft.predict(X), hard.predict_proba(X)[:, 1], atol=1e-9)


@pytest.mark.parametrize("kind", [bool, int, float, "boolean"])
@pytest.mark.parametrize(
    "weights", [{0: 1, 1: 5}, {True: 5}, {1.0: 5}, {np.int64(1): 5}, {"True": 5}], ids=str
)
def test_class_weights_follow_pythons_equality(X, kind, weights):
    y = (np.sin(40 * X.x) > X.x).astype(kind)
    settings = {"n_estimators": 3, "preset": "xgboost"}
    expected = gb.GlassboostClassifier(**settings).fit(X, y, sample_weight=1 + 4 * y.astype(float))
    found = gb.GlassboostClassifier(class_weight=weights, **settings).fit(X, y)
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


@pytest.mark.filterwarnings("ignore")
def test_class_weights_survive_a_fold_that_lacks_a_class(X):
    y = np.where(np.arange(300) == 7, "rare", np.where(X.x > 0, "a", "b"))
    every = gb.GlassboostClassifier(class_weight={"a": 1, "b": 2, "rare": 9}, n_estimators=20)
    assert (cross_val_predict(every, X, y, cv=3) == y).mean() > 0.6
    assert len(gb.cross_validate(X.assign(y=y), "y", class_weight={"rare": 9}, n_estimators=2).models) == 5
    with pytest.raises(gb.SettingError, match="'rear'"):
        gb.train(X.assign(y=y), "y", class_weight={"rear": 9})


def test_an_arrow_dictionary_and_fractional_categories_are_classes(X):
    codes = np.arange(300) // 100
    in_arrow = pd.arrays.ArrowExtensionArray(pa.array(codes).dictionary_encode())
    assert gb.train(X.assign(y=in_arrow), "y", n_estimators=3).classes.tolist() == [0, 1, 2]
    fitted = gb.GlassboostClassifier(n_estimators=3).fit(X, pd.Categorical(codes + 0.5))
    assert fitted.classes_.tolist() == [0.5, 1.5, 2.5]
