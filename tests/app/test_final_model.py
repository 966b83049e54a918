"""The final model in the window and on the command line."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost_app.cli import main
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.panels.save_model import SaveModelDialog


def stays(days):
    random = np.random.default_rng(0)
    nights = random.integers(1, 8, len(days))
    rate = random.normal(60 + 0.4 * days - 2 * nights, 4).round(2)
    day = (pd.Timestamp("2023-01-02") + pd.to_timedelta(days, "D")).strftime("%Y-%m-%d")
    return pd.DataFrame({"day": day, "nights": nights, "rate": rate})


PAST, NEXT = stays(np.arange(800) // 2), stays(400 + np.arange(30))
TRAIN = ["train", "stays.csv", "--target", "rate", "--learning-rate", "0.3", "--generated-features", "0"]


@pytest.fixture(autouse=True)
def files(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(PAST, "stays.csv")
    write(NEXT, "next.csv")


def shortfall(predicted):
    return NEXT["rate"].mean() - np.mean(predicted)


def test_train_saves_the_final_model_and_evaluate_gives_the_held_out_scores(capsys, tmp_path, read_report):
    def run(*arguments):
        assert main(list(arguments)) == 0
        return capsys.readouterr()

    final = run(*TRAIN, "--time", "day", "-o", "final.gbm").out.splitlines()
    judged = run(*TRAIN, "--time", "day", "--no-refit", "-o", "judged.gbm").out.splitlines()
    assert final[:-2] == judged[:-1] and "refitted on all 800 rows" in final[-2]
    assert "refitted" in run("predict", "final.gbm", "next.csv", "-o", "out.csv").err
    assert (
        shortfall(gb.load("final.gbm").predict(NEXT))
        < 15
        < 45
        < shortfall(gb.load("judged.gbm").predict(NEXT))
    )
    ours, theirs = (run("evaluate", name, "stays.csv", "--json") for name in ("final.gbm", "judged.gbm"))
    assert json.loads(ours.out) == json.loads(theirs.out) and "as it was judged" in ours.err
    new = json.loads(run("evaluate", "final.gbm", "next.csv", "--json").out)["other"]
    assert new["scores"]["rmse"]["value"] < 15 and new["held_out"]
    run("report", "final.gbm", "stays.csv", "-o", "report.html")
    words = read_report(tmp_path / "report.html").words
    assert "Final model|" in words and "are of the judged model" in words
    assert words.index("from before the model was refitted") < words.index("Final model|")
    for options, is_refitted in (([], False), (["--refit"], True)):
        run(*TRAIN, *options, "-o", "random.gbm")
        assert gb.load("random.gbm").is_refitted == is_refitted


def tick(user, choice):
    user.click(choice.box, QPoint(8, choice.box.height() // 2))


def save(user, path, ticks=False):
    user.click(user.bar.save)
    dialog = user.dialog(SaveModelDialog)
    if ticks:
        tick(user, dialog.refit)
    user.click(dialog.save)
    user.give_file(path)
    return gb.load(path)


def train(user, tmp_path, by_time):
    user.open(tmp_path / "stays.csv", "rate")
    if by_time:
        user.project.setup.set_role("time", "day")
    user.settle()
    user.set(learning_rate=0.3)
    return user.train()


def test_under_a_time_split_the_window_saves_exports_and_scores_with_the_final_model(user, tmp_path):
    run = train(user, tmp_path, by_time=True)
    final = save(user, tmp_path / "final.gbm")
    assert "refitted on all rows" in user.message and shortfall(final.predict(NEXT)) < 15
    assert_array_equal(final.judged.predict(NEXT), run.model.up_to(run.usual_round).predict(NEXT))

    page = user.go_to("Predict")
    user.click(page.choose)
    user.give_file(tmp_path / "next.csv")
    user.wait(lambda: page.scoring.is_current)
    assert page.refit.box.isChecked() and "refitted on all rows" in page.results.first.text()
    user.click(page.save)
    user.give_file(tmp_path / "scored.csv")
    assert_allclose(pd.read_csv("scored.csv").filter(regex="^predict").iloc[:, 0], final.predict(NEXT))

    user.click_cell(page.results.rows, 0, 0)
    user.settle()
    explain = user.window.pages["Explain"]
    assert explain.row.answer.result.waterfall.prediction == pytest.approx(final.predict(NEXT)[0])
    user.choose(explain.column, "day")
    user.settle()
    assert len(explain.row.answer.result.what_if.grid) > len(NEXT)  # the table's days, not only the file's
    assert "use a refit on all rows" in user.go_to("Evaluate").note.text()

    user.click(user.go_to("Predict").export)
    dialog = user.dialog(ExportDialog)
    user.click(dialog.save)
    user.give_file(tmp_path / "stays.sql")
    dialog.reject()
    with closing(sqlite3.connect(":memory:")) as database:
        NEXT.to_sql("stays", database, index=False)
        exported = pd.read_sql((tmp_path / "stays.sql").read_text(encoding="utf-8"), database)
    assert_allclose(exported.filter(regex="^predict").iloc[:, 0], final.predict(NEXT))

    user.press("Ctrl+Shift+C")
    user.settle()
    exec(QApplication.clipboard().text(), scope := {})
    assert_array_equal(scope["model"].predict(NEXT), final.predict(NEXT))

    tick(user, page.refit)
    user.wait(lambda: page.scoring.is_current)
    assert "nothing from the latest 240 rows" in page.refit.caption.text()
    assert "refitted" not in page.results.first.text()
    assert "refit" not in user.go_to("Evaluate").note.text()
    assert_array_equal(save(user, tmp_path / "judged.gbm").predict(NEXT), final.judged.predict(NEXT))
    user.press("Ctrl+S")
    user.give_file(tmp_path / "stays.gbp")
    user.drop(tmp_path / "stays.gbp")
    assert user.run is not run and not user.run.uses_final


def test_one_click_refits_a_random_split_and_an_opened_final_model_keeps_its_record(user, tmp_path):
    run = train(user, tmp_path, by_time=False)
    assert not run.uses_final
    final = save(user, tmp_path / "final.gbm", ticks=True)
    assert final.history.train_rows == 800
    record = user.go_to("Evaluate").answer.result.subject.evaluation.scores(0)
    user.drop(tmp_path / "final.gbm")
    assert user.run.model.is_refitted and user.run.uses_final
    for title in ("Train", "Explain", "Evaluate"):
        user.go_to(title)
        assert not user.message
    page = user.window.pages["Evaluate"]
    assert (
        page.answer.result.subject.evaluation.scores(0).equals(record)
        and "as it was judged" in page.note.text()
    )
    explain = user.go_to("Explain")
    user.open_tab(explain.tabs, "One row")
    worst = explain.row.errors.positions[0]
    assert explain.row.answer.result.waterfall.prediction == pytest.approx(final.judged.predict(PAST)[worst])
    for label in (explain.row.waterfall.title, explain.row.about_errors):
        assert "before the refit" in label.text()
    (tmp_path / "final.gbm").unlink()  # the file dialog would start on it
    assert not save(user, tmp_path / "judged.gbm", ticks=True).is_refitted


def test_a_saved_final_models_intervals_are_calibrated_again_on_the_next_month(user, tmp_path):
    data = gb.prepare(gb.read_table("stays.csv"), gb.Roles("rate", time="day"), gb.Split(0.2, 0.1))
    final = gb.train(data, learning_rate=0.3, generated_features=0, refit=True)
    final.save("final.gbm")
    user.drop(tmp_path / "next.csv")
    user.drop(tmp_path / "final.gbm")
    page = user.go_to("Evaluate")
    user.open_tab(page.tabs, "Intervals")
    user.click(page.intervals.calibrate)
    user.settle()
    assert "calibrated on 30 rows" in page.intervals.summary.text()
    assert page.intervals.doubt.isVisible() and not page.intervals.calibrate.isVisible()
    (tmp_path / "final.gbm").unlink()  # the file dialog would start on it
    saved = save(user, tmp_path / "newer.gbm")
    assert_array_equal(saved.predict(NEXT), final.predict(NEXT))
    old, new = (np.ptp(each.predict_interval(NEXT), axis=0).mean() for each in (final, saved))
    assert new < old / 2
    assert_allclose(
        np.mean(saved.predict_interval(NEXT), axis=0), saved.predict(NEXT)
    )  # drift goes either way
