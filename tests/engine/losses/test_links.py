"""A new loss names its link, and predictions, units and exports all follow from that."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose

import glassboost as gb
from glassboost.explain.scale import Scale
from glassboost.losses import LOSSES, Loss
from glassboost.losses.links import IDENTITY, LOG, LOGIT, LinkFunction
from glassboost.settings import SETTINGS


@pytest.fixture
def train_with(monkeypatch):
    """Trains on the squared error of the prediction, whatever the link."""

    def train(chosen):
        class Linked(Loss):
            name, label, link = "linked", "Linked squared error", chosen

            def evaluator(self, targets, pool):
                def evaluate(raw, derivatives):
                    errors = self.inverse_link(raw)[0] - targets.values
                    slope = (self.inverse_link(raw + 1e-6) - self.inverse_link(raw))[0] / 1e-6
                    if derivatives is not None:
                        derivatives[0] = np.column_stack([errors * slope, slope**2])
                    return targets.mean(errors**2) / 2

                return evaluate

        monkeypatch.setitem(LOSSES, "linked", Linked)
        monkeypatch.setitem(SETTINGS, "loss", replace(SETTINGS["loss"], choices=tuple(LOSSES)))
        x = np.arange(300) % 30 / 32
        frame = pd.DataFrame({"x": x, "y": 0.1 + 0.8 * x})
        return gb.train(frame, "y", loss="linked", n_estimators=20, learning_rate=0.5, reg_lambda=1), frame

    return train


@pytest.mark.parametrize(("link", "unit"), [(IDENTITY, "y"), (LOG, "log of the mean"), (LOGIT, "log-odds")])
def test_the_exports_of_a_new_loss_follow_its_link(train_with, tmp_path, link, unit):
    model, frame = train_with(link)
    predicted = model.predict(frame)
    assert_allclose(predicted, frame.y, atol=0.05)
    assert (model.raw_unit, Scale(model).is_linked) == (unit, link is not IDENTITY)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database)
        assert_allclose(pd.read_sql(gb.to_sql(model), database).prediction, predicted, rtol=1e-11)
    booster = xgboost.Booster(model_file=gb.export(model, tmp_path / "model.json").files[0])
    assert_allclose(booster.predict(xgboost.DMatrix(frame[["x"]])), predicted, rtol=1e-5)


@pytest.mark.parametrize("file", ["model.sql", "model.json"])
def test_a_link_that_a_format_cannot_hold_is_refused(train_with, tmp_path, file):
    model, frame = train_with(LinkFunction("softplus", "softplus score", lambda raw: np.logaddexp(0, raw)))
    assert_allclose(model.predict(frame), frame.y, atol=0.05)
    with pytest.raises(gb.ExportError, match="softplus link of the loss linked"):
        gb.export(model, tmp_path / file)
    assert not list(tmp_path.iterdir())


def test_a_loss_cannot_predict_past_its_link():
    with pytest.raises(TypeError, match="must set `link`"):
        type("Sigmoid", (Loss,), {"inverse_link": lambda self, raw: 1 / (1 + np.exp(-raw))})
