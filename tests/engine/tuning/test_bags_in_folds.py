"""Cross-validating and tuning with settings that ask for several bags."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.tuning import CrossValidation

KINDS = [
    {"n_bags": 2, "n_estimators": 30, "early_stopping_rounds": 2, "learning_rate": 0.6},
    {"preset": "best", "n_bags": 2, "n_estimators": 8},
    {"preset": "random_forest", "n_bags": 5},
]


@pytest.mark.parametrize("given", KINDS, ids=["bag", "best", "forest"])
def test_each_fold_has_the_model_that_its_training_rows_give(table_for, given):
    frame, _ = table_for("log_loss", 300)
    result = gb.cross_validate(frame, "y", folds=3, **given)
    for fold, held in enumerate(result.held_rows):
        apart, rows = gb.train(frame.drop(index=held), "y", **given), frame.iloc[held]
        assert_array_equal(result.models[fold].predict_raw(rows), apart.predict_raw(rows))
        assert result.scores.iloc[fold].to_dict() == pytest.approx(apart.score(rows))
    assert_allclose(result.curves["validation_loss"][:, result.rounds], result.scores["loss"])
    assert result.rounds == max(each.rounds for each in result.models) == len(result.band()) - 1
    reopened = CrossValidation.from_dict(json.loads(json.dumps(result.to_dict())))
    assert_array_equal(reopened.band(), result.band())


def test_a_client_gives_the_same_scores(mixed_table):
    frame = mixed_table(200)
    with ThreadPoolExecutor(2) as client:
        there = gb.cross_validate(frame, "y", folds=2, client=client, **KINDS[0])
    assert_array_equal(there.scores, gb.cross_validate(frame, "y", folds=2, **KINDS[0]).scores)


def test_progress_can_cancel_before_any_fold_has_ended(mixed_table):
    def cancel(so_far):
        assert not so_far.models and np.isnan(so_far.band()["mean"]).all()
        raise InterruptedError

    with pytest.raises(InterruptedError):
        gb.cross_validate(mixed_table(200), "y", folds=2, progress=cancel, n_bags=2, n_estimators=10**6)


@pytest.mark.parametrize("given", [{"n_bags": 3}, {"preset": "best"}, {"preset": "random_forest"}], ids=str)
def test_tuning_refuses_bags_by_name(mixed_table, given):
    ((name, value),) = given.items()
    with pytest.raises(gb.SettingError, match=f"cannot take {name}={value!r}"):
        gb.tune(mixed_table(200), "y", trials=2, **given)


@pytest.mark.parametrize("name", ["n_bags", "time_limit", "bagging", "preset"])
def test_tuning_does_not_search_the_settings_of_bags(mixed_table, name):
    with pytest.raises(gb.SettingError, match=name):
        gb.tune(mixed_table(200), "y", trials=2, search=[name])
