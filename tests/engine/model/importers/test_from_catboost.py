import json
import sqlite3
from contextlib import closing

import catboost
import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.data.city_hash import category_hash
from glassboost.features import combinations
from glassboost.model.importers import catboost_statistics, foreign, from_catboost

QUICK = {"iterations": 8, "depth": 4, "learning_rate": 0.3, "verbose": 0, "thread_count": 1}
QUICK |= {"allow_writing_files": False}
CATEGORICAL = ["plan", "town", "side", "floor"]


def is_balanced(model):
    return (model.trees_to_dataframe().query("is_leaf").groupby("round").depth.nunique() == 1).all()


def assert_same(model, fitted, X):
    pool = catboost.Pool(X, cat_features=fitted.get_cat_feature_indices())
    assert_allclose(model.predict_raw(X), fitted.predict(pool, prediction_type="RawFormulaVal"), atol=1e-9)
    if not is_balanced(model):  # CatBoost's own SHAP values then do not add up to its prediction
        assert_allclose(model.shap(X).values.sum(axis=1) + model.shap(X).base_values, model.predict_raw(X))
        return
    theirs = np.moveaxis(fitted.get_feature_importance(pool, type="ShapValues", thread_count=1), -1, 1)
    assert_allclose(model.shap(X).values, theirs[:, :-1], atol=1e-6)
    assert_allclose(model.shap(X).base_values, theirs[:, -1], atol=1e-6)


@pytest.fixture(scope="module")
def texts(table):
    """Makes a table whose categories bear on the target in combination."""

    def make(seed=0, towns=30):
        (X, y), rng = table(600, seed, towns), np.random.default_rng(seed)
        X = X.assign(plan=X.plan.astype(object).fillna("nan"), town=X.town.astype(str))
        X = X.assign(side=rng.choice([" left", "right"], len(X)), floor=rng.integers(0, 4, len(X)) * 1000)
        return X, y + 2 * ((X.plan == "max") ^ (X.floor > 1000) ^ (X.side == "right")) * (
            X.gappy.fillna(1) > 0
        )

    return make


@pytest.mark.parametrize(
    ("objective", "kind", "loss"),
    [
        ("RMSE", "number", "squared_error"),
        ("MAE", "number", "absolute_error"),
        ("Quantile:alpha=0.8", "number", "quantile"),
        ("Huber:delta=0.8", "number", "huber"),
        ("Expectile:alpha=0.3", "number", "squared_error"),
        ("Poisson", "amount", "poisson"),
        ("Tweedie:variance_power=1.8", "amount", "tweedie"),
        ("Cox", "amount", "cox"),
        ("Logloss", "binary", "log_loss"),
        ("CrossEntropy", "share", "log_loss"),
        ("MultiClass", "classes", "softmax"),
        ("YetiRank", "classes", "lambdamart"),
    ],
)
def test_objectives(objective, kind, loss, numbers, target_for, tmp_path, reloaded):
    X, y = numbers
    pool = catboost.Pool(X, target_for(kind, y), group_id=np.arange(len(y)) // 30)
    fitted = catboost.CatBoost(QUICK | {"loss_function": objective}).fit(pool)
    fitted.save_model(str(tmp_path / "model.json"), format="json")
    assert_same(model := reloaded(gb.import_model(tmp_path / "model.json")), fitted, X)
    assert (model.loss.name, str(model.source)) == (loss, f"CatBoost {catboost.__version__[:3]}")
    if model.classes is not None:
        assert_allclose(model.predict_proba(X), fitted.predict(X, "Probability"))
    if ".8" in objective:
        assert model.loss.parameter == float(objective.partition("=")[2])


@pytest.mark.parametrize("policy", ["SymmetricTree", "Depthwise", "Lossguide"])
@pytest.mark.parametrize("nan_mode", ["Min", "Max"])
def test_nan_modes_and_values_beside_borders(policy, nan_mode, numbers, beside):
    fitted = catboost.CatBoostRegressor(**QUICK, grow_policy=policy, nan_mode=nan_mode).fit(*numbers)
    borders = [(column, each) for column, own in fitted.get_borders().items() for each in own]
    assert_same(gb.import_model(fitted), fitted, beside(numbers[0], *zip(*borders, strict=True)))
    fitted.set_scale_and_bias(1.5, [-2.0])
    assert_allclose(gb.import_model(fitted).predict(numbers[0]), fitted.predict(numbers[0]))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("number", {"one_hot_max_size": 255}),
        ("number", {"max_ctr_complexity": 1, "grow_policy": "Depthwise"}),
        ("number", {"max_ctr_complexity": 4, "nan_mode": "Max", "iterations": 40, "depth": 6}),
        (
            "number",
            {"max_ctr_complexity": 2, "simple_ctr": "BinarizedTargetMeanValue", "ctr_target_border_count": 3},
        ),
        ("binary", {"max_ctr_complexity": 4, "loss_function": "Logloss", "iterations": 30}),
        ("classes", {"max_ctr_complexity": 3, "loss_function": "MultiClass"}),
    ],
)
def test_categorical_columns(kind, settings, texts, target_for, reloaded):
    X, y = texts()
    fitted = catboost.CatBoost(QUICK | settings).fit(X, target_for(kind, y), cat_features=CATEGORICAL)
    model, (new, _) = reloaded(gb.import_model(fitted)), texts(seed=1, towns=40)
    new.loc[::7, "side"], new.loc[::5, "floor"] = "middle", 7
    assert_same(model, fitted, new)
    assert_allclose(model.predict_raw(new[:1]), model.predict_raw(new)[:1])
    assert any(each.kind == "combination" for each in model.features) == (
        settings.get("max_ctr_complexity", 1) > 1
    )


