"""The text size and presentations, on the pages with real data, and the keys on each system."""

import warnings
from itertools import combinations

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, QRect, QSettings, QSize, Qt, QTranslator, QUrl
from PySide6.QtGui import QAction, QContextMenuEvent, QDragEnterEvent, QDragMoveEvent, QDropEvent, QScreen
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from glassboost_app.panels.help import HelpDialog
from glassboost_app.plots.chart import Chart
from glassboost_app.state.preferences import Preferences
from glassboost_app.widgets import keys
from glassboost_app.widgets.basics import Choice
from glassboost_app.widgets.magnifier import focused_widget
from glassboost_app.window import Window

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def area_of(user, widget):
    """Return where a widget is drawn in the window."""
    corners = (widget.mapToGlobal(each) for each in (QPoint(), QPoint(widget.width(), widget.height())))
    return QRect(*map(user.window.mapFromGlobal, corners))


def click(user, widget, at=None):
    """Click where the widget is on the screen, rather than sending the click to it."""
    place = user.window.mapFromGlobal(widget.mapToGlobal(at or widget.rect().center()))
    QTest.mouseClick(user.window.windowHandle(), LEFT, PLAIN, place)
    user.settle()


def type_keys(user, *typed):
    for key in typed:
        QTest.keyClick(user.window.windowHandle(), key)
    user.settle()


def test_no_charts_or_lists_overlap_at_the_largest_text_size(user, table):
    user.open(table, "left")
    user.set(n_estimators=3)
    user.train()
    user.project.display.set_text_size(400)
    for title in ("Runs", "Evaluate", "Explain"):
        page = user.go_to(title)
        for place in range(page.tabs.count()):
            page.tabs.setCurrentIndex(place)
            user.settle()
            for kind in (Chart, Choice):
                parts = [each for each in page.findChildren(kind) if each.isVisible()]
                areas = [QRect(each.mapTo(page, QPoint()), each.size()) for each in parts]
                assert not any(a.intersects(b) for a, b in combinations(areas, 2)), page.tabs.tabText(place)
                assert all(area.right() < page.width() for area in areas), page.tabs.tabText(place)


def test_larger_text_magnifies_every_page_which_still_works(user, table, write, customers, launch):
    window, train = user.window, user.open(table, "left")
    normal = area_of(user, user.bar.train).size()
    for _ in range(2):
        user.press("Ctrl+=")
    assert user.message == "Text size: 125%" and window.size() == QSize(1366, 740)
    assert area_of(user, user.bar.train).width() == pytest.approx(1.25 * normal.width(), abs=2)

    user.project.setup.give("n_estimators", 7)
    click(user, train.settings.fields["max_depth"].box)
    type_keys(user, "2", Qt.Key.Key_Tab)
    assert train.settings.isAncestorOf(focused_widget())
    visited = []
    while QApplication.focusWidget() is not window.header.tabs and len(visited) < 100:
        visited.append(focused_widget())
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Tab)
    assert visited[-1] is user.bar.speed and len(set(visited)) == len(visited)
    type_keys(user, Qt.Key.Key_Tab)
    assert focused_widget() is train.target.target
    click(user, user.bar.train)
    assert (user.run.rounds, user.run.model.settings.max_depth) == (7, 2)
    click(user, train.loss.canvas, train.loss.to_pixels(3, train.loss.losses["train"][3]).toPoint())
    assert user.project.selection.round == 3

    click(user, train.loss.export_button)
    menu = QApplication.activePopupWidget()
    corner = train.loss.export_button.mapToGlobal(QPoint())
    assert menu.font().pixelSize() == 16 and abs(menu.y() - corner.y()) < 40
    user.choose_in_menu("Copy picture")
    assert QApplication.clipboard().image().size() == 2 * train.loss.size()

    click(user, user.bar.speed)
    popup = QApplication.activePopupWidget()
    assert window.screen().geometry().contains(popup.geometry()) and popup.height() >= 4 * 30
    popup.close()

    for title in window.pages:
        page = user.go_to(title)
        assert window.rect().adjusted(0, 0, 2, 2).contains(area_of(user, page)), title
        assert area_of(user, page).width() >= window.width()

    runs = user.go_to("Runs")
    click(user, runs.table.viewport(), QPoint(90, 10))
    type_keys(user, Qt.Key.Key_Delete)
    assert user.dialog().parent() is window and QApplication.activeModalWidget()
    user.dialog().reject()

    data, copy, view = QMimeData(), Qt.DropAction.CopyAction, window.magnifier.view.viewport()
    data.setUrls([QUrl.fromLocalFile(str(write(customers[:50], "other.csv")))])
    with warnings.catch_warnings(action="ignore"):  # newer Qt wants a QPointF, which older Qt refuses
        moves = [
            kind(QPoint(600, 300), copy, data, LEFT, PLAIN) for kind in (QDragEnterEvent, QDragMoveEvent)
        ]
    for event in (*moves, QDropEvent(QPointF(600, 300), copy, data, LEFT, PLAIN)):
        QApplication.sendEvent(view, event)
    user.settle()
    assert window.header.table.text() == "other.csv"

    for _ in range(3):
        user.press("Ctrl++")
    assert user.message == "Text size: 148%, the largest that fits this window"
    assert user.project.display.text_size == 150
    user.press("Ctrl+-")
    later = launch()
    later.settle()
    assert later.window.magnifier.zoom == 1.25
    user.press("Ctrl+0")
    assert area_of(user, user.bar.train).size() == normal and user.bar.window() is window


