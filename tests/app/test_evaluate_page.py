import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QRadioButton
from sklearn import metrics

import glassboost as gb
from glassboost_app import text
from glassboost_app.plots.chart import Chart


def shown_scores(page):
    return {score.Index: score for score in page.scores.grid.scores}


def charts_in_view(page):
    charts = [chart for chart in page.findChildren(Chart) if chart.isVisible()]
    page.grab()  # painting must not fail either
    return charts


@pytest.fixture
def page(user, table):
    user.open(table, "left")
    user.set(n_estimators=25)
    user.train()
    return user.go_to("Evaluate")


def test_validation_rows_come_first_and_test_rows_only_on_request(user, page):
    data, model = user.run.plan.dataset(), user.run.model.up_to(user.project.selection.round)

    def auc(model, part):
        return pytest.approx(metrics.roc_auc_score(part.target, model.predict_proba(part)[:, 1]))

    score = shown_scores(page)["auc"]
    assert score.value == auc(model, data.validation) and score.low < score.value < score.high
    assert [page.scores.grid.words(0, column) for column in range(3)] == [
        "AUC",
        text.score(score.value),
        "0.500",
    ]
    user.open_tab(page.subsets, "Test")
    assert shown_scores(page)["auc"].value == auc(model, data.test)
    assert all("100 test rows" in chart.caption.text() for chart in charts_in_view(page))
    user.press("Left")
    user.settle()
    assert shown_scores(page)["auc"].value == auc(model.up_to(model.rounds - 1), data.test)
    user.open_tab(page.subsets, "Training")
    assert "flatter" in page.note.text()
    user.open_tab(page.subsets, "Test")
    user.train()
    assert page.heading.text().startswith("Run 2") and page.heading.text().endswith("200 validation rows")
    assert page.subsets.currentIndex() == 0


def test_the_cutoff_is_chosen_on_validation_rows_and_saved_with_the_model(user, page, tmp_path):
    user.open_tab(page.subsets, "Test")
    user.open_tab(page.tabs, "Cut-off")
    view, held = page.cutoff, user.run.plan.dataset().validation
    assert "validation rows" in view.cost.caption.text() and page.subsets.currentIndex() == 0
    user.click(view.cost.canvas.viewport(), view.cost.to_pixels(0.8, 0.3).toPoint())
    assert user.run.model.cutoff == pytest.approx(0.8, abs=0.01)
    user.type(view.box, "0.25")
    user.window.activateWindow()
    view.slider.setFocus()
    user.wait(view.slider.hasFocus)
    QTest.keyClick(user.window.windowHandle(), Qt.Key.Key_Right)  # elsewhere that is the next round
    assert user.run.model.cutoff == 0.251 and view.box.text() == "0.251"

    user.type(view.miss, "-3")
    assert "above 0" in user.message and view.miss.text() == "1"
    user.type(view.miss, "5")
    user.settle()
    user.click(view.cheapest)
    user.settle()
    best = gb.choose_cutoff(user.run.model.up_to(user.project.selection.round), held, (1, 5))
    said = best.predict(held)
    assert user.run.model.cutoff == best.cutoff < 0.4 and not user.message
    assert (view.confusion.cells == metrics.confusion_matrix(held.target, said)).all()
    assert shown_scores(page)["accuracy"].value == pytest.approx(np.mean(said == held.target))

    user.click(user.bar.save)
    user.click((dialog := user.dialog()).findChildren(QRadioButton)[0])
    user.click(dialog.save)
    user.give_file(tmp_path / "m.gbm")
    assert (gb.load(tmp_path / "m.gbm").cutoff, gb.load(tmp_path / "m.gbm").costs) == (best.cutoff, (1, 5))


def test_a_score_is_cut_by_month_or_by_any_column(user, write, customers):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1000) % 150, "D")
    user.open(write(customers.assign(day=days)), "left")
    user.set(n_estimators=5)
    user.train()
    page = user.go_to("Evaluate")
    user.open_tab(page.tabs, "Segments")
    view = page.segments
    assert list(view.chart.segments.index) == [f"2024-0{month}" for month in range(1, 6)]
    assert charts_in_view(page)[0].tip(view.chart.to_pixels(1, 0.7))[0].startswith("2024-02: ")
    user.choose(view.period, "Quarter")
    user.choose(view.score, "Recall")
    user.settle()
    assert view.chart.title.text() == "Recall by quarter of day"
    user.choose(view.column, "plan")
    user.settle()
    assert set(view.chart.segments.index) == {"basic", "plus", "family"} and not view.period.isVisible()
    user.choose(view.column, "customer")
    user.settle()
    assert "as in an ID" in view.chart.message.text() and shown_scores(page)