@pytest.mark.parametrize("depth", [2, 5])
def test_covers_of_trees_that_are_not_symmetric(depth, numbers):
    fitted = catboost.CatBoostRegressor(**QUICK | {"depth": depth, "iterations": 2}, grow_policy="Depthwise")
    model = gb.import_model(fitted.fit(*numbers))
    assert is_balanced(model) == (depth == 2)
    assert_same(model, fitted, numbers[0])
    assert_array_equal(
        np.bincount(np.concatenate(model.paths(numbers[0], 2))), [n.cover for n in model.tree(2).nodes]
    )


def test_a_column_that_occurs_only_in_combinations(texts, tmp_path):
    X, y = texts()
    fitted = catboost.CatBoostRegressor(**QUICK | {"iterations": 40}, max_ctr_complexity=3)
    fitted.fit(X, y, cat_features=CATEGORICAL).save_model(str(tmp_path / "model.json"), format="json")
    tables, find = [], catboost_statistics.find_hashes
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(from_catboost, "find_hashes", lambda own: (tables.extend(own), find(own))[1])
        from_catboost.read_document(json.loads((tmp_path / "model.json").read_text()), foreign.UserNames())
    for name in ("plan", "floor"):
        index = X.columns.get_loc(name)
        found, _ = find(each for each in tables if [term.source for term in each.terms] != [index])
        assert set(found[index]) == {category_hash(str(each)) for each in X[name]}


def test_combinations_in_sql(texts, tmp_path):
    (X, y), (new, _) = texts(), texts(seed=1, towns=40)
    fitted = catboost.CatBoostRegressor(
        **QUICK | {"iterations": 30, "depth": 6}, max_ctr_complexity=4, nan_mode="Max"
    )
    model = gb.import_model(
        fitted.fit(X, y, CATEGORICAL), categories={name: X[name].unique() for name in CATEGORICAL}
    )
    assert {term.test for each in model.features for term in getattr(each, "terms", ())} == {
        "hash",
        "above",
        "equals",
    }
    rows, query = new.replace("nan", None), gb.to_sql(model)
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database)
        assert_allclose(pd.read_sql(query, database).prediction, fitted.predict(new))
    with duckdb.connect() as database:
        scored = database.register("data", rows.reset_index()).sql(gb.to_sql(model, keep="index")).df()
        assert_allclose(scored.sort_values("index").prediction, fitted.predict(new))
    with pytest.raises(gb.ExportError, match="XGBoost export cannot compute the feature 'statistic of"):
        gb.export(model, tmp_path / "model.json")


