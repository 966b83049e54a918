"""What the window does for someone who does not know the algorithm."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import glassboost as gb
from glassboost.project import Source
from glassboost_app.cli import main
from glassboost_app.panels.column_table import DIRECTION
from glassboost_app.panels.help import HelpDialog
from glassboost_app.panels.rename_run import RenameDialog
from glassboost_app.panels.sweep import _read, _split


def test_settings_stand_under_headings_and_only_where_they_have_an_effect(user, table):
    form = user.open(table, "left").settings
    assert not any(heading.isVisible() for heading in form.headings.values())
    user.click(form.more)
    fields = form.fields

    def shown(*names):
        user.settle()
        return [fields[name].isVisible() for name in names]

    assert shown("subsample", "top_rate", "max_bin", "cat_smooth") == [True, False, True, True]
    assert form.headings["Size of the trees"].y() < fields["max_depth"].y() < form.headings["Features"].y()
    assert fields["n_jobs"].box.placeholderText() == "every core"
    user.choose(fields["sampling"].choice, "GOSS")
    user.choose(fields["tree_method"].choice, "Exact")
    user.project.setup.set_role("ignored", "plan")
    assert shown("subsample", "top_rate", "max_bin", "cat_smooth") == [False, True, False, False]
    assert [fields[name].label.property("state") for name in ("sampling", "gamma")] == ["given", "automatic"]
    user.set(early_stopping_rounds="off", max_depth="no limit")
    assert [user.project.setup.given[name] for name in ("early_stopping_rounds", "max_depth")] == [None, None]


def test_a_constraint_is_chosen_in_words_and_the_model_obeys_it(user, table, customers):
    columns = user.open(table, "left", "Data").columns
    assert [columns.cells.words(row, DIRECTION) for row in range(5)] == ["", "any", "any", "", ""]
    user.click_cell(columns, 2, DIRECTION)
    user.choose_in_menu("More spend never raises the chance that left is “yes”")  # against the data
    user.project.setup.give("n_estimators", 15)
    chances = user.train().model.predict_proba(customers.iloc[[0] * 50].assign(spend=np.arange(50) * 5))
    assert (np.diff(chances[:, 1]) <= 0).all() and user.run.model.settings.monotone_constraints == {
        "spend": -1
    }
    user.go_to("Data")
    assert columns.cells.words(2, DIRECTION) == "down"
    user.click_cell(columns, 2, DIRECTION)
    user.choose_in_menu("More spend may raise or lower the chance that left is “yes”")
    assert "monotone_constraints" not in user.project.setup.given


def test_a_sweep_gives_a_run_for_each_value_and_a_new_name_follows_everywhere(user, table, tmp_path):
    user.open(table, "left")
    user.set(n_estimators=8)
    page, runs = user.go_to("Runs"), user.project.runs
    user.choose(page.sweep.setting, "Learning rate η")
    user.type(page.sweep.values, "0.01, 11")
    assert "at most 10" in user.message and not runs.all
    user.type(page.sweep.values, "0.01, 0.3, 0.02")
    user.wait(lambda: "is the best" in user.message)
    assert [run.model.settings.learning_rate for run in runs.all] == [0.01, 0.3, 0.02]
    assert user.run.name == "Learning rate 0.3" and page.table.grid.differing[0] == "learning_rate"
    assert "learning_rate" not in user.project.setup.given

    best = user.run
    user.click(page.fork_panel.fork)
    user.settle()
    user.click_cell(page.table, 1, 1)
    heading = user.go_to("Evaluate").heading
    user.go_to("Runs")
    user.press("Ctrl+S")
    user.give_file(tmp_path / "work.gbp")
    QTest.keyClick(page.table, Qt.Key.Key_F2)
    dialog = user.dialog(RenameDialog)
    user.type(dialog.box, "Run 1")
    assert dialog.problem.text() == "Another run has that name."
    user.type(dialog.box, " Run  2 ")
    user.settle()
    assert best.name == user.bar.run.currentText() == "Run 2" and user.project.document.is_unsaved
    assert "from Run 2 at" in page.table.grid.words(3, 1)
    user.go_to("Evaluate")
    assert heading.text().startswith("Run 2 at round")
    assert user.train().name == "Run 3"
    user.press("Ctrl+S")
    user.settle()
    saved = gb.load_project(tmp_path / "work.gbp").runs
    assert (saved[1].name, saved[3].origin[0]) == ("Run 2", "Run 2")


def test_stop_ends_a_sweep(user, table):
    user.open(table, "left")
    page = user.go_to("Runs")
    user.project.runs.set_speed(20)
    user.click(page.sweep.start)
    user.wait(lambda: user.run and user.run.rounds)
    assert not page.sweep.start.isEnabled()
    user.click(user.bar.stop)
    user.wait(page.sweep.start.isEnabled)
    assert [run.name for run in user.project.runs.all] == ["Depth 1"]


@pytest.mark.parametrize(
    ("name", "typed", "values"),
    [
        ("max_depth", "2,4,no limit", [2, 4, None]),
        ("max_depth", "2 4", [2, 4]),
        ("n_estimators", "50, 1,000,", [50, 1000]),
        ("learning_rate", "0,1; 0,25", [0.1, 0.25]),
        ("grow_policy", "Depth-wise,leafwise", ["depthwise", "leafwise"]),
        ("first_order", "off, on", [False, True]),
    ],
)
def test_typed_values(name, typed, values):
    assert [_read(name, each) for each in _split(typed)] == values


def test_a_wrong_choice_is_refused_in_the_words_of_the_window():
    with pytest.raises(ValueError, match=r"Growth must be one of .*Leaf-wise.*, not “2”"):
        _read("grow_policy", "2")


def test_the_sweep_command_saves_the_best(table, tmp_path, capsys):
    more = ["--vary", "learning-rate=0.001,0.3", "--n-estimators", "8", "-o", str(tmp_path / "m.gbm")]
    assert main(["sweep", str(table), "--target", "left", *more]) == 0
    assert "Best by Log loss: --learning-rate 0.3" in capsys.readouterr().out
    assert gb.load(tmp_path / "m.gbm").settings.learning_rate == 0.3


def test_a_click_on_a_heading_sorts_the_whole_scored_file(user, table, customers, tmp_path):
    model = gb.train(customers, "left", n_estimators=10)
    model.save(tmp_path / "m.gbm")
    user.drop(tmp_path / "m.gbm")
    page = user.go_to("Predict")
    page.scoring.choose(Source(table))
    rows, chances = page.results.rows, model.predict_proba(customers)[:, 1]
    user.wait(lambda: page.scoring.is_current)
    header, column = rows.horizontalHeader(), rows.grid.headings.index("probability_yes")
    for first in (chances.argmin(), chances.argmax()):
        user.click(header.viewport(), QPoint(header.sectionViewportPosition(column) + 20, 8))
        user.wait(lambda: page.scoring.is_current)
        assert rows.grid.row_heading(0) == f"{first + 1:,}"
    user.click_cell(rows, 0, 0)
    assert user.project.picked.name == f"Row {first + 1:,} of customers.csv"
    user.go_to("Predict")
    user.choose(page.reasons, "1 for each row")
    user.wait(lambda: page.scoring.is_current)
    assert rows.grid.row_heading(0) == "1" and header.sortIndicatorSection() == -1


def test_help_has_its_topics_and_names_the_pages_in_their_order(user, tmp_path):
    user.settle()
    user.window.menus.log_file = tmp_path / "<b>.log"
    user.press("F1")
    dialog = user.dialog(HelpDialog)
    guide = dialog.page.toPlainText().split("\n")
    assert [line for line in guide if line in user.window.pages] == list(user.window.pages)
    wanted = {"Glossary": "SHAP value", "Keyboard shortcuts": "Ctrl+R", "About": str(tmp_path / "<b>.log")}
    for action in user.window.menus.help.actions()[1:]:
        action.trigger()
        assert wanted[action.text()] in dialog.page.toPlainText()
    assert gb.__version__ in dialog.page.toPlainText()
