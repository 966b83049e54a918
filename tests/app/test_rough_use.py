"""For a long walk: WALK_STEPS=5000 WALK_SEED=1 python start.py test -k random_walk"""

import gc
import os
import random
import weakref

import numpy as np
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
    QSlider,
    QTabBar,
    QWidget,
)

from glassboost.evaluation.reporting import learning_curves
from glassboost.project.plan import FEATURE, IGNORED, TIME_ONLY
from glassboost_app.plots.chart import Chart
from glassboost_app.widgets.question import QuestionDialog

STEPS, SEED = int(os.environ.get("WALK_STEPS", 300)), int(os.environ.get("WALK_SEED", 0))
BETWEEN_CHECKS = 100
CONTROLS = QAbstractButton | QComboBox | QLineEdit | QSlider | QTabBar | QAbstractItemView | Chart


def _body(control):
    return control.body if isinstance(control, Chart) else control


class Walker:
    """Works whatever control is in view, and changes the ground under it."""

    def __init__(self, user, tables, folder):
        self.user, self.tables, self.dice = user, tables, random.Random(SEED)
        project, bar, dice, saved = user.project, user.bar, self.dice, folder / "walk.gbp"
        setup = project.setup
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
        ]
        self.actions = [
            *[self.work_a_control] * 16,
            *[lambda: user.window.show_page(dice.choice(list(user.window.pages)))] * 3,
            *[button.click for button in (bar.train, bar.train, bar.pause, bar.step, bar.stop)],
            lambda: [button.click() for button in (bar.stop, bar.train) * 2],
            lambda: bar.slider.setValue(dice.randint(1, 60)),
            lambda: project.runs.all and project.selection.select_run(dice.choice(project.runs.all)),
            *[lambda: dice.choice(self.upheavals)()] * 2,
        ]

    def step(self):
        self.dice.choice(self.actions)()
        self.user.qtbot.wait(self.dice.choice([0, 0, 1, 15]))
        self.answer()

    def work_a_control(self):
        user, dice = self.user, self.dice
        widgets = user.window.pages[user.project.page].findChildren(QWidget)
        controls = [each for each in widgets if isinstance(each, CONTROLS) and _body(each).isVisible()]
        control = dice.choice([each for each in controls if each.isEnabled()] or [user.bar.run])
        if isinstance(control, QComboBox):
            if control.count() and control.isVisible():
                user.choose(control, control.itemText(dice.randrange(control.count())))
        elif isinstance(control, QLineEdit):
            user.type(control, dice.choice(["", "0", "1", "3", "0.3", "-1", "none", "<b>"]))
        else:
            body = _body(control)
            area = body.viewport() if hasattr(body, "viewport") else body
            at = QPoint(dice.randint(1, max(area.width(), 1)), dice.randint(1, max(area.height(), 1)))
            QTest.mouseClick(area, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, at)

    def answer(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        for dialog in self.user.window.findChildren(QDialog):
            if not dialog.isVisible():
                continue
            if isinstance(dialog, QuestionDialog):
                next(iter(dialog.buttons.values())).click()
            elif isinstance(dialog, QFileDialog) and dialog.acceptMode() == QFileDialog.AcceptMode.AcceptOpen:
                box = dialog.findChild(QLineEdit, "fileNameEdit")
                box.setText(str(self.dice.choice(self.tables)))
                QTest.keyClick(box, Qt.Key.Key_Return)
            else:
                dialog.reject()

    def check(self):
        """Once at rest, the pages show the selected run, and nothing that came before it."""
        user, pages, selection = self.user, self.user.window.pages, self.user.project.selection
        user.project.runs.stop()
        pages["Tune"].search.state.stop()
        user.go_to("Train")
        self.answer()
        user.settle()
        train, model = user.go_to("Train"), user.run and user.run.model  # a bag may be stopped without one
        is_bag = bool(model and user.run.is_bagged)
        if is_bag:  # its board hides the charts, which are of one member
            user.open_tab(train.tabs, "Member")
        loss = train.loss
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
        """Random settings and roles soon allow no run at all."""
        project = self.user.project
        project.start_afresh(self.tables[0])
        self.user.settle()
        project.setup.set_role("target", "left")
        project.setup.give("n_estimators", 60)
        self.user.window.pages["Tune"].search.amount.setValue(1)
        self.user.go_to("Train")
        self.user.train()


def test_a_random_walk_leaves_no_error_or_stale_chart(user, write, customers, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
    other = customers[["spend", "plan", "age", "left"]][:120].rename(columns={"age": "years"})
    walker = Walker(user, [write(customers[:300]), write(other, "other.csv")], tmp_path)
    user.settle()
    for title in user.window.pages:  # so that the hidden ones hear of every upheaval too
        user.page(title)
    for _ in range(STEPS // BETWEEN_CHECKS):
        walker.start_afresh()
        for _ in range(BETWEEN_CHECKS):
            walker.step()
        walker.check()
    assert not caplog.text  # a job's unexpected error is logged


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
