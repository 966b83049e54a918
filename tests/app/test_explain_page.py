import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost.data.reading import read
from glassboost.project.table import Source, Table
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.export import to_vector


def explain(user, path, target, rounds=20):
    user.open(path, target)
    user.set(n_estimators=rounds)
    user.train()
    return user.go_to("Explain")


@pytest.fixture
def page(user, table):
    return explain(user, table, "left")


def switch(user, page, title):
    place = [page.tabs.tabText(each) for each in range(page.tabs.count())].index(title)
    user.click(page.tabs, page.tabs.tabRect(place).center())
    user.settle()


def click_chart(user, chart, point):
    user.click(chart.canvas.viewport(), point.toPoint())
    user.settle()


def probability(user, rows):
    return user.run.model.predict_proba(rows, user.project.selection.round)[0, 1]


def save(user, chart, label, path):
    user.click(chart.export_button)
    user.choose_in_menu(label)
    user.give_file(path)


def test_before_training_the_page_says_what_to_do(user, table):
    user.open(table, "left")
    page = user.go_to("Explain")
    assert "Press Train" in page.effects.summary.message.text()
    assert not page.effects.summary.export_button.isEnabled()
    user.train()
    assert page.isVisible() and page.effects.summary.has_picture


def test_the_slider_drives_every_view(user, page, customers):
    model = user.run.model
    user.find_row("#5")
    for title in ("One row", "Effects", "Importance"):
        switch(user, page, title)
        round = user.project.selection.round - 1
        QTest.keyClick(user.bar.slider, Qt.Key.Key_Left)
        user.settle()
        assert user.project.selection.round == round
        if title == "One row":
            assert page.row.waterfall.fall.prediction == pytest.approx(probability(user, customers[4:5]))
            assert page.row.progress.lines["prediction"][round] == pytest.approx(
                probability(user, customers[4:5])
            )
        elif title == "Effects":
            rows = customers.iloc[page.effects.rows.sample.rows]
            assert_allclose(page.effects.summary.values, model.shap(rows, round).values, atol=1e-9)
            curves = page.effects.partial.curves
            assert_allclose(
                curves.average,
                gb.partial_dependence(model, rows, curves.column.name, points=24, rounds=round).average,
            )
        else:
            shown = page.importance.chart.values
            assert_allclose(shown.gain, model.split_gains()[:round].sum(axis=0))
            wanted = gb.permutation_importance(
                model, user.run.plan.dataset().validation, rounds=round, repeats=3
            )
            assert_allclose(shown.permutation, wanted["mean"])


def test_a_click_picks_a_column_and_a_dot_picks_a_row(user, page, customers):
    summary, dependence = page.effects.summary, page.effects.dependence
    click_chart(user, summary, summary.band(summary.names.index("spend"), 0, 20).center())
    assert dependence.column.name == page.column.currentText() == "spend"
    place = dependence.values.argmax()
    dot = dependence.point(dependence.values[place], dependence.effects[place])
    assert dependence.tip(dot)[0] == f"spend = {dependence.values[place]:g}"
    click_chart(user, dependence, dot)
    row = user.project.selection.row
    assert customers.spend[row] == dependence.values[place] and page.effects.partial.picked is not None
    user.click(page.picked)
    user.settle()
    assert page.row.waterfall.isVisible() and page.row.waterfall.title.text().startswith(f"Row {row + 1}")


def test_bars_show_the_mean_size_of_the_dots(user, page):
    summary = page.effects.summary
    dots = summary.table()
    user.click(summary.switch)
    bars = summary.table().set_index("column").mean_abs_shap
    assert_allclose(bars, [dots[f"shap_{name}"].abs().mean() for name in bars.index])


def test_centred_lines_start_at_zero(user, page):
    chart = page.effects.partial
    levels = chart.table()
    user.click(chart.switch)
    assert_allclose(chart.table().iloc[:, 1:], levels.iloc[:, 1:] - levels.iloc[0, 1:].astype(float))


