"""Formula columns and filters on the Data page."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QPushButton

import glassboost as gb
from glassboost.data import Formula, RowFilter
from glassboost_app.panels.column_table import KIND, ROLE
from glassboost_app.panels.step_dialog import StepDialog
from glassboost_app.panels.steps import EDIT, EFFECT, REMOVE, SWITCH, TEXT
from glassboost_app.state import recovery

Key = Qt.Key


@pytest.fixture
def page(user, write, customers):
    customers.loc[:49, "plan"] = None
    customers["days late"] = np.random.default_rng(3).integers(0, 60, len(customers))
    return user.open(write(customers), "left", "Data")


def write_step(user, words=None, name=None):
    """Type into the open dialog, and wait for its preview."""
    dialog = user.dialog(StepDialog)
    if name is not None:
        dialog.name.selectAll()
        QTest.keyClicks(dialog.name, name)
    if words is not None:
        dialog.editor.selectAll()
        QTest.keyClicks(dialog.editor, words)
        dialog.editor.popup.hide()
    user.settle()
    return dialog


def add(user, page, words, name=None):
    user.click(page.steps.add_filter if name is None else page.steps.add_column)
    user.click(write_step(user, words, name).save)
    user.settle()


def click_step(user, page, place, column):
    user.click_cell(page.steps.list, place, column)
    user.settle()


def listed(page, column=TEXT):
    return [page.steps.cells.words(row, column) for row in range(page.steps.cells.rows)]


def line(page, name):
    return next(each for each in page.columns.cells.lines if each.name == name)


def set_role(user, page, name, role):
    user.click_cell(page.columns, page.columns.cells.lines.index(line(page, name)), ROLE)
    user.choose_in_menu(role)
    user.settle()


def click_bar(user, page, label, action):
    bar = list(page.chart.table()["values"]).index(label)
    user.click(page.chart.canvas.viewport(), page.chart.band(bar, 60, 80).center().toPoint())
    user.choose_in_menu(action)
    user.settle()


def underlined(dialog):
    return [each.cursor.selectedText() for each in dialog.editor.extraSelections()]


def test_a_formula_is_previewed_added_and_trained_on(user, page, customers):
    user.click(page.steps.add_column)
    dialog = write_step(user, "spend / age", "per year")
    assert dialog.cells.headings == ["per year", "spend", "age"]
    assert float(dialog.cells.words(2, 0)) == pytest.approx(customers.spend[2] / customers.age[2], 1e-5)
    assert dialog.chart.table()["rows"].sum() == 1000
    QTest.keyClick(dialog.editor, Key.Key_Return)
    user.settle()
    assert listed(page) == ["per year = spend / age"] and page.chart.title.text() == "per year"
    assert line(page, "per year").formula == "spend / age" and not page.codes.isVisible()
    assert user.window.isWindowModified()
    assert page.target.target.findText("per year") > 0 and page.split.roles["time"].findText("per year") > 0
    user.click_cell(page.columns, 6, KIND)
    assert QApplication.activePopupWidget() is None
    user.project.setup.give("monotone_constraints", {"per year": 1})
    model = user.train().model
    assert model.formulas == {"per year": "spend / age"}
    assert model.settings.monotone_constraints == {"per year": 1}


def test_names_are_completed(user, page):
    user.click(page.steps.add_column)
    dialog = user.dialog(StepDialog)
    editor = dialog.editor
    dialog.activateWindow()
    editor.setFocus()
    user.wait(editor.hasFocus)

    def type_and_pick(words, *keys):
        for key in (*words, *keys):  # while the list is open, the keys go to it
            QTest.keyClick(editor.popup if editor.popup.isVisible() else editor, key)

    type_and_pick("rou", Key.Key_Tab)
    assert dialog.usage.text().startswith("round(x, digits)")
    type_and_pick("days la", Key.Key_Return)
    type_and_pick(" + [sp", Key.Key_Tab)
    type_and_pick(" + lo", Key.Key_Down, Key.Key_Return)
    type_and_pick("age)) & 'sp")
    assert editor.formula == "round([days late] + spend + log10(age)) & 'sp" and not editor.popup.isVisible()
    type_and_pick("' & pl", Key.Key_Escape)
    assert dialog.isVisible() and not editor.popup.isVisible()
    user.choose(dialog.insert_column, "days late")
    assert editor.formula.endswith("pl [days late]")
    type_and_pick("", Key.Key_Escape)
    assert not dialog.isVisible() and not listed(page)


def test_a_mistake_is_underlined_and_cannot_be_saved(user, page):
    user.click(page.steps.add_column)
    dialog = user.dialog(StepDialog)
    dialog.editor.insertPlainText("'😀😀' & plna & 'x'")
    QTest.keyClick(dialog.editor, Key.Key_Return)  # before it has been checked
    user.settle()
    assert underlined(dialog) == ["plna"] and "Did you mean 'plan'?" in dialog.status.text()
    assert dialog.isVisible() and not dialog.save.isEnabled()
    assert underlined(write_step(user, "age + ")) == ["+"]
    write_step(user, "age + 1", "Spend")
    assert "already a column named 'spend'" in dialog.status.text() and not underlined(dialog)
    dialog.name.clear()
    QTest.keyClick(dialog.editor, Key.Key_Return)
    user.settle()
    assert listed(page) == ["formula_1 = age + 1"]


def test_filters_are_counted_and_the_page_describes_the_kept_rows(user, page, customers):
    user.click(page.steps.add_filter)
    assert not write_step(user, "age > 200").save.isEnabled()
    dialog, adults = write_step(user, "age >= 30"), customers[customers.age >= 30]
    assert dialog.status.text().startswith(f"Keeps {len(adults)} of 1,000 rows")
    user.click(dialog.save)
    user.click(page.steps.add_filter)
    dialog, kept = write_step(user, "plan = 'plus'"), adults[adults.plan == "plus"]
    assert f"missing in {adults.plan.isna().sum()} rows" in dialog.status.text()
    user.click(dialog.save)
    user.settle()
    assert listed(page, EFFECT) == [
        f"leaves out {1000 - len(adults)} rows",
        f"leaves out {len(adults) - len(kept)} rows",
    ]
    assert user.window.header.size_label.text() == f"{len(kept)} of 1,000 rows × 6 columns"
    assert sum(page.split.bar.rows.values()) == len(kept) == sum(line(page, "age").summary.counts)
    user.open_tab(page.tabs, "Rows")
    assert page.rows.cells.rows == len(kept) and page.rows.cells.row_heading(0) == str(kept.index[0] + 1)
    user.click(page.rows.horizontalHeader().viewport(), QPoint(20, 10))
    user.settle()
    user.click_cell(page.rows, 0, 0)
    assert user.project.selection.row == kept.customer.idxmin()
    click_step(user, page, 1, SWITCH)
    assert page.rows.cells.rows == len(adults) and listed(page, EFFECT)[1] == "off"
    assert user.train().model.where == ["age >= 30"]


def test_a_click_on_a_bar_filters_and_keeps_the_missing_rows(user, page, customers):
    user.click_cell(page.columns, 3, 0)
    click_bar(user, page, "basic", "Leave out basic")
    assert user.project.setup.summary.description.rows == (customers.plan != "basic").sum()
    click_bar(user, page, "(missing)", "Leave out missing values")
    assert listed(page) == ["plan != 'basic' or plan is missing", "plan is not missing"]
    user.click_cell(page.columns, 1, 0)
    bars = page.chart.table()
    click_bar(user, page, bars["values"][2], "Keep this and above")
    assert user.project.setup.summary.description.rows == bars["rows"][2:].sum()


def test_a_formula_that_another_step_reads_stays(user, page):
    add(user, page, "spend / age", "ratio")
    add(user, page, "ratio < 3")
    plan = user.project.setup.plan
    for column, verb in ((SWITCH, "switched off"), (REMOVE, "removed")):
        click_step(user, page, 0, column)
        assert f"cannot be {verb}, because the filter 'ratio < 3' reads it" in user.message
    click_step(user, page, 0, EDIT)
    dialog = write_step(user, "upper(plan)")
    assert "would break the filter 'ratio < 3'" in dialog.status.text() and not dialog.save.isEnabled()
    dialog.reject()
    assert user.project.setup.plan is plan
    for place in (1, 0, 1):
        click_step(user, page, place, SWITCH)
    assert "cannot be switched on" in user.message and listed(page, SWITCH) == ["off", "off"]


def test_a_new_name_keeps_the_role_the_constraint_and_later_steps(user, page):
    setup = user.project.setup
    add(user, page, "spend / age", "ratio")
    add(user, page, "[days late] > 30", "late")
    add(user, page, "ratio < 3")
    user.choose(page.target.target, "late")
    user.settle()
    user.choose(page.target.positive, "False")
    setup.give("monotone_constraints", {"ratio": 1})
    for place, name in enumerate(["per year", "overdue"]):
        click_step(user, page, place, TEXT)
        user.click(write_step(user, name=name).save)
        user.settle()
    assert listed(page)[2] == "[per year] < 3" and page.target.target.currentText() == "overdue"
    assert setup.given["monotone_constraints"] == {"per year": 1} and setup.positive_class is False
    set_role(user, page, "age", "ignored")
    for _ in range(2):
        user.press("Ctrl+Z")
    user.settle()
    assert listed(page)[2] == "ratio < 3" and setup.plan.target == "late" and setup.positive_class is False
    assert setup.given["monotone_constraints"] == {"ratio": 1} and setup.plan.role_of("age") == "ignored"


def test_undo_brings_back_a_removed_formula_with_all_that_went_with_it(user, page):
    setup = user.project.setup
    assert not page.steps.undo.isEnabled()
    add(user, page, "spend / age", "ratio")
    add(user, page, "age / 10", "importance")
    set_role(user, page, "importance", "weight")
    setup.give("monotone_constraints", {"ratio": -1})
    click_step(user, page, 0, SWITCH)
    assert setup.chosen and not setup.given["monotone_constraints"]
    click_step(user, page, 0, REMOVE)
    click_step(user, page, 0, REMOVE)
    assert not listed(page) and "no weight column now" in user.message
    user.choose(page.split.subsets["test"], "None")
    assert "Undo removing the formula" in page.steps.undo.toolTip()
    for _ in range(3):
        user.click(page.steps.undo)
    assert setup.plan.column_with("weight") == "importance" and setup.plan.test == 0
    assert setup.given["monotone_constraints"] == {"ratio": -1}
    user.press("Ctrl+Shift+Z")
    assert listed(page, SWITCH) == ["off", "on"]
    add(user, page, "age > 20")
    assert not page.steps.redo.isEnabled()


def test_the_columns_that_the_target_reads_are_ignored_until_they_are_made_features(user, page):
    add(user, page, "[days late] > 30", "late")
    add(user, page, "[days late] / 7", "weeks")
    user.choose(page.target.target, "late")
    user.settle()
    assert line(page, "days late")[1:3] == ("ignored", "The target's formula reads it.")
    assert "'weeks' reads 'days late'" in page.target.problem.text() and page.target.problem.isVisible()
    assert any("would leak" in each.text() for each in page.findings.findChildren(QLabel))
    user.click(next(each for each in page.findings.findChildren(QPushButton) if each.isVisible()))
    user.settle()
    assert line(page, "weeks").role == "ignored" and not page.target.problem.isVisible()
    set_role(user, page, "days late", "feature")
    assert "days late" in user.train().run.dataset.train.features


def test_a_formula_of_the_target_is_added_as_ignored_and_can_replace_it(user, page):
    user.choose(page.target.target, "spend")
    user.click(page.steps.add_column)
    dialog = write_step(user, "log(spend)", "log spend")
    assert "will be ignored" in dialog.status.text()
    user.click(dialog.save)
    user.settle()
    assert line(page, "log spend").role == "ignored" and not page.target.problem.isVisible()
    user.choose(page.target.target, "log spend")
    assert "spend" not in user.train().run.dataset.train.features


def test_a_positive_class_goes_when_a_filter_no_longer_leaves_two_classes(user, page):
    user.choose(page.target.target, "plan")
    add(user, page, "plan != 'family'")
    user.choose(page.target.positive, "basic")
    click_step(user, page, 0, REMOVE)
    assert "Positive class" in user.message and user.project.setup.task == "multiclass"
    assert not page.target.problem.isVisible()


def test_a_new_reading_switches_off_the_steps_that_no_longer_work_and_says_so(user, page):
    add(user, page, "spend / age", "ratio")
    add(user, page, "spend * 2", "double")
    add(user, page, "ratio < 3")
    set_role(user, page, "double", "weight")
    user.click_cell(page.columns, 1, KIND)
    user.choose_in_menu("category")
    user.settle()
    assert listed(page, SWITCH) == ["off", "on", "off"] and line(page, "double").role == "weight"
    assert "Switched off the formula 'ratio'" in user.message and "the filter 'ratio < 3'" in user.message
    click_step(user, page, 0, SWITCH)
    assert listed(page, EFFECT)[0] == "has a mistake"
    user.press("Ctrl+Z")
    assert user.train().model.formulas == {"double": "spend * 2"}


def test_a_new_version_keeps_the_steps_that_work_and_another_table_none(user, page, write, customers):
    add(user, page, "[days late] > 30", "late")
    add(user, page, "spend * 2", "double")
    add(user, page, "age > 20")
    user.choose(page.target.target, "late")
    user.drop(write(customers.assign(double=1.0)[:800], "later.csv"))
    plan = user.project.setup.plan
    assert (
        plan.steps == (Formula("late", "[days late] > 30"), RowFilter("age > 20")) and plan.target == "late"
    )
    assert "Switched off the formula 'double'. There is already a column" in user.message
    assert "days late" not in plan.roles and not page.steps.undo.isEnabled()
    user.drop(write(customers[["age"]].add_prefix("other "), "other.csv"))
    assert not listed(page) and "no formulas or filters" in user.message


def test_steps_are_unsaved_work_that_the_recovery_copy_and_the_project_keep(
    launch, table, tmp_path, monkeypatch
):
    monkeypatch.setattr(recovery, "CHECK_MS", 20)
    monkeypatch.setattr(recovery, "DUTY", 10)
    user = launch(tmp_path / "recovery")
    page = user.open(table, "left", "Data")
    add(user, page, "spend / age", "ratio")
    add(user, page, "ratio < 3")
    user.press("Ctrl+Shift+S")
    user.give_file(path := tmp_path / "steps.gbp")
    user.wait(lambda: not list(tmp_path.glob("recovery/*/work.gbp")))
    assert not user.window.isWindowModified()
    click_step(user, page, 1, SWITCH)
    assert user.window.isWindowModified()
    user.wait(lambda: list(tmp_path.glob("recovery/*/work.gbp")))
    copy = gb.load_project(next(tmp_path.glob("recovery/*/work.gbp")))
    assert copy.plan.where == (RowFilter("ratio < 3", is_on=False),)
    user.press("Ctrl+Z")
    assert not user.window.isWindowModified()
    user.drop(path)
    assert listed(page) == ["ratio = spend / age", "ratio < 3"] and not page.steps.undo.isEnabled()
