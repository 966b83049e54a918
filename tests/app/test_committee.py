"""Deciles, recalibration, fairness, worded reasons and the report's options, by window and command."""

import json
import re

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit

import glassboost as gb
from glassboost.file_kinds import objection
from glassboost_app.cli import main
from glassboost_app.panels.predict.wording import TEXT, VALUE
from glassboost_app.report import pdf
from glassboost_app.report.blocks import RichText, blocks_of
from glassboost_app.report.webpage import note, page, table, tag

MARKUP = "<b>Q1</b> & (more)"


@pytest.fixture
def trained(user, table):
    user.open(table, "left")
    user.set(n_estimators=8)
    user.train()
    return user


def words_of(view):
    return [[cell.words for cell in line] for line in view.cells.lines]


def test_a_recalibration_is_kept_by_the_model_and_not_passed_to_the_next_run(trained, customers):
    user, before = trained, trained.run.model
    page = user.go_to("Evaluate")
    user.open_tab(page.tabs, "Deciles")
    assert sum(int(line[2]) for line in words_of(page.deciles.table)) == 200
    predicted = [line[4] for line in words_of(page.deciles.table)]
    user.click(page.deciles.recalibrate)
    user.wait(lambda: page.deciles.remove.isVisible())
    round, after = user.project.selection.round, user.run.model
    assert after.recalibration == gb.recalibrate(before.up_to(round), customers).recalibration
    assert_array_equal(after.predict(customers), before.predict(customers))
    assert "judge it on the test rows" in page.deciles.about.text()
    assert [line[4] for line in words_of(page.deciles.table)] != predicted
    user.open_tab(page.tabs, "Cut-off")
    assert page.cutoff.box.text() == f"{after.cutoff:.4g}"
    user.type(page.cutoff.miss, "3")
    assert (user.run.model.cutoff, user.run.model.costs) == (after.cutoff, (1, 3))
    user.open_tab(page.tabs, "Fairness")
    assert f"above the cut-off {after.cutoff:.4g} are flagged" in page.fairness.note.text()
    user.open_tab(page.tabs, "Misses")  # with no dates, the segments take the chart's place
    assert page.misses.no_dates.isVisible() and not page.misses.chart.isVisible()
    user.open_tab(page.tabs, "Deciles")
    first = user.run
    user.go_to("Train")
    user.train()
    assert (user.run.model.recalibration, user.run.model.cutoff) == (None, 0.5)
    user.project.selection.select_run(first)
    user.go_to("Evaluate")
    user.click(page.deciles.remove)
    user.settle()
    assert first.model.cutoff == 0.5 and [line[4] for line in words_of(page.deciles.table)] == predicted


