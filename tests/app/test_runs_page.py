from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest


@pytest.fixture
def page(user, table):
    user.open(table, "left")
    user.set(n_estimators=20, subsample=0.8)
    user.train()
    return user.go_to("Runs")


def pick_round(user, page, round_):
    at = page.curves.to_pixels(round_).toPoint()
    at.setY(round(page.curves.area.center().y()))
    user.click(page.curves.canvas.viewport(), at)
    user.settle()


def fork(user, page, **settings):
    form = page.fork_panel.settings
    if not all(form.fields[name].isVisible() for name in settings):
        user.click(form.more)
    for name, value in settings.items():
        user.type(form.fields[name].box, str(value))
    user.click(page.fork_panel.fork)
    user.settle()


def cells(page, heading):
    grid = page.table.grid
    return [grid.words(row, grid.headings.index(heading)) for row in range(grid.rows)]


def answer(user, label):
    user.click(user.dialog().buttons[label])
    user.settle()


def test_a_fork_with_nothing_changed_repeats_the_run(user, page):
    pick_round(user, page, 7)
    assert page.fork_panel.fork.text() == "Fork from round 7"
    fork(user, page)
    curves = page.curves.table()
    assert len(curves) == 21 and curves["Run 1"].tolist() == curves["Run 2"].tolist()
    assert page.differences.text() == "Their settings are the same."


def test_a_fork_keeps_the_first_trees_and_the_list_marks_what_changed(user, page):
    pick_round(user, page, 7)
    fork(user, page, learning_rate=0.5)
    curves, grid = page.curves.table(), page.table.grid
    assert (curves["Run 1"] == curves["Run 2"]).tolist() == [True] * 8 + [False] * 13
    assert cells(page, "Status") == ["finished", "finished · from Run 1 at 7"]
    assert cells(page, "Learning rate η") == ["0.04", "0.5"] and grid.differing == ["learning_rate"]
    assert cells(page, "Best") == [str(curves[name].argmin()) for name in ("Run 1", "Run 2")]
    assert [float(cell) for cell in cells(page, "Validation loss")] == pytest.approx(
        [curves["Run 1"].min(), curves["Run 2"].min()], abs=1e-4
    )
    marked = [(row, at) for row in (0, 1) for at in range(len(grid.headings)) if grid.stands_out(row, at)]
    assert marked == [(0, grid.headings.index("Learning rate η"))]
    assert "loss" not in page.fork_panel.settings.fields and "max_bin" not in page.fork_panel.settings.fields


def test_a_fork_from_the_last_round_trains_on(user, page):
    pick_round(user, page, 20)
    fork(user, page, max_depth=2)
    assert user.run.rounds == 120


def test_a_fork_from_where_patience_ran_out_trains_on(user, page):
    fork(user, page, n_estimators=500, early_stopping_rounds=3, learning_rate=1)
    last = user.run.rounds
    pick_round(user, page, last)
    fork(user, page, learning_rate=0.01)
    assert last < 500 and user.run.rounds == last + 100


def test_a_wrong_fork_is_refused_and_nothing_is_lost(user, page):
    pick_round(user, page, 7)
    fork(user, page, n_estimators=5)
    assert "7 that the fork keeps" in user.message
    fork(user, page, n_estimators=30, learning_rate="fast")
    assert "learning_rate must be" in user.message
    user.choose(page.fork_panel.settings.fields["sampling"].choice, "GOSS")
    fork(user, page, learning_rate=0.2, subsample=0.5)
    assert "cannot go with sampling='goss'" in user.message and cells(page, "Run") == ["Run 1"]
    assert user.project.selection.round == 7 and page.fork_panel.fork_setup.given["learning_rate"] == 0.2


def test_continuing_gives_the_run_that_more_rounds_would_have(user, page):
    user.type(page.fork_panel.more.lineEdit(), "10")
    user.click(page.fork_panel.extend)
    user.settle()
    assert cells(page, "Trained") == ["30"]
    user.go_to("Train")
    user.set(n_estimators=30)
    user.train()
    user.go_to("Runs")
    curves = page.curves.table()
    assert np.array_equal(curves["Run 1"], curves["Run 2"]) and not page.table.grid.differing


