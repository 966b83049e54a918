"""Exercises on the Learn page, and lessons as PDF."""

import re
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtTest import QTest

import glassboost as gb
from glassboost.file_kinds import objection
from glassboost.teaching import Exercise, StepState, parse_lesson, read_lesson, seeded
from glassboost.teaching.view_kinds import VIEWS
from glassboost_app.cli import main
from glassboost_app.panels.learn import views
from glassboost_app.panels.learn.concealing import concealed, cover
from glassboost_app.panels.learn.handouts import read_seeds
from glassboost_app.state.step_result import compute_step
from glassboost_resources.lessons import COURSE

MINE = """format = 1
title = "<b>Lab</b> & more"
points = { x = [1, 2, 3, 4], y = [10, 20, 60, 134] }
settings = { max_depth = 1, learning_rate = 0.5 }

[[step]]
title = "Asked"
text = "F_0 is {start}.\\n- The gain is {gain}."
formulas = ["w_L = {left_weight}"]
views = [["table", "fit"], ["tree", "working"]]
ask = ["gain", "weights"]

[[step]]
title = "Told"
text = "With η = {learning_rate}, the squared error is {mse}."
views = ["table", "loss"]
rounds = [0, 5]
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.toml").write_text(MINE, "utf-8")
    return tmp_path / "mine.toml"


def plain(markup):
    return QTextDocumentFragment.fromHtml(markup).toPlainText()


def on_screen(step_view):
    notes, charts = step_view.sidebar.notes, step_view.chart_grid.charts.values()
    tables = (chart.table().to_csv() for chart in charts if chart.has_picture)
    return "\n".join([plain(notes.text.text()), *map(str, notes.formulas.lines), *tables])


def words_of(path):
    """The text of a PDF that Qt wrote, through each font's map from glyphs to characters."""
    objects = dict(re.findall(rb"(?s)(\d+) 0 obj\n(.*?)endobj", path.read_bytes()))

    def stream(number):
        head, _, data = objects[number].partition(b"stream\n")
        return zlib.decompressobj().decompress(data) if b"FlateDecode" in head else data

    @cache
    def characters(font):
        table = stream(re.search(rb"/ToUnicode (\d+)", objects[font])[1])
        return [
            "",
            *(
                chr(int(it, 16))
                for it in re.findall(rb"<(\w+)>", b" ".join(re.findall(rb"\[(.*?)\]", table)))
            ),
        ]

    words = ""
    for page in re.findall(rb"/Contents (\d+) 0 R", path.read_bytes()):
        for font, run in re.findall(rb"(?s)/F(\d+) [\d.]+ Tf(.*?)\nET", stream(page)):
            words += " " + "".join(characters(font)[int(it, 16)] for it in re.findall(rb"<(\w+)> Tj", run))
    return " ".join(words.split())


def test_a_student_works_an_exercise_and_the_teacher_prints_it(user, mine, tmp_path):
    user.drop(mine)
    page = user.window.pages["Learn"]
    step_view, sheet, grid = page.step_view, page.step_view.answers, page.step_view.chart_grid
    assert "F0 is 56." in on_screen(step_view) and "gain is ?" in on_screen(step_view)
    assert "w_L = ?" in on_screen(step_view) and step_view.rounds.isHidden()
    assert list(grid.chart("table").table()) == ["row", "x", "y", "F", "g", "h"]
    assert set(grid.chart("fit").table()["series"]) == {"rows"}
    assert not grid.chart("tree").has_picture and not grid.chart("working").has_picture
    user.click(grid.chart("fit").canvas.viewport(), QPoint(150, 40))
    user.press("Right")
    user.settle()
    assert page.player.result.round == 0 and not page.player.is_changed

    user.type(sheet.boxes["gain_root"], "8112")
    assert plain(sheet.lines[0].advice.text()) == "The ½ is missing."
    assert sheet.summary.text() == "0 of 2 lines right. The first mistake is in line 1."
    user.click(sheet.reveal)
    assert "gain is 4,056" in on_screen(step_view) and sheet.lines[1].solutions[0].text() == "−26"
    user.click(sheet.reveal)
    assert "4,056" not in on_screen(step_view) and not grid.chart("tree").has_picture

    user.click(step_view.steps.next)
    user.settle()
    assert not sheet.isVisible() and step_view.rounds.isVisible()
    user.click(step_view.steps.back)
    user.settle()
    assert sheet.boxes["gain_root"].text() == "8112"
    for key, words in {"gain_root": "4056", "w_L": "-78/3", "w_R": "78,0"}.items():
        user.type(sheet.boxes[key], words)
    assert sheet.summary.text() == "Every line is right." and grid.chart("tree").has_picture

    user.type(sheet.seed, "12")
    user.settle()
    twelve = Exercise(seeded(read_lesson(mine), 12).steps[0])
    assert grid.chart("table").table()["y"].tolist() == twelve.rows["y"].tolist() != [10, 20, 60, 134]
    assert not sheet.boxes["gain_root"].text() and not grid.chart("tree").has_picture

    user.click(page.export)
    dialog = user.dialog()
    assert (dialog.kind.currentText(), dialog.seeds.text()) == ("Worksheet and key", "12")
    user.type(dialog.seeds, "3 to 5", enter=False)
    user.click(dialog.save)
    assert "“to” is none of these" in dialog.note.text()
    user.type(dialog.seeds, "0, 12", enter=False)
    QTest.keyClick(dialog.seeds, Qt.Key.Key_Return)
    user.give_file(tmp_path / "lab.pdf")
    assert user.message == f"Saved {tmp_path / 'lab.pdf'} and lab-key.pdf"
    blank, key = (words_of(tmp_path / name) for name in ("lab.pdf", "lab-key.pdf"))
    assert blank.count("Page 1 of") == key.count("Page 1 of") == 2 and "<b>Lab</b> & more" in blank
    assert "Depth: 1 · Learning rate η: 0.5" in blank, "without them, the table cannot be worked on paper"
    assert "y 10 20 60 134" in blank and " ".join(f"{y:g}" for y in twelve.rows["y"]) in blank
    for answer in (
        "4,056",
        "−26",
        "2,378",
        twelve.lines[0].blanks[0].answer,
    ):  # the third is the squared error
        assert answer in key and answer not in blank


