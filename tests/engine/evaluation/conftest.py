from functools import cache

import numpy as np
import pytest

import glassboost as gb


@pytest.fixture(scope="session")
def judged(table_for):
    """Makes a weighted table, a model of it, and its evaluation on the validation rows."""

    @cache
    def make(loss, **settings):
        frame, roles = table_for(loss, 1200)
        frame["w"] = np.random.default_rng(5).uniform(0.2, 3, len(frame))
        data = gb.prepare(frame, gb.Roles("y", weight="w", **roles), gb.Split(0.3, 0.1), loss=loss)
        model = gb.train(data, loss=loss, n_estimators=5, max_depth=2, learning_rate=0.3, **settings)
        return frame, data, model, gb.evaluate(model, gb.split_rows(model, frame)["validation"])

    return make
