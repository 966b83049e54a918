"""What the rest of the engine does with an imported model."""

import importlib.util
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import catboost
import duckdb
import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from fastapi.testclient import TestClient
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import glassboost as gb
from glassboost.model import foreign_library, predictor

LIGHT = {
    "n_estimators": 6,
    "num_leaves": 8,
    "verbose": -1,
    "n_jobs": 1,
    "min_data_per_group": 2,
    "cat_smooth": 1,
}
CAT = {"iterations": 30, "depth": 4, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
EXPORTABLE = ["xgboost", "xgboost codes", "lightgbm", "lightgbm zeros", "catboost", "scikit-learn"]


@pytest.fixture(scope="module")
def imported(table):
    """Gives a library's classifier as imported, a table with its target, and that library's probabilities."""
    made = {}

    def make(name):
        X, y = table(1500, towns=200 if name == "scikit-learn" else 300)
        y, given = y + (X.plan == "max") * (X.gappy > 0) > 0.8, {}
        if name.startswith("xgboost"):
            if "codes" in name:
                X = X.assign(plan=X.plan.cat.codes.replace(-1, np.nan), town=X.town.cat.codes)
            types = ["q", "c", "q", "c", "q"] if "codes" in name else None
            fitted = xgb.XGBClassifier(
                n_estimators=6, max_depth=4, n_jobs=1, enable_categorical=True, feature_types=types
            )
        elif name.startswith("lightgbm"):
            fitted, given = (
                lgb.LGBMClassifier(**LIGHT, zero_as_missing="zeros" in name),
                {"columns": X.columns},
            )
        elif name.startswith("catboost"):
            X = X.assign(plan=X.plan.astype(object).fillna(""), town=X.town.astype(str))
            complexity = 4 if "combinations" in name else 1
            fitted = catboost.CatBoostClassifier(
                **CAT, cat_features=["plan", "town"], max_ctr_complexity=complexity
            )
            given = (
                {"categories": {"plan": X.plan.unique(), "town": X.town.unique()}} if complexity == 1 else {}
            )
        else:
            fitted = HistGradientBoostingClassifier(max_iter=6, max_leaf_nodes=8)
        model = gb.import_model(fitted.fit(X, y), target="left", classes=["no", "yes"], **given)
        return model, X.assign(left=np.where(y, "yes", "no")), fitted.predict_proba(X)[:, 1]

    return lambda name: made.get(name) or made.setdefault(name, make(name))


@pytest.mark.parametrize("name", [*EXPORTABLE, "catboost combinations"])
def test_evaluating_explaining_scoring_and_serving(name, imported, tmp_path):
    model, frame, theirs = imported(name)
    assert model.score(frame)["auc"] == pytest.approx(roc_auc_score(frame.left, theirs), abs=1e-4)
    assert gb.evaluate(model, frame).scores(0).loc["auc", "value"] == pytest.approx(model.score(frame)["auc"])
    assert gb.importances(model)["gain"].nlargest(3).index.isin(frame.columns).all()
    assert gb.permutation_importance(model, frame)["mean"]["floor area"] > 0
    for column in ("floor area", "plan"):
        assert np.isfinite(gb.partial_dependence(model, frame, column).average).all()
    assert len(gb.waterfall(model, frame[:1]).steps) and "Imported from" in model._repr_svg_()
    nodes = model.trees_to_dataframe()
    assert (nodes.condition != "").equals(~nodes.is_leaf) and nodes.G.isna().all()
    assert all(nodes.query("round == 1").is_leaf.iloc[path[-1]] for path in model.paths(frame[:20], 1))

    frame.to_csv(tmp_path / "rows.csv", index=False)
    gb.predict_file(model, tmp_path / "rows.csv", tmp_path / "scored.csv")
    assert_allclose(pd.read_csv(tmp_path / "scored.csv").probability_yes, theirs, atol=1e-6)
    rows = json.loads(frame[:30].to_json(orient="records", double_precision=15))
    with TestClient(gb.server_app(model), base_url="http://localhost") as client:
        assert client.get("/openapi.json").status_code == 200
        for some in (rows, rows[:1]):
            answer = client.post("/predict", json={"rows": some}).json()
            assert_allclose(np.array(answer["probabilities"])[:, 1], theirs[: len(some)], atol=1e-6)


@pytest.mark.parametrize("name", EXPORTABLE)
def test_exports(name, imported, tmp_path):
    model, frame, theirs = imported(name)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
    frame.loc[::9, "town"] = 7000 if "codes" in name else "new"
    expected, query = model.predict_proba(frame)[:, 1], gb.to_sql(model)
    assert_allclose(expected[1::9], theirs[1::9], atol=1e-6)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database)
        assert_allclose(pd.read_sql(query, database).probability_yes, expected)
    with duckdb.connect() as database:
        assert_allclose(database.register("data", frame).sql(query).df().probability_yes, expected)
    _, script = gb.export(model, tmp_path / "model.json", prepared=True).files
    spec = importlib.util.spec_from_file_location("input", script)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    booster = xgb.Booster(model_file=tmp_path / "model.json")
    assert_allclose(booster.predict(module.prepare(booster, frame)), expected, atol=1e-5)


