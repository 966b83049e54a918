"""How quick the window is: time to appear, stalls, slider moves, and the cost of training with live plots.

python tests/benchmarks/window.py [--rows 1000000] [--rounds 100] [--table FILE --target COLUMN]

It needs a display; on a server, run it under xvfb-run.
"""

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

import glassboost as gb
from glassboost_app.main import SWITCH_INTERVAL
from glassboost_app.state.follower import Follower
from glassboost_app.state.preferences import Preferences
from glassboost_app.theme import theme
from glassboost_app.window import Window

APPEAR = """
import os
from glassboost_app import main, window
window.Window.start = lambda self: os._exit(0)
main.main([])
"""
GENERATE = """
import sys, numpy as np, pandas as pd
random = np.random.default_rng(0)
x = random.standard_normal((int(sys.argv[1]), 28), np.float32)
signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:12].sum(axis=1) / 3
frame = pd.DataFrame(x).add_prefix("x").assign(y=(signal + random.logistic(size=len(x)) > 0).astype(int))
frame.to_parquet(sys.argv[2])
"""


def process_seconds(code):
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - started


def wait_until(condition):
    loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def settle(window):
    followers = window.findChildren(Follower)
    wait_until(lambda: window.project.jobs.idle and all(each.settled for each in followers))
    QApplication.processEvents()


@contextmanager
def phase(name, window):
    """Report how long a step takes, and the longest that the event loop stood still in it."""
    beats, timer = [time.perf_counter()], QTimer(interval=4, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    yield
    settle(window)
    beats.append(time.perf_counter())
    stall = max(later - earlier for earlier, later in pairwise(beats))
    print(f"{name:<28} {beats[-1] - beats[0]:7.2f} s   longest stall {1000 * stall:4.0f} ms")


def report_steps(name, steps):
    times = []
    for step in steps:
        started = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - started))
    print(f"{name:<28} median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


def measure(table, target, rounds, folder):
    sys.setswitchinterval(SWITCH_INTERVAL)
    theme.install(QApplication([]))
    window = Window(Preferences(QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)))
    project = window.project
    project.problem.connect(print)
    window.resize(1366, 740)
    window.show()
    settle(window)
    with phase("load the engine", window):
        window.start()
        wait_until(lambda: window.is_built)
    with phase("open the table", window):
        project.open(table, target)
    given = {"n_estimators": rounds, "early_stopping_rounds": None, "max_depth": 6}
    for name, value in given.items():
        project.setup.give(name, value)
    settle(window)

    ratios = []
    for _ in range(3):
        started = time.perf_counter()
        for _ in gb.Run(project.setup.plan.dataset(), **given):
            pass
        headless, started = time.perf_counter() - started, time.perf_counter()
        with phase("train with live plots", window):
            project.train()
            wait_until(lambda: not project.runs.active)
            ratios.append((time.perf_counter() - started) / headless)
    print(f"{'  against headless':<28} median {statistics.median(ratios):.2f}×")

    def move(round):
        project.selection.select_round(round)
        settle(window)

    report_steps("slider, next round", [lambda at=at: move(rounds - at) for at in range(1, 31)])
    report_steps("slider, far jump", [lambda at=at: move(1 + at * 389 % rounds) for at in range(1, 31)])
    with phase("show the Data page", window):
        window.show_page("Data")
    page = window.pages["Data"]
    with phase("show the rows", window):
        page.tabs.setCurrentIndex(1)
    with phase("sort the rows", window):
        page.rows.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)

    def scroll(share):
        page.rows.verticalScrollBar().setValue(round(share * page.rows.verticalScrollBar().maximum()))
        QApplication.processEvents()

    report_steps("scroll the rows", [lambda at=at: scroll(at / 30) for at in range(1, 31)])
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--target", default="y")
    options = parser.parse_args()
    pairs = [(process_seconds(APPEAR), process_seconds("import pandas, xgboost")) for _ in range(3)]
    ours, theirs = map(min, zip(*pairs, strict=True))
    print(f"{'window on screen':<28} {ours:7.2f} s   {ours / theirs:.2f}× importing pandas and xgboost")
    with tempfile.TemporaryDirectory() as folder:
        table = options.table or Path(folder, "generated.parquet")
        if not options.table:
            # In a process of its own, so that the window is measured while it imports pandas.
            subprocess.run([sys.executable, "-c", GENERATE, str(options.rows), table], check=True)
        measure(table, options.target, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
