import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor

import glassboost as gb
from glassboost.teaching import Toy, Trial, make_toy, studies
from glassboost.teaching.shapes import SHAPES


@pytest.mark.parametrize("data", SHAPES)
def test_every_shape_can_be_learned_and_noise_makes_it_harder(data):
    quiet, noisy = (Trial(data=data, rows=300, noise=noise, max_depth=4, reg_lambda=1) for noise in (0.05, 1))
    assert quiet.curves[1].min() < min(quiet.curves[1][0] / 2, noisy.curves[1].min())
    assert quiet.toy.train.equals(make_toy(data=data, rows=300, noise=0.05).train)
    assert not quiet.toy.train.equals(make_toy(data=data, rows=300, noise=0.05, draw=1).train)


def test_boosting_agrees_with_scikit_learn():
    trial = Trial(rows=100, n_estimators=20, learning_rate=0.3, max_depth=2)
    X, y = trial.toy.train[["x"]], trial.toy.y
    theirs = GradientBoostingRegressor(n_estimators=21, learning_rate=0.3, max_depth=2).fit(X, y)
    assert trial.scores[1:] == pytest.approx(np.array(list(theirs.staged_predict(X))))


def test_bagging_is_the_mean_of_trees_that_each_fit_y():
    trial = Trial(method="bagging", subsample=0.5, max_depth=3, n_estimators=6)
    X, y = trial.toy.train[["x"]], trial.toy.y
    for round in range(6):
        drawn = trial.factors(round) > 0
        ours = trial.scores[round + 1] * (round + 1) - trial.scores[round] * round
        theirs = DecisionTreeRegressor(max_depth=3).fit(X[drawn], y[drawn]).predict(X[drawn])
        assert ours[drawn] == pytest.approx(theirs)
    assert trial.raw(X, 6) == pytest.approx(trial.scores[6])
    assert trial.curves[0] == pytest.approx(((trial.scores[:7] - y) ** 2).mean(axis=1) / 2)


def test_the_bootstrap_and_its_out_of_bag_loss_agree_with_scikit_learn():
    trial = Trial(method="bagging", bootstrap=True, max_depth=3, n_estimators=6, noise=0.5)
    X, y = trial.toy.train[["x"]], trial.toy.y
    X = X + 1e-4  # off the thresholds, which scikit-learn holds in single precision
    counts = np.array([trial.factors(round) for round in range(6)])
    trees = [DecisionTreeRegressor(max_depth=3).fit(X - 1e-4, y, each).predict(X) for each in counts]
    assert trial.raw(X, 6) == pytest.approx(np.mean(trees, axis=0))
    assert trial.inspect(4).chosen.gain == pytest.approx(trial.next_tree(4).nodes[0].gain)
    own = studies.tree_predictions(trial, trial.subsets[0])[:6]
    errors = [
        own[counts[:, row] == 0, row].mean() - y[row] for row in np.flatnonzero((counts == 0).any(axis=0))
    ]
    assert studies.out_of_bag(trial)[6] == pytest.approx(np.mean(np.square(errors)) / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bootstrap": True}, "needs the method bagging"),
        ({"bootstrap": True, "method": "bagging", "subsample": 0.5}, "no other sampling"),
        ({"leave_one_out": True}, "need the data shops"),
        ({"data": "shops", "leave_one_out": True, "leaky": True}, "Choose one statistic"),
    ],
)
def test_settings_that_cannot_go_together_are_refused(settings, message):
    with pytest.raises(gb.SettingError, match=message):
        Trial(**settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"data": "moons", "reg_lambda": 1},
        {"data": "shops", "leave_one_out": True},
        {"data": "shops", "categories": "statistics"},
        {"data": "sensors", "method": "bagging", "bootstrap": True},
        {"method": "bagging", "subsample": 0.5, "missing": 0.2},
    ],
)
def test_any_model_has_a_waterfall_that_ends_at_the_rows_raw_score(settings):
    trial = Trial(n_estimators=5, row=80, **settings)
    for round in (0, 3, 5):
        assert studies.waterfall(trial, round).raw == pytest.approx(trial.scores[round, 79])
    with pytest.raises(gb.SettingError, match="There is no row 81: the table has 80"):
        studies.waterfall(Trial(n_estimators=1, row=81), 1)


def test_the_mean_over_orders_is_what_the_shap_package_finds():
    trial = Trial(
        data="flats", rows=29, noise=1, n_estimators=4, max_depth=2, row=7
    )  # the columns are uneven
    X = trial.toy.train.drop(columns="y")
    theirs = GradientBoostingRegressor(n_estimators=4, learning_rate=0.3, max_depth=2).fit(X, trial.toy.y)
    assert studies.orders(trial, 4).mean().tolist() == pytest.approx(
        shap.TreeExplainer(theirs).shap_values(X)[6]
    )


def test_a_model_without_trees_says_that_it_cannot_take_missing_values():
    with pytest.raises(gb.SettingError, match="a neural network cannot take rows whose x is missing"):
        studies.network(Trial(missing=0.1, n_estimators=1))


def test_a_gradient_step_is_the_mean_pseudo_residual():
    trial = Trial(data="island", rows=200, method="gradient", n_estimators=5)
    assert trial.scores[0] == pytest.approx(np.log(0.04 / 0.96))
    sheet = trial.worksheet(3).round({"leaf": 9})
    residuals = sheet["y"] - 1 / (1 + np.exp(-sheet["F"]))
    assert sheet["leaf"].tolist() == pytest.approx(
        residuals.groupby(sheet["leaf"]).transform("mean").tolist()
    )


@pytest.mark.parametrize(
    "how", [{"subsample": 0.4}, {"sampling": "goss"}, {"subsample": 0.4, "loss": "huber"}]
)
def test_the_factors_are_those_that_the_tree_was_grown_with(how):
    trial = Trial(rows=200, n_estimators=8, **how)
    for round in (7, 0, 8):
        root = trial.next_tree(round).nodes[0]
        assert trial.derivatives(round) @ trial.factors(round) == pytest.approx([root.G, root.H], abs=1e-6)


def test_a_run_that_stops_early_still_has_a_next_tree():
    trial = Trial(noise=1, early_stopping_rounds=3)
    assert trial.rounds == trial.best_round + 3 == len(trial.curves[0]) - 1
    assert trial.inspect(trial.rounds).chosen and trial.worksheet(trial.rounds)["leaf"].any()


def test_edits_leave_the_old_toy_alone_and_refuse_what_cannot_be_trained():
    toy = Toy.of({"x": [1, 2, 3], "y": [0, 0, 1]})
    edited = toy.added(x=4, y=1).changed(0, x=np.nan).without(1)
    assert edited.train.equals(pd.DataFrame({"x": [np.nan, 3, 4], "y": [0.0, 1, 1]})) and len(toy.y) == 3
    for edit, message in (
        (lambda: toy.without(2), "at least one row of each class"),
        (lambda: toy.changed(0, y=0.5), "must be 0 or 1"),
        (lambda: toy.changed(0, y=np.nan), "Every row needs a y"),
        (lambda: toy.changed(0, x=np.inf), "no number may be larger"),
        (lambda: toy.without(0).changed(0, x=3), "must differ in x"),
        (lambda: toy.without(0).without(0), "from 2 to 2,000 rows"),
    ):
        with pytest.raises(gb.DataError, match=message):
            edit()


def test_at_the_first_root_there_is_no_step_to_take():
    found = studies.parabola(Trial(n_estimators=1), 0, 0)
    assert found.steps["newton"][0] == found.steps["gradient"][0] == 0 < np.ptp(found.weights)
