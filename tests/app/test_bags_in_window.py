"""Bags, Best and random forests in the window, their projects, scripts and reports."""

import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from sklearn.metrics import roc_auc_score

import glassboost as gb
from glassboost_app import text
from glassboost_app.panels.save_model import SaveModelDialog
from glassboost_app.state import bagged_run
from glassboost_app.state.run import Status


@pytest.fixture
def page(user, table):
    return user.open(table, "left")


@pytest.fixture
def bag(user, page):
    user.set(n_bags=3, n_estimators=10)
    return user.train()


@pytest.fixture
def held(monkeypatch):
    """Makes a BaggedRun take the smallest steps, and stay after its second candidate until `held` is set."""
    released, advance, stop = threading.Event(), gb.BaggedRun.advance, gb.BaggedRun.stop

    def slowly(run, seconds):
        if len(run.candidates) < 2 or released.wait(0.01):
            advance(run, 0)

    monkeypatch.setattr(gb.BaggedRun, "advance", slowly)
    monkeypatch.setattr(gb.BaggedRun, "stop", lambda run: (stop(run), released.set()))
    return released


def cells(table):
    return [list(line.cells) for line in table.grid.lines]


def start_best(user, page):
    user.click(page.settings.methods["best"])
    user.set(n_bags=2, n_estimators=10)
    user.click(user.bar.train)
    user.wait(lambda: page.board.candidates.grid.rows == 2)


def test_the_form_shows_what_matters_for_the_method(user, page):
    form = page.settings
    assert form.fields["n_bags"].isVisible() and not form.fields["time_limit"].isVisible()
    user.click(form.methods["best"])
    user.settle()
    assert form.fields["preset"].choice.currentText() == "Best" and "vary by candidate" in form.note.text()
    assert form.fields["max_depth"].box.placeholderText() == "auto"
    assert not user.bar.step.isEnabled() and not user.bar.speed.isEnabled()
    user.set(time_limit=30)
    user.choose(form.fields["preset"].choice, "Glassboost")
    user.set(n_estimators=3)
    assert user.bar.step.isEnabled() and user.train().model.settings.time_limit is None
    user.click(form.methods["random_forest"])
    assert form.fields["time_limit"].box.text() == "30"


def test_a_bag_is_the_model_that_a_script_trains_and_the_board_describes_it(user, page, bag, customers):
    expected = gb.train(bag.plan.dataset(), n_bags=3, n_estimators=10)
    assert np.array_equal(bag.model.predict_proba(customers), expected.predict_proba(customers))
    board = page.board
    assert bag.status is Status.FINISHED and board.isVisible() and not board.candidates.isVisible()
    assert board.score.value.text() == user.bar.score.text() == text.fine_score(expected.bag.score)
    assert [line[-1] for line in cells(board.members)] == ["33.3%"] * 3
    assert board.bulk.value.text() == "30" and board.cost.detail.text().endswith("ms for a single row")


def test_the_slider_the_trees_and_the_inspector_follow_the_member(user, page, bag):
    user.click_cell(page.board.members, 2, 0)
    user.settle()
    member = bag.model.member(2)
    assert page.charts.isVisible() and np.array_equal(page.loss.losses["train"], member.history.train_loss)
    trees = user.go_to("Trees")
    user.press("Left")
    for index in (2, 1):
        user.choose(user.bar.member, bag.model.bag.member_name(index))
        user.settle()
        root = bag.model.member(index).tree(9).nodes[0]
        assert trees.tree.tree.nodes[0].G == root.G
        assert trees.inspector.found.chosen.gain == pytest.approx(root.gain, rel=1e-4)


def test_other_pages_and_files_use_the_whole_model(user, page, bag, customers, table, tmp_path):
    user.choose(user.bar.member, bag.model.bag.member_name(1))
    user.press("Left")
    assert page.charts.isVisible() and user.bar.position.text() == "Round 9 of 10"
    evaluate = user.go_to("Evaluate")
    assert "with all 3 members" in evaluate.heading.text()
    assert user.bar.position.text() == "Whole model" and not user.bar.slider.isEnabled()
    rows = bag.plan.dataset().validation
    auc = roc_auc_score(customers["left"].iloc[rows.rows], bag.model.predict_proba(rows)[:, 1])
    assert evaluate.answer.result.scores.loc["auc", "value"] == pytest.approx(auc)
    runs = user.go_to("Runs")
    assert runs.table.grid.words(0, runs.table.grid.headings.index("Score")) == f"AUC {text.fine_score(auc)}"
    user.click(user.bar.save)
    user.click(user.dialog(SaveModelDialog).save)
    user.give_file(tmp_path / "bag.gbm")
    saved = gb.load(tmp_path / "bag.gbm")
    assert np.array_equal(saved.predict_proba(customers), bag.model.predict_proba(customers))


