"""How quickly each page follows the round slider and a node is inspected, and how long training stalls.

python tests/benchmarks/inspecting.py TABLE TARGET [--rounds 1000] [--depth 6]

It needs a display; on a server, run it under xvfb-run.
"""

import argparse
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings
from PySide6.QtWidgets import QApplication
from window import phase, settle, wait_until

from glassboost_app.main import SWITCH_INTERVAL
from glassboost_app.state.preferences import Preferences
from glassboost_app.theme import theme
from glassboost_app.window import Window

MOVES = 30
SLIDER_MS, INSPECTION_MS = 50, 200  # the targets


def report(name, target, window, changes, follower=None):
    """Time each change, from an idle window until the follower's result is painted."""
    times = []
    for change in changes:
        loop, started = QEventLoop(), time.perf_counter()
        if follower:
            follower.changed.connect(loop.quit)
        change()
        if follower:
            loop.exec()
        QApplication.processEvents()
        times.append(1000 * (time.perf_counter() - started))
        settle(window)
    median, slowest = statistics.median(times), max(times)
    print(f"  {name:<30} median {median:4.0f} ms, slowest {slowest:4.0f} ms (target {target})")


def measure(table, target, rounds, depth, folder):
    sys.setswitchinterval(SWITCH_INTERVAL)
    theme.install(QApplication([]))
    window = Window(Preferences(QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)))
    project, selection, pages = window.project, window.project.selection, window.pages
    project.problem.connect(print)
    window.resize(1366, 740)
    window.show()
    window.start()
    wait_until(lambda: window.is_built)
    project.open(table, target)
    settle(window)
    for name, value in {"n_estimators": rounds, "early_stopping_rounds": None, "max_depth": depth}.items():
        project.setup.give(name, value)

    def moves(places):
        return [partial(window.run_bar.slider.setValue, place) for place in places]

    steps, jumps = range(rounds // 2, rounds // 2 + MOVES), [1 + at * 389 % rounds for at in range(MOVES)]
    trees = pages["Trees"]
    followers = {
        "Train": pages["Train"].view,
        "Explain": pages["Explain"].effects.answer,
        "Runs": None,
        "Trees": trees.listing,
    }
    for title, follower in followers.items():
        window.show_page(title)
        settle(window)
        with phase(f"{title}: training", window):
            project.train()
            wait_until(lambda: not project.runs.active)
        report("slider, next round", SLIDER_MS, window, moves(steps), follower)
        report("slider, far jump", SLIDER_MS, window, moves(jumps), follower)
    report("inspect the root, next round", INSPECTION_MS, window, moves(steps), trees.inspector.answer)
    report("inspect the root, far jump", INSPECTION_MS, window, moves(jumps), trees.inspector.answer)
    count = len(trees.listing.result.tree.nodes)
    clicks = [partial(selection.select_node, node) for node in range(1, count, max(count // MOVES, 1))]
    report("inspect a clicked node", INSPECTION_MS, window, clicks, trees.inspector.answer)
    selection.select_row(7)
    settle(window)
    report("slider, with a row's path", SLIDER_MS, window, moves(steps), trees.listing)
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("target")
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--depth", type=int, default=6)
    options = parser.parse_args()
    if options.rounds < 2 * MOVES:
        parser.error(f"--rounds must be at least {2 * MOVES}")
    with tempfile.TemporaryDirectory() as folder:
        measure(options.table, options.target, options.rounds, options.depth, Path(folder))


if __name__ == "__main__":
    main()
