"""For a long walk: WALK_STEPS=5000 WALK_SEED=1 python start.py test -k random_walk"""

import gc
import os
import random
import weakref
from itertools import cycle

import lightgbm
import numpy as np
import pandas as pd
from PySide6.QtCore import QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from glassboost.data import Formula, RowFilter
from glassboost.evaluation.reporting import learning_curves
from glassboost.project.plan import FEATURE, IGNORED, TIME_ONLY
from glassboost_app.plots.chart import Chart
from glassboost_app.state.steps import all_steps
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.question import QuestionDialog

STEPS, SEED = int(os.environ.get("WALK_STEPS", 300)), int(os.environ.get("WALK_SEED", 0))
BETWEEN_CHECKS = 50
TEXT_BOXES = QLineEdit | QPlainTextEdit
CONTROLS = QAbstractButton | QComboBox | TEXT_BOXES | QSlider | QTabBar | QAbstractItemView | Chart
WORDS = ["", "0", "1", "3", "0.3", "-1", "none", "<b>", "rate", "age > 30", "spend / age", "{value}"]
SHAPING = [
    Formula("rate", "spend / age"),
    Formula("big", "rate > 1"),
    RowFilter("age > 25"),
    RowFilter("plan = 'basic'"),
    RowFilter("age > 200"),
]
SMALL_BAG = {"n_bags": 2, "n_estimators": 4}
SMALL_FOREST = {"preset": "random_forest", "n_bags": 3, "n_estimators": 1}
# What each stretch of the walk begins with: the roles, the formulas and filters, and the settings.
STARTS = [
    ({"left": "target", "note": FEATURE}, [], {}),
    ({"bill": "target", "joined": "time"}, SHAPING[:3], {}),
    ({"big": "target"}, SHAPING[:3], SMALL_FOREST),
    ({"bill": "target"}, [], {"preset": "best", **SMALL_BAG}),
    ({"left": "target"}, [], None),  # the imported model
    ({"plan": "target", "joined": "time"}, SHAPING[:1], SMALL_BAG),
]


def _body(control):
    return control.body if isinstance(control, Chart) else control


def _is_open(dialog):
    return isValid(dialog) and dialog.isVisible()


