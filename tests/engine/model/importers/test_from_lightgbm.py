import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import glassboost as gb

QUICK = {"num_leaves": 12, "verbose": -1, "num_threads": 1, "min_data_per_group": 3, "cat_smooth": 1}


def train(X, y, rounds=6, dataset=None, **settings):
    return lgb.train(QUICK | settings, lgb.Dataset(X, y, **dataset or {}), rounds)


def assert_same(model, booster, X, scale=1):
    assert_allclose(model.predict_raw(X), scale * booster.predict(X, raw_score=True), atol=1e-10)
    theirs = booster.predict(X.toarray() if sparse.issparse(X) else X, pred_contrib=True)
    theirs, shap = scale * theirs.reshape(X.shape[0], model.outputs, -1).swapaxes(1, 2), model.shap(X)
    assert_allclose(np.atleast_3d(shap.values), theirs[:, :-1], atol=1e-10)
    assert_allclose(shap.base_values.reshape(-1, model.outputs), theirs[:, -1], atol=1e-10)


@pytest.mark.parametrize(
    ("objective", "kind", "loss", "more"),
    [
        ("regression", "number", "squared_error", {}),
        ("regression", "number", "squared_error", {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("regression", "number", "squared_error", {"min_data_in_leaf": 800}),
        ("regression_l1", "number", "absolute_error", {}),
        ("huber", "number", "huber", {"alpha": 0.4}),
        ("quantile", "number", "quantile", {"alpha": 0.2}),
        ("fair", "number", "squared_error", {}),
        ("mape", "amount", "absolute_error", {}),
        ("poisson", "amount", "poisson", {}),
        ("gamma", "amount", "gamma", {}),
        ("tweedie", "amount", "tweedie", {"tweedie_variance_power": 1.2}),
        ("cross_entropy", "share", "cross_entropy", {}),
        ("binary", "binary", "log_loss", {}),
        ("binary", "binary", "log_loss", {"sigmoid": 0.7}),
        ("binary", "binary", "log_loss", {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6}),
        ("multiclass", "classes", "softmax", {"num_class": 5}),
        ("lambdarank", "classes", "lambdamart", {}),
        ("rank_xendcg", "classes", "lambdamart", {}),
    ],
)
def test_objectives(objective, kind, loss, more, table, target_for, tmp_path, reloaded):
    X, y = table()
    groups = {"group": [30] * 30} if "rank" in objective else {}
    booster = train(X, target_for(kind, y), dataset=groups, objective=objective, **more)
    booster.save_model(tmp_path / "model.txt")
    model = reloaded(gb.import_model(tmp_path / "model.txt"))
    scale = 1 / 6 if more.get("boosting") == "rf" else more.get("sigmoid", 1)
    assert_same(model, booster, X, scale)
    assert (model.loss.name, model.source.objective, bool(model.source.notes)) == (
        loss,
        objective,
        scale != 1,
    )
    ours = model.predict(X) if model.classes is None else model.predict_proba(X)
    assert_allclose(ours[:, 1] if loss == "log_loss" else ours, booster.predict(X), atol=1e-10)
    if parameter := more.get("alpha", more.get("tweedie_variance_power")):
        assert model.loss.parameter == parameter


@pytest.mark.parametrize("more", [{}, {"use_missing": False}, {"zero_as_missing": True}])
def test_missing_types_and_values_beside_thresholds(more, numbers, beside, reloaded):
    booster = train(*numbers, **more)
    splits = booster.trees_to_dataframe().dropna(subset="threshold")
    X = beside(numbers[0], splits.split_feature.str[7:].astype(int), splits.threshold)
    model = reloaded(gb.import_model(booster))
    for rows in (X, X.astype(np.float32), sparse.csr_matrix(numbers[0]), X[:1]):
        assert_same(model, booster, rows)


def test_many_categories_and_unseen_ones(table, reloaded):
    X, y = table(5000, towns=700)
    booster = train(X, y, 12, max_cat_threshold=400, max_bin=1000, min_data_in_bin=1)
    model = reloaded(gb.import_model(booster))
    assert max(len(node.rule.categories) for node in model.tree(1).nodes if node.column == "town") > 255
    new = X.assign(town=X.town.cat.rename_categories({"t3": "new", "t8": "newer"}))
    assert_same(model, booster, new)
    assert model.schema.unseen(new)["town"].keys() == {"new", "newer"}


def test_categories_known_only_by_code(table):
    X, y = table()
    codes = X.assign(plan=X.plan.cat.codes, town=X.town.cat.codes * 50.0).to_numpy()
    booster = train(codes, y, dataset={"categorical_feature": [1, 3]})
    odd = codes.copy()
    odd[:, 3] = np.resize([50.9, 51, -50, np.nan, 1e6, 0, 100], len(odd))
    for rows in (codes, odd):
        assert_same(gb.import_model(booster), booster, rows)


def test_which_columns_were_categoricals_is_worked_out(table):
    X, y = table()
    X = X.assign(
        plan=X.plan.cat.as_ordered(), rooms=X.rooms.astype(int) + 2, same=pd.Categorical(["x"] * len(X))
    )
    for declared in ("auto", ["rooms", "town"]):
        booster = train(X, y, dataset={"categorical_feature": declared})
        assert_same(gb.import_model(booster), booster, X)


def test_a_doubt_about_categoricals_is_left_to_the_user():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"n": rng.integers(0, 3, 300), "c": pd.Categorical(rng.choice([7, 8, 9], 300), ordered=True)}
    )
    booster = train(X, X.n + X.c.cat.codes)
    with pytest.raises(gb.SettingError, match="does not say which of 'n' and 'c'"):
        gb.import_model(booster)
    assert_same(gb.import_model(booster, categories={"c": [7, 8, 9]}), booster, X)


