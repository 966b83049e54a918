"""The inputs, attributes and errors that users of other libraries expect."""

import inspect

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_predict

import glassboost as gb
from glassboost.settings import SETTINGS
from glassboost.threads import available_threads
from glassboost.translation import KEYWORDS, PARAMETERS, VALUES

RANDOM = np.random.default_rng(0)
X = np.column_stack([RANDOM.normal(size=300), RANDOM.integers(0, 8, 300)])
Y = X[:, 1] % 2 + X[:, 0] / 100
FRAME = pd.DataFrame({"size": X[:, 0], "code": X[:, 1].astype(int)})
STUMP = {"preset": "xgboost", "n_estimators": 1, "max_depth": 1, "learning_rate": 1, "reg_lambda": 0}


@pytest.mark.parametrize(
    ("rows", "declared"),
    [(FRAME, ["code"]), (FRAME, [1]), (X, [1]), (X, np.array([False, True])), (sparse.csr_array(X), [1])],
)
def test_one_split_on_declared_categories_parts_odd_from_even(rows, declared, tmp_path):
    regressor = gb.GlassboostRegressor(categorical_features=declared, **STUMP).fit(
        rows, Y, eval_set=[(rows, Y)]
    )
    assert_allclose(regressor.predict(rows), X[:, 1] % 2, atol=0.01)
    regressor.model_.save(tmp_path / "m.gbm")
    assert_allclose(gb.load(tmp_path / "m.gbm").predict(X), X[:, 1] % 2, atol=0.01)
    assert_allclose(gb.GlassboostRegressor(**STUMP).fit(rows, Y, start=regressor).predict(rows), Y, atol=0.03)
    assert FRAME.code.dtype == int and regressor.is_categorical_.tolist() == [False, True]


def test_train_and_cross_validate_take_declared_categories():
    frame, given = FRAME.assign(y=Y), STUMP | {"categorical_features": ["code"]}
    model = gb.train(frame, "y", validation=frame[:50], where="code < 7", **given)
    assert model.schema.columns[1].kind == "category" and model.history.validation_loss[1] < 1e-3
    assert_allclose(gb.cross_validate(frame, "y", **given).out_of_fold, X[:, 1] % 2, atol=0.01)


@pytest.mark.parametrize(
    ("declared", "message"),
    [([2], "from 0 to 1"), ([0.5], "it has 0.5"), ([True], "mask of 1"), (["code"], "no column names")],
)
def test_declared_categories_must_be_columns(declared, message):
    with pytest.raises(gb.SettingError, match=message):
        gb.GlassboostRegressor(categorical_features=declared).fit(X, Y)


@pytest.mark.parametrize("bags", [1, 2])
def test_stages_and_leaves_agree_with_the_trees(bags, by_hand):
    classifier = gb.GlassboostClassifier(n_estimators=3, n_bags=bags).fit(FRAME, FRAME.code % 3)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(classifier, f"staged_{method}")(FRAME))
        assert_allclose(stages, [getattr(classifier, method)(FRAME, rounds=n) for n in (1, 2, 3)])
    trees = [classifier.model_.tree(n, k, m) for n in (1, 2, 3) for m in range(bags) for k in range(3)]
    expected = [[by_hand.leaf_of(tree, row).index for tree in trees] for _, row in FRAME[:9].iterrows()]
    assert_array_equal(classifier.apply(FRAME[:9]), expected)


@pytest.mark.parametrize("rows", [X, FRAME, sparse.csr_array(X)], ids=["array", "frame", "sparse"])
def test_feature_names_reach_the_model(rows):
    regressor = gb.GlassboostRegressor(**STUMP).fit(
        rows, X[:, 0], feature_names=["a", "b"], eval_set=[(rows, Y)]
    )
    assert regressor.model_.trees_to_dataframe().column[0] == "a"
    plain = gb.GlassboostRegressor(**STUMP).fit(rows, X[:, 0])
    assert_array_equal(regressor.predict(FRAME.set_axis(["a", "b"], axis=1)), plain.predict(rows))