class Walker:
    """Works whatever control is in view, and changes the ground under it."""

    def __init__(self, user, tables, imported, folder):
        self.user, self.tables, self.dice = user, tables, random.Random(SEED)
        self.imported, self.starts = imported, cycle(STARTS)
        project, bar, dice, saved = user.project, user.bar, self.dice, folder / "walk.gbp"
        setup, steps = project.setup, project.steps

        def to_a_step(change):
            if listed := all_steps(setup.plan):
                change(dice.randrange(len(listed)))

        def save_the_model():
            if user.run and user.run.model:
                project.save_model(user.run.in_use(project.selection.model_round), folder / "walk.gbm")

        self.upheavals = [
            lambda: project.document.save(saved),
            lambda: project.open(saved),
            lambda: project.open(dice.choice(tables), "plan"),
            lambda: project.opener.read_again(missing=dice.choice([(), ("plus",)])),
            lambda: setup.set_role("target", dice.choice(["plan", "spend", "left"])),
            lambda: setup.set_role(
                dice.choice([FEATURE, IGNORED, "weight", "group", "time", TIME_ONLY]),
                dice.choice(setup.plan.table.columns),
            ),
            lambda: setup.set_task(dice.choice(["regression", "count", "multiclass"])),
            lambda: setup.revise(validation=dice.choice([0.0, 0.2])),
            lambda: steps.put(None, dice.choice(SHAPING)),
            lambda: dice.choice([steps.undo, steps.redo])(),
            lambda: to_a_step(dice.choice([steps.switch, steps.remove])),
            lambda: setup.give_all(dice.choice([SMALL_BAG, SMALL_FOREST])),
            lambda: project.open(dice.choice([imported, folder / "walk.gbm"])),
            save_the_model,
        ]
        self.actions = [
            *[lambda: self.work_a_control(user.window.pages[project.page])] * 16,
            *[lambda: self.work_a_control(user.window.pages[project.page], QTabBar)] * 3,
            *[lambda: user.window.show_page(dice.choice(list(user.window.pages)))] * 3,
            *[button.click for button in (bar.train, bar.train, bar.pause, bar.step, bar.stop)],
            lambda: [button.click() for button in (bar.stop, bar.train) * 2],
            lambda: bar.slider.setValue(dice.randint(1, 60)),
            lambda: project.runs.all and project.selection.select_run(dice.choice(project.runs.all)),
            *[lambda: dice.choice(self.upheavals)()] * 3,
        ]

    def step(self):
        self.dice.choice(self.actions)()
        self.user.qtbot.wait(self.dice.choice([0, 0, 1, 15]))
        self.answer()

    def work_a_control(self, holder, kinds=CONTROLS):
        user, dice = self.user, self.dice
        # A file dialog within a dialog is left alone: it would save under any name, in any folder.
        widgets = [each for each in holder.findChildren(QWidget) if each.window() is holder.window()]
        controls = [each for each in widgets if isinstance(each, kinds) and _body(each).isVisible()]
        control = dice.choice([each for each in controls if each.isEnabled()] or [user.bar.run])
        if isinstance(control, QComboBox):
            if control.count() and control.isVisible():
                user.choose(control, control.itemText(dice.randrange(control.count())))
        elif isinstance(control, TEXT_BOXES):
            user.type(control, dice.choice(WORDS))
        elif isinstance(control, QTabBar) and control.count():
            user.click(control, control.tabRect(dice.randrange(control.count())).center())
        else:
            body = _body(control)
            area = body.viewport() if hasattr(body, "viewport") else body
            at = QPoint(dice.randint(1, max(area.width(), 1)), dice.randint(1, max(area.height(), 1)))
            QTest.mouseClick(area, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, at)

    def answer(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        for dialog in self.user.window.findChildren(QDialog):
            if not _is_open(dialog):
                continue
            if isinstance(dialog, QuestionDialog):
                next(iter(dialog.buttons.values())).click()
            elif isinstance(dialog, QFileDialog) and dialog.acceptMode() == QFileDialog.AcceptMode.AcceptOpen:
                box = dialog.findChild(QLineEdit, "fileNameEdit")
                box.setText(str(self.dice.choice(self.tables)))
                QTest.keyClick(box, Qt.Key.Key_Return)
            elif isinstance(dialog, Dialog):
                self.fill_in(dialog)
            else:
                dialog.reject()

    def fill_in(self, dialog):
        """Work a dialog until one of its buttons closes it, or give up."""
        for _ in range(8):
            if _is_open(dialog):
                self.work_a_control(dialog)
                self.user.qtbot.wait(self.dice.choice([0, 5]))
        for each in [*dialog.findChildren(QDialog), dialog] if _is_open(dialog) else ():
            each.reject()

    def check(self):
        """Once at rest, the pages show the selected run, and nothing that came before it."""
        user, pages, selection = self.user, self.user.window.pages, self.user.project.selection
        user.project.display.present(False)  # which hides the pages' tabs
        user.project.runs.stop()
        pages["Tune"].search.state.stop()
        user.go_to("Train")
        self.answer()
        user.settle()
        train, model = user.go_to("Train"), user.run and user.run.model  # a bag may be stopped without one
        is_bag = bool(model and user.run.is_bagged)
        if is_bag:  # its board hides the charts, which are of one member
            user.open_tab(train.tabs, "Member")
        elif train.tabs.isVisible():  # so may the list of generated features, and hidden charts are not drawn
            user.open_tab(train.tabs, "Charts")
        loss = train.loss
        if model and model.source:  # it has no curves of its own, and is measured on the open table
            scores = user.run.scores
            assert loss.has_picture == bool(scores)
            if scores:
                assert loss.round == selection.round
                np.testing.assert_array_equal(loss.losses["validation"], scores.loss.values)
            return
        assert loss.has_picture == bool(user.run and (model or not user.run.is_bagged))
        if loss.has_picture:
            name = "This member" if selection.sequence.is_member else selection.sequence.name
            assert loss.round == selection.round and loss.caption.text().startswith(f"{name} ·")
            assert is_bag or name == user.run.name
            reported = learning_curves(selection.sequence.model if is_bag else model)["train_loss"].values
            np.testing.assert_array_equal(loss.losses["train"], reported)
            page = user.go_to("Evaluate")
            if page.scores.scores.rows:
                assert page.heading.text().startswith(user.run.name)
            else:  # random settings may hold out no rows, and the page must say so
                assert "rows" in page.message.text()

    def start_afresh(self):
        """Begin a stretch with a new model, and return it. Random settings and roles soon allow no run."""
        user, project = self.user, self.user.project
        roles, shaping, settings = next(self.starts)
        self.answer()  # a job may have left a question, whose answer opens another project
        user.settle()
        project.start_afresh(self.tables[0])
        user.settle()
        for step in shaping:
            project.steps.put(None, step)
        for name, role in ({"note": IGNORED} | roles).items():
            project.setup.set_role(role, name)
        project.setup.give_all({"n_estimators": 60} | (settings or {}))
        user.window.pages["Tune"].search.amount.setValue(1)
        user.go_to("Train")
        user.drop(self.imported) if settings is None else user.train()
        assert user.run and user.run.model, (roles, user.message)
        user.go_to(self.dice.choice(["Data", "Explain", "Evaluate", "Evaluate", "Predict", "Runs"]))
        return user.run.model


def test_a_random_walk_leaves_no_error_or_stale_chart(user, write, customers, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
    rows, dice = customers[:400], np.random.default_rng(0)
    words = ["we", "spoke", "about", "the", "price", "and", "her", "plans", "for", "next", "year"]
    rows = rows.assign(
        joined=pd.Timestamp("2024-01-01") + pd.to_timedelta(dice.permutation(len(rows)), "D"),
        note=[" ".join(dice.choice(words, 7)) + " cancel" * (each == "yes") for each in rows["left"]],
        bill=(rows["spend"] / rows["age"] + dice.normal(0, 0.05, len(rows))).round(2),
    )
    other = customers[["spend", "plan", "age", "left"]][:120].rename(columns={"age": "years"})
    theirs = lightgbm.Dataset(rows[["age", "spend"]], rows["left"] == "yes")
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, theirs, 8)
    booster.save_model(tmp_path / "model.txt")
    walker = Walker(user, [write(rows), write(other, "other.csv")], tmp_path / "model.txt", tmp_path)
    models = []
    user.settle()
    for title in user.window.pages:  # so that the hidden ones hear of every upheaval too
        user.page(title)
    for _ in range(STEPS // BETWEEN_CHECKS):
        models.append(walker.start_afresh())
        for _ in range(BETWEEN_CHECKS):
            walker.step()
        walker.check()
    assert not caplog.text  # a job's unexpected error is logged
    assert {"word", "arithmetic"} <= {feature.kind for model in models for feature in model.features}
    assert all(
        any(getattr(model, name) for model in models) for name in ("where", "bag", "source", "intervals")
    )


def test_deleted_runs_leave_nothing_behind(user, table, request):
    user.open(table, "left")
    user.set(n_estimators=5)
    user.train()

    def train_look_and_delete():
        run = user.train()
        for title, page in user.window.pages.items():
            if not page.stands_alone:
                user.go_to(title)
        user.go_to("Train")
        remains = [weakref.ref(each) for each in (run, run.run, run.model)]
        user.project.runs.discard(run)
        user.settle()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        return remains, len(user.window.findChildren(QObject))

    train_look_and_delete()  # pages make some of their parts on first use
    gc.disable()  # a run may be gigabytes, and a full collection is rare
    request.addfinalizer(gc.enable)
    first, objects = train_look_and_delete()
    _, objects_later = train_look_and_delete()
    assert [each() for each in first] == [None] * 3
    assert objects_later == objects


def test_a_model_that_reads_no_column_shows_on_every_page(user, write, customers, caplog):
    table = write(customers[["left"]].assign(country="UK"))
    train = user.open(table, "left")
    user.project.setup.set_role(FEATURE, "country")
    user.train()
    assert "reads no column" in train.gains.message.text()
    user.project.selection.select_row(0, user.run.plan.table)
    for title in user.window.pages:
        for tabs in user.go_to(title).findChildren(QTabBar):
            for place in range(tabs.count()):
                tabs.setCurrentIndex(place)
                user.settle()
                user.window.grab()
    assert not caplog.text  # a job's unexpected error is logged
