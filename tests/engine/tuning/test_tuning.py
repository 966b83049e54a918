import json
import os
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import glassboost as gb
from glassboost.features.binning import BinnedRows
from glassboost.settings import SETTINGS
from glassboost.tuning.optimism import optimism
from glassboost.tuning.search import Tuning
from glassboost.tuning.trials import is_hopeless, run_trial


def outcomes(tuning):
    return tuning.table().drop(columns="seconds")


@pytest.mark.parametrize(
    ("loss", "given"),
    [
        ("log_loss", {}),
        ("log_loss", {"eval_metric": "auc", "class_weight": "balanced"}),
        ("softmax", {"search": ["reg_lambda", "min_child_samples"]}),
        ("squared_error", {"preset": "lightgbm", "sampling": "goss"}),
        ("huber", {"n_estimators": 40, "search": {"max_depth": (1, 3), "first_order": None}}),
        ("poisson", {"max_depth": 3, "learning_rate": 0.3}),
        ("lambdamart", {"tree_method": "exact"}),
        ("cox", {"preset": "friedman"}),
    ],
)
def test_adopting_a_trial_reproduces_its_score(table_for, loss, given):
    frame, roles = table_for(loss, rows=400)
    tuning = gb.tune(frame, "y", **roles, loss=loss, trials=4, prune=False, folds=None, **given)
    assert [each.state for each in tuning.trials] == ["complete"] * 4
    for trial in (tuning.best, tuning.trials[-1]):
        model = gb.train(tuning.dataset, **tuning.settings_of(trial))
        curve = model.history.validation_score if "eval_metric" in given else model.history.validation_loss
        assert (model.rounds, curve[model.rounds]) == (trial.rounds, trial.score)
        assert model.settings.learning_rate == tuning.settings.learning_rate
    pick = max if "eval_metric" in given else min
    assert tuning.best is tuning.ranking[0] is pick(tuning.trials, key=lambda each: each.score)


def test_it_begins_with_the_given_settings_and_improves_on_poor_ones(mixed_table):
    data = gb.prepare(mixed_table(), gb.Roles("y"), gb.Split())
    poor = {"max_depth": 1, "min_child_weight": 150, "learning_rate": 0.2}
    tuning = gb.tune(data, trials=25, search=["max_depth", "min_child_weight"], folds=None, **poor)
    assert tuning.trials[0].score == pytest.approx(gb.train(data, **poor).score(data.validation)["loss"])
    assert tuning.best.score < tuning.trials[0].score / 2
    assert "max_depth" not in gb.tune(data, trials=1, max_depth=2).space


def test_folds_judge_where_asked_or_where_there_are_no_validation_rows(mixed_table):
    data = gb.prepare(mixed_table(300), gb.Roles("y", time="when"), gb.Split(0, 0.1))
    for folds, count in ((None, 5), (2, 2)):
        tuning = gb.tune(data, trials=3, folds=folds, learning_rate=0.3)
        again = gb.cross_validate(data, folds=count, **tuning.best_settings)
        assert (again.rounds, again.band()["mean"][again.rounds]) == (tuning.best.rounds, tuning.best.score)


QUICK = {"n_estimators": 5, "generated_features": 0, "n_jobs": 1}


def line(rows):
    x, noise = np.random.default_rng(0).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": x + noise})


@pytest.mark.parametrize(("rows", "folds"), [(2499, 5), (2500, 4), (5000, 3), (9999, 3), (10_000, None)])
def test_a_small_table_is_judged_on_folds_by_default(rows, folds):
    tuning = gb.tune(line(rows), "y", trials=2, prune=False, **QUICK)
    assert tuning.folds == folds
    for trial in tuning.trials:
        assert len(trial.block_scores) == (folds or 5)
        assert np.mean(trial.block_scores) == pytest.approx(trial.score)
    if folds:
        again = gb.cross_validate(tuning.dataset, folds=folds, **tuning.best_settings)
        assert again.band()["mean"][again.rounds] == tuning.best.score