def test_combinations_that_are_too_many_to_list(texts, monkeypatch):
    monkeypatch.setattr(combinations, "_MOST_LISTED", 0)
    (X, y), (new, _) = texts(), texts(seed=1, towns=40)
    fitted = catboost.CatBoostRegressor(**QUICK | {"iterations": 30}, max_ctr_complexity=4).fit(
        X, y, CATEGORICAL
    )
    assert_same(gb.import_model(fitted), fitted, new)


def test_names_of_categories(texts, tmp_path):
    X, y = texts()
    fitted = catboost.CatBoostRegressor(**QUICK | {"iterations": 60}, max_ctr_complexity=1).fit(
        X, y, cat_features=CATEGORICAL
    )
    hashed = gb.import_model(fitted)
    assert hashed.schema.columns[3].categories[0].startswith("#") and not hashed.schema.unseen(X).get("town")
    with pytest.raises(gb.ExportError, match="only by hashes"):
        gb.to_sql(hashed)
    fitted.save_model(str(tmp_path / "model.json"), "json", pool=catboost.Pool(X, cat_features=CATEGORICAL))
    listed = gb.import_model(fitted, categories={name: X[name].unique() for name in CATEGORICAL})
    X.to_csv(tmp_path / "rows.csv", index=False)
    for model in (hashed, listed, gb.import_model(tmp_path / "model.json")):
        assert model is hashed or set(model.schema.columns[3].categories) == set(X.town)
        for rows in (X, X.replace("nan", None), gb.read_table(tmp_path / "rows.csv", schema=model.schema)):
            assert_allclose(model.predict(rows), fitted.predict(X))


def test_the_hash_at_every_length(tmp_path):
    names = [("The quick brown föx 0123456789" * 9)[:size] for size in range(260)]
    pool = catboost.Pool(pd.DataFrame({"c": names}), np.arange(260), cat_features=["c"])
    catboost.CatBoostRegressor(**QUICK).fit(pool).save_model(str(tmp_path / "model.json"), "json", pool=pool)
    theirs = json.loads((tmp_path / "model.json").read_text())["features_info"]["cat_features_hash"]
    assert {name: category_hash(name) % 2**32 for name in names} == {
        each["value"]: each["hash"] for each in theirs
    }


@pytest.mark.parametrize(
    "labels", [["yes", "no"], [False, True], [-1, 1], [2.5, 1.5], ["c", "a", "b"], [7, 3, 5]]
)
def test_labels_and_the_best_iteration(labels, numbers):
    X, y = numbers[0], np.array(labels)[np.digitize(numbers[1], [0.5, 1][: len(labels) - 1])]
    fitted = catboost.CatBoostClassifier(**QUICK | {"iterations": 60, "learning_rate": 1})
    fitted.fit(X[:600], y[:600], eval_set=(X[600:], y[600:]))
    if len(labels) == 2:
        fitted.set_probability_threshold(0.7)
    model = gb.import_model(fitted)
    assert model.rounds == fitted.best_iteration_ + 1 < 60
    assert_array_equal(model.predict(X), fitted.predict(X).ravel())
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X))


def test_gain_is_the_explained_sum_of_squares():
    fitted = catboost.CatBoostRegressor(
        **QUICK | {"iterations": 1, "depth": 1, "learning_rate": 1}, l2_leaf_reg=0
    )
    root = gb.import_model(fitted.fit([[1], [1], [2], [2]], [0, 0, 6, 6])).tree(1).nodes[0]
    assert root.gain == pytest.approx(4 * 3**2 / 2) and root.rows is None and np.isnan(root.H)


def test_refusals(numbers):
    X, y = numbers
    with pytest.raises(gb.SettingError, match="the loss MultiRMSE"):
        gb.import_model(catboost.CatBoostRegressor(**QUICK, loss_function="MultiRMSE").fit(X, np.c_[y, -y]))
    words = pd.DataFrame({"text": np.where(y > 0, "good fine day", "bad poor night")})
    with pytest.raises(gb.SettingError, match="text or embedding features"):
        gb.import_model(catboost.CatBoostClassifier(**QUICK).fit(words, y > 0, text_features=["text"]))
