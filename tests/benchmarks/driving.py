"""Opens the real window for a benchmark, and times what happens in it."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication

from glassboost_app.main import set_up_process
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.preferences import Preferences
from glassboost_app.theme import theme
from glassboost_app.window import Window

MOVES = 30
STALLS = {}  # by phase, the longest in milliseconds
GENERATE = """
import sys, numpy as np, pandas as pd
random = np.random.default_rng(0)
x = random.standard_normal((int(sys.argv[1]), 28), np.float32)
signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:12].sum(axis=1) / 3
frame = pd.DataFrame(x).add_prefix("x").assign(y=(signal + random.logistic(size=len(x)) > 0).astype(int))
frame.to_parquet(sys.argv[2])
"""


def read_options(description, rows, rounds):
    parser = argparse.ArgumentParser(description=description, epilog="With no display, use xvfb-run.")
    parser.add_argument("--table", type=Path, help="in place of generated rows")
    parser.add_argument("--target", default="y")
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("--rounds", type=int, default=rounds)
    parser.add_argument("--depth", type=int, default=6)
    options = parser.parse_args()
    if options.rounds < 2 * MOVES:
        parser.error(f"--rounds must be at least {2 * MOVES}")
    return options


@contextmanager
def ready_window(options, generate=GENERATE):
    """With the table open and the settings given."""
    with tempfile.TemporaryDirectory() as folder:
        table = options.table or Path(folder, "generated.parquet")
        if not options.table:
            # In a process of its own, so that the window is measured while it imports pandas.
            subprocess.run([sys.executable, "-c", generate, str(options.rows), table], check=True)
        set_up_process()
        theme.install(QApplication([]))
        window = Window(Preferences(QSettings(f"{folder}/window.ini", QSettings.Format.IniFormat)))
        window.project.problem.connect(print)
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.resize(1366, 740)
        window.show()
        settle(window)
        with phase("load the engine", window):
            window.start()
            wait_until(lambda: window.is_built)
        with phase("open the table", window):
            window.project.open(table, options.target)
        window.project.setup.give_all(
            {"n_estimators": options.rounds, "early_stopping_rounds": None, "max_depth": options.depth}
        )
        settle(window)
        try:
            yield window
        finally:
            window.close_without_asking()


def wait_until(condition):
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def settle(window):
    wait_until(lambda: window.is_built or not window.pages)
    results = window.findChildren(LatestResult)
    wait_until(lambda: window.project.jobs.idle and all(each.settled for each in results))
    rest(0)


def rest(seconds):
    end = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() >= end)


@contextmanager
def phase(name, window):
    """Report how long a step takes, and the longest that the event loop stood still in it.

    The window's own work is its thread's CPU time. The rest of a stall is a wait for the GIL or for a core.
    """
    beats, timer = [clocks()], QTimer(interval=4, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(clocks()))
    timer.start()
    yield
    settle(window)
    beats.append(clocks())
    stall, work = (1000 * max(b - a for a, b in pairwise(clock)) for clock in zip(*beats, strict=True))
    STALLS[name], seconds = max(stall, STALLS.get(name, 0)), beats[-1][0] - beats[0][0]
    print(
        f"{name:<44} {seconds:7.2f} s   longest stall {stall:4.0f} ms   own work {work:4.0f} ms", flush=True
    )


def clocks():
    return time.perf_counter(), time.thread_time()


def train(name, window):
    """The seconds from the click to the run's end."""
    with phase(name, window):
        started = time.perf_counter()
        window.project.train()
        wait_until(lambda: not window.project.runs.active)
        return time.perf_counter() - started


def report(name, change, values, latest=None, between=lambda: None):
    """Time each change until the new result of `latest`, a `LatestResult`, is painted."""
    times = []
    for value in values:
        loop, started = QEventLoop(), time.perf_counter()
        if latest:
            latest.changed.connect(loop.quit)
        change(value)
        if latest:
            loop.exec()
        QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - started))
        between()
    print(f"  {name:<30} median {statistics.median(times):4.0f} ms, slowest {max(times):4.0f} ms")


def steps(rounds):
    return range(rounds // 2, rounds // 2 + MOVES)


def jumps(rounds):
    return [1 + at * 389 % rounds for at in range(MOVES)]