def test_every_view_but_the_rows_is_covered(mine):
    step = read_lesson(mine).steps[0]
    result = compute_step(StepState(step, 3, 0), views.prepare, None)
    assert result.round == 0
    every = tuple(step.views[0]._replace(kind=kind) for kind in VIEWS)
    pictures = concealed(replace(result, step=replace(step, views=every)), result.exercise).pictures
    assert {view.kind for view in every if pictures[view] is not cover} == {"table", "fit"}


def test_the_command_line_prints_a_handout_with_its_charts(themed_app, mine, tmp_path, capsys):
    assert (
        main(["handout", str(mine), "-o", str(tmp_path / "notes.pdf"), "--seeds", "0", "4", "--separate"])
        == 0
    )
    assert re.findall(r"notes-\d.pdf", capsys.readouterr().out) == ["notes-0.pdf", "notes-4.pdf"]
    words = words_of(tmp_path / "notes-0.pdf")
    assert all(each in words for each in ("The gain is 4,056", "x ≤ 3.5", "Tree 1", "2. Told", "2,378"))
    assert "click" not in words and "4,056" not in words_of(tmp_path / "notes-4.pdf")
    assert objection(tmp_path / "notes-0.pdf", "handout") is None
    assert "the handout there" in objection(tmp_path / "notes-0.pdf", "report")

    (tmp_path / "lab-key.pdf").write_bytes(b"%PDF someone's own")
    for arguments, message in {
        "1 -o lab.pdf --worksheet": "lab-key.pdf: it would replace",
        "1 -o lab.html": "must end in .pdf",
        "99 -o lab.pdf": f"lessons 1 to {len(COURSE)}",
        "none.toml -o lab.pdf": "no such file",
        "1 -o lab.pdf --seeds 1-999999999": "at most 300 seeds",
        "1 -o lab.pdf --seeds 5-1": "must rise",
    }.items():
        assert main(["handout", *(str(tmp_path / it) if "." in it else it for it in arguments.split())]) == 1
        assert message in capsys.readouterr().err and not (tmp_path / "lab.pdf").exists()
    assert read_seeds("3, 1-3 20271234") == [3, 1, 2, 20271234]


@pytest.mark.parametrize("columns", ["age", "age spend", "age spend plan"])
@pytest.mark.parametrize("target", ["left", "bill"])
def test_every_view_that_a_teachers_table_allows_is_drawn(themed_app, write, customers, columns, target):
    path = write(customers.head(60).assign(bill=lambda rows: rows["age"] + rows["spend"]))
    table = f"file = '{path.name}', target = '{target}', columns = {columns.split()}, validation = 0.2"
    head = f"format = 1\ntitle = 'Mine'\ntable = {{ {table} }}\nsettings = {{ n_estimators = 3 }}\n"
    allowed = []
    for kind in VIEWS.keys() - {"network"}:  # which is slow, and is drawn as `linear` is
        with suppress(gb.FileError):
            [step] = parse_lesson(f"{head}[[step]]\ntitle = 'One'\nviews = '{kind}'", path).steps
            allowed += step.views
    step = replace(step, views=tuple(allowed))
    result = compute_step(StepState(step, 2, 0), views.prepare, None)
    wanted = {"tree", "working", "gains", "loss", "importance", "waterfall"}
    wanted |= {"fit", "residuals", "table", "sum"} if "plan" not in columns else set()
    assert {view.kind for view in result.pictures} >= wanted
    for view, fill in result.pictures.items():
        assert callable(fill), (view.kind, fill)
        fill(chart := views.CHARTS[view.kind][0]())
        assert len(chart.table())
        if view.kind == "fit":
            assert chart.drawing.x_title.endswith(": age")