def test_a_row_of_a_separate_validation_table_is_explained_from_that_table(user, table, write, customers):
    other = customers.sample(200, random_state=1).assign(age=lambda rows: rows.age + 1)
    user.open(table, "left")
    second = write(other, "later.csv")
    user.project.setup.revise(validation=Table(Source(second), read(second)))
    user.train()
    page = user.go_to("Explain")
    switch(user, page, "One row")
    row = other.iloc[[user.project.selection.row]]
    assert page.row.waterfall.fall.prediction == pytest.approx(probability(user, row))
    assert f"age = {row.age.item()}" in page.row.waterfall.names


def test_importances_sort_by_a_heading_and_lead_to_a_column(user, page):
    switch(user, page, "Importance")
    chart = page.importance.chart
    click_chart(user, chart, QPointF(chart.area.left() + chart.area.width() * 0.25, 12))
    assert list(chart.names) == list(chart.values.splits.sort_values(ascending=False).index)
    last = chart.names[-1]
    click_chart(user, chart, chart.band(len(chart.names) - 1, 0, 40).center())
    assert page.effects.isVisible() and page.effects.dependence.column.name == last


def test_a_row_is_found_by_its_id_or_among_the_largest_errors(user, page, customers):
    switch(user, page, "One row")
    worst = gb.largest_errors(
        user.run.model, user.run.plan.dataset().validation, rounds=user.project.selection.round
    )
    assert user.project.selection.row == worst.row[0]
    user.click_cell(page.row.errors, 2, 0)
    assert user.project.selection.row == worst.row[2]
    user.find_row(customers.customer[17].lower())
    assert user.project.selection.row == 17
    user.find_row("nobody")
    assert "no row 'nobody'" in user.message and user.project.selection.row == 17


def test_edits_move_the_prediction_and_can_be_undone(user, page, customers):
    user.find_row("#1")
    first, row = page.row.prediction.text(), customers[:1]
    other = next(plan for plan in ("plus", "basic") if plan != row.plan[0])
    user.edit_value("age", "19")
    user.edit_value("plan", other)
    edited = row.assign(age=19, plan=other)
    assert page.row.waterfall.fall.prediction == pytest.approx(probability(user, edited))
    assert {"age = 19", f"plan = {other}"} < set(page.row.waterfall.names)
    assert f"was {first}" in page.row.actual.text()
    assert user.project.picked.frame(user.run.model).age.item() == 19
    assert user.project.setup.plan.table.frame.age[0] == row.age[0]

    user.edit_value("age", "young")
    assert "must hold numbers" in user.message and user.project.selection.edits["age"] == "19"
    chart = page.row.what_if
    click_chart(user, chart, chart.area.center())
    age = user.project.selection.edits["age"]
    assert 40 < age < 60
    assert page.row.waterfall.fall.prediction == pytest.approx(probability(user, edited.assign(age=age)))
    user.click(page.row.undo)
    user.settle()
    assert page.row.prediction.text() == first


def test_each_class_has_its_own_explanation(user, write, customers):
    page = explain(user, write(customers), "plan")
    user.find_row("#3")
    user.choose(user.bar.output, "plus")
    user.settle()
    wanted = user.run.model.predict_proba(customers[2:3], user.project.selection.round)[0, 2]
    assert page.row.unit.text() == "probability of plus"
    assert page.row.waterfall.fall.prediction == pytest.approx(wanted)
    user.click_cell(page.row.errors, 1, 0)
    user.settle()
    assert page.row.unit.text() == f"probability of {page.row.errors.grid.words(1, 2)}"


