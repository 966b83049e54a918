"""Ctrl-C stops long work, and a script that is terminated leaves no partial file."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.files import atomic_write
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.model import predictor

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It cannot send these signals.")


@pytest.fixture
def ctrl_c():
    """A test that runs in the background inherits an ignored SIGINT."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


@pytest.fixture(scope="module")
def frame(mixed_table):
    return mixed_table(3000)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("call", ["predict", "shap"])
def test_ctrl_c_stops_the_kernel_and_the_model_still_works(frame, ctrl_c, monkeypatch, call, n_jobs):
    model = gb.train(frame, "y", n_estimators=100, n_jobs=n_jobs)

    def answer():
        return model.predict(frame) if call == "predict" else model.shap(frame).values

    expected, run, changed = answer(), ThreadPool.run, []

    def run_after_ctrl_c(pool, kernel, job, tasks):
        out = (job if call == "predict" else job.rows).out
        before = out.copy()
        ctrl_c()
        while not job.stop[0]:
            time.sleep(0.001)
        run(pool, kernel, job, tasks)
        changed.append((out != before).any())

    monkeypatch.setattr(predictor, "_LONG_PREDICTION", 0)
    monkeypatch.setattr(predictor, "_LONG_SHAP", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ThreadPool, "run", run_after_ctrl_c)
        answer()
    while not changed:
        time.sleep(0.001)
    assert changed == [False]
    assert_array_equal(answer(), expected)


def test_ctrl_c_stops_shap_that_is_under_way(ctrl_c, monkeypatch):
    X = np.random.default_rng(0).normal(size=(300_000, 6))
    model = gb.GlassboostRegressor(n_estimators=200, max_depth=8, n_jobs=1).fit(X[:3000], X[:3000].prod(1))
    run, results = ThreadPool.run, []

    def interrupt_once_begun(out):
        while not out[..., :64].any():
            time.sleep(0.001)
        ctrl_c()

    def watched(pool, kernel, job, tasks):
        results.append(job.rows.out)
        threading.Thread(target=interrupt_once_begun, args=results).start()
        run(pool, kernel, job, tasks)

    monkeypatch.setattr(ThreadPool, "run", watched)
    with pytest.raises(KeyboardInterrupt):
        model.model_.shap(X)
    assert not results[0][..., len(X) - 1].any()


def test_after_ctrl_c_the_other_threads_begin_no_further_item():
    begun, has_begun, may_go_on = [], threading.Event(), threading.Event()

    def work(item):
        begun.append(item)
        if item == 0:
            has_begun.wait()
            raise KeyboardInterrupt
        has_begun.set()
        may_go_on.wait()

    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setattr("glassboost.kernels.thread_pool._threads", lambda _: pool)
        with pytest.raises(KeyboardInterrupt):
            ThreadPool(2).map(work, range(10))
        may_go_on.set()
    assert sorted(begun) == [0, 5]


WRITE = """
import os, signal, sys
from pathlib import Path

for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
{before}
from glassboost.files import atomic_write

with atomic_write(sys.argv[1]) as temporary:
    temporary.write_text("new")
    {during}
"""
TERMINATE = "os.kill(os.getpid(), signal.SIGTERM)"
TERMINATE_A_CHILD = f"os.wait() if os.fork() else {TERMINATE}"


@pytest.mark.parametrize(
    ("before", "during", "status", "content"),
    [
        ("", TERMINATE, -signal.SIGTERM, "old"),
        ("", "os.kill(os.getpid(), signal.SIGHUP)", -1, "old"),
        ("signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))", TERMINATE, 7, "old"),
        ("signal.signal(signal.SIGTERM, lambda *_: None)", TERMINATE, 0, "new"),
        ("signal.signal(signal.SIGHUP, signal.SIG_IGN)", "os.kill(os.getpid(), signal.SIGHUP)", 0, "new"),
        ("", TERMINATE_A_CHILD, 0, "new"),
    ],
    ids=["terminated", "hung up", "own exit", "own handler", "nohup", "forked child"],
)
def test_a_signal_in_mid_write_acts_as_the_script_chose(tmp_path, before, during, status, content):
    (path := tmp_path / "out.txt").write_text("old")
    result = subprocess.run([sys.executable, "-c", WRITE.format(before=before, during=during), path])
    assert (result.returncode, path.read_text(), list(tmp_path.iterdir())) == (status, content, [path])


def test_a_terminated_workbook_leaves_no_file(tmp_path):
    script = f"""
import os, signal, sys, pyarrow as pa
from glassboost.data.writing import table_writer
with table_writer(sys.argv[1], 2) as write:
    write(pa.table({{"x": [1]}}))
    print(len(os.listdir(os.path.dirname(sys.argv[1]))), flush=True)
    {TERMINATE}
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "out.xlsx"], capture_output=True)
    assert (result.returncode, result.stdout.strip()) == (-signal.SIGTERM, b"1")
    assert not list(tmp_path.iterdir())


def test_no_handler_outlasts_a_write_and_any_thread_can_write(tmp_path):
    def write(text):
        with atomic_write(tmp_path / "out.txt") as temporary:
            temporary.write_text(text)

    before = signal.getsignal(signal.SIGTERM)
    write("main")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write, "other").result()
    assert signal.getsignal(signal.SIGTERM) is before and (tmp_path / "out.txt").read_text() == "other"