def test_best_lists_candidates_as_they_finish_and_stop_keeps_their_blend(user, page, held):
    start_best(user, page)
    assert user.run.model is None and page.board.progress.isVisible()
    assert page.board.activity.text().startswith("Trying")
    user.click(user.bar.stop)
    user.settle()
    candidates = user.run.model.bag.candidates
    assert user.run.status is Status.STOPPED and page.board.isVisible()
    assert [(line[0], line[-1]) for line in cells(page.board.candidates)] == [
        (each.name, text.percent(each.weight)) for each in candidates
    ]
    user.press("Ctrl+Shift+C")
    user.settle()
    assert "was stopped early" in QApplication.clipboard().text() and "can differ" in user.message


def test_a_pause_shows_the_model_so_far_and_changes_nothing(user, page, held, customers):
    start_best(user, page)
    user.click(user.bar.pause)
    user.settle()
    assert len(user.run.model.bag.candidates) == 2 and page.board.activity.text().startswith("Paused")
    assert user.project.document.contents().runs[0].status == "stopped"
    evaluate = user.go_to("Evaluate")
    held.set()
    user.click(user.bar.pause)
    user.settle()
    expected = gb.train(user.run.plan.dataset(), preset="best", n_bags=2, n_estimators=10)
    assert user.run.status is Status.FINISHED
    for model in (user.run.model, evaluate.answer.result.subject.evaluation.model):
        assert np.array_equal(model.predict_proba(customers), expected.predict_proba(customers))


def test_a_paused_bag_can_be_stopped_or_deleted_and_the_window_closed_on_one(user, page, held):
    start_best(user, page)
    user.click(user.bar.pause)
    user.settle()
    user.click(user.bar.stop)
    user.settle()
    assert user.run.status is Status.STOPPED and user.run.model.bag and user.project.runs.active is None
    held.clear()
    user.click(user.bar.train)
    user.project.runs.discard(user.run)
    user.settle()
    assert len(user.project.runs.all) == 1
    held.clear()
    user.click(user.bar.train)  # the fixture checks that closing leaves no thread


@pytest.mark.parametrize("method", ["best", "random_forest"])
@pytest.mark.parametrize("target", ["plan", "spend"])
def test_every_page_shows_a_bag(user, table, method, target, caplog):
    page = user.open(table, target)
    user.click(page.settings.methods[method])
    user.set(n_bags=2, **({"n_estimators": 4} if method == "best" else {}))
    members = text.extent(user.train().model, 0)
    assert page.board.score.name.text().endswith("out of fold" if method == "best" else "out of bag")
    user.open_tab(page.tabs, "Member")
    assert all(chart.has_picture for chart in page.charts.charts)
    assert user.go_to("Trees").inspector.found is not None
    explain = user.go_to("Explain")
    user.find_row("#3")
    user.open_tab(explain.tabs, "Importance")
    for title in ("Evaluate", "Trees", "Runs", "Predict"):
        user.go_to(title)
    assert members in user.window.pages["Predict"].model.text()
    fork = user.window.pages["Runs"].fork_panel
    assert not fork.isEnabled() and "cannot be continued or forked" in fork.about.text()
    search = user.go_to("Tune").search
    assert not search.go.isEnabled() and search.only_single.isVisible()
    assert not user.message and not caplog.records


def test_a_project_reopens_at_its_member_which_can_be_inspected(user, bag, launch, tmp_path):
    user.go_to("Trees")
    user.choose(user.bar.member, bag.model.bag.member_name(2))
    user.press("Left")
    user.press("Ctrl+S")
    user.give_file(tmp_path / "bag.gbp")
    later = launch()
    later.settle()
    later.drop(tmp_path / "bag.gbp")
    found = later.window.pages["Trees"].inspector.found
    assert (later.project.selection.member, later.project.selection.round) == (2, 9)
    assert found.chosen.gain == pytest.approx(bag.model.member(2).tree(9).nodes[0].gain, rel=1e-4)
    page = later.go_to("Train")
    later.open_tab(page.tabs, "Board")
    assert page.board.isVisible() and page.board.members.grid.rows == 3


