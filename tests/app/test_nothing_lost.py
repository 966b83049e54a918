"""Neither a signal nor a wrong name in a file dialog costs the user a table or their work."""

import os
import signal
import subprocess
import sys

import pytest

import glassboost as gb
from glassboost.project.table import Source
from glassboost_app.panels import export_report
from glassboost_app.plots.export import Exporter

sends_signals = pytest.mark.skipif(sys.platform == "win32", reason="It cannot send these signals.")

# Scoring says when it has begun to write, and then goes on until it is cut short.
ENDLESS_SCORING = """
import itertools, signal, sys
from glassboost.data.reading.chunks import ChunkedFile

for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(120)  # so that a failure cannot hang the tests
chunks = ChunkedFile.chunks

def endless_chunks(self, rows):
    chunk, *_ = chunks(self, rows)
    yield chunk
    print("writing", flush=True)
    self.rows = 10**12
    yield from itertools.repeat(chunk)

ChunkedFile.chunks = endless_chunks
"""
COMMAND = """
from glassboost_app.cli import main
sys.exit(main())
"""
WINDOW = """
from pathlib import Path
from PySide6.QtCore import QSettings
from glassboost_app import main, window
from glassboost_app.jobs import Job
import glassboost as gb

settings, table, output = sys.argv[1:]
QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, settings)
start = window.Window.start

def start_and_score_once_trained(self):
    project, jobs = self.project, []

    def score():
        run = project.selection.run
        if run and run.model and not run.is_open and not jobs:
            Path(settings, "rounds").write_text(str(run.rounds))
            def work():
                gb.predict_file(run.model, table, output, progress=lambda _: project.jobs.advance(jobs[0], 0))
            jobs.append(Job(work, is_worth_keeping=True))
            project.jobs.start(jobs[0])

    project.runs.changed.connect(score)
    start(self)
    self.recovery._timer.stop()  # so that only the signal can have made a copy

window.Window.start = start_and_score_once_trained
sys.exit(main.main([table, "--target", "left", "--train"]))
"""


def signal_in_mid_write(script, arguments, output, name, **variables):
    """Return the exit status, once it is seen that `output` and its folder are as they were."""
    output.parent.mkdir()
    output.write_text("old")
    command = [sys.executable, "-c", ENDLESS_SCORING + script, *arguments, output]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | variables, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "writing\n", process.stderr.read()
            assert len(list(output.parent.iterdir())) > 1
            process.send_signal(getattr(signal, name))
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert list(output.parent.iterdir()) == [output] and output.read_text() == "old"
    return process.returncode


@sends_signals
@pytest.mark.parametrize(
    ("name", "output", "status"),
    [("SIGTERM", "o.xlsx", -15), ("SIGHUP", "o.parquet", -1), ("SIGINT", "o.csv", 130)],
)
def test_a_command_ends_with_no_partial_file(customers, table, tmp_path, name, output, status):
    gb.train(customers, "left", n_estimators=2).save(tmp_path / "m.gbm")
    arguments = ["predict", tmp_path / "m.gbm", table, "-o"]
    assert signal_in_mid_write(COMMAND, arguments, tmp_path / "out" / output, name) == status


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, the recovery folder cannot be moved.")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_the_window_ends_with_no_partial_file_and_keeps_unsaved_work(themed_app, table, tmp_path, name):
    output, state = tmp_path / "out" / "o.csv", tmp_path / "state"
    status = signal_in_mid_write(WINDOW, [tmp_path, table], output, name, XDG_STATE_HOME=str(state))
    assert status == -getattr(signal, name)
    (copy,) = state.rglob("work.gbp")
    assert [run.model.rounds for run in gb.load_project(copy).runs] == [
        int((tmp_path / "rounds").read_text())
    ]


def test_nothing_that_the_window_saves_replaces_the_open_table(user, table, write, customers, monkeypatch):
    before, page = table.read_bytes(), user.open(table, "left")
    user.set(n_estimators=2)
    used, project = user.train().in_use(2), user.project
    scoring = user.go_to("Predict").scoring
    scoring.choose(Source(write(customers, "new.csv")))
    user.wait(lambda: scoring.is_current)
    # The file dialog asks whether to replace the file, and the user agrees.
    monkeypatch.setattr("glassboost_app.plots.export.ask_for_file", lambda *given, **_: given[-1](table))
    charts = user.window.findChild(Exporter)
    for save in (
        lambda: project.save_model(used, table),
        lambda: project.document.save(table),
        lambda: export_report.write(project, used, project.plan, True, table),
        lambda: scoring.save(scoring.request, table),
        lambda: charts._ask(page.loss, ".png"),
        lambda: charts._ask(page.loss, ".csv"),
    ):
        user.window.messages.hide()
        save()
        user.settle()
        assert user.message.startswith("Cannot write") and table.read_bytes() == before
