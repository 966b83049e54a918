"""How quickly the Explain page follows the round slider and edits, and whether it stalls the window.

python tests/benchmarks/explain.py [--rows 300000] [--rounds 1000] [--table FILE --target COLUMN]

It needs a display; on a server, run it under xvfb-run.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings
from PySide6.QtWidgets import QApplication
from window import GENERATE, phase, report_steps, settle, wait_until

from glassboost_app.main import SWITCH_INTERVAL
from glassboost_app.state.preferences import Preferences
from glassboost_app.theme import theme
from glassboost_app.window import Window


def redrawn(view, change):
    """Permutation and the largest errors follow once the slider rests, so they are not waited for."""

    def step():
        loop = QEventLoop()
        view.answer.changed.connect(loop.quit)
        change()
        loop.exec()
        QApplication.processEvents()

    return step


def measure(table, target, rounds, folder):
    sys.setswitchinterval(SWITCH_INTERVAL)
    theme.install(QApplication([]))
    window = Window(Preferences(QSettings(str(folder / "window.ini"), QSettings.Format.IniFormat)))
    project, selection = window.project, window.project.selection
    project.problem.connect(print)
    window.resize(1366, 740)
    window.show()
    window.start()
    wait_until(lambda: window.is_built)
    project.open(table, target)
    settle(window)
    for name, value in {"n_estimators": rounds, "early_stopping_rounds": None, "max_depth": 6}.items():
        project.setup.give(name, value)
    window.show_page("Explain")
    settle(window)
    with phase("train, page in view", window):
        project.train()
        wait_until(lambda: not project.runs.active)
    page = window.pages["Explain"]
    views = [(page.effects, None), (page.effects, 7), (page.importance, None), (page.row, 7)]
    for view, row in views:
        with phase(view.title + ", a row picked" * (row is not None), window):
            selection.select_round(rounds)
            selection.select_row(row)
            page.show_view(view)
        for name, places in (
            ("next round", [rounds - at for at in range(1, 31)]),
            ("far jump", [1 + at * 389 % rounds for at in range(1, 31)]),
        ):
            report_steps(
                f"  slider, {name}",
                [redrawn(view, lambda at=at: selection.select_round(at)) for at in places],
            )
    selection.select_round(rounds)
    settle(window)
    name = next(column.name for column in selection.run.model.schema.columns if column.kind == "number")
    report_steps(
        "  edit a value", [redrawn(page.row, lambda at=at: selection.edit(name, at)) for at in range(30)]
    )
    window.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--table", type=Path)
    parser.add_argument("--target", default="y")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = options.table or Path(folder, "generated.parquet")
        if not options.table:
            subprocess.run([sys.executable, "-c", GENERATE, str(options.rows), table], check=True)
        measure(table, options.target, options.rounds, Path(folder))


if __name__ == "__main__":
    main()
