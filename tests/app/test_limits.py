"""The window and the command line at large sizes, and where memory runs out."""

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost import memory
from glassboost_app.cli import main
from glassboost_app.jobs import Job


@pytest.fixture
def run_out(monkeypatch):
    def now():
        monkeypatch.setattr(memory, "WORTH_ASKING", 10_000)
        monkeypatch.setattr(memory, "free_bytes", lambda: 0)

    return now


def test_the_window_refuses_a_run_and_keeps_the_earlier_one(user, table, run_out, monkeypatch):
    user.open(table, "left")
    user.set(n_estimators=5)
    first = user.train()
    run_out()
    user.train()
    assert "needs at least" in user.message and "fewer rows" in user.message
    assert first.rounds == 5 and user.run is first
    monkeypatch.undo()
    assert user.train().rounds == 5


def test_an_allocation_that_fails_in_a_job_is_no_mishap(user, caplog):
    user.settle()
    user.project.jobs.start(Job(lambda: np.empty(2**59)))
    user.settle()
    assert "not enough memory" in user.message and not caplog.records


def test_the_command_line_refuses_and_keeps_the_old_model(table, tmp_path, run_out, capsys):
    command = ["train", str(table), "--target", "left", "--n-estimators", "3", "-o", str(tmp_path / "m.gbm")]
    assert main(command) == 0
    run_out()
    assert main(command) == 1
    assert "needs at least" in capsys.readouterr().err
    assert gb.load(tmp_path / "m.gbm").rounds == 3


@pytest.mark.parametrize(("columns", "rounds", "classes"), [(250, 3, 2), (3, 1500, 2), (3, 2, 60)])
def test_every_page_shows_a_wide_long_or_many_class_model(user, write, columns, rounds, classes):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(600, columns)).round(2)).add_prefix("x")
    kinds = (frame.x0.rank(method="first").astype(int) - 1) * classes // 600
    user.open(write(frame.assign(y="kind " + kinds.astype(str))), "y")
    user.set(n_estimators=rounds, max_depth=2)
    assert user.train().rounds == rounds
    for title in ("Data", "Trees", "Explain", "Evaluate", "Runs"):
        user.go_to(title)
        assert not user.message
    assert (
        user.window.pages["Runs"].fork_panel.fork_setup.summary is user.project.setup.summary
    )  # not made twice