def test_category_names_that_read_alike():
    X = pd.DataFrame({"c": pd.Categorical(["", " a", "b", "b "] * 50)})
    booster = train(X, [0, 1, 2, 2] * 50, max_cat_to_onehot=1)
    assert_same(gb.import_model(booster), booster, X)
    with pytest.raises(gb.SettingError, match="several categories of 'c' that Glassboost reads as 'b'"):
        gb.import_model(train(X, [0, 1, 2, 9] * 50))


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 1], ["c", "a", "b"]])
def test_an_estimator_keeps_its_labels_and_best_iteration(labels, table):
    X, y = table()
    y = np.array(labels)[np.digitize(y, [0.5, 1][: len(labels) - 1])]
    fitted = lgb.LGBMClassifier(learning_rate=0.7, n_jobs=1, verbose=-1)
    fitted.fit(
        X[:600], y[:600], eval_set=[(X[600:], y[600:])], callbacks=[lgb.early_stopping(3, verbose=False)]
    )
    model = gb.import_model(fitted)
    assert model.rounds == fitted.best_iteration_
    assert_array_equal(model.predict(X), fitted.predict(X))
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X), atol=1e-10)


def test_nodes_and_the_initial_score(numbers):
    booster = train(*numbers)
    model, theirs = gb.import_model(booster), booster.dump_model()["tree_info"][1]["tree_structure"]
    root = model.tree(2).nodes[0]
    assert_allclose([root.gain, root.H, root.rows], [theirs["split_gain"] / 2, 900, 900], 1e-5)
    assert_allclose(model.base, numbers[1].mean(), 1e-6)
    assert_allclose(model.predict(numbers[0], 3), booster.predict(numbers[0], num_iteration=3))
    assert np.isnan(root.G)


def test_a_custom_objective_and_windows_line_ends(numbers, tmp_path):
    booster = train(*numbers, objective=lambda raw, rows: (raw - rows.get_label(), np.ones(len(raw))))
    (tmp_path / "model.txt").write_text(booster.model_to_string(), newline="\r\n")
    assert_same(model := gb.import_model(tmp_path / "model.txt"), booster, numbers[0])
    assert model.has_custom_loss and "custom objective" in model.source.notes[0]


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"linear_tree": True}, "linear leaves"),
        ({"reg_sqrt": True}, "reg_sqrt"),
        ({"objective": "multiclassova", "num_class": 3}, "multiclassova"),
        ({"objective": "cross_entropy_lambda"}, "cross_entropy_lambda"),
    ],
)
def test_refusals(settings, name, numbers):
    with pytest.raises(gb.SettingError, match=f"cannot be imported exactly: it has .*{name}"):
        gb.import_model(train(numbers[0], numbers[1] > 0, **settings))
