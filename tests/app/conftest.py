import base64
import os
import threading
import warnings
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QMimeData, QPoint, QPointF, QSettings, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit

import glassboost as gb
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.preferences import Preferences
from glassboost_app.theme import theme
from glassboost_app.window import Window

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Report(HTMLParser):
    """The tags, links, pictures and words of a report."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.pictures, self.words = set(), [], {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        self.links += [given[name] for name in ("src", "href") if name in given]
        if tag == "img":
            self.pictures[given["alt"]] = base64.b64decode(given["src"].partition(",")[2])

    def handle_data(self, data):
        self.words += data + "|"


class User:
    """Works the window with the mouse and the keyboard."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.project, self.bar = qtbot, window, window.project, window.run_bar

    @property
    def run(self):
        return self.project.selection.run

    @property
    def message(self):
        return self.window.messages.label.text() if self.window.messages.isVisible() else ""

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)

    def settle(self):
        self.wait(
            lambda: (
                self.window.is_built
                and self.project.jobs.idle
                and all(each.settled for each in self.window.findChildren(LatestResult))
            )
        )
        QApplication.sendPostedEvents()  # Qt shows a widget that was just added only on its next turn

    def click(self, widget, at=None):
        assert widget.isVisible() and widget.isEnabled()
        QTest.mouseClick(widget, LEFT, PLAIN, widget.rect().center() if at is None else at)

    def click_cell(self, view, row, column, inset=12):
        index = view.model().index(row, column)
        view.scrollTo(index)
        cell = view.visualRect(index)
        self.click(view.viewport(), QPoint(cell.left() + inset, cell.center().y()))

    def choose(self, choice, label):
        assert choice.isVisible() and choice.isEnabled() and choice.findText(label) >= 0
        choice.showPopup()
        choice.view().setCurrentIndex(choice.model().index(choice.findText(label), 0))
        QTest.keyClick(choice.view(), Qt.Key.Key_Return)

    def choose_in_menu(self, label):
        menu = QApplication.activePopupWidget()
        action = next(action for action in menu.actions() if action.text() == label)
        self.click(menu, menu.actionGeometry(action).center())

    def type(self, box, words, enter=True):
        if not enter:  # only the active window has a focus to leave in the box
            self.window.activateWindow()
            self.wait(self.window.isActiveWindow)
        box.setFocus()
        box.selectAll()
        QTest.keyClick(box, Qt.Key.Key_Delete)
        QTest.keyClicks(box, words)
        if enter:
            QTest.keyClick(box, Qt.Key.Key_Return)

    def press(self, keys):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        QTest.keySequence(self.window, QKeySequence(keys))
        self.wait(lambda: self.window.is_built)  # the keys may have led to a new page

    def dialog(self, kind=QDialog):
        def shown():
            return [each for each in self.window.findChildren(kind) if each.isVisible()]

        self.wait(shown)
        return shown()[0]

    def give_file(self, path):
        box = self.dialog(QFileDialog).findChild(QLineEdit, "fileNameEdit")
        box.setText(str(path))
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def drop(self, path):
        data, copy = QMimeData(), Qt.DropAction.CopyAction
        data.setUrls([QUrl.fromLocalFile(str(path))])
        with warnings.catch_warnings(action="ignore"):  # newer Qt wants a QPointF, which older Qt refuses
            entering = QDragEnterEvent(QPoint(9, 9), copy, data, LEFT, PLAIN)
        QApplication.sendEvent(self.window, entering)
        QApplication.sendEvent(self.window, QDropEvent(QPointF(9, 9), copy, data, LEFT, PLAIN))
        self.settle()

    def open_tab(self, tabs, title):
        place = [tabs.tabText(each) for each in range(tabs.count())].index(title)
        self.click(tabs, tabs.tabRect(place).center())
        self.settle()

    def go_to(self, title):
        self.open_tab(self.window.header.tabs, title)
        return self.window.pages[title]

    def page(self, title):
        """Return a page with its widgets, without going to it."""
        self.wait(lambda: self.window.pages)
        self.window.prepare_page(title)
        self.wait(lambda: self.window.is_built)
        return self.window.pages[title]

    def open(self, path, target, page="Train"):
        self.drop(path)
        shown = self.go_to(page)
        self.choose(shown.target.target, target)
        self.settle()
        return shown

    def find_row(self, words):
        self.type(self.window.pages["Explain"].finder, words)
        self.settle()

    def edit_value(self, name, words):
        table = self.window.pages["Explain"].row.values
        self.click_cell(table, [value.name for value in table.values.listed].index(name), 1)
        self.type(table.editor, words) if hasattr(table.editor, "text") else self.choose(table.editor, words)
        self.settle()

    def export_report(self, path):
        self.click(self.go_to("Evaluate").report)
        self.click(self.dialog().save)
        self.give_file(path)
        return Report(path)

    def set(self, **settings):
        form = self.window.pages["Train"].settings
        if any(name not in form.fields or not form.fields[name].isVisible() for name in settings):
            self.click(form.more)
        for name, value in settings.items():
            self.type(form.fields[name].box, str(value))

    def train(self):
        self.click(self.bar.train)
        self.settle()
        return self.run


@pytest.fixture(scope="session")
def themed_app(qapp):
    gb.warm_up()
    theme.install(qapp)
    return qapp


@pytest.fixture
def launch(themed_app, qtbot, tmp_path):
    """Opens windows that share their preferences, and checks that they leave no thread behind."""
    windows = []

    def open_window(recovery_folder=None):
        store = QSettings(str(tmp_path / "window.ini"), QSettings.Format.IniFormat)
        window = Window(Preferences(store), recovery_folder)
        windows.append(window)
        if not window.isFullScreen():
            window.setWindowState(Qt.WindowState.WindowNoState)
            window.resize(1366, 740)
        window.show()
        window.start()
        return User(qtbot, window)

    yield open_window
    for window in windows:
        window.close_without_asking()
        window.deleteLater()
    assert not [thread for thread in threading.enumerate() if thread.name == "glassboost-job"]


@pytest.fixture
def user(launch):
    return launch()


@pytest.fixture
def read_report():
    return Report


@pytest.fixture
def customers():
    random = np.random.default_rng(0)
    rows = 1000
    age, spend = random.integers(18, 80, rows), random.gamma(2, 30, rows).round(2)
    plan = random.choice(["basic", "plus", "family"], rows)
    risk = (45 - age) / 10 + 1.5 * (plan == "basic") + spend / 60 - 1.5
    left = np.where(risk + random.logistic(size=rows) > 0, "yes", "no")
    codes = [f"C{number:05}" for number in random.permutation(rows)]
    return pd.DataFrame({"customer": codes, "age": age, "spend": spend, "plan": plan, "left": left})


@pytest.fixture
def write(tmp_path):
    def write_table(frame, name="customers.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write_table


@pytest.fixture
def table(write, customers):
    return write(customers)
