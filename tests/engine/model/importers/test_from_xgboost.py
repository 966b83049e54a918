import json

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import glassboost as gb

QUICK = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}


def assert_same(model, booster, X, missing=np.nan, **matrix):
    rows = xgb.DMatrix(X, enable_categorical=True, missing=missing, **matrix)
    assert_allclose(model.predict_raw(X), booster.predict(rows, output_margin=True), atol=1e-5)
    shap, theirs = model.shap(X), np.moveaxis(booster.predict(rows, pred_contribs=True), -1, 1)
    assert_allclose(shap.values, theirs[:, :-1], atol=1e-5)
    assert_allclose(shap.base_values, theirs[:, -1], atol=1e-5)


@pytest.mark.parametrize(
    ("objective", "kind", "loss", "more"),
    [
        ("reg:squarederror", "number", "squared_error", {}),
        ("reg:absoluteerror", "number", "absolute_error", {}),
        ("reg:quantileerror", "number", "quantile", {"quantile_alpha": 0.8}),
        ("reg:pseudohubererror", "number", "squared_error", {}),
        ("reg:squaredlogerror", "amount", "squared_error", {}),
        ("reg:logistic", "share", "cross_entropy", {}),
        ("reg:gamma", "amount", "gamma", {}),
        ("reg:tweedie", "amount", "tweedie", {"tweedie_variance_power": 1.3}),
        ("count:poisson", "amount", "poisson", {}),
        ("survival:cox", "amount", "cox", {}),
        ("survival:aft", "amount", "gamma", {}),
        ("rank:ndcg", "classes", "lambdamart", {}),
        ("rank:pairwise", "classes", "lambdamart", {}),
        ("binary:logistic", "binary", "log_loss", {}),
        ("binary:logistic", "binary", "log_loss", {"base_score": 0.2, "booster": "dart", "rate_drop": 0.5}),
        ("binary:logitraw", "binary", "log_loss", {}),
        ("multi:softprob", "classes", "softmax", {"num_class": 4}),
        ("multi:softprob", "binary", "softmax", {"num_class": 2}),
        ("multi:softmax", "classes", "softmax", {"num_class": 4, "num_parallel_tree": 3, "subsample": 0.6}),
    ],
)
def test_objectives(objective, kind, loss, more, table, target_for, tmp_path, reloaded):
    X, y = table()
    rows = xgb.DMatrix(X, y := target_for(kind, y), enable_categorical=True)
    rows.set_info(label_lower_bound=y, label_upper_bound=y, group=[30] * 30 if "rank" in objective else None)
    booster = xgb.train({"objective": objective, "max_depth": 4, "nthread": 1} | more, rows, 6)
    for name in ("model.json", "model.ubj"):
        booster.save_model(tmp_path / name)
        assert_same(model := reloaded(gb.import_model(tmp_path / name)), booster, X)
    assert (model.loss.name, model.source.objective, model.source.library) == (loss, objective, "XGBoost")
    assert xgb.__version__.startswith(model.source.version)
    if objective != "binary:logitraw":
        ours = (
            model.predict_proba(X) if objective in ("binary:logistic", "multi:softprob") else model.predict(X)
        )
        assert_allclose(ours[:, 1] if loss == "log_loss" else ours, booster.predict(rows), 1e-5, 1e-6)
    if parameter := more.get("quantile_alpha", more.get("tweedie_variance_power")):
        assert model.loss.parameter == parameter


@pytest.mark.parametrize(
    "more", [{}, {"tree_method": "exact", "gamma": 2}, {"max_depth": 0, "max_leaves": 40}]
)
def test_values_beside_thresholds(more, numbers, beside):
    fitted = xgb.XGBRegressor(**QUICK | {"enable_categorical": False} | more).fit(*numbers)
    splits = fitted.get_booster().trees_to_dataframe().dropna(subset="Split")
    X = beside(numbers[0], splits.Feature.str[1:].astype(int), splits.Split)
    for rows in (X, X.astype(np.float32)):
        assert_same(gb.import_model(fitted), fitted.get_booster(), rows)


def test_absent_entries_are_missing_and_stored_zeros_are_not(numbers, reloaded):
    matrix = sparse.csr_matrix(np.nan_to_num(numbers[0]))
    matrix.data[::5] = 0
    fitted = xgb.XGBRegressor(**QUICK).fit(matrix, numbers[1])
    model = reloaded(gb.import_model(fitted))
    for rows in (matrix, matrix.tocsc(), sparse.csr_array(matrix), matrix[:1], matrix.toarray()):
        assert_same(model, fitted.get_booster(), rows)
    gaps = np.full(matrix.shape, np.nan)
    gaps[matrix.tocoo().coords] = matrix.tocoo().data
    assert_array_equal(model.shap(matrix).data, gaps)
    assert_allclose(*(gb.partial_dependence(model, rows, "x0").average for rows in (matrix, gaps)))


@pytest.mark.parametrize("missing", [0, -999.1, 1])
def test_the_estimators_number_for_missing(missing, table, reloaded):
    X, y = table()
    X["gappy"] = X.gappy.fillna(missing)
    X.loc[::9, "gappy"] = np.nextafter(missing, 5)  # the same in float32
    fitted = xgb.XGBRegressor(**QUICK, missing=missing).fit(X, y)
    assert_allclose(reloaded(gb.import_model(fitted)).predict(X), fitted.predict(X), atol=1e-5)


