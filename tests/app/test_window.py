import os
import shutil
import subprocess
import sys

import pytest
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost.kernels import cache
from glassboost.kernels.boosting import boost
from glassboost_app.state.engine import COMPILING, COMPILING_AGAIN
from glassboost_app.theme import theme

LAUNCH = """
import sys
import glassboost
from PySide6 import QtCore, QtGui, QtWidgets
from PySide6.QtCore import QSettings
from glassboost_app import main, window

QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, sys.argv[1])
start, import_pages = window.Window.start, window._import_pages

def look_and_import_pages():
    # This thread goes on to use every Qt class, and one that two threads make at once crashes PySide.
    print("unmade", unmade())
    return import_pages()

def unmade():
    return any(name not in vars(each) for each in (QtCore, QtGui, QtWidgets) for name in dir(each))

def start_and_close_in_mid_run(self):
    assert self.isVisible() and unmade()
    print("loaded", [name for name in ("pandas", "numba", "pyqtgraph") if name in sys.modules])
    self.project.setup.give("n_estimators", 1_000_000)
    self.project.setup.give("early_stopping_rounds", None)
    self.project.problem.connect(lambda message: (print(message), self.close_without_asking()))

    def close_once_training():
        if self.project.selection.round > 1 and self.isVisible():
            print(self.project.selection.run.status.value)
            self.close_without_asking()

    self.project.selection.changed.connect(close_once_training)
    glassboost.Run  # or importing numba would give the classes a head start
    start(self)

window.Window.start, window._import_pages = start_and_close_in_mid_run, look_and_import_pages
sys.exit(main.main(sys.argv[2:]))
"""


def test_it_shows_before_the_slow_imports_and_closes_cleanly_in_mid_run(themed_app, table, tmp_path):
    command = [sys.executable, "-c", LAUNCH, tmp_path, table, "--target", "LEFT", "--train"]
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert result.stdout.splitlines() == ["loaded []", "unmade False", "training"]
    assert result.returncode == 0 and "Traceback" not in result.stderr


def test_the_first_launch_says_that_it_compiles_and_then_trains(launch, table, monkeypatch):
    monkeypatch.setattr(cache, "is_warm", lambda: False)
    user = launch()
    assert user.window.header.activity.text() == COMPILING
    user.project.open(table, "left", train=True)
    user.settle()
    assert user.run.rounds and not user.window.header.activity.isVisible()


@pytest.mark.parametrize("can_be_mended", [True, False])
def test_a_damaged_kernel_is_compiled_by_a_child_and_not_by_the_window(
    launch, tmp_path, monkeypatch, can_be_mended
):
    copy = tmp_path / "cache" / cache.cache_folder().name
    shutil.copytree(cache.cache_folder(), copy, ignore=shutil.ignore_patterns(".*"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(copy.parent))
    monkeypatch.setattr(cache, "unwritten", {})
    for file in copy.glob("boosting.boost-*"):
        file.unlink()
        file.touch() if can_be_mended else file.mkdir()
    assert cache.is_warm() and not boost.is_cached
    user = launch()
    user.wait(lambda: user.window.header.activity.text() == COMPILING_AGAIN)
    user.settle()
    assert boost.is_cached and len(cache.unwritten) == (not can_be_mended)


@pytest.mark.parametrize("name", ["empty.csv", "noise.parquet", "noise.gbm", "absent.csv"])
def test_a_bad_file_gets_a_message_and_the_work_stays(user, table, tmp_path, name):
    page = user.open(table, "left")
    run = user.train()
    if name != "absent.csv":
        (tmp_path / name).write_bytes(bytes(range(256)) * name.startswith("noise"))
    user.drop(tmp_path / name)
    assert name in user.message and "unexpected" not in user.message
    assert user.run is run and user.project.setup.plan.table.name == table.name and page.loss.has_picture


def test_a_wrong_target_on_the_command_line_still_opens_the_table(user, table):
    user.project.open(table, "lefft", train=True)
    user.settle()
    assert "lefft" in user.message and user.window.pages["Data"].isVisible() and not user.project.runs.all


def test_another_table_stops_the_run_and_keeps_it_in_the_list(user, table, write, customers):
    page = user.open(table, "left")
    user.set(n_estimators=1_000_000, early_stopping_rounds="none")
    user.click(user.bar.train)
    user.wait(lambda: user.run.rounds)
    user.open(write(customers.drop(columns="age"), "other.csv"), "spend")
    assert not page.loss.has_picture
    user.choose(user.bar.run, "Run 1 · customers.csv")
    user.settle()
    assert "age" in page.shap.names


def test_the_next_launch_offers_the_recent_file(launch, table):
    first = launch()
    first.press("Ctrl+O")
    first.give_file(table)
    first.window.close()
    second = launch()
    second.click(second.window.start_page.recent[0])
    second.settle()
    assert second.window.header.table.text() == table.name


def test_the_next_launch_has_the_same_layout(launch, table):
    first = launch()
    first.click(first.open(table, "left").settings.more)
    first.press("F11")
    first.window.close_without_asking()
    second = launch()
    assert second.window.isFullScreen()
    assert second.open(table, "left").settings.fields["subsample"].isVisible()


def test_all_tabs_fit_a_small_screen_and_keys_lead_through_them(user, table):
    user.open(table, "left", "Data")
    header, titles = user.window.header, list(user.window.pages)
    assert user.window.width() == 1366
    for widget in (header.tabs, header.table, header.size_label):
        assert widget.width() >= widget.sizeHint().width()
    user.press("Ctrl+Shift+Tab")
    assert user.window.pages[titles[-1]].isVisible()
    user.press("Ctrl+Tab")
    assert user.window.pages[titles[0]].isVisible()
    keys = [each.toString() for action in user.window.findChildren(QAction) for each in action.shortcuts()]
    assert len(keys) == len(set(keys))  # Qt obeys neither of two that clash


def test_cells_pasted_from_a_spreadsheet_become_the_table(user):
    QApplication.clipboard().setText("x\ty\n1\t2,5\n2\t3,8\n3\t6,2\n")
    user.press("Ctrl+V")
    user.settle()
    assert user.project.setup.plan.table.frame["y"].tolist() == [2.5, 3.8, 6.2]


def test_the_charts_follow_the_theme(user, table):
    page = user.open(table, "left")
    user.train()
    lightness = {}
    for name in ("dark", "light"):
        theme.choose(name)
        lightness[name] = [
            chart.body.grab().toImage().pixelColor(1, 1).lightness() for chart in page.charts.charts
        ]
    assert max(lightness["dark"]) < 60 and min(lightness["light"]) > 200


def test_a_refusal_goes_once_its_cause_is_mended(user, table):
    user.drop(table)
    area = user.window.pages["Data"].size()
    user.click(user.bar.train)
    user.settle()
    assert "Choose the target" in user.message and user.window.pages["Data"].size() == area
    user.choose(user.go_to("Train").target.target, "left")
    assert not user.message
    user.set(learning_rate=-1)
    user.settle()
    assert "-1" in user.message
    user.set(learning_rate=0.2)
    assert not user.message


def test_a_saved_model_opens_at_the_round_that_it_was_saved_with(user, customers, tmp_path):
    model = gb.train(customers[:200], "left", validation=customers[200:], n_estimators=60, learning_rate=0.5)
    model.save(tmp_path / "late.gbm")
    user.drop(tmp_path / "late.gbm")
    assert user.run.best_round < user.project.selection.round == model.rounds == 60
    user.press("Ctrl+M")
    assert user.dialog().rounds.checkedId() == 60
