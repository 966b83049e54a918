import shutil
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost_app.jobs import Job
from glassboost_app.panels import export_report
from glassboost_app.state import recovery
from glassboost_app.state.experiments import CrossValidationExperiment, TuningExperiment
from glassboost_app.unexpected_errors import ErrorDialog, ErrorReporter
from glassboost_app.widgets.question import QuestionDialog


@pytest.fixture
def worked(launch, table, tmp_path, monkeypatch):
    """A window with one unsaved run of 20 rounds."""
    monkeypatch.setattr(recovery, "CHECK_MS", 20)
    monkeypatch.setattr(recovery, "DUTY", 10)
    user = launch(tmp_path / "recovery")
    user.open(table, "left")
    user.set(n_estimators=20, max_depth=3)
    user.train()
    return user


def answer(user, words):
    user.click(user.dialog(QuestionDialog).buttons[words])


def save_as(user, path):
    user.press("Ctrl+Shift+S")
    user.give_file(path)
    return path


def copies(tmp_path):
    return list(tmp_path.glob("recovery/*/work.gbp"))


def test_a_reopened_project_is_as_it_was_and_its_runs_go_on(worked, launch, table, tmp_path, customers):
    project, selection = worked.project, worked.project.selection
    project.runs.fork(worked.run, 8, {"learning_rate": 0.5})
    worked.settle()
    worked.run.set_cutoff(0.3, (1, 5))
    project.notes.put("a page", {"score": 0.5}, worked.run.plan)
    worked.go_to("Trees")
    selection.select_round(12)
    selection.select_node(2)
    selection.select_row(7)
    selection.edit("age", "33")
    assert worked.window.isWindowModified()
    worked.press("Ctrl+S")
    worked.give_file(tmp_path / "churn")
    assert not worked.window.isWindowModified() and "churn.gbp" in worked.window.windowTitle()
    before, expected = worked.run.model, worked.run.run.fork(20, n_estimators=120)
    assert worked.window.close()
    table.unlink()

    user = launch()
    user.click(user.window.start_page.recent[0])
    user.settle()
    project, selection, page = user.project, user.project.selection, user.window.pages["Trees"]
    assert page.isVisible() and not user.message
    assert [(run.name, run.origin) for run in project.runs.all] == [("Run 1", None), ("Run 2", ("Run 1", 8))]
    assert (selection.round, selection.node, selection.row, selection.edits) == (12, 2, 7, {"age": "33"})
    assert project.setup.given == {"n_estimators": 20, "max_depth": 3}
    assert (
        project.notes.get("a page") == {"score": 0.5} and project.notes.plan("a page") is project.setup.plan
    )
    np.testing.assert_array_equal(user.run.model.predict(customers), before.predict(customers))
    assert page.inspector.found.chosen.node_gain == pytest.approx(before.tree(12).nodes[2].gain)
    for title in user.window.pages:
        user.go_to(title)
    assert not user.window.isWindowModified()

    fork_panel = user.go_to("Runs").fork_panel
    user.click(fork_panel.extend)
    user.settle()
    expected.advance(60)
    np.testing.assert_array_equal(
        user.run.model.predict_raw(customers), expected.model().predict_raw(customers)
    )
    assert (user.run.model.cutoff, user.run.model.costs) == (0.3, (1, 5))
    user.choose(user.bar.run, "Run 1")
    user.settle()
    user.click(fork_panel.fork)
    user.settle()
    assert (user.run.name, user.run.origin[0]) == ("Run 3", "Run 1") and user.window.isWindowModified()


def test_a_version_1_project_opens_with_its_place_and_results(user):
    user.project.open(Path(__file__).parents[1] / "engine" / "project" / "version_1" / "churn.gbp")
    user.settle()
    found = user.window.pages["Trees"].inspector.found
    assert found.chosen.node_gain == pytest.approx(user.run.model.tree(6).nodes[1].gain)
    user.go_to("Tune")
    assert len(user.project.findChild(CrossValidationExperiment).result.sizes) == 2
    assert len(user.project.findChild(TuningExperiment).result.trials) == 2
    assert not user.message and not user.window.isWindowModified()


