import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import glassboost as gb
from glassboost.data.schema import Schema
from glassboost.evaluation.reporting import reported_scores
from glassboost.settings import Settings
from glassboost.training.defaults import PATIENCE
from glassboost.tuning.cross_validation import CrossValidation
from glassboost.tuning.splits import stopping


class Copying(ThreadPoolExecutor):
    """Like a pool of processes, it keeps nothing from one task to the next."""

    def submit(self, function, *arguments):
        return super().submit(function, *pickle.loads(pickle.dumps(arguments)))


def test_each_fold_scores_as_a_model_trained_apart_does_in_scikit_learn(table_for):
    frame, _ = table_for("log_loss")
    frame["w"] = np.arange(len(frame)) % 3 + 1.0
    result = gb.cross_validate(frame, "y", weight="w", folds=4)
    assert sorted(np.concatenate(result.held_rows)) == list(range(len(frame)))
    for fold, held in enumerate(result.held_rows, 1):
        rows, settings = frame.iloc[held], vars(result.models[0].settings)
        chances = gb.train(frame.drop(index=held), "y", weight="w", **settings).predict_proba(rows)[:, 1]
        expected = [
            each(rows.y, chances, sample_weight=rows.w) for each in (metrics.log_loss, metrics.roc_auc_score)
        ]
        assert result.scores.loc[fold, ["loss", "auc"]].tolist() == pytest.approx(expected)
        assert (rows.y == "yes").mean() == pytest.approx((frame.y == "yes").mean(), abs=0.01)
    band, summary = result.band(), result.summary()
    assert result.rounds == band["mean"].idxmin() == len(band) - 1 - PATIENCE
    mean, spread = summary.loc["loss"]
    assert band.loc[result.rounds].tolist() == pytest.approx([mean, mean - spread, mean + spread])


@pytest.mark.parametrize("loss", ["softmax", "absolute_error", "poisson", "lambdamart", "cox"])
def test_every_task_gains_on_its_first_guess(table_for, loss):
    frame, roles = table_for(loss)
    result = gb.cross_validate(frame, "y", **roles, loss=loss, folds=3, n_estimators=15)
    curve = result.band()["mean"]
    assert result.rounds == len(curve) - 1 == 15
    assert result.scores["loss"].mean() == pytest.approx(curve[15]) and curve[15] < curve[0]


def test_a_period_is_predicted_from_earlier_rows_alone(mixed_table):
    frame = mixed_table()
    result = gb.cross_validate(frame, "y", time="when", folds=3, n_estimators=3)
    for held, (trained, _), model in zip(result.held_rows, result.sizes, result.models, strict=True):
        earlier = frame[frame.when < frame.when[held].min()]
        assert trained == len(earlier)
        assert model.base[0] == pytest.approx(earlier.y.mean())


def test_groups_stay_whole_and_test_rows_stay_out(mixed_table):
    frame = mixed_table()
    data = gb.prepare(frame, gb.Roles("y", group="town"), gb.Split(0.2, 0.2))
    result = gb.cross_validate(data, n_estimators=2)
    assert (
        sum(frame.town[held].nunique() for held in result.held_rows)
        == 40 - frame.town[data.test.rows].nunique()
    )
    assert sorted(np.concatenate(result.held_rows)) == sorted([*data.train.rows, *data.validation.rows])


def test_a_category_that_only_remembers_the_target_gains_nothing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"code": rng.integers(0, 700, 1400).astype(str), "y": rng.normal(size=1400)})
    assert gb.cross_validate(frame, "y", n_estimators=30).scores["r2"].mean() < 0.02
    assert gb.train(frame, "y").rounds < 15


def test_the_splits_that_choose_the_rounds_share_one_schema(mixed_table, monkeypatch):
    frame, schemas, make = mixed_table(), [], Schema.__init__
    monkeypatch.setattr(Schema, "__init__", lambda self, *parts: make(self, *parts) or schemas.append(self))
    model = gb.train(frame, "y")
    assert sum(each.names == model.schema.names for each in schemas) == 1
    assert np.array_equal(model.predict(frame), gb.train(frame, "y", **vars(model.settings)).predict(frame))


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, Copying])
def test_a_client_changes_nothing(mixed_table, kind):
    options = {"folds": 3, "learning_rate": 0.05, "eval_metric": "r2"}
    here = gb.cross_validate(mixed_table(), "y", **options)
    with kind(2) as client:
        there = gb.cross_validate(mixed_table(), "y", **options, client=client)
    assert here.rounds == there.rounds == here.band("validation_score")["mean"].idxmax() > 128
    assert here.scores.equals(there.scores) and here.band().equals(there.band())


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.integers(1, 6))
def test_stopping_is_as_if_it_had_looked_after_every_round(curve, patience):
    best = 0
    for round, value in enumerate(curve):
        best = round if value < curve[best] else best
        if round - best >= patience:
            break
    found = stopping([curve], Settings(early_stopping_rounds=patience))
    assert (found[0].tolist(), *found[1:]) == (curve[: round + 1], best, best + patience)


def test_it_survives_json(mixed_table):
    result = gb.cross_validate(mixed_table(), "y", n_estimators=4)
    saved = json.loads(json.dumps(result.to_dict()))
    again = CrossValidation.from_dict(saved)
    assert again.scores.equals(result.scores) and again.band().equals(result.band())
    later = CrossValidation.from_dict(saved | {"scores": {"new": [0.5] * 5}})
    assert reported_scores(later.scores.mean(), later.settings) == {"new": ("new", 0.5)}
    one_curve = {"curves": {"validation_loss": saved["curves"]["validation_loss"]}}
    for damage in (
        one_curve,
        {"rounds": 5},
        {"sizes": [[float("inf"), 1]]},
        {"scores": {"mae": [[1, 2]] * 5}},
    ):
        with pytest.raises(gb.FileError, match="damaged"):
            CrossValidation.from_dict(saved | damage)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "from 2 to 100"),
        ({"folds": None}, "from 2 to 100"),
        ({"folds": 2.5}, "whole number"),
        ({"group": "age", "folds": 10}, "at least 10 different groups"),
        ({"client": "localhost"}, "executor or a Dask client"),
        ({"max_dept": 2}, "max_depth"),
    ],
)
def test_faults_are_named(mixed_table, options, message):
    with pytest.raises(gb.GlassboostError, match=message):
        gb.cross_validate(mixed_table(), "y", **options)


def test_a_fold_that_cannot_train_is_named():
    frame = pd.DataFrame({"day": range(120), "y": ["no"] * 60 + ["yes", "no"] * 30})
    with pytest.raises(gb.DataError, match=r"In fold 1 of 5: .* only one class"):
        gb.cross_validate(frame, "y", time="day")
