import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.settings import SETTINGS, setting_groups
from glassboost.tuning import SWEEPABLE, sweep_settings


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 600))
    return pd.DataFrame({"a": a, "b": b, "y": a * b + random.normal(size=600) / 5 > 0})


@pytest.mark.parametrize("metric", ["loss", "auc", "brier"])
def test_each_model_is_what_train_gives_and_the_best_sees_the_interaction(frame, metric):
    data, shared = (
        gb.prepare(frame, gb.Roles("y"), gb.Split(validation=0.3)),
        {"n_estimators": 30, "n_jobs": 1},
    )
    found = gb.sweep(data, "max_depth", [1, 4, 4.0], eval_metric=metric, max_depth=9, **shared)
    assert found.values == (1, 4) and found.best == 1
    alone = gb.train(data, max_depth=4, eval_metric=metric, **shared)
    assert np.array_equal(found.models[1].predict_raw(frame), alone.predict_raw(frame))
    assert found.to_frame().loc[4, "auc"] == alone.score(data.validation)["auc"]


@pytest.mark.parametrize("name", SWEEPABLE)
def test_the_usual_values_of_every_setting_are_allowed(name):
    assert 2 <= len(sweep_settings(name, None, {"n_bags": 2})) <= 8


def test_every_run_gets_what_the_setting_needs():
    assert [each["sampling"] for each in sweep_settings("top_rate", [0.2, 0.3], {})] == ["goss", "goss"]


@pytest.mark.parametrize(
    ("name", "values", "given", "message"),
    [
        ("max_dept", [1, 2], {}, "Did you mean max_depth"),
        ("loss", None, {}, "cannot be swept"),
        ("max_depth", [3, 3], {}, "from 2 to 20 different"),
        ("max_depth", range(1, 10**12), {}, "from 2 to 20"),
        ("max_depth", "12", {}, "a list of values"),
        ("subsample", [0.5, 2], {}, "at most 1"),
        ("subsample", [0.5, 1], {"sampling": "goss"}, "cannot go with"),
        ("bagging", None, {}, "several bags"),
        ("max_depth", [1, 2], {}, "validation rows"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(frame, name, values, given, message):
    with pytest.raises(gb.GlassboostError, match=message):
        gb.sweep(gb.prepare(frame, gb.Roles("y")), name, values, progress=pytest.fail, **given)


def test_each_setting_stands_under_one_heading():
    assert sorted(name for names in setting_groups().values() for name in names) == sorted(SETTINGS)