def test_a_run_saved_in_training_comes_back_paused(worked, tmp_path):
    worked.set(n_estimators=1_000_000)
    worked.choose(worked.bar.speed, "20 a second")
    worked.click(worked.bar.train)
    worked.wait(lambda: worked.run.rounds > 2)
    rounds = worked.run.rounds
    worked.project.document.save(tmp_path / "mid.gbp")
    worked.wait(lambda: "Saved" in worked.message and worked.run.rounds > rounds + 2)
    worked.project.open(tmp_path / "mid.gbp")
    answer(worked, "Don’t save")
    worked.settle()
    assert (worked.run.rounds, worked.bar.status.text()) == (rounds, "paused")
    worked.click(worked.bar.step)
    worked.settle()
    assert worked.run.rounds == rounds + 1


def test_quitting_asks_and_waits_for_a_save_that_worked(worked, tmp_path):
    worked.press("Ctrl+Q")
    answer(worked, "Cancel")
    (tmp_path / "gone").mkdir()
    path = save_as(worked, tmp_path / "gone" / "work.gbp")
    worked.train()
    shutil.rmtree(path.parent)
    worked.press("Ctrl+Q")
    answer(worked, "Save")
    worked.settle()
    assert "Cannot write" in worked.message and worked.window.isVisible()
    path.parent.mkdir()
    worked.press("Ctrl+Q")
    answer(worked, "Save")
    worked.wait(worked.window.isHidden)
    assert len(gb.load_project(path).runs) == 2 and not copies(tmp_path)


def test_a_damaged_project_costs_nothing_and_a_new_one_starts_clean(worked, table, tmp_path):
    path = save_as(worked, tmp_path / "work.gbp")
    saved = path.read_bytes()
    (tmp_path / "cut.gbp").write_bytes(saved[:-100])
    worked.train()
    worked.drop(tmp_path / "cut.gbp")
    assert "damaged" in worked.message and len(worked.project.runs.all) == 2
    worked.press("Ctrl+N")
    answer(worked, "Don’t save")
    worked.give_file(table)
    assert not (worked.project.runs.all or worked.project.setup.given or worked.project.document.path)
    assert worked.window.close() and path.read_bytes() == saved


def test_the_next_launch_recovers_the_work_of_a_window_that_died(worked, launch, tmp_path):
    path = save_as(worked, tmp_path / "work.gbp")
    worked.train()
    worked.wait(lambda: copies(tmp_path) and len(gb.load_project(copies(tmp_path)[0]).runs) == 2)
    beside = launch(tmp_path / "recovery")
    assert not beside.window.findChildren(QuestionDialog)  # the first window is alive
    shutil.copytree(copies(tmp_path)[0].parent, tmp_path / "recovery" / "dead")
    worked.window.close_without_asking()

    user = launch(tmp_path / "recovery")
    assert "work.gbp" in user.dialog(QuestionDialog).heading.text()
    answer(user, "Recover")
    user.settle()
    assert user.run.name == "Run 2" and user.window.isWindowModified() and copies(tmp_path)
    user.press("Ctrl+S")
    user.wait(lambda: not copies(tmp_path))
    assert len(gb.load_project(path).runs) == 2


