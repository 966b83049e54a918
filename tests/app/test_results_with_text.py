"""The result pages and the report, for a model with a column of free text."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import glassboost as gb
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.plots.export import to_vector
from glassboost_app.plots.value_colors import CATEGORY, MISSING

FILLER = "the caller asked about an order and we spoke of delivery times prices colours sizes or stock today"


def make_calls(rows=900):
    random = np.random.default_rng(0)
    angry, glad = random.random((2, rows)) < 0.3
    notes = [
        " ".join(
            [*random.choice(FILLER.split(), random.integers(8, 30)), "refund" * up, "thanks" * down]
        ).strip()
        for up, down in zip(angry.tolist(), glad.tolist(), strict=True)
    ]
    age = random.integers(18, 80, rows)
    left = 4 * angry - 3 * glad + (40 - age) / 20 + random.logistic(size=rows) > 0
    return pd.DataFrame({"note": pd.Series(notes).mask(np.arange(rows) % 40 == 9), "age": age, "left": left})


@pytest.fixture
def calls():
    return make_calls()


@pytest.fixture
def page(user, write, calls):
    user.open(write(calls), "left")
    user.set(n_estimators=20)
    user.train()
    return user.go_to("Explain")


def test_effects_show_telling_words_in_place_of_the_dependence_charts(user, page, calls):
    view, chart = page.effects, page.effects.words
    assert chart.isVisible() and not (view.dependence.isVisible() or view.partial.isVisible())
    rows = calls.iloc[view.answer.result.sample.rows]
    wanted = gb.telling_words(user.run.model, rows, "note", count=30, rounds=user.project.selection.round)
    pd.testing.assert_frame_equal(chart.table(), wanted.reset_index())
    assert (chart.names[0], chart.names[-1]) == ("refund", "thanks")
    picture = to_vector(chart, ".svg").decode()
    assert "Telling words in note" in picture and "Mean effect of the word in log-odds" in picture
    assert f"{len(rows)} validation rows" in picture
    assert set(view.summary._colors[:, view.summary.names.index("note")]) == {CATEGORY, MISSING}

    user.click(chart.expand_button)
    user.choose(page.column, "age")
    user.settle()
    assert view.summary.isVisible() and view.dependence.isVisible() and not chart.isVisible()


def test_one_row_shows_its_text_and_its_words_and_the_text_can_be_edited(user, page, calls):
    at = int(calls.note.str.contains("refund", na=False).argmax())
    user.find_row(f"#{at + 1}")
    view = page.row
    assert view.values.values.words(0, 1) == calls.note[at]
    user.click_cell(view.values, 0, 1)
    assert view.values.editor.text() == calls.note[
        at
    ] and view.values.editor.width() > view.values.columnWidth(1)
    QTest.keyClick(view.values.editor, Qt.Key.Key_Return)
    assert view.values.editor is None and not user.project.selection.edits
    assert view.words.isVisible() and view.words.names[0] == "refund" and not view.what_if.isVisible()
    assert calls.note[at][:12] in next(line.value for line in view.waterfall.lines if line.name == "note")

    for words in ("many thanks for the <b>quick</b> delivery", ""):
        user.edit_value("note", words)
        row = calls.iloc[[at]].assign(note=words or None)
        wanted = user.run.model.predict_proba(row, user.project.selection.round)[0, 1]
        assert view.waterfall.fall.prediction == pytest.approx(wanted)
        assert view.values.values.words(0, 1) == (words or "missing")
    assert "No single word" in view.words.message.text()


def test_the_other_pages_and_the_report_take_a_text_column(user, page, calls, write, tmp_path):
    user.open_tab(page.tabs, "Importance")
    assert page.importance.chart.values.permutation.idxmax() == "note"
    trees = user.go_to("Trees")
    assert trees.inspector.found.node.condition.startswith("note") and trees.inspector.curve.has_picture
    rivals = trees.inspector.rivals
    place = next(at for at, each in enumerate(rivals.shown) if str(each.rule) == "note contains 'refund'")
    user.click(rivals.body, rivals.band(place).center().toPoint())
    assert trees.inspector.curve.caption.text() == "note · 1 cut"
    assert "contains 'refund'" in to_vector(trees.inspector.curve, ".svg").decode()

    pictures = user.export_report(tmp_path / "r.html").pictures
    (words,) = (picture for title, picture in pictures.items() if title.startswith("Telling words in note"))
    assert b">refund<" in words and not any(title.startswith("SHAP by note") for title in pictures)

    predict = user.go_to("Predict")
    user.click(predict.choose)
    user.give_file(write(calls.assign(note=calls.note.str[:25]), "short.csv"))
    user.wait(lambda: predict.scoring.is_current)
    assert predict.results.shares.title.text() == "note: length"

    user.click(predict.export)
    dialog = user.dialog(ExportDialog)
    user.click(dialog.save)
    user.give_file(tmp_path / "m.sql")
    assert "note" in dialog.outcome.text() and not (tmp_path / "m.sql").exists()