def test_the_list_selects_a_run_and_its_box_hides_the_curve(user, page):
    fork(user, page, gamma=1)
    user.click_cell(page.table, 0, 1)
    assert user.run.name == "Run 1"
    user.click_cell(page.table, 1, 0)
    assert user.run.name == "Run 1" and list(page.curves.table()) == ["round", "Run 1"]
    QTest.keyClick(page.table, Qt.Key.Key_Down)
    QTest.keyClick(page.table, Qt.Key.Key_Space)
    assert user.run.name == "Run 2" and list(page.curves.table()) == ["round", "Run 1", "Run 2"]
    user.choose(page.curves.measure, "Validation AUC")
    assert page.curves.table()["Run 2"].tolist() == user.run.model.history.validation_score.tolist()


def test_runs_of_another_target_are_listed_but_not_overlaid(user, page):
    user.choose(user.go_to("Train").target.target, "spend")
    user.settle()
    user.train()
    user.go_to("Runs")
    assert cells(page, "Data") == ["left in customers.csv", "spend in customers.csv"]
    assert (
        list(page.curves.table()) == ["round", "Run 2"] and "not shown: 1 run" in page.curves.caption.text()
    )


def test_the_columns_and_roles_in_which_runs_differ_are_named(user, page):
    setup = user.project.setup
    setup.use(setup.plan.without("plan"))
    user.train()
    user.go_to("Runs")
    assert page.differences.text().startswith("They differ in the column 'plan'")
    assert cells(page, "Columns") == ["with plan", "without plan"]
    assert page.table.grid.stands_out(0, page.table.grid.headings.index("Columns"))
    setup.use(setup.plan.with_role("feature", "plan").with_role("ignored", "age"))  # as many columns as Run 2
    user.train()
    setup.use(replace(setup.plan.with_role("weight", "age"), seed=1))
    user.train()
    user.go_to("Runs")
    assert cells(page, "Columns")[1:3] == ["without plan; with age", "without age; with plan"]
    assert cells(page, "Weight") == ["none", "none", "none", "age"]
    assert (
        all(each in page.differences.text() for each in ("the weight column", "the split"))
        and "seed 1" in cells(page, "Split")[3]
    )


def test_losses_with_other_class_weights_are_labelled_and_not_overlaid(user, page):
    user.project.setup.give("class_weight", "balanced")
    user.train()
    user.go_to("Runs")
    assert [cell.rpartition(" ")[0] for cell in cells(page, "Validation loss")] == [
        "Log loss",
        "Log loss (class weights)",
    ]
    assert list(page.curves.table()) == ["round", "Run 2"]
    user.choose(page.curves.measure, "Validation AUC")  # which class weights do not change
    assert list(page.curves.table()) == ["round", "Run 1", "Run 2"]


def test_deleting_asks_first_and_leaves_a_fork_whole(user, page):
    pick_round(user, page, 7)
    fork(user, page, gamma=1)
    user.click_cell(page.table, 0, 1)
    user.click(page.delete)
    answer(user, "Keep")
    assert cells(page, "Run") == ["Run 1", "Run 2"]
    user.click(page.delete)
    answer(user, "Delete")
    assert cells(page, "Run") == ["Run 2"]
    pick_round(user, page, 3)
    trees = user.go_to("Trees")
    assert trees.inspector.found.settings.gamma == 0 and trees.inspector.curve.has_picture


def test_a_run_can_be_deleted_while_it_trains(user, page):
    user.choose(user.bar.speed, "1 a second")
    user.click(user.bar.train)
    user.wait(lambda: user.run.rounds)
    user.click(page.delete)
    answer(user, "Delete")
    assert cells(page, "Run") == ["Run 1"] and user.run.name == "Run 1"


def test_a_run_that_no_round_improved_names_no_tree_as_its_best(user, customers, write):
    noise = customers.assign(left=np.random.default_rng(1).permutation(customers.left.tolist()))
    user.open(write(noise), "left")
    user.set(learning_rate=1, max_depth=8)
    losses = user.train().model.history.validation_loss
    assert losses.argmin() == 0 and user.bar.best.text() == "Best: no trees"
    assert user.project.selection.round == 1
    page = user.go_to("Runs")
    assert cells(page, "Best") == ["0"]
    assert float(cells(page, "Validation loss")[0]) == pytest.approx(losses[0], abs=1e-4)
    user.click(user.bar.save)
    assert user.dialog().rounds.checkedButton().text().startswith("Round 1: the first")