def test_a_warm_start_counts_the_rounds_so_far():
    warm = gb.GlassboostRegressor(preset="xgboost", n_estimators=2, warm_start=True).fit(X, Y)
    warm.set_params(n_estimators=5).fit(X, Y)
    assert_allclose(
        warm.predict(X), gb.GlassboostRegressor(preset="xgboost", n_estimators=5).fit(X, Y).predict(X)
    )
    with pytest.raises(gb.SettingError, match="must exceed the 5 rounds"):
        warm.fit(X, Y)


def test_an_estimator_saves_and_loads_its_model(tmp_path):
    classifier = gb.GlassboostClassifier(n_estimators=2).fit(FRAME, Y > 0.5)
    classifier.save_model(tmp_path / "m.gbm")
    loaded = gb.GlassboostClassifier(n_estimators=1).fit(X[:, :1], FRAME.code).load_model(tmp_path / "m.gbm")
    assert_array_equal(loaded.predict_proba(FRAME), classifier.predict_proba(FRAME))
    assert loaded.classes_.tolist() == [False, True] and not hasattr(loaded, "evals_result_")
    with pytest.raises(gb.SettingError, match="cannot hold a model with the loss log_loss"):
        gb.GlassboostRegressor().load_model(tmp_path / "m.gbm")


def test_importance_types():
    regressor = gb.GlassboostRegressor(preset="xgboost", n_estimators=5).fit(FRAME, Y + X[:, 0])
    gains = regressor.model_.trees_to_dataframe().groupby("column").gain
    for kind, amounts in (("total_gain", gains.sum()), ("mean_gain", gains.mean()), ("split", gains.size())):
        found = regressor.set_params(importance_type=kind).feature_importances_
        assert_allclose(found, amounts[FRAME.columns] / amounts[FRAME.columns].sum())


def test_generators_negative_jobs_and_lazy_frames():
    def fit(rows, generator):
        regressor = gb.GlassboostRegressor(n_estimators=3, subsample=0.5, random_state=generator, n_jobs=-2)
        return regressor.fit(rows, Y)

    generator, lazy = np.random.default_rng(1), pl.from_pandas(FRAME).lazy()
    first, later, again = fit(FRAME, generator), fit(FRAME, generator), fit(lazy, np.random.default_rng(1))
    assert_array_equal(first.predict(FRAME), again.predict(lazy))
    assert (first.predict(FRAME) != later.predict(FRAME)).any()
    assert first.model_.settings.n_jobs == max(available_threads() - 1, 1)
    assert gb.train(lazy, "size", n_estimators=1, random_state=generator).schema.names == ["code"]


@pytest.mark.parametrize("splitter", [KFold(3, shuffle=True, random_state=0), GroupKFold(3)])
def test_out_of_fold_predictions_are_scikit_learns(splitter):
    y, given = np.array(list("abc"))[FRAME.code % 3], {"preset": "xgboost", "n_estimators": 3}
    groups = np.arange(300) // 10 if isinstance(splitter, GroupKFold) else None
    expected = cross_val_predict(
        gb.GlassboostClassifier(**given), FRAME, y, groups=groups, cv=splitter, method="predict_proba"
    )
    frame, roles = FRAME.assign(y=y), {}
    if groups is not None:
        frame, roles = frame.assign(g=groups), {"group": "g"}
    for folds in (splitter, splitter.split(FRAME, y, groups)):
        result = gb.cross_validate(frame, "y", folds=folds, eval_metric=["error", "loss"], **roles, **given)
        assert_allclose(result.out_of_fold, expected)
        assert_allclose(result.scores.error, 1 - result.scores.accuracy, atol=1e-12)