def test_a_page_with_nothing_to_score_says_what_to_do(user, table):
    data = user.open(table, "left", "Data")
    user.choose(data.split.subsets["test"], "None")
    user.choose(data.split.subsets["validation"], "None")
    page = user.go_to("Evaluate")
    assert "Press Train" in page.message.text() and not page.report.isEnabled()
    user.project.setup.give("n_estimators", 3)
    user.train()
    assert "flatter" in page.note.text()
    user.open_tab(page.tabs, "Cut-off")
    assert (
        "chosen on validation rows" in page.cutoff.cost.message.text() and not page.cutoff.slider.isEnabled()
    )
    user.open_tab(page.subsets, "Test")
    assert "no test rows" in page.message.text() and not shown_scores(page)
    user.click(page.to_data)
    assert data.isVisible()


def test_every_task_has_its_views_for_a_saved_model_on_its_training_table(user, write, customers, tmp_path):
    frame = customers.drop(columns="customer").assign(shop=np.arange(1000) // 10, grade=customers.age // 25)
    path = write(frame)
    user.drop(path)
    tasks = {
        "softmax": (gb.Roles("plan"), "Confusion matrix"),
        "squared_error": (gb.Roles("spend"), "Predicted against actual"),
        "poisson": (gb.Roles("grade", exposure="age"), "Gains"),
        "lambdamart": (gb.Roles("grade", group="shop"), "NDCG by depth"),
        "cox": (gb.Roles("spend", event="left"), "Survival by risk"),
    }
    for loss, (roles, title) in tasks.items():
        data = gb.prepare(gb.read_table(path), roles, gb.Split())
        gb.train(data, loss=loss, n_estimators=1).save(tmp_path / f"{loss}.gbm")
        user.drop(tmp_path / f"{loss}.gbm")
        page = user.go_to("Evaluate")
        charts = charts_in_view(page)
        assert len(charts) == 4 and title in [chart.title.text() for chart in charts]
        for chart in charts:
            assert chart.has_picture and f"{len(data.validation)} validation rows" in chart.caption.text()
            assert chart.tip(QPointF(chart.body.rect().center())) and len(chart.table())
    user.drop(write(frame[:500], "half.csv"))
    user.go_to("Evaluate")
    assert "not the training table" in page.note.text() and not page.subsets.isVisible()
    user.drop(write(frame.drop(columns="spend"), "unlabelled.csv"))
    user.go_to("Evaluate")
    assert "no column named 'spend'" in page.message.text() and not shown_scores(page)


def test_the_report_is_exported_from_the_button_and_offered_in_the_menu(user, page, tmp_path):
    assert user.window.menus.report.isEnabled()
    user.run.set_cutoff(0.3)
    user.click(page.report)
    user.click(user.dialog().save)
    user.give_file(tmp_path / "out.html")
    written = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "Saved the report" in user.message and "100 test rows of customers.csv" in written
    assert "is above 0.3." in written and text.score(shown_scores(page)["auc"].value) in written


def test_a_reopened_project_has_its_held_out_rows_cutoff_and_segments(user, page, launch, tmp_path):
    user.run.set_cutoff(0.3, (1, 4))
    user.open_tab(page.tabs, "Segments")
    user.choose(page.segments.column, "age")
    user.project.document.save(tmp_path / "work.gbp")
    user.settle()
    later = launch()
    later.drop(tmp_path / "work.gbp")
    again = later.go_to("Evaluate")
    later.open_tab(again.tabs, "Segments")
    assert shown_scores(again) == shown_scores(page) and "cost" in shown_scores(again)
    assert (again.note.text(), again.segments.chart.title.text()) == (page.note.text(), "AUC by age")


def test_what_is_typed_counts_without_enter(user, page, tmp_path):
    user.open_tab(page.tabs, "Cut-off")
    view, held = page.cutoff, user.run.plan.dataset().validation
    user.type(view.miss, "5", enter=False)
    user.click(view.cheapest)
    user.settle()
    best = gb.choose_cutoff(user.run.model.up_to(user.project.selection.round), held, (1, 5))
    assert (user.run.model.cutoff, user.run.model.costs) == (best.cutoff, (1, 5))

    user.type(view.box, "0.125", enter=False)
    user.press("Ctrl+M")
    user.click(user.dialog().save)
    user.give_file(tmp_path / "churn.gbm")
    assert gb.load(tmp_path / "churn.gbm").cutoff == 0.125


def test_scores_that_arrive_while_another_run_is_selected_are_asked_for_again(user, write, customers):
    user.open(write(customers), "left")
    user.set(n_estimators=5)
    first, selection = user.train(), user.project.selection
    second, page = user.train(), user.go_to("Evaluate")
    selection.select_run(first)
    page.hide()  # as another page does, but before the scores can arrive
    selection.select_run(second)
    user.settle()
    selection.select_run(first)
    page.show()
    user.settle()
    assert page.heading.text().startswith(first.name)
