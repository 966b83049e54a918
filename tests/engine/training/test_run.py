import os
import subprocess
import sys
import textwrap
import threading
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score

import glassboost as gb
from glassboost.data.learning import learn_column
from glassboost.data.target import choose_loss
from glassboost.kernels import thread_pool
from glassboost.losses import LOSSES
from glassboost.model.task import Task
from glassboost.settings import PRESETS


@pytest.fixture
def dataset(table_for):
    return gb.prepare(table_for("log_loss", 1200)[0], gb.Roles("y"), gb.Split(0.3))


def test_the_curves_are_the_models_scores_at_each_round(dataset):
    run, held = gb.Run(dataset, n_estimators=6), dataset.validation
    assert [each.rounds for each in run] == [1, 2, 3, 4, 5, 6]
    model = run.model()
    for round in range(7):
        chances = model.predict_proba(held.features, rounds=round)[:, 1]
        assert model.history.validation_loss[round] == pytest.approx(log_loss(held.target, chances))
        assert model.history.validation_score[round] == pytest.approx(roc_auc_score(held.target, chances))


@pytest.mark.parametrize("metric", ["loss", "auc"])
def test_early_stopping_gives_the_best_round(dataset, metric):
    model = gb.train(dataset, learning_rate=0.6, early_stopping_rounds=7, eval_metric=metric)
    curve = model.history.validation_loss if metric == "loss" else -model.history.validation_score
    assert 0 < model.rounds == curve.argmin() == len(curve) - 8


def test_given_rounds_are_all_trained_on_all_rows(mixed_table):
    model = gb.train(mixed_table(500), "y", n_estimators=100, early_stopping_rounds=None)
    assert (model.rounds, model.tree(100).nodes[0].rows) == (100, 500)


def test_without_early_stopping_the_default_is_a_hundred_rounds(mixed_table):
    assert gb.train(mixed_table(300), "y", early_stopping_rounds=None).rounds == 100


def test_defaults_choose_the_rounds_and_then_use_every_row(mixed_table):
    frame = mixed_table(800)
    model = gb.train(frame, "y")
    assert model.tree(1).nodes[0].rows == 800
    assert_array_equal(gb.train(frame, "y", **vars(model.settings)).predict(frame), model.predict(frame))
    noise = frame.assign(y=np.random.default_rng(5).normal(size=800))
    assert gb.train(noise, "y").predict(noise).std() < 0.2


@pytest.fixture
def noisy(table_for):
    """A dataset with no validation rows, and fresh rows. A third of the labels are wrong in both."""
    frame = table_for("log_loss", 1400)[0]
    is_wrong = np.random.default_rng(3).random(len(frame)) < 1 / 3
    frame["y"] = (frame.y == "yes") != is_wrong
    return gb.prepare(frame[:400], gb.Roles("y")), frame[400:]


def test_a_run_without_validation_rows_chooses_the_rounds_as_train_does(noisy):
    dataset, fresh = noisy
    run = list(gb.Run(dataset))[-1]
    model = gb.train(dataset)
    assert run.rounds == model.rounds < 200
    assert run.model().settings == model.settings
    assert_array_equal(run.model().predict_raw(fresh), model.predict_raw(fresh))
    assert list(run.fork(1))[-1].rounds == run.rounds


def test_a_run_that_adds_to_a_model_gains_the_rounds_that_train_gives(noisy):
    start = gb.train(noisy[0], n_estimators=3)
    assert gb.Run(noisy[0], start=start).planned_rounds == gb.train(noisy[0], start=start).rounds


def test_a_fork_without_validation_rows_chooses_the_rounds_for_its_own_settings(noisy):
    dataset, fresh = noisy
    slow = gb.Run(dataset, learning_rate=0.02)
    slow.advance(60, until=3)
    fast = list(slow.fork(3, learning_rate=0.5))[-1]
    assert 3 < fast.rounds < slow.planned_rounds / 3
    assert log_loss(fresh.y, fast.model().predict_proba(fresh)) < 0.7
    # From round 0 nothing is kept, so the fork is a run of its own.
    alone = gb.Run(dataset, **vars(slow.requested_settings) | {"learning_rate": 0.1})
    assert slow.fork(0, learning_rate=0.1).planned_rounds == alone.planned_rounds
    slow.advance(60, until=30)
    late = slow.fork(30, learning_rate=0.5)
    assert late.fork(3).planned_rounds == fast.rounds != late.planned_rounds
    assert slow.fork(3, n_estimators=9, early_stopping_rounds=None).planned_rounds == 9
    assert 3 < slow.fork(3, eval_metric="auc").planned_rounds < 2000