def test_a_presentation_leads_from_real_data_to_a_lesson_and_back(user, table):
    window, display, train = user.window, user.project.display, user.open(table, "left")
    user.set(n_estimators=5)
    user.train()
    user.press("F5")
    assert window.isFullScreen()
    window.showNormal()
    window.resize(1920, 1080)
    user.settle()
    assert window.magnifier.zoom == pytest.approx(1920 / 1120) and window.header.leave.isVisible()
    user.press("Left")
    assert user.project.selection.round == 4
    click(user, train.tree.expand_button)
    type_keys(user, Qt.Key.Key_Escape)
    assert train.loss.isVisible() and display.is_presenting

    user.press("Ctrl+9")
    learn = window.pages["Learn"]
    click(user, learn.contents.cards["Fit a curve"])
    assert learn.presentation.isVisible() and window.header.isHidden()
    assert window.magnifier.zoom == pytest.approx(1080 / 520)
    chart, rows = learn.presentation.step_view.chart_grid.chart("fit"), 80
    point = QPointF(*(each[0] for each in chart.pixels(*chart.toy.train.iloc[0]))).toPoint()
    view, place = window.magnifier.view.viewport(), chart.canvas.mapToGlobal(point)
    QTest.mouseClick(view, Qt.MouseButton.RightButton, PLAIN, view.mapFromGlobal(place))
    QApplication.sendEvent(
        view, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, view.mapFromGlobal(place), place)
    )
    user.settle()
    assert len(chart.toy.y) == rows - 1
    type_keys(user, Qt.Key.Key_Right)
    assert (learn.player.place, user.project.selection.round) == (1, 4)

    user.press("Ctrl+2")
    assert train.isVisible() and window.header.isVisible()
    user.press("Ctrl+-")
    assert window.magnifier.zoom == 1.5
    type_keys(user, Qt.Key.Key_Escape)
    assert not display.is_presenting and not window.isFullScreen() and not window.magnifier.is_magnifying
    assert user.go_to("Learn").step_view.isVisible()


@pytest.mark.parametrize(("screen", "is_maximized"), [((1366, 728), True), ((1920, 1040), False)])
def test_the_first_window_fits_the_screen_with_its_frame(
    themed_app, qtbot, tmp_path, monkeypatch, screen, is_maximized
):
    monkeypatch.setattr(QScreen, "availableSize", lambda _: QSize(*screen))
    window = Window(Preferences(QSettings(str(tmp_path / "new.ini"), QSettings.Format.IniFormat)))
    qtbot.addWidget(window)
    assert window.isMaximized() == is_maximized
    assert window.width() < screen[0] and window.height() + 40 <= screen[1]


class MacNames(QTranslator):
    """Makes Qt write the modifiers as it does on macOS."""

    def translate(self, context, words, *_):
        return {"Ctrl": "⌘", "Meta": "⌃", "Shift": "⇧"}.get(words) if context == "QShortcut" else None

    def isEmpty(self):
        return False


def test_macos_gets_its_own_keys_and_their_names(launch, table, monkeypatch, request):
    QApplication.installTranslator(names := MacNames())
    request.addfinalizer(lambda: QApplication.removeTranslator(names))
    monkeypatch.setattr(keys, "REPLACED", keys.ON_MACOS)
    user = launch()
    user.open(table, "left", "Data").steps.add_column.click()
    tips = [each.toolTip() for each in user.dialog().findChildren(QWidget)]
    user.dialog().reject()
    for title in user.window.pages:
        user.page(title)
    tips += [each.toolTip() for each in user.window.findChildren(QWidget)]
    tips += map(user.window.header.tabs.tabToolTip, range(len(user.window.pages)))
    user.press("F1")
    (dialog := user.dialog(HelpDialog)).tabs.show_tab("Keyboard shortcuts")
    words = "\n".join([*tips, dialog.page.toPlainText()])
    assert "Ctrl" not in words and all(each in words for each in ("(⌘+R)", "⌃+Space", "⌃+Tab", "(⌘+⇧+M)"))
    dialog.reject()

    taken = [each.toString() for action in user.window.findChildren(QAction) for each in action.shortcuts()]
    assert len(taken) == len(set(taken)) and not set(taken) & set(keys.ON_MACOS)
    user.press("Meta+Tab")
    assert user.window.pages["Train"].isVisible()