def test_the_copied_script_gives_the_model_in_view(worked, customers):
    worked.project.runs.fork(worked.run, 5, {"subsample": 0.5})
    worked.settle()
    worked.run.set_cutoff(0.7)
    worked.bar.slider.setValue(15)
    worked.press("Ctrl+Shift+C")
    worked.settle()
    exec(QApplication.clipboard().text(), names := {})
    for call in ("predict", "predict_raw"):
        shown = getattr(worked.run.model, call)(customers, rounds=15)
        np.testing.assert_array_equal(getattr(names["model"], call)(customers), shown)


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_shown_and_logged_and_loses_nothing(worked, tmp_path, request):
    error_reporter = ErrorReporter(tmp_path / "log", worked.window)
    request.addfinalizer(error_reporter.close)
    worked.bar.best.clicked.connect(lambda: {}["<b>in a click</b>"])
    worked.click(worked.bar.best)
    worked.project.jobs.start(Job(lambda: 1 / 0))
    thread = threading.Thread(target=sys.getsizeof)
    thread.start()
    thread.join()
    dialog = worked.dialog(ErrorDialog)
    worked.settle()
    worked.click(dialog.copy)
    for text in (QApplication.clipboard().text(), error_reporter.log_file.read_text()):
        assert "<b>in a click</b>" in text and "ZeroDivisionError" in text and "getsizeof" in text
    worked.click(dialog.go_on)
    worked.click(worked.bar.best)
    worked.wait(lambda: "came again" in worked.message)
    assert not dialog.isVisible() and copies(tmp_path)
    assert gb.load_project(save_as(worked, tmp_path / "after.gbp")).runs[0].model.rounds == 20


def test_a_project_saved_by_a_script_opens_on_its_last_run(launch, table, tmp_path):
    plan = gb.Plan(gb.Table.read(table), {"left": "target"})
    runs = [list(gb.Run(plan.dataset(), n_estimators=rounds))[-1] for rounds in (3, 5)]
    saved = [gb.SavedRun.of(run, plan, name) for run, name in zip(runs, ("Short", "Long"), strict=True)]
    gb.Project(plan, saved).save(tmp_path / "scripted.gbp")
    user = launch()
    user.project.open(tmp_path / "scripted.gbp")
    user.settle()
    assert (user.run.name, user.project.selection.round) == ("Long", runs[1].best_round)
    assert not user.window.isWindowModified()


def test_a_run_that_cannot_be_reopened_says_so_once(worked, tmp_path, monkeypatch):
    path, tries = save_as(worked, tmp_path / "work.gbp"), []

    def refuse(saved):
        tries.append(saved.name)
        raise gb.FileError("The rows are binned differently.")

    monkeypatch.setattr(gb.SavedRun, "reopen", refuse)
    worked.project.open(path)
    worked.wait(lambda: tries[1:] or (tries and worked.project.jobs.idle))
    assert tries == ["Run 1"] and "binned" in worked.message and worked.bar.status.text() == "finished"


def test_quitting_asks_while_a_report_is_being_written(worked, tmp_path, monkeypatch):
    def endless(*given):
        while True:
            given[4](0.5)
            time.sleep(0.01)

    monkeypatch.setattr("glassboost_app.report.write_report", endless)
    save_as(worked, tmp_path / "work.gbp")
    export_report.write(
        worked.project, worked.run.in_use(20), worked.run.plan, True, tmp_path / "report.html"
    )
    worked.press("Ctrl+Q")
    assert worked.window.isVisible() and "report.html" in worked.dialog(QuestionDialog).heading.text()
    answer(worked, "Stay")
    assert worked.window.header.activity.text() == "Writing report.html"
    worked.press("Ctrl+Q")
    answer(worked, "Leave")
    assert worked.window.isHidden()


def test_each_page_comes_back_on_its_view(worked, launch, tmp_path):
    views = {"Data": "Rows", "Tune": "Cross-validation", "Evaluate": "Cut-off", "Explain": "Importance"}
    for title, view in views.items():
        worked.open_tab(worked.go_to(title).tabs, view)
    user = launch()
    user.drop(save_as(worked, tmp_path / "work.gbp"))
    for title, view in reversed(views.items()):
        tabs = user.go_to(title).tabs
        assert tabs.tabText(tabs.currentIndex()) == view
    assert user.window.pages["Data"].rows.isVisible() and not user.window.isWindowModified()