def test_a_fork_past_the_best_round_gets_its_full_patience(noisy):
    run = list(gb.Run(noisy[0], n_estimators=40, learning_rate=0.5))[-1]
    tried = []
    fork = run.fork(
        40, n_estimators=500, early_stopping_rounds=5, progress=lambda inner: tried.append(inner.rounds)
    )
    assert (max(tried), fork.planned_rounds) == (45, 41)


def test_a_snapshot_does_not_change_as_the_run_goes_on(dataset):
    run = gb.Run(dataset, n_estimators=1500)
    early = next(next(run)).model()
    before = early.forest.nodes.copy()
    run.advance(60)
    assert run.finished
    assert_array_equal(early.forest.nodes, before)
    assert_array_equal(early.predict_raw(dataset.train), run.model().predict_raw(dataset.train, rounds=2))


def test_nothing_is_learned_from_validation_rows(mixed_table):
    frame = mixed_table()
    other = mixed_table(300, seed=1).assign(size=lambda table: table["size"] * 50, town="elsewhere")
    with_held, alone = (gb.train(frame, "y", validation=held, n_estimators=10) for held in (other, None))
    assert_array_equal(with_held.predict(other), alone.predict(other))


@pytest.mark.parametrize("loss", ["squared_error", "softmax", "poisson"])
def test_training_continues_from_a_saved_model(table_for, tmp_path, loss):
    frame, roles = table_for(loss)
    frame, settings = (
        frame.assign(w=np.arange(600) % 3 + 1),
        {"subsample": 0.7, "loss": loss, "weight": "w", **roles},
    )
    gb.train(frame, "y", n_estimators=5, **settings).save(tmp_path / "first.gbm")
    gb.train(frame, "y", start=gb.load(tmp_path / "first.gbm"), n_estimators=7).save(tmp_path / "second.gbm")
    whole = gb.train(frame, "y", n_estimators=12, **settings)
    assert_allclose(gb.load(tmp_path / "second.gbm").predict_raw(frame), whole.predict_raw(frame), atol=1e-9)
    assert gb.train(frame, start=whole).rounds == 112
    with pytest.raises(gb.SettingError, match="loss must stay"):
        gb.train(frame, start=whole, loss="huber")


@pytest.mark.parametrize(
    "settings",
    [
        *({"preset": name} for name in PRESETS),
        *({"loss": name} for name in LOSSES),
        {"sampling": "goss", "subsample": 1},
    ],
    ids=str,
)
def test_the_model_is_the_same_for_any_thread_count(table_for, settings):
    frame, roles = table_for(settings.get("loss", "log_loss"), 20_000)
    rounds = 1 if settings.get("preset") == "random_forest" else 3
    settings = {"n_estimators": rounds, "subsample": 0.8, "colsample_bynode": 0.8, **roles} | settings
    one, *more = (gb.train(frame, "y", n_jobs=threads, **settings) for threads in (1, 2, 5))
    for other in more:
        assert_array_equal(other.forest.nodes, one.forest.nodes)
        assert_array_equal(other.history.train_loss, one.history.train_loss)
        assert_array_equal(other.shap(frame[:900]).values, one.shap(frame[:900]).values)


def test_threads_that_share_big_nodes_change_nothing():
    X = np.random.default_rng(0).normal(size=(150_000, 12)).astype(np.float32)
    one, *more = (
        gb.GlassboostRegressor(n_estimators=3, n_jobs=n).fit(X, X[:, 0] * X[:, 1]).model_ for n in (1, 2, 7)
    )
    for other in more:
        assert_array_equal(other.forest.nodes, one.forest.nodes)