def test_rows_are_predicted_in_pieces_where_features_are_many(imported, monkeypatch):
    model, frame, theirs = imported("catboost combinations")
    monkeypatch.setattr(predictor, "_COMPUTED_VALUES", 1)
    assert_allclose(model.up_to(model.rounds).predict_proba(pd.concat([frame] * 6))[:, 1], np.tile(theirs, 6))


def test_naming_the_target_and_the_classes(numbers, target_for, reloaded):
    X, y = pd.DataFrame(numbers[0], columns=["a", "b", "target"]), target_for("classes", numbers[1])
    fitted = xgb.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y)
    frame = X.assign(kind=np.array(list("dbca"))[y])
    for measure in (gb.evaluate, gb.Model.score, gb.permutation_importance):
        with pytest.raises(gb.DataError, match=r"imported from XGBoost.*target="):
            measure(gb.import_model(fitted), frame)
    model = reloaded(gb.import_model(fitted, target="kind", classes=list("dbca")))
    assert_array_equal(model.classes, list("abcd"))
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X)[:, [3, 1, 2, 0]], atol=1e-6)
    assert model.score(frame)["accuracy"] == fitted.score(X, y)

    fitted = xgb.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y > 1)
    model = reloaded(gb.import_model(fitted, classes=["stayed", "left"]))
    assert model.positive_class == "left"
    assert_array_equal(model.predict(X) == "left", fitted.predict(X))
    for wrong in (
        {"classes": ["a", "a"]},
        {"classes": "ab"},
        {"target": "a"},
        {"columns": ["a"]},
        {"categories": {"z": []}},
    ):
        with pytest.raises(gb.SettingError):
            gb.import_model(fitted, **wrong)


def test_ranking_and_survival_take_roles(numbers, target_for):
    X, y = pd.DataFrame(numbers[0], columns=list("abc")), numbers[1]
    frame = X.assign(grade=target_for("classes", y), query=np.arange(900) // 30, days=np.exp(y), died=1)
    ranker = lgb.LGBMRanker(**LIGHT).fit(X, frame.grade, group=[30] * 30)
    assert gb.import_model(ranker, target=gb.Roles("grade", group="query")).score(frame)["ndcg"] > 0.8
    cox = xgb.XGBRegressor(n_estimators=5, objective="survival:cox", n_jobs=1).fit(X, frame.days)
    assert gb.import_model(cox, target=gb.Roles("days", event="died")).score(frame)["concordance"] > 0.7
    for fitted, target, role in ((ranker, "grade", "group"), (cox, "days", "event")):
        with pytest.raises(gb.DataError, match=role):
            gb.evaluate(gb.import_model(fitted, target=target), frame)


def test_files_need_none_of_the_libraries(numbers, tmp_path):
    xgb.XGBRegressor(n_estimators=2, n_jobs=1).fit(*numbers).save_model(tmp_path / "XGBoost.ubj")
    lgb.LGBMRegressor(**LIGHT).fit(*numbers).booster_.save_model(tmp_path / "LightGBM.txt")
    catboost.CatBoostRegressor(**CAT).fit(*numbers).save_model(str(tmp_path / "CatBoost.json"), "json")
    paths = sorted(tmp_path.iterdir())
    program = (
        "import sys\n"
        "sys.modules |= dict.fromkeys(['xgboost', 'lightgbm', 'catboost', 'sklearn', 'pyarrow'])\n"
        "import glassboost as gb; print(*(gb.import_model(path).source.library for path in sys.argv[1:]))"
    )
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True, check=True)
    assert done.stdout.split() == list(map(foreign_library, paths)) == [path.stem for path in paths]
    for path in paths:
        with pytest.raises(gb.FileError, match=f"but an? {path.stem} model. Open it with import_model"):
            gb.load(path)


def test_true_and_false_in_a_file_are_numbers(tmp_path, reloaded):
    X = pd.DataFrame({"flag": [True, False] * 30, "n": range(60)})
    fitted = xgb.XGBRegressor(n_estimators=3, n_jobs=1).fit(X, X.flag * 5)
    X.to_csv(tmp_path / "rows.csv", index=False)
    gb.predict_file(
        model := reloaded(gb.import_model(fitted)), tmp_path / "rows.csv", tmp_path / "scored.csv"
    )
    assert_allclose(pd.read_csv(tmp_path / "scored.csv").prediction, fitted.predict(X), atol=1e-5)
    assert_array_equal(model.predict(X.astype({"flag": str})), model.predict(X))
    with pytest.raises(gb.DataError, match="has true or false, but also 'maybe'"):
        model.predict({"flag": ["TRUE", "maybe"], "n": [1, 2]})


def test_it_cannot_be_trained_further(imported):
    model, frame, _ = imported("xgboost")
    with pytest.raises(gb.SettingError, match="imported from XGBoost cannot be trained further"):
        gb.train(frame, "left", start=model)


def test_an_estimator_decides_between_classes_and_shares(numbers):
    X, y = numbers[0], (numbers[1] > 0.8).astype(int)
    for fitted in (
        xgb.XGBRegressor(n_estimators=3, n_jobs=1, objective="binary:logistic"),
        xgb.XGBClassifier(n_estimators=3, n_jobs=1, objective="reg:logistic"),
        lgb.LGBMRegressor(**LIGHT, objective="binary"),
        lgb.LGBMClassifier(**LIGHT, objective="cross_entropy"),
    ):
        assert_allclose(gb.import_model(fitted.fit(X, y)).predict(X), fitted.predict(X), atol=1e-6)
