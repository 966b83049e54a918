"""A setting means what it says: it changes itself alone, or selects what it needs, or is refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.settings import PRESETS, SETTINGS

LENGTH = {"n_estimators", "early_stopping_rounds"}


@pytest.fixture(scope="module", params=[("squared_error", 40), ("log_loss", 900), ("poisson", 6000)], ids=str)
def dataset(request, table_for):
    frame, roles = table_for(*request.param)
    return gb.prepare(frame, gb.Roles("y", **roles), gb.Split())


@pytest.fixture(scope="module")
def numbers(mixed_table):
    return gb.prepare(mixed_table(1500), gb.Roles("y"))


def changed(before, after):
    return {name for name, value in vars(before).items() if getattr(after, name) != value}


@pytest.mark.parametrize("preset", PRESETS)
def test_typing_the_values_that_are_shown_changes_nothing(dataset, preset):
    shown = gb.choose_settings(dataset, preset=preset)
    assert gb.choose_settings(dataset, **vars(shown)) == shown
    for name in vars(shown).keys() - LENGTH:
        assert gb.choose_settings(dataset, **{"preset": preset, name: getattr(shown, name)}) == shown
    length = {name: getattr(shown, name) for name in LENGTH}
    assert gb.choose_settings(dataset, preset=preset, **length) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(
            (name, each.usual[0])
            for name, each in SETTINGS.items()
            if each.usual and not each.needs and name != "time_limit"
        ),
        ("max_depth", None),
        ("max_depth", 30),
        ("max_bin", 1024),
        ("subsample", 0.5),
        ("tree_method", "exact"),
        ("grow_policy", "leafwise"),
        ("categories", "sets"),
        ("ordered_boosting", True),
        ("first_order", True),
    ],
)
def test_one_setting_changes_that_setting_alone(dataset, name, value):
    after = gb.choose_settings(dataset, **{name: value})
    assert getattr(after, name) == value
    assert changed(gb.choose_settings(dataset), after) <= (LENGTH if name == "n_estimators" else {name})


def test_a_number_of_rounds_alone_is_trained_in_full(numbers):
    assert gb.train(numbers, n_estimators=700, max_depth=2).rounds == 700
    usual = gb.train(numbers, n_estimators=2000, early_stopping_rounds=50)
    assert_array_equal(usual.predict(numbers.train), gb.train(numbers).predict(numbers.train))


def test_a_losss_parameter_selects_that_loss(numbers):
    for name, value, loss in (("quantile", 0.5, "quantile"), ("huber_delta", 2, "huber")):
        chosen = gb.choose_settings(numbers, **{name: value})
        assert (chosen.loss, getattr(chosen, name)) == (loss, value)
    X, y = numbers.train.features, numbers.train.target
    assert (
        gb.GlassboostRegressor(tweedie_power=1.5, n_estimators=1).fit(X, y**2).model_.loss.name == "tweedie"
    )
    # After many more rounds, the predictions hug so many training targets that the share blurs.
    predicted = gb.GlassboostRegressor(quantile=0.9, n_estimators=200).fit(X, y).predict(X)
    assert np.mean(y < predicted) == pytest.approx(0.9, abs=0.05)


def test_other_settings_select_what_they_need_too(numbers):
    goss = gb.choose_settings(numbers, top_rate=0.3)
    assert (goss.sampling, goss.top_rate, goss.subsample) == ("goss", 0.3, 1)
    assert gb.choose_settings(numbers, preset="textbook", max_bin=8).tree_method == "hist"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "squared_error", "quantile": 0.9}, "quantile=0.9 needs loss='quantile'"),
        ({"quantile": 0.9, "huber_delta": 2}, "cannot go with loss='quantile'"),
        ({"loss": lambda y, raw: (raw - y, 1), "quantile": 0.9}, "cannot go with a loss function"),
        ({"sampling": "uniform", "other_rate": 0.3}, "needs sampling='goss'"),
        ({"sampling": "goss", "subsample": 0.5}, "needs sampling='uniform'"),
        ({"tree_method": "exact", "max_bin": 16}, "needs tree_method='hist'"),
        ({"positive_class": 1}, "positive_class needs two classes"),
    ],
)
def test_a_setting_that_could_have_no_effect_is_refused(mixed_table, settings, message):
    with pytest.raises(gb.SettingError, match=message):
        gb.train(mixed_table(100), "y", **settings)


def test_a_script_that_lists_every_declared_default_still_runs(numbers):
    listed = {"loss": "squared_error", "quantile": 0.5, "huber_delta": 1.0, "tweedie_power": 1.5}
    assert gb.choose_settings(numbers, **listed) == gb.choose_settings(numbers)
    run = next(gb.Run(numbers, n_estimators=2))
    assert run.fork(1, **listed).settings == run.settings
    with pytest.raises(gb.SettingError, match="needs loss='quantile'"):
        run.fork(1, quantile=0.9)


def test_presets_have_their_librarys_defaults(dataset):
    import json

    import lightgbm
    import xgboost
    from sklearn.ensemble import GradientBoostingRegressor

    booster = xgboost.XGBRegressor().fit(np.eye(2), [0, 1]).get_booster()
    of_xgboost = json.loads(booster.save_config())["learner"]["gradient_booster"]["tree_train_param"]
    shared = ("n_estimators", "learning_rate", "subsample")
    for preset, theirs, names in (
        (
            "xgboost",
            of_xgboost | {"n_estimators": booster.num_boosted_rounds()},
            (*shared, "max_depth", "reg_lambda", "min_child_weight", "gamma", "colsample_bynode"),
        ),
        (
            "lightgbm",
            (params := lightgbm.LGBMRegressor().get_params()) | {"max_leaves": params["num_leaves"]},
            (*shared, "max_leaves", "reg_lambda", "min_child_weight", "min_child_samples"),
        ),
        ("friedman", GradientBoostingRegressor().get_params(), (*shared, "max_depth")),
    ):
        ours = gb.choose_settings(dataset, preset=preset)
        assert [getattr(ours, name) for name in names] == pytest.approx(
            [float(theirs[name]) for name in names]
        )
        assert ours.early_stopping_rounds is None


@pytest.mark.parametrize(
    ("loss", "rate"), [("squared_error", 0.0487), ("log_loss", 0.0165), ("softmax", 0.0837)]
)
def test_the_catboost_preset_has_the_defaults_that_catboost_reports_for_3000_rows(table_for, loss, rate):
    ours = gb.choose_settings(gb.prepare(table_for(loss, 3000)[0], gb.Roles("y")), preset="catboost")
    assert (ours.n_estimators, ours.max_depth, ours.reg_lambda, ours.ordered_boosting) == (1000, 6, 3, False)
    assert ours.learning_rate == pytest.approx(rate, rel=0.04)
