"""The window by keyboard and by screen reader."""

from itertools import pairwise

import lightgbm
import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QDialog,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

from glassboost_app.unexpected_errors import ErrorDialog
from glassboost_app.widgets.dialog import Dialog

INPUTS = QAbstractButton | QComboBox | QLineEdit | QSlider | QAbstractSpinBox | QPlainTextEdit


def controls_in(window):
    """Without those that Qt makes as parts of another."""
    return [
        each
        for each in window.findChildren(QWidget)
        if each.isVisible()
        and isinstance(each, INPUTS | QTabBar | QAbstractItemView)
        and not isinstance(each, QHeaderView)
        and not isinstance(each.parent(), INPUTS | QTabBar | QAbstractItemView)
        and not each.objectName().startswith("qt_")
    ]


def tab_stops(window):
    stops = []
    has_tabs = not isinstance(window, QDialog) and window.header.tabs.isVisible()
    controls = [each for each in controls_in(window) if each.isEnabled()]
    first = min(controls, key=lambda each: each.mapTo(window, QPoint()).toTuple()[::-1])
    (window.header.tabs if has_tabs else first).setFocus()
    while (stop := window.focusWidget()) not in stops:
        stops.append(stop)
        window.focusNextChild()
    return stops


def goes_back(window, before, after):
    """Whether the eye would have to go up without going right, or left within a line."""
    shared = before.parentWidget()
    while not shared.isAncestorOf(after):
        shared = shared.parentWidget()

    def area(widget):
        while widget.parentWidget() is not shared:
            widget = widget.parentWidget()
        return QRect(widget.mapTo(window, QPoint()), widget.size())

    before, after = area(before), area(after)
    return after.top() < before.bottom() and after.left() < before.right() and not after.intersects(before)


def faults(window):
    def name(widget):
        return f"{type(widget).__name__} {widget.accessibleName()!r} in {type(widget.parent()).__name__}"

    stops = tab_stops(window)
    for each in dict.fromkeys(controls_in(window) + stops):
        if not each.accessibleName():
            yield f"no name: {name(each)}"
        if isinstance(each, INPUTS | QTabBar) and not each.toolTip():
            yield f"no tooltip: {name(each)}"
        is_in_a_group = isinstance(each, QAbstractButton) and each.autoExclusive()
        # A slider beside a box takes no focus: the box does the same job.
        has_a_box = isinstance(each, QSlider) and each.focusPolicy() == Qt.FocusPolicy.ClickFocus
        if each.isEnabled() and each not in stops and not (is_in_a_group or has_a_box):
            yield f"out of Tab's reach: {name(each)}"
    for before, after in pairwise(stops):
        if goes_back(window, before, after):
            yield f"Tab goes back from {name(before)} to {name(after)}"


def test_the_window_fits_a_full_hd_screen_at_200_percent(user, table):
    user.window.resize(960, 510)
    user.open(table, "left")
    user.set(n_estimators=5)
    user.train()
    for title in user.window.pages:
        user.go_to(title)
    assert user.window.size().toTuple() == (960, 510)


def test_every_control_has_a_name_a_tooltip_and_its_place_in_the_tab_order(user, table):
    window = user.window
    user.settle()
    found = dict.fromkeys(faults(window), "Start")
    user.open(table, "left")
    user.set(n_estimators=5, reg_alpha=0)
    user.train()
    user.project.selection.select_row(3, user.run.plan.table)

    def inputs(title):
        user.settle()
        found.update(dict.fromkeys(faults(window), title))

    for title in window.pages:
        page = user.go_to(title)
        inputs(title)
        for tabs in page.findChildren(QTabBar):
            for place in range(tabs.count()):
                tabs.setCurrentIndex(place)
                inputs(f"{title}, {tabs.tabText(place)}")
        if title == "Predict":
            user.click(page.choose)
            user.give_file(table)
            user.wait(lambda page=page: page.scoring.is_current)
            inputs("Predict, with a file")
    for lesson in (page.playground, page.player.course[0]):
        page.open_lesson(lesson)
        inputs(lesson.title)
    assert not found, "\n".join(f"{place}: {fault}" for fault, place in found.items())


def test_so_has_every_control_of_every_dialog(user, table, tmp_path):
    rows = lightgbm.Dataset(np.arange(200.0).reshape(100, 2), np.arange(100) > 50)
    lightgbm.train({"objective": "binary", "verbose": -1}, rows, 2).save_model(tmp_path / "unnamed.txt")
    data = user.open(table, "left", "Data")
    user.train()
    runs = user.go_to("Runs")
    openers = (
        data.change.click,
        data.steps.add_column.click,
        data.steps.add_filter.click,
        runs.delete.click,
        runs.rename.click,
        user.window.menus.help.actions()[0].trigger,
        user.window.close,
        user.window.menus.save.trigger,
        user.window.menus.export.trigger,
        user.window.menus.report.trigger,
        lambda: user.go_to("Predict").wording.click(),
        lambda: ErrorDialog(None, user.window).open(),
        lambda: user.drop(tmp_path / "unnamed.txt"),
        lambda: ((learn := user.go_to("Learn")).open_lesson(learn.playground), learn.export.click()),
    )
    found, seen = [], set()
    for open_it in openers:
        open_it()
        user.settle()
        seen.add(type(dialog := user.dialog()))
        found += [f"{dialog.windowTitle()}: {fault}" for fault in faults(dialog)]
        dialog.reject()
    assert not found, "\n".join(found)
    assert seen == set(Dialog.__subclasses__())
