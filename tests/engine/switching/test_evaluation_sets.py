"""Metrics, evaluation sets, printed lines and callbacks."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn import metrics

import glassboost as gb

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(600, 4))
AMOUNT = np.exp(X[:, 0] / 2 + RANDOM.normal(size=600) / 2)
LABEL = (AMOUNT > 1).astype(int)
WEIGHT = RANDOM.uniform(0.5, 2, 600)
TRAIN, HELD = slice(400), slice(400, None)


def fitted(estimator, y, **given):
    return estimator.fit(X[TRAIN], y[TRAIN], eval_set=[(X[:50], y[:50]), (X[HELD], y[HELD])], **given)


@pytest.mark.parametrize("settings", [{}, {"n_bags": 2}, {"tree_method": "exact"}, {"loss": "poisson"}])
def test_each_metric_of_each_set_in_each_round_is_scikit_learns(settings):
    expected = {
        "l1": metrics.mean_absolute_error,
        "l2": metrics.mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
        "rmsle": metrics.root_mean_squared_log_error,
        "wape": lambda y, p, sample_weight: abs(y - p) @ sample_weight / (y @ sample_weight),
    }
    regressor = gb.GlassboostRegressor(n_estimators=4, eval_metric=list(expected), **settings)
    fitted(regressor, AMOUNT, eval_sample_weight=[WEIGHT[:50], WEIGHT[HELD]], eval_names=["few", "held"])
    for name, rows in (("few", slice(50)), ("held", HELD)):
        for metric, function in expected.items():
            values = [
                function(AMOUNT[rows], regressor.predict(X[rows], rounds=n), sample_weight=WEIGHT[rows])
                for n in (1, 2, 3, 4)
            ]
            assert_allclose(regressor.evals_result_[name][metric], values)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_metrics_of_classes_on_a_continued_model_and_sparse_rows(classes):
    y, rows = np.digitize(AMOUNT, [0.8, 1.3][: classes - 1]), sparse.csr_array(X * (X > 0))
    start = gb.GlassboostClassifier(n_estimators=2).fit(rows, y)
    classifier = gb.GlassboostClassifier(n_estimators=3, eval_metric=["loss", "mlogloss", "error", "f1"])
    classifier.fit(rows, y, eval_set=[(rows[HELD], y[HELD]), (rows, y)], start=start)
    labels, loss = (
        classifier.predict(rows[HELD]),
        metrics.log_loss(y[HELD], classifier.predict_proba(rows[HELD])),
    )
    f1 = metrics.f1_score(y[HELD], labels, average="binary" if classes == 2 else "macro")
    expected = {"loss": loss, "mlogloss": loss, "error": np.mean(labels != y[HELD]), "f1": f1}
    assert classifier.best_score_["validation_0"] == approx(expected)
    assert (classifier.n_iter_, len(classifier.evals_result_["validation_0"]["f1"])) == (5, 3)


def test_ndcg_at_any_depth(tmp_path):
    y = np.digitize(AMOUNT, [0.5, 1, 2])
    ranker = gb.GlassboostRanker(n_estimators=3, eval_metric="ndcg@3")
    ranker.fit(X[TRAIN], y[TRAIN], group=[20] * 20, eval_set=[(X[HELD], y[HELD])], eval_group=[[20] * 10])
    expected = metrics.ndcg_score(
        2.0 ** y[HELD].reshape(10, 20) - 1, ranker.predict(X[HELD]).reshape(10, 20), k=3
    )
    assert ranker.best_score_ == {"validation_0": {"ndcg@3": approx(expected)}}
    ranker.model_.save(tmp_path / "m.gbm")
    assert gb.load(tmp_path / "m.gbm").history.metric == "ndcg@3"


def test_early_stopping_watches_the_last_metric_on_the_last_set():
    settings = {"learning_rate": 0.3, "early_stopping_rounds": 5}
    several = fitted(gb.GlassboostClassifier(eval_metric=["logloss", "aucpr"], **settings), LABEL)
    curve = several.evals_result_["validation_1"]["aucpr"]
    assert several.best_iteration_ == np.argmax(curve) + 1 == len(curve) - 5
    alone = gb.GlassboostClassifier(eval_metric="aucpr", **settings)
    alone.fit(X[TRAIN], LABEL[TRAIN], eval_set=[(X[HELD], LABEL[HELD])])
    assert alone.evals_result_ == {"validation_0": {"aucpr": curve}}
    assert_array_equal(alone.predict_proba(X), several.predict_proba(X))


def auc_with_name(y_true, y_pred, weight):
    return "mine", metrics.roc_auc_score(y_true, y_pred, sample_weight=weight), True


@pytest.mark.parametrize("settings", [{}, {"n_bags": 2}])
@pytest.mark.parametrize("has_set", [False, True])
@pytest.mark.parametrize(
    ("function", "name"),
    [(metrics.roc_auc_score, "auc"), (metrics.log_loss, "log_loss"), (auc_with_name, "auc")],
)
def test_a_function_stops_where_the_built_in_metric_does(function, name, has_set, settings, tmp_path):
    sets = [(X[HELD], LABEL[HELD], WEIGHT[HELD])] * has_set
    settings = settings | {"learning_rate": 0.3, "early_stopping_rounds": 3, "generated_features": 0}
    own, built_in = (
        gb.GlassboostClassifier(eval_metric=each, **settings).fit(
            X[TRAIN], LABEL[TRAIN], WEIGHT[TRAIN], eval_set=sets
        )
        for each in (function, name)
    )
    assert own.n_iter_ == built_in.n_iter_ > 0
    own.model_.save(tmp_path / "m.gbm")
    loaded = gb.load(tmp_path / "m.gbm")
    assert_array_equal(loaded.predict_proba(X), built_in.predict_proba(X))
    assert loaded.history.metric == loaded.settings.eval_metric == "custom"
    assert gb.GlassboostClassifier(n_estimators=1).fit(X, LABEL, start=loaded).n_iter_ > loaded.rounds


def test_a_function_may_give_several_values_and_take_the_queries():
    def described(y_true, y_pred, weight, group):
        return [("first size", group[0], True), ("first total", y_true[: group[0]].sum(), True)]

    queries = np.arange(600) % 7
    ranker = gb.GlassboostRanker(n_estimators=1, eval_metric=described)
    ranker.fit(X, LABEL, group=queries, eval_set=[(X, LABEL)])
    assert ranker.best_score_["validation_0"] == {"first size": 86, "first total": LABEL[::7].sum()}


def test_tuning_maximises_a_score_function():
    frame = pd.DataFrame(X).assign(y=AMOUNT)
    tuning = gb.tune(frame, "y", eval_metric=metrics.r2_score, trials=3, n_estimators=5)
    assert tuning.best.score == max(each.score for each in tuning.trials) > 0


def test_a_callback_sees_each_round_and_stops_training():
    seen = []

    def watch(report):
        seen.append((report.round, report.scores["train"]["rmse"], report.run.model().predict(X)))
        return report.round == 3

    regressor = gb.GlassboostRegressor(eval_metric="rmse").fit(X, AMOUNT, callbacks=[watch])
    assert [round for round, *_ in seen] == [1, 2, 3] and regressor.n_iter_ == 3
    for (_, score, predicted), staged in zip(seen, regressor.staged_predict(X), strict=True):
        assert_allclose(predicted, staged)
        assert score == approx(metrics.root_mean_squared_error(AMOUNT, staged))


def test_verbose_prints_every_so_many_rounds_and_the_last(capsys):
    frame = pd.DataFrame(X).assign(y=AMOUNT)
    given = {"validation": frame[HELD], "n_estimators": 5, "early_stopping_rounds": 9, "eval_metric": "mae"}
    gb.train(frame[TRAIN], "y", verbose=-1, **given)
    assert not capsys.readouterr().out
    model = gb.train(frame[TRAIN], "y", verbose=2, **given)
    assert capsys.readouterr().out.splitlines() == [
        "Early stopping watches mae on validation, with a patience of 9.",
        *(f"[{n}]  validation-mae: {model.history.validation_score[n]:.6g}" for n in (2, 4, 5)),
        "The best round is 5.",
    ]


def test_mape_leaves_out_targets_of_zero():
    y = np.where(np.arange(600) % 2, AMOUNT, 0)
    regressor = fitted(gb.GlassboostRegressor(n_estimators=1, eval_metric="mape"), y)
    expected = metrics.mean_absolute_percentage_error(y[401::2], regressor.predict(X[401::2]))
    assert regressor.best_score_["validation_1"]["mape"] == approx(expected)


@pytest.mark.parametrize(
    ("settings", "given", "message"),
    [
        ({"eval_metric": ["auc", "rmse"]}, {}, "auc does not suit"),
        ({"eval_metric": ["rmes", "rmse"]}, {}, "must be one of"),
        ({"eval_metric": "ndcg@0"}, {}, "must be one of"),
        ({"eval_metric": "rmsle"}, {}, "have a target below 0"),
        ({"eval_metric": lambda y, p: ("mine", 1)}, {}, "must return a number or"),
        ({"eval_metric": metrics.get_scorer("r2")}, {}, "not a scorer"),
        ({}, {"feature_names": ["a", "a", "b", "c"]}, "a different name for each of the 4"),
        ({}, {"eval_sample_weight": [WEIGHT]}, "one item for each of 2"),
        ({}, {"eval_names": ["a", "a"]}, "must all differ"),
        ({}, {"callbacks": [lgb.early_stopping(5)]}, "use early_stopping_rounds"),
        ({"n_bags": 2}, {"callbacks": [print]}, "several bags"),
        ({"verbose": "yes"}, {}, "verbose must be"),
    ],
)
def test_mistakes_are_refused(settings, given, message):
    with pytest.raises(gb.GlassboostError, match=message):
        fitted(gb.GlassboostRegressor(n_estimators=1, **settings), AMOUNT - 1, **given)
