import sqlite3
import time
import warnings
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLabel

import glassboost as gb
from glassboost.project.table import Source
from glassboost_app.cli import main
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.panels.import_dialog import ImportDialog


@pytest.fixture
def model(customers, tmp_path):
    model = gb.train(customers, "left", n_estimators=20).with_cutoff(0.3)
    model.save(tmp_path / "churn.gbm")
    return model


@pytest.fixture
def page(user, model, tmp_path):
    user.drop(tmp_path / "churn.gbm")
    return user.go_to("Predict")


@pytest.fixture
def new(customers):
    new = customers.drop(columns="left")[:400]
    return new.assign(age=new.age + 25, plan=new.plan.where(new.index > 9, "<b>gold</b>"))


def until_scored(user, page):
    user.wait(lambda: page.scoring.is_current)
    user.settle()


def score(user, page, path):
    user.click(page.choose)
    user.give_file(path)
    until_scored(user, page)


def test_a_model_without_its_data_scores_a_file_and_shows_the_drift(user, page, model, new, write, tmp_path):
    assert page.start.isVisible() and not page.save.isEnabled()
    score(user, page, write(new, "new.csv"))
    predicted = model.predict(new)
    assert (
        f"“yes” for {(predicted == 'yes').sum()} rows" in page.results.summary.text()
        and "0.3" in page.model.text()
    )
    assert [page.results.rows.grid.words(row, 0) for row in range(200)] == list(predicted[:200])
    assert (
        page.results.verdict.text() == "2 of 3 columns differ" and page.results.shares.title.text() == "age"
    )
    user.click_cell(page.results.drift, 1, 0)
    assert page.results.shares.table().iloc[-1].tolist() == ["unseen", 0, 10 / 400]
    said = next(each for each in page.findChildren(QLabel) if "<b>gold</b>" in each.text())
    assert said.textFormat() == Qt.TextFormat.PlainText
    assert not page.grab().isNull()

    user.project.selection.select_round(5)
    user.choose(page.reasons, "2 for each row")
    user.choose(page.format, "Excel workbook")
    until_scored(user, page)
    assert "round 5" in page.results.first.text() and "reason_2" in page.results.rows.grid.headings
    assert page.results.shares.title.text() == "plan"
    user.click(page.save)
    user.give_file(tmp_path / "scored")
    saved = pd.read_excel(tmp_path / "scored.xlsx", engine="openpyxl")
    assert_array_equal(saved.customer, new.customer)
    assert_allclose(saved.probability_yes, model.predict_proba(new, 5)[:, 1])
    assert "Saved 400 rows" in user.message
    supporting = model.shap(new, 5).values * np.where(saved.prediction == "yes", 1, -1)[:, None] > 0
    assert_array_equal(saved.reason_2.notna(), supporting.sum(axis=1) >= 2)


def test_an_ambiguous_file_names_the_cause_and_can_be_settled(user, page, model, tmp_path):
    (path := tmp_path / "new.csv").write_text("AGE;Spend;plan\n30;1,250;basic\n")
    data, copy = QMimeData(), Qt.DropAction.CopyAction
    data.setUrls([QUrl.fromLocalFile(str(path))])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    with warnings.catch_warnings(action="ignore"):  # newer Qt wants a QPointF, which older Qt refuses
        QApplication.sendEvent(page, QDragEnterEvent(QPoint(9, 9), copy, data, *keys))
    QApplication.sendEvent(page, QDropEvent(QPointF(9, 9), copy, data, *keys))
    until_scored(user, page)
    assert "'1,250' in row 2 can be read with" in page.detail.text() and not page.save.isEnabled()
    user.click(page.options)
    dialog = user.dialog(ImportDialog)
    user.choose(dialog.editors["decimal"], "Comma: 1.234,5")
    user.click(dialog.read)
    until_scored(user, page)
    expected = model.predict_proba({"age": 30, "spend": 1.25, "plan": "basic"})[0, 1]
    assert page.scoring.result.mean == expected and user.project.setup.plan is None


