"""A model's size, and its cost of prediction."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.evaluation import cost, model_size, prediction_cost

FRAME = pd.DataFrame({"x": np.arange(300.0), "noise": np.arange(300) % 2, "y": np.arange(300.0) ** 2})


@pytest.mark.parametrize("bags", [1, 3])
def test_the_size_of_stumps_on_one_column(bags):
    model = gb.train(FRAME, "y", n_bags=bags, n_estimators=4, max_depth=1, generated_features=0)
    assert model_size(model) == (bags, 4 * bags, 12 * bags, 1)
    assert model_size(model.up_to(0))[1:] == (0, 0, 0)


def test_the_cost_is_the_rows_over_the_clock(monkeypatch):
    model = gb.train(FRAME, "y", n_estimators=2)
    monkeypatch.setattr(cost, "time", SimpleNamespace(perf_counter=count(0, 0.25).__next__))
    assert prediction_cost(model, FRAME) == (300, 1200, 0.25)
    with pytest.raises(gb.DataError, match="no rows"):
        prediction_cost(model, FRAME[:0])