def test_the_chosen_groups_and_words_reach_the_report_and_are_remembered(trained, tmp_path, read_report):
    user = trained
    page = user.go_to("Evaluate")
    user.open_tab(page.tabs, "Fairness")
    user.choose(page.fairness.column, "age")
    user.type(page.fairness.bands, "30, 50")
    user.settle()
    user.choose(page.fairness.reference, "50 and over")
    user.settle()
    assert [line[0] for line in words_of(page.fairness.table)] == [
        "under 30",
        "30 to under 50",
        "50 and over",
    ]
    user.qtbot.keyClick(page.fairness.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().splitlines()[3].startswith("50 and over reference\t")

    user.click(page.report)
    dialog = user.dialog()
    user.type(dialog.title, MARKUP, enter=False)
    user.type(dialog.author, "Risk", enter=False)
    user.qtbot.keyClicks(dialog.notes, "For <i>review")
    (item,) = dialog.segments.findItems("spend", Qt.MatchFlag.MatchExactly)
    user.click(dialog.segments.viewport(), dialog.segments.visualItemRect(item).center())
    user.click(dialog.save)
    user.give_file(tmp_path / "r.html")
    report = read_report(tmp_path / "r.html")
    expected = f"{MARKUP}|", "By Risk", "For <i>review|", "50 and over|reference|", "Band|Probability|"
    assert all(each in report.words for each in expected) and "i" not in report.tags
    assert [each.partition(".")[0] for each in report.pictures if "AUC by" in each] == ["AUC by spend"]
    user.click(page.report)
    again = user.dialog()
    assert (again.title.text(), again.segments.ticked(), again.fairness.ticked()) == (
        MARKUP,
        ["spend"],
        ["age"],
    )
    again.reject()


def test_reasons_are_worded_in_the_window_and_the_next_run_keeps_the_words(trained, table):
    user = trained
    page = user.go_to("Predict")
    user.click(page.choose)
    user.give_file(table)
    user.choose(page.reasons, f"{len(user.run.model.schema.inputs)} for each row")
    user.click(page.wording)
    dialog = user.dialog()
    line = dialog.table.findItems("plan", Qt.MatchFlag.MatchExactly)[0].row()
    dialog.table.item(line, VALUE).setText("gold plated")
    user.click_cell(dialog.table, line, TEXT)
    user.qtbot.keyClicks(dialog.table.findChild(QLineEdit), "<b>On {value}")
    user.click(dialog.save)
    assert "no category 'gold plated'" in dialog.problem.text()
    dialog.table.item(line, VALUE).setText("basic")
    user.click(dialog.save)
    user.wait(lambda: page.scoring.is_current)
    assert "<b>On basic" in page.scoring.result.first_rows.filter(like="reason_").to_numpy()
    user.go_to("Train")
    user.train()
    assert user.run.model.wording == (gb.Phrase("plan", "<b>On {value}", "basic"),)


def test_a_new_run_takes_the_words_that_were_set_last_on_any_run(trained):
    user, first, words = trained, trained.run, (gb.Phrase("age", "Age"),)
    user.train()
    first.set_wording(words)
    assert user.train().model.wording == words
    first.set_wording(())
    assert user.train().model.wording == ()


def test_the_commands(table, customers, tmp_path, monkeypatch, capsys):
    def run(line, *more, status=0):
        assert main([*line.replace("TABLE", table.name).split(), *more]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    run("train TABLE --target left --n-estimators 6 --early-stopping-rounds 6 -o m.gbm")
    groups = "--fairness age --bands age=40 --reference age=45"
    assert (
        "40 and over"
        in run(f"evaluate m.gbm TABLE --recalibrate --cutoff 0.2 --deciles {groups} -o m.gbm").out
    )
    found, model = json.loads(run(f"evaluate m.gbm TABLE --deciles {groups} --json").out), gb.load("m.gbm")
    test = customers.iloc[gb.split_rows(model, customers)["test"].part.rows]
    flagged = pd.Series(model.predict(test) == "yes").groupby(test.age.to_numpy() >= 40).mean()
    young = found["test"]["fairness"]["age"]["under 40"]
    assert_allclose(young["flagged_ratio"], flagged[False] / flagged[True])
    assert found["recalibration"]["rows"] == 200 and found["test"]["deciles"]["yes"]["1"]["lift"] > 1
    assert "a column of --fairness" in run("evaluate m.gbm TABLE --reference plan=x", status=1).err

    (tmp_path / "w.toml").write_text('plan = "=On {value}"')
    assert "with 1 phrase" in run("wording m.gbm w.toml -o worded.gbm").out
    run("predict worded.gbm TABLE --reasons 4 -o a.csv")
    run("predict m.gbm TABLE --reasons 4 --wording w.toml -o b.csv")
    assert (
        "'=On basic" in (scored := (tmp_path / "a.csv").read_text())
        and scored == (tmp_path / "b.csv").read_text()
    )

    run(f"report worded.gbm TABLE -o r.pdf {groups} --by plan --title", MARKUP * 10)
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "r.pdf").read_bytes())) > 4
    assert objection(tmp_path / "r.pdf", "report") is None
    assert "the report there" in objection(tmp_path / "r.pdf", "chart")
    assert "'height'" in run("report m.gbm TABLE -o x.html --by height", status=1).err


def test_only_what_is_taller_than_a_page_is_cut(themed_app):
    def section(rows):
        lines = [(f"<{at}>", at) for at in range(rows)]
        return tag(
            "section", tag("h2", f"{rows} rows"), table(["Name", "Number"], lines, [1]), note("A note.")
        )

    def pages(*sections):
        found = pdf._paginate(blocks_of(page("Title", tag("nav", "left out"), *sections)), 1000)
        assert all(top + piece.height <= 1000 for each in found for top, piece in each)
        return [[piece.height for _, piece in each] for each in found]

    (whole,) = pages(section(25))
    assert pages(section(25), section(25)) == [whole, whole]
    opened = tag("section", tag("h3", "Columns"), note("Of some rows."), table(["Name"], [("a",)] * 25))
    assert [len(each) for each in pages(section(25), opened)] == [3, 3]
    short, long = (pdf._Text(blocks_of(section(rows))[1]).height for rows in (1, 100))
    row = (long - short) / 99
    parts = [height for each in pages(section(100)) for height in each][1:-1]
    heading = short - row
    assert len(parts) > 2 and sum(parts) == pytest.approx(long + (len(parts) - 1) * heading, abs=len(parts))
    assert all(abs((each - heading) / row - round((each - heading) / row)) < 0.1 for each in parts)
    assert blocks_of(tag("p", MARKUP)) == [RichText("<p>&lt;b&gt;Q1&lt;/b&gt; &amp; (more)</p>", "p")]