def test_scoring_can_be_cancelled(user, page, table, monkeypatch):
    def endless(*_, progress, **__):
        while True:
            progress(0.5)
            time.sleep(0.01)

    monkeypatch.setattr(gb, "predict_file", endless)
    page.scoring.choose(Source(table))
    user.wait(user.window.header.cancel.isVisible)
    user.click(user.window.header.cancel)
    user.settle()
    assert "cancelled" in page.detail.text() and page.start.isVisible()


def test_a_project_remembers_the_file(launch, table, new, write, tmp_path):
    user = launch()
    user.open(table, "left")
    user.train()
    score(user, page := user.go_to("Predict"), write(new, "new.csv"))
    user.press("Ctrl+S")
    user.give_file(tmp_path / "work")
    again = launch()
    again.drop(next(tmp_path.glob("work.*")))
    until_scored(again, reopened := again.go_to("Predict"))
    assert reopened.results.summary.text() == page.results.summary.text() != ""


def in_sqlite(path, frame, table):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        return pd.read_sql(path.read_text("utf-8"), database)


def test_the_app_exports_both_formats_and_gives_a_refusals_reason(user, page, model, customers, tmp_path):
    user.press("Ctrl+Shift+E")
    dialog = user.dialog(ExportDialog)
    dialog.table.setText("my leads")
    user.choose(dialog.keep, "customer")
    user.click(dialog.save)
    user.give_file(tmp_path / "churn")
    found = in_sqlite(tmp_path / "churn.sql", customers, "my leads")
    assert_array_equal(found[["customer", "prediction"]].T, [customers.customer, model.predict(customers)])
    (tmp_path / "churn.sql").unlink()  # or the file dialog would select it
    dialog.table.clear()
    user.click(dialog.save)
    user.give_file(tmp_path / "nameless")
    assert "SQL cannot name ''" in dialog.outcome.text() and not (tmp_path / "nameless.sql").exists()
    user.click(dialog.xgboost, QPoint(8, 8))
    user.click(dialog.save)
    user.give_file(tmp_path / "churn")
    assert "churn_input.py applies the cut-off, 0.3" in dialog.outcome.text()
    rows = xgboost.DMatrix(
        customers[["age", "spend", "plan"]].astype({"plan": "category"}), enable_categorical=True
    )
    assert_allclose(
        xgboost.Booster(model_file=tmp_path / "churn.json").predict(rows), found.probability_yes, 1e-5
    )


def test_the_commands_export_and_give_reasons(model, customers, table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (
        main(["export", "churn.gbm", "--format", "sql", "--table", "t", "--schema", "main", "-o", "q"]) == 0
    )
    assert_array_equal(in_sqlite(tmp_path / "q", customers, "t").prediction, model.predict(customers))
    assert main(["export", "churn.gbm", "-o", "m.json"]) == 0
    assert "Saved m.json and m_input.py" in capsys.readouterr().out
    assert main(["export", "churn.gbm", "--format", "sql", "-o", "churn.gbm"]) == 1
    assert "also an input" in capsys.readouterr().err
    assert main(["predict", "churn.gbm", str(table), "-o", "out.parquet", "--reasons", "1"]) == 0
    values, is_flagged = model.shap(customers).values, model.predict(customers) == "yes"
    effects = np.where(is_flagged, values.max(axis=1).clip(min=0), values.min(axis=1).clip(max=0))
    assert_array_equal(pd.read_parquet("out.parquet").effect_1.fillna(0), effects)


def test_warnings_come_before_notes(user, customers, write):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1000) % 150, "D")
    user.open(write(customers.assign(day=days)), "left")
    user.set(n_estimators=3)
    user.train()
    later = customers.assign(
        day=days + pd.Timedelta(days=200), spend=customers.spend.where(customers.age > 30)
    )
    score(user, page := user.go_to("Predict"), write(later, "later.csv"))
    assert [each.text() for each in page.findChildren(QLabel) if each.text() in ("▲", "●")] == ["▲", "●"]
