"""Visits every page on a large table, and prints the longest stall of the window in each action."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from driving import STALLS, jumps, phase, read_options, ready_window, rest, settle, train
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabBar

from glassboost.project import Source
from glassboost_app.panels import export_report
from glassboost_app.panels.step_dialog import StepDialog
from glassboost_app.theme import theme

LIMIT_MS = 50
GENERATE = """
import sys, numpy as np, pandas as pd
random, rows = np.random.default_rng(0), int(sys.argv[1])
x = random.standard_normal((rows, 25), np.float32)
signal = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3:12].sum(axis=1) / 3
pd.DataFrame(x).add_prefix("x").assign(
    region=random.choice(["north", "east", "south", "west"], rows),
    shop=np.char.add("shop ", random.integers(0, 500, rows).astype(str)),
    day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 730, rows), "D"),
    y=(signal + random.logistic(size=rows) > 0).astype(int),
).to_parquet(sys.argv[2])
"""


class Tour:
    """Works the window as a user does: one action at a time, each after the last has been painted."""

    def __init__(self, window, folder):
        self.window, self.project, self.folder = window, window.project, Path(folder)

    @contextmanager
    def action(self, name):
        with phase(name, self.window):
            yield
            settle(self.window)
            rest(0.25)  # some work starts only after a pause

    def each(self, name, change, values):
        with self.action(name):
            for value in values:
                change(value)
                settle(self.window)

    def open_page(self, title, note=""):
        with self.action(f"{title}{note}"):
            self.window.show_page(title)
        return self.window.pages[title]

    def every_view(self, rounds):
        for title in self.window.pages:
            page = self.open_page(title)
            tabs = getattr(page, "tabs", None)
            count = tabs.count() if isinstance(tabs, QTabBar) and tabs.isVisible() else 0
            for place in [*range(1, count), 0]:
                name = f"{title}, {tabs.tabText(place)}" if count else title
                if count:
                    with self.action(name):
                        tabs.setCurrentIndex(place)
                if page.shows_runs:
                    self.each(f"{name}: slider", self.project.selection.select_round, jumps(rounds)[1:3])

    def data(self):
        page = self.open_page("Data")
        names = [each.name for each in self.project.setup.columns()]
        with self.action("Data: sort the rows"):
            page.tabs.setCurrentIndex(1)
            settle(self.window)
            page.rows.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
        bar = page.rows.verticalScrollBar()
        self.each("Data: scroll the rows", bar.setValue, [bar.maximum() * at // 5 for at in range(6)])
        page.tabs.setCurrentIndex(0)
        self.each("Data: pick columns", page.columns.pick, names[-5:])
        first, second = names[:2]
        texts = {
            page.steps.add_column: [f"[{first}] / [{second}]", f"if([{first}] > 0, 'high', 'low')"],
            page.steps.add_filter: [f"[{first}] > -3"],
        }
        for button, formulas in texts.items():
            with self.action(f"Data: {button.accessibleName()}"):
                button.click()
            dialog = next(each for each in self.window.findChildren(StepDialog) if each.isVisible())
            self.each(f"Data: {button.accessibleName()}, preview", dialog.editor.setPlainText, formulas)
            with self.action(f"Data: {button.accessibleName()}, save"):
                dialog.save.click()

    def files(self):
        project, run = self.project, self.project.selection.run
        page = self.open_page("Predict", " again")
        with self.action("Predict: score the table"):
            page.scoring.choose(Source(project.table_files[0]))
        with self.action("write the report"):
            export_report.write(project, run.in_use(run.rounds), run.plan, True, self.folder / "report.html")
        with self.action("save the project"):
            project.document.save(self.folder / "project.gbp")
        with self.action("open the project"):
            project.open(self.folder / "project.gbp")

    def experiments(self):
        page = self.open_page("Tune", " again")
        page.tabs.setCurrentIndex(1)
        with self.action("Tune: cross-validate"):
            page.folds.state.start(2)

    def sizes(self):
        display = self.project.display
        self.open_page("Train", " again")
        self.each("text size", display.set_text_size, [110, 125, None])
        with self.action("start presenting"):
            display.present(True)
        self.each("presenting: every page", self.window.show_page, self.window.pages)
        with self.action("end presenting"):
            display.present(False)
        self.each("switch the theme", theme.choose, ["dark", "light"])

    def course(self):
        page = self.open_page("Learn", " again")
        player = page.player
        stops = sum(len(step.rounds) for lesson in player.course for step in lesson.steps)
        with self.action("Learn: open the playground"):
            page.open_lesson(page.playground)
        self.each("Learn: move a control", lambda depth: player.change("max_depth", depth), [3, 6, 1])
        for note in ("", ", presented"):
            with self.action(f"Learn: open a lesson{note}"):
                page.open_lesson(player.course[0])
            self.each(f"Learn: Next through the course{note}", player.advance, [1] * (stops - 1))
            with self.action(f"Learn: {'end' if note else 'start'} presenting"):
                self.project.display.present(not note)


def main():
    options = read_options(__doc__, rows=1_000_000, rounds=100)
    with tempfile.TemporaryDirectory() as folder, ready_window(options, GENERATE) as window:
        tour = Tour(window, folder)
        tour.data()
        tour.open_page("Train", ", empty")
        train("train", window)
        tour.every_view(options.rounds)
        for title in ("Runs", "Evaluate", "Explain", "Trees"):
            tour.open_page(title, " again")
            train(f"train, with {title} in view", window)
        for part in (tour.experiments, tour.files, tour.course, tour.sizes):
            part()
    over = sorted((name for name in STALLS if STALLS[name] > LIMIT_MS), key=STALLS.get, reverse=True)
    print(f"\n{len(over)} of {len(STALLS)} actions stalled for over {LIMIT_MS} ms")
    for name in over:
        print(f"  {name:<42} {STALLS[name]:4.0f} ms")


if __name__ == "__main__":
    main()