def test_the_validation_rows_judge_if_they_were_given_or_there_can_be_no_folds():
    frame = line(300)
    assert gb.tune(frame[:200], "y", validation=frame[200:], trials=1, **QUICK).folds is None
    assert gb.tune(frame.assign(shop=frame.index % 3), "y", group="shop", trials=1, **QUICK).folds is None


def test_optimism_is_the_luck_of_the_best_of_equal_trials_and_none_of_a_clear_winner():
    luck = np.random.default_rng(0).normal(size=(40, 100, 5))
    expected = -luck.mean(axis=2).min(axis=1).mean()  # every trial's true score is 0
    assert np.mean([optimism(each) for each in luck]) == pytest.approx(expected, rel=0.15)
    assert optimism([*luck[0], np.full(5, -9)]) == 0
    assert optimism([[1, np.nan], [2, 3]]) is None


def test_a_tuning_says_how_far_its_best_score_is_flattered():
    tuning = gb.tune(line(200), "y", trials=12, learning_rate=0.3, prune=False, **QUICK)
    halves = optimism([each.block_scores for each in tuning.trials])
    assert tuning.optimism == 2 * halves > 0  # the squared error is twice the loss
    assert f"best of 12 flatters it by about {tuning.optimism:.2g}" in tuning.optimism_note
    assert (
        Tuning.from_dict(json.loads(json.dumps(tuning.to_dict())), tuning.dataset).optimism == tuning.optimism
    )


def test_it_bins_once_ignores_the_test_rows_and_is_the_same_on_any_threads(mixed_table, monkeypatch):
    data, binnings, make = (
        gb.prepare(mixed_table(), gb.Roles("y"), gb.Split(0.2, 0.2)),
        [],
        BinnedRows.__init__,
    )

    def counted(binned, features, numbers, *more):
        binnings.append(numbers.rows)
        make(binned, features, numbers, *more)

    monkeypatch.setattr(BinnedRows, "__init__", counted)
    gb.Run(data, n_jobs=1)
    of_one_run, binnings[:] = binnings[:], []  # the search for features bins folds of the rows too
    first = gb.tune(data, trials=22, folds=None, n_jobs=1, learning_rate=0.2)
    assert binnings == of_one_run and binnings.count(len(data.train)) == 1
    unreadable = replace(data, test=replace(data.test, features=None, target=None))
    assert outcomes(first).equals(
        outcomes(gb.tune(unreadable, trials=22, folds=None, n_jobs=3, learning_rate=0.2))
    )
    pruned = [each for each in first.trials if each.state == "pruned"]
    assert pruned and all(each.score > first.best.score for each in pruned)


def test_the_space_follows_the_units_of_the_target_and_the_weights(mixed_table):
    frame = mixed_table().assign(w=1.0)
    plain, scaled = (
        gb.tune(each, "y", weight="w", trials=1, n_estimators=1).space
        for each in (frame, frame.assign(y=frame.y * 1000, w=10.0))
    )
    assert np.divide(scaled["gamma"], plain["gamma"]) == pytest.approx(1e7)
    assert np.divide(scaled["reg_lambda"], plain["reg_lambda"]) == pytest.approx(10)
    assert scaled["max_depth"] == plain["max_depth"]


def test_a_slow_starter_is_spared_and_a_levelled_curve_is_not():
    assert not is_hopeless(np.array([1, 0.9, 0.8, 0.7, 0.6]), 0.3)
    assert is_hopeless(np.array([1, 0.6, 0.52, 0.5, 0.51]), 0.45)


def test_time_stop_and_errors_end_it_with_no_thread_left(mixed_table):
    frame, stop = mixed_table(), threading.Event()
    assert len(gb.tune(frame, "y", seconds=1e-6).trials) == 1
    tuning = gb.tune(
        frame, "y", seconds=600, stop=stop, progress=lambda now: len(now.trials) > 2 and stop.set()
    )
    assert 3 <= len(tuning.trials) < 12 and tuning.best.state == "complete"
    with pytest.raises(ZeroDivisionError):
        gb.tune(frame, "y", seconds=600, progress=lambda _: 1 / 0)
    assert not [each for each in threading.enumerate() if each.name.startswith("glassboost-split")]