def test_a_saved_model_is_explained_on_the_open_table(user, write, customers, tmp_path):
    model = gb.train(customers, "left", n_estimators=12, early_stopping_rounds=None)
    model.save(tmp_path / "model.gbm")
    user.drop(tmp_path / "model.gbm")
    page = user.go_to("Explain")
    assert "Open a table" in page.effects.summary.message.text()
    switch(user, page, "Importance")
    assert page.importance.chart.values.gain.all() and page.importance.chart.values.shap.isna().all()
    user.drop(write(customers.drop(columns="left")))
    user.go_to("Explain")
    switch(user, page, "One row")
    assert "'left'" in page.row.about_errors.text()
    user.find_row("#2")
    assert page.row.waterfall.fall.prediction == pytest.approx(model.predict_proba(customers[1:2])[0, 1])


def test_a_chart_is_copied_and_saved_with_its_text_as_text(user, write, customers, tmp_path):
    frame = customers.rename(columns={"age": "<b>x</b>", "spend": "=1+cmd()"})
    chart = explain(user, write(frame), "left").effects.summary
    viewport, size = chart.canvas.viewport(), chart.size()
    QApplication.sendEvent(
        viewport, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(9, 9), QPoint(9, 9))
    )
    user.choose_in_menu("Copy picture")
    assert QApplication.clipboard().image().size() == size * 2

    for kind in ("PNG", "SVG", "PDF"):
        save(user, chart, f"Save as {kind}…", tmp_path / f"chart.{kind.lower()}")
    image = QImage(str(tmp_path / "chart.png"))
    assert (
        len({image.pixel(x, y) for x in range(0, image.width(), 3) for y in range(0, image.height(), 9)}) > 20
    )
    drawing = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert "<b>x</b>" in [each.strip() for each in drawing.itertext()]
    assert drawing.findall(".//{*}circle") and not drawing.findall(".//{*}image")
    assert len(re.findall(rb"/Type /Page\b", (tmp_path / "chart.pdf").read_bytes())) == 1

    save(user, chart, "Save data as CSV…", tmp_path / "chart.csv")
    saved = pd.read_csv(tmp_path / "chart.csv")
    assert "'=1+cmd()" in saved and np.allclose(saved["shap_<b>x</b>"], chart.values[:, 0])
    assert not [each for each in tmp_path.iterdir() if each.name.startswith(".")]


def test_every_chart_has_tooltips_and_data(user, page):
    seen = set()
    places = [(title, None) for title in user.window.pages] + [
        ("Explain", "Importance"),
        ("Explain", "One row"),
    ]
    for title, view in places:
        shown = user.go_to(title)
        if view:
            switch(user, page, view)
        for chart in [each for each in shown.findChildren(Chart) if each.isVisible() and each.has_picture]:
            points = (
                QPointF(x, y)
                for x in range(0, chart.body.width(), 7)
                for y in range(0, chart.body.height(), 7)
            )
            assert any(chart.tip(point) for point in points), chart.title.text()
            assert not chart.table().empty, chart.title.text()
            assert ElementTree.fromstring(to_vector(chart, ".svg")).findall(".//{*}text")
            seen.add(type(chart))
    assert len(seen) >= 12
    assert all(type(chart).table is not Chart.table for chart in user.window.findChildren(Chart))


def test_durations_are_shown_typed_and_dragged_as_durations(user, write):
    minutes = np.random.default_rng(0).integers(10, 200, 300)
    written = [f"{each // 60}:{each % 60:02}:00" for each in minutes]
    page = explain(user, write(pd.DataFrame({"time": written, "fare": minutes * 2.5})), "fare")
    assert set(page.effects.dependence.table().time) <= set(written)
    user.find_row("#1")
    chart, values = page.row.what_if, page.row.values
    assert ">2:00:00<" in to_vector(chart, ".svg").decode()

    user.edit_value("time", "1:30:00")
    assert values.values.listed[0].shown == "1:30:00" and values.editor is None
    click_chart(user, chart, chart.point(10_800, 400))
    assert page.row.waterfall.fall.steps[0].value == pytest.approx(10_800, abs=300)

    rows = user.go_to("Data")
    user.open_tab(rows.tabs, "Rows")
    assert rows.rows.grid.words(0, 0) == f"0{written[0]}"