def test_a_long_run_shows_its_model_so_far_which_recovery_keeps(launch, table, held, monkeypatch, tmp_path):
    monkeypatch.setattr(bagged_run, "SNAPSHOT_EVERY", 0)
    monkeypatch.setattr(bagged_run, "SNAPSHOT_DUTY", 1)
    user = launch(tmp_path / "recovery")
    start_best(user, user.open(table, "left"))
    user.wait(lambda: user.run.model and len(user.run.model.bag.candidates) == 2)

    def kept():
        user.window.recovery.copy_now()
        runs = [run for path in tmp_path.glob("recovery/*/work.gbp") for run in gb.load_project(path).runs]
        return [(run.status, len(run.model.bag.candidates)) for run in runs] == [("stopped", 2)]

    user.wait(kept)
    assert user.run.status is Status.RUNNING and user.window.pages["Train"].board.isVisible()


def test_bags_can_be_cross_validated(user, page):
    user.set(n_bags=2, n_estimators=3)
    tune = user.go_to("Tune")
    user.open_tab(tune.tabs, tune.folds.title)
    user.click(tune.folds.go)
    user.settle()
    assert tune.folds.chart.has_picture and tune.folds.note.text().endswith("with all members")


def test_settings_that_cannot_train_a_bag_are_explained_and_leave_no_run(user, page):
    user.click(page.settings.methods["best"])
    user.set(n_bags=1)
    assert user.train() is None and "n_bags of at least 2" in user.message
    user.click(page.settings.more)
    user.choose(page.settings.fields["sampling"].choice, "GOSS")
    user.set(n_bags=2, top_rate=0.9, other_rate=0.9)
    assert user.train() is None and "at most 1" in user.message


def test_a_bag_from_a_model_file_has_a_board_and_trees(user, customers, tmp_path):
    gb.train(customers.drop(columns="customer"), "left", n_bags=2, n_estimators=3).save(tmp_path / "bag.gbm")
    user.settle()
    user.drop(tmp_path / "bag.gbm")
    assert user.window.pages["Train"].board.bulk.value.text() == "6"
    assert "holds no rows" in user.go_to("Trees").inspector.curve.message.text()


def test_a_member_opens_by_keyboard(user, page, bag):
    members = page.board.members
    members.setCurrentIndex(members.grid.index(0, 0))
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Space):
        QTest.keyClick(members, key)
    assert user.project.selection.member == 1 and page.charts.isVisible()


def test_the_report_has_the_members_and_the_candidates(user, page, tmp_path):
    user.click(page.settings.methods["best"])
    user.set(n_bags=2, n_estimators=4)
    bag = user.train().model.bag
    words = user.export_report(tmp_path / "report.html").words
    assert f"AUC out of fold|{text.number(bag.score)}, on {bag.rows} training rows" in words
    assert (
        all(f"|{each.name}|{each.generated}|{each.rounds}|" in words for each in bag.candidates)
        and bag.member_name(0) in words
    )
    assert "settings changed during training" not in words


@pytest.mark.parametrize(
    ("loss", "role", "validation"),
    [
        ("quantile", None, 0.2),
        ("poisson", ("exposure", "years"), 0.2),
        ("cox", ("event", "died"), 0.2),
        ("lambdamart", ("group", "town"), 0.2),
        ("squared_error", ("time", "joined"), 0.0),
    ],
)
def test_a_bag_of_any_task_has_a_board_an_inspector_and_scores(
    user, write, customers, loss, role, validation
):
    random = np.random.default_rng(0)
    frame = customers.assign(
        grade=customers["age"] // 20 + random.integers(1, 3, 1000),
        years=random.uniform(0.5, 2, 1000),
        died=random.integers(0, 2, 1000),
        town=np.arange(1000) // 10,
        joined=pd.date_range("2020", periods=1000),
    )
    page, setup = user.open(write(frame), "grade"), user.project.setup
    setup.use(replace(setup.plan.with_role(*role) if role else setup.plan, loss=loss, validation=validation))
    user.click(page.settings.methods["best"])
    user.set(n_bags=2, n_estimators=3)
    assert user.train().model.loss.name == loss and not user.message
    assert page.board.cost.detail.text().endswith("ms for a single row")
    assert (page.board.validation.value.text() == "–") == (not validation)
    assert user.go_to("Trees").inspector.found is not None
    assert user.go_to("Evaluate").answer.result.scores is not None
    assert user.go_to("Runs").curves.has_picture