def test_pairs_count_the_rows_of_the_whole_table():
    pairs = list(ShuffleSplit(2, test_size=0.3, random_state=0).split(X))
    weight = np.arange(300) % 10 > 0
    result = gb.cross_validate(
        FRAME.assign(y=Y, w=weight * 1.0), "y", weight="w", folds=pairs, where="code > 0", **STUMP
    )
    by_fold = np.full((2, 300), np.nan)
    for (_, held), model, predicted in zip(pairs, result.models, by_fold, strict=True):
        held = held[(X[held, 1] > 0) & weight[held]]
        predicted[held] = model.predict(FRAME.iloc[held])
    assert_allclose(result.out_of_fold, pd.DataFrame(by_fold).mean())


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([([0, 1], [1])], "some of its validation"),
        ([([0], [300])], "0 to 299"),
        ([([0], [])], "needs both"),
        ([], "from 1 to"),
    ],
)
def test_bad_folds_are_refused(folds, message):
    with pytest.raises(gb.SettingError, match=message):
        gb.cross_validate(FRAME, "size", folds=folds)


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"eta": 0.3}, "use learning_rate=0.3"),
        ({"objective": "binary:logistic"}, "use loss='log_loss'"),
        ({"l2_leaf_reg": 3}, "For CatBoost's l2_leaf_reg, use reg_lambda=3"),
        ({"cat_features": [0]}, "use categorical_features"),
        ({"min_gain_to_split": 0.4}, "use gamma=0.2. Halve"),
        ({"scale_pos_weight": 5}, "use class_weight={0: 1, 1: 5}"),
        ({"base_margin": Y}, "use init_score"),
        ({"alpha": 0.9}, "XGBoost's alpha, use reg_alpha=0.9. For LightGBM's .* use quantile=0.9"),
        ({"num_class": 3}, "Leave out"),
        ({"raw_score": True}, "predict_raw"),
    ],
)
def test_a_foreign_name_gets_our_spelling_wherever_it_is_given(given, advice):
    regressor = gb.GlassboostRegressor(n_estimators=1).fit(X, Y)
    for call, arguments in (
        (gb.GlassboostRegressor, ()),
        (regressor.set_params, ()),
        (regressor.fit, (X, Y)),
        (regressor.predict, (X,)),
        (regressor.model_.predict, (X,)),
        (gb.train, (FRAME, "size")),
        (gb.cross_validate, (FRAME, "size")),
    ):
        with pytest.raises(gb.SettingError, match=advice):
            call(*arguments, **given)


def test_a_keyword_in_the_wrong_call_is_sent_to_the_right_one():
    with pytest.raises(gb.SettingError, match="Give early_stopping_rounds to the constructor"):
        gb.GlassboostRegressor().fit(X, Y, early_stopping_rounds=5)
    with pytest.raises(gb.SettingError, match="Give callbacks to fit"):
        gb.GlassboostRegressor(callbacks=[])
    with pytest.raises(gb.SettingError, match="use validation"):
        gb.train(FRAME, "size", eval_set=[(X, Y)])


def test_a_foreign_value_gets_our_spelling():
    for name, value, ours in (
        ("loss", "reg:squarederror", "squared_error"),
        ("grow_policy", "lossguide", "leafwise"),
    ):
        with pytest.raises(gb.SettingError, match=f"use {name}='{ours}'"):
            gb.train(FRAME, "size", **{name: value})


def test_the_table_names_only_what_exists():
    calls = (
        gb.GlassboostRanker,
        gb.GlassboostRanker.fit,
        gb.GlassboostRanker.predict,
        gb.cross_validate,
        gb.train,
    )
    known = {"", *(name for call in calls for name in inspect.signature(call).parameters)}
    for term in (*PARAMETERS, *KEYWORDS):
        assert term.ours in known or hasattr(gb.Model, term.ours.removeprefix("model.").removesuffix("(X)"))
    for setting, terms in VALUES.items():
        assert all(SETTINGS[setting].check(term.ours) for term in terms)


def test_half_of_lightgbms_least_gain_gives_its_tree():
    shared = {"n_estimators": 1, "min_child_samples": 5}
    theirs = lgb.LGBMRegressor(min_split_gain=50, verbose=-1, n_jobs=1, **shared).fit(X[:, 1:], X[:, 1])
    ours = gb.GlassboostRegressor(preset="lightgbm", gamma=25, **shared).fit(X[:, 1:], X[:, 1])
    assert_allclose(ours.predict(X[:, 1:]), theirs.predict(X[:, 1:]), atol=1e-6)
