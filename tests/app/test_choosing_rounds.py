"""With no validation rows, the window chooses the number of rounds as the library and the command line do."""

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost_app.cli import main
from glassboost_app.state.run import CHOOSING, Status


@pytest.fixture
def page(user, table):
    data = user.open(table, "left", "Data")
    user.choose(data.split.subsets["validation"], "None")
    user.settle()
    return user.go_to("Train")


def test_the_window_its_script_the_library_and_the_command_line_give_one_model(
    user, page, table, customers, tmp_path
):
    run = user.train()
    assert run.status is Status.FINISHED and run.rounds < 300
    user.press("Ctrl+Shift+C")
    user.settle()
    exec(QApplication.clipboard().text(), script := {})
    path = tmp_path / "model.gbm"
    split = ["--validation", "0", "--test", "0.1"]
    assert main(["train", str(table), "--target", "left", *split, "-o", str(path)]) == 0
    for model in (gb.train(run.plan.dataset()), script["model"], gb.load(path)):
        assert np.array_equal(model.predict_raw(customers), run.model.predict_raw(customers))


def test_a_fork_chooses_its_own_rounds_and_continue_adds_what_was_asked(user, page):
    user.set(learning_rate=0.02)
    slow = user.train()
    fork_panel = user.go_to("Runs").fork_panel
    user.project.selection.select_round(3)
    user.type(fork_panel.settings.fields["learning_rate"].box, "0.5")
    user.click(fork_panel.fork)
    user.settle()
    chosen = user.run.rounds
    assert user.run is not slow and 3 < chosen < slow.rounds / 3
    user.type(fork_panel.more.lineEdit(), "10")
    user.click(fork_panel.extend)
    user.settle()
    assert user.run.rounds == chosen + 10


def test_the_choice_is_shown_and_can_be_paused_and_stopped(user, page):
    user.set(n_estimators=2, early_stopping_rounds="none")
    before = user.train()
    user.set(n_estimators=1_000_000, early_stopping_rounds=1_000_000)
    user.click(user.bar.train)
    user.wait(lambda: user.bar.status.text().startswith("choosing the rounds"))
    assert user.window.header.activity.text() == CHOOSING
    user.click(user.bar.pause)
    assert user.bar.status.text().startswith("paused")
    tried = user.run.rounds_tried
    user.click(user.bar.pause)
    user.wait(lambda: user.run.rounds_tried > tried)
    user.click(user.bar.pause)
    user.click(user.bar.stop)
    user.settle()
    assert user.project.runs.all == [before] and user.run is before
    assert not user.message and not user.window.header.activity.text()


def test_the_window_closes_while_the_choice_is_paused(user, page):
    user.set(n_estimators=1_000_000, early_stopping_rounds=1_000_000)
    user.click(user.bar.train)
    user.wait(lambda: user.run.rounds_tried)
    user.click(user.bar.pause)
    user.window.close_without_asking()
    user.wait(lambda: user.project.jobs.idle)
    assert user.run.model is None