def test_a_trial_that_cannot_train_fails_alone(mixed_table):
    search = {"sampling": ["goss"], "subsample": (0.5, 0.9)}
    tuning = gb.tune(mixed_table(), "y", trials=3, search=search, subsample=1)
    assert [each.state for each in tuning.trials] == ["complete", "failed", "failed"]
    assert tuning.best.number == 1


def test_folds_and_trials_spread_over_dask_and_outlive_a_worker(mixed_table):
    frame, options = mixed_table(), {"learning_rate": 0.3, "folds": 2}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        folds = gb.cross_validate(frame, "y", client=client, **options)
        doomed = [psutil.Process(next(iter(client.run(os.getpid).values())))]

        def kill_one(tuning):
            if len(tuning.trials) >= 8 and doomed:
                assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
                doomed.pop().kill()

        tuning = gb.tune(frame, "y", trials=20, client=client, progress=kill_one, **options)
    assert not doomed
    assert outcomes(tuning).equals(outcomes(gb.tune(frame, "y", trials=20, **options)))
    assert folds.scores.equals(gb.cross_validate(frame, "y", **options).scores)


def test_it_survives_json(mixed_table):
    tuning = gb.tune(mixed_table(), "y", trials=3)
    again = Tuning.from_dict(json.loads(json.dumps(tuning.to_dict())), tuning.dataset)
    assert (again.trials, again.space, again.best_settings) == (
        tuning.trials,
        tuning.space,
        tuning.best_settings,
    )
    with pytest.raises(gb.FileError, match="damaged"):
        Tuning.from_dict({"given": {}}, tuning.dataset)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 0}, "seconds must be"),
        ({"seconds": float("nan")}, "seconds must be"),
        ({"trials": 2.5}, "trials must be"),
        ({"search": ["learning_rate"]}, "holds learning_rate fixed"),
        ({"search": ["max_bin"]}, "one set of bins"),
        ({"search": ["gama"]}, "Did you mean gamma"),
        ({"search": []}, "No setting is left"),
        ({"search": "monotone_constraints"}, "no span"),
        ({"search": {"max_depth": (5, 2)}}, "lowest and its highest"),
        ({"search": {"subsample": (0.5, 2)}}, "at most 1"),
        ({"search": ["subsample"], "sampling": "goss"}, "cannot go with sampling='goss'"),
    ],
)
def test_faults_are_named(mixed_table, options, message):
    with pytest.raises(gb.SettingError, match=message):
        gb.tune(mixed_table(100), "y", **options)


def test_the_guide_runs_and_gives_the_declared_spans():
    guide, names = (Path(__file__).parents[3] / "docs" / "tuning.md").read_text("utf-8"), {}
    exec(guide.split("```python")[1].split("```")[0], names)
    tuning = names["tuning"]
    again = gb.cross_validate(names["data"], folds=tuning.folds, **tuning.best_settings)
    assert again.band()["mean"][again.rounds] == pytest.approx(tuning.best.score)
    for name, setting in SETTINGS.items():
        if setting.search and not setting.choices:
            assert "| `{}` | {} to {}".format(name, *setting.search) in guide


def test_a_trial_that_runs_out_of_memory_fails_alone(mixed_table, monkeypatch):
    def run(splits, number, *arguments):
        if number == 2:
            raise gb.OutOfMemoryError("Training needs more memory than is free.")
        return run_trial(splits, number, *arguments)

    monkeypatch.setattr("glassboost.tuning.search.run_trial", run)
    tuning = gb.tune(mixed_table(200), "y", trials=3, prune=False)
    assert [trial.state for trial in tuning.trials] == ["complete", "failed", "complete"]