@pytest.mark.parametrize("towns", [255, 256, 900])
def test_category_sets_of_any_size(towns, table, reloaded):
    X, y = table(4000, towns=towns)
    fitted = xgb.XGBRegressor(**QUICK, max_cat_threshold=500).fit(X, y)
    model = reloaded(gb.import_model(fitted))
    assert_same(model, fitted.get_booster(), X)
    as_text = X.astype({"town": str, "plan": object}).iloc[:, ::-1]
    assert_array_equal(model.predict(as_text), model.predict(X))
    theirs = fitted.get_booster().trees_to_dataframe().query("Tree == 0").Category.dropna()
    ours = [node.rule.categories for node in model.tree(1).nodes if node.column in ("town", "plan")]
    assert sorted(map(len, ours)) == sorted(map(len, theirs))


@pytest.mark.parametrize("names", [[30, 10, 20], ["éa", "b", "日本"]])
def test_kinds_of_category_name(names):
    X = pd.DataFrame({"c": pd.Categorical(names * 40, names)})
    fitted = xgb.XGBRegressor(**QUICK).fit(X, X.c.cat.codes**2)
    if (model := gb.import_model(fitted)).schema.columns[0].is_coded:  # XGBoost 3.2 saves them cut up
        with pytest.raises(gb.DataError, match="categories="):
            model.predict(X)
        model = gb.import_model(fitted, categories={"c": names})
    assert_allclose(model.predict(X), fitted.predict(X), atol=1e-5)


def test_categories_known_only_by_code(table):
    X, y = table()
    codes = X.assign(plan=X.plan.cat.codes.replace(-1, np.nan), town=X.town.cat.codes).to_numpy()
    types = ["q", "c", "q", "c", "q"]
    fitted = xgb.XGBRegressor(**QUICK, feature_types=types).fit(codes, y)
    model, odd = gb.import_model(fitted), codes.copy()
    odd[:, 3] = np.resize([5000, 31, 2.5, np.nan, 7], len(odd))
    for rows in (codes, odd, sparse.csr_matrix(np.nan_to_num(codes))):
        assert_same(model, fitted.get_booster(), rows, feature_types=types)
    with pytest.raises(gb.DataError, match="knows only the codes of the categories in 'x1'"):
        model.predict(X)
    names = {name: X[name].cat.categories for name in ("plan", "town")}
    named = gb.import_model(fitted, columns=X.columns, categories=names)
    assert_array_equal(named.predict(X), model.predict(codes))


def test_the_best_iteration_is_used_as_xgboost_uses_it(numbers, tmp_path):
    X, y = numbers
    fitted = xgb.XGBRegressor(learning_rate=1, early_stopping_rounds=3, n_jobs=1, num_parallel_tree=2)
    fitted.fit(X[:500], y[:500], eval_set=[(X[500:], y[500:])], verbose=False)
    fitted.save_model(tmp_path / "estimator.json")
    fitted.get_booster().save_model(tmp_path / "booster.json")
    for source in (fitted, tmp_path / "estimator.json"):
        assert gb.import_model(source).rounds == 2 * (fitted.best_iteration + 1)
        assert_allclose(gb.import_model(source).predict(X), fitted.predict(X), atol=1e-5)
    for source in (fitted.get_booster(), tmp_path / "booster.json"):
        assert_same(model := gb.import_model(source), fitted.get_booster(), X)
        assert f"The best was round {2 * (fitted.best_iteration + 1)}." in model.source.notes[-1]


def test_a_random_forest(numbers, target_for):
    X, y = numbers
    fitted = xgb.XGBRFClassifier(n_estimators=5, n_jobs=1).fit(X, target_for("classes", y))
    assert_allclose(gb.import_model(fitted).predict_proba(X), fitted.predict_proba(X), atol=1e-6)


def test_nodes_show_only_what_xgboost_keeps():
    X, y = np.array([[1.0], [2], [3], [4]]), [0, 0, 6, 6]
    fitted = xgb.XGBRegressor(n_estimators=1, max_depth=1, learning_rate=1).fit(X, y)
    model = gb.import_model(fitted)
    root, left, _ = model.tree(1).nodes
    assert (root.condition, root.gain, root.H, left.value) == ("x0 < 3", (36 / 3 + 36 / 3) / 2, 4, -2)
    assert root.rows is None and np.isnan([root.G, model.tree(1).structure_score]).all()
    assert model.trees_to_dataframe()[["G", "rows"]].isna().all(axis=None)


def test_a_file_from_before_categories_and_vector_base_scores(numbers, tmp_path):
    fitted = xgb.XGBRegressor(**QUICK).fit(*numbers)
    document = json.loads(fitted.get_booster().save_raw("json"))
    shape, forest = (
        document["learner"]["learner_model_param"],
        document["learner"]["gradient_booster"]["model"],
    )
    shape["base_score"] = shape["base_score"].strip("[]")
    del shape["num_target"], forest["cats"], forest["iteration_indptr"]
    for tree in forest["trees"]:
        tree["default_left"] = list(map(bool, tree["default_left"]))
        del tree["split_type"], tree["categories"], tree["categories_nodes"]
    (tmp_path / "old.json").write_text(json.dumps(document, indent=1))
    assert_same(gb.import_model(tmp_path / "old.json"), fitted.get_booster(), numbers[0])


@pytest.mark.parametrize(
    ("settings", "outputs", "name"),
    [
        ({"booster": "gblinear"}, 1, "gblinear"),
        ({}, 2, "2 targets"),
        ({"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9]}, 1, "2 targets or quantiles"),
        (
            {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
            1,
            "multi-output",
        ),
        ({"objective": "binary:hinge"}, 1, "binary:hinge"),
    ],
)
def test_refusals(settings, outputs, name, numbers):
    rows = xgb.DMatrix(numbers[0], np.tile(numbers[1][:, None] > 0, outputs))
    with pytest.raises(gb.SettingError, match=f"cannot be imported exactly: it has .*{name}"):
        gb.import_model(xgb.train(settings | {"nthread": 1}, rows, 2))