def in_a_new_process(script):
    opening = """
        import numpy as np, pandas as pd, glassboost as gb
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 8))).add_prefix("c")
        def work():
            return gb.train(frame, "c0", n_estimators=20, n_jobs=2).shap(frame[:2000]).values
    """
    source = textwrap.dedent(opening) + textwrap.dedent(script)
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    done = subprocess.run(
        [sys.executable, "-c", source], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_helper_on_its_way_out_serves_the_call_that_has_just_begun(monkeypatch):
    began, served = threading.Event(), threading.Semaphore(0)

    def kernel(work):
        work.address = 0
        return work

    monkeypatch.setattr(thread_pool, "_serve", kernel(lambda *_: (served.release(), began.wait(30))))
    crew, found = thread_pool.ThreadPool(2), []
    crew.call_parallel(kernel(lambda *_: found.append(served.acquire(timeout=30))), None)
    crew.call_parallel(kernel(lambda *_: (began.set(), found.append(served.acquire(timeout=5)))), None)
    crew._helpers[1].result()
    assert found == [True, True]


def test_two_threads_train_and_explain_at_once():
    script = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        results = list(ThreadPoolExecutor(2).map(lambda _: work(), range(6)))
        print(all((each == results[0]).all() for each in results), "PySide6" in sys.modules)
    """
    assert in_a_new_process(script) == "True False"


def test_a_thread_trains_after_the_main_one_has_ended():
    script = """
        import threading
        work()
        threading.Thread(target=lambda: (threading.main_thread().join(), print(work().shape))).start()
    """
    assert in_a_new_process(script) == "(2000, 7)"


def test_constraints_outlast_a_change_of_method(mixed_table):
    frame = mixed_table()
    first = gb.train(frame, "y", n_estimators=2, monotone_constraints={"size": -1})
    settings = gb.train(frame, start=first, preset="lightgbm", n_estimators=2).settings
    assert (settings.monotone_constraints, settings.grow_policy) == ({"size": -1}, "leafwise")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_trains():
    script = """
        import os
        before = work()
        if not os.fork():
            os._exit(7 if (work() == before).all() else 1)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert in_a_new_process(script) == "7"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_dept": 3}, "Did you mean max_depth"),
        ({"learning_rate": 0}, "learning_rate must be a number above 0"),
        ({"max_depth": 2.5}, "whole number"),
        ({"reg_lambda": float("nan")}, "reg_lambda"),
        ({"loss": "mse"}, "one of squared_error"),
        ({"eval_metric": "auc"}, "does not suit"),
        ({"monotone_constraints": {"plan": 1}}, "'plan' is a category"),
        ({"monotone_constraints": {"nope": 1}}, "'nope'"),
        ({"monotone_constraints": {"size": 2}}, "rising"),
        ({"class_weight": "balanced"}, "needs classes"),
    ],
)
def test_bad_settings_are_named(mixed_table, settings, message):
    with pytest.raises(gb.SettingError, match=message):
        gb.train(mixed_table(100), "y", **settings)


def test_a_fork_without_validation_rows_trains_the_rounds_that_it_is_given(table_for):
    run = gb.Run(gb.prepare(table_for("squared_error", 600)[0], gb.Roles("y")))
    run.advance(60)
    fork = run.fork(run.rounds, n_estimators=run.rounds + 100)
    fork.advance(60)
    assert fork.model().rounds == run.rounds + 100


@pytest.mark.parametrize("given", [{}, {"n_estimators": 2}, {"weight": "w"}], ids=str)
def test_a_fit_examines_each_column_and_the_whole_target_once(table_for, given):
    frame = table_for("log_loss", 300)[0].assign(w=np.arange(300) % 10)
    with (
        patch("glassboost.data.schema.learn_column", wraps=learn_column) as columns,
        patch("glassboost.training.defaults.choose_loss", wraps=choose_loss) as losses,
        patch.object(Task, "learn", wraps=Task.learn) as tasks,
    ):
        model = gb.train(frame, "y", **given)
    assert [call.args[0] for call in columns.call_args_list] == model.schema.names
    # An inner split may lack a class, so it learns a task of its own from its fewer rows.
    sizes = [len(call.args[0]) for call in tasks.call_args_list]
    assert losses.call_count == sizes.count(model.history.train_rows) == 1
