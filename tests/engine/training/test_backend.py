"""A run needs nothing from its rows but the members of `Backend`."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.training.booster_state import BoosterState
from glassboost.training.rows import TrainingRows


@pytest.fixture
def dataset(mixed_table):
    return gb.prepare(mixed_table(), gb.Roles("y"), gb.Split(0.3))


def test_any_object_with_the_members_of_a_backend_trains_the_same_model(dataset):
    settings = gb.choose_settings(dataset, learning_rate=0.6, early_stopping_rounds=3, eval_metric="mae")
    state = BoosterState(TrainingRows(dataset, settings), settings)
    members = {name: getattr(state, name) for name in ("setup", "settings", "evaluate", "train", "score")}
    ours, usual = (list(run)[-1] for run in (gb.Run(SimpleNamespace(**members)), gb.Run(dataset, settings)))
    assert ours.rounds == ours.best_round + 3
    assert ours.watched == usual.watched
    assert_array_equal(*(run.model().predict_raw(dataset.validation) for run in (ours, usual)))


def test_a_validation_subset_of_no_rows_is_refused(dataset):
    with pytest.raises(gb.DataError, match="no rows"):
        gb.Run(replace(dataset, validation=dataset.validation.take(np.arange(0))))
