"""Models of XGBoost and LightGBM in the window and on the command line."""

import json
import sqlite3

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from sklearn.metrics import log_loss, roc_auc_score

import glassboost as gb
from glassboost_app import cli, text
from glassboost_app.panels.match_dialog import MatchDialog
from glassboost_app.setting_words import title_of

FEATURES = ["age", "spend", "plan"]
SMALL = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1}


@pytest.fixture
def X(customers):
    return customers[FEATURES].astype({"plan": "category"})


@pytest.fixture
def booster(X, customers, tmp_path):
    """An XGBoost classifier with column names, whose class 1 is "yes"."""
    fitted = xgboost.XGBClassifier(**SMALL, enable_categorical=True).fit(X, customers["left"] == "yes")
    fitted.save_model(tmp_path / "model.json")
    return fitted


@pytest.fixture
def unnamed(customers, tmp_path):
    """A LightGBM classifier of an array of spend and age, whose class 1 is "no"."""
    rows = lightgbm.Dataset(customers[["spend", "age"]].to_numpy(), customers["left"] == "no")
    fitted = lightgbm.train({"objective": "binary", "verbose": -1, "num_threads": 1}, rows, 8)
    fitted.save_model(tmp_path / "model.txt")
    return fitted


def shown_dialogs(user):
    return [each for each in user.window.findChildren(MatchDialog) if each.isVisible()]


def choose_pair(user, table, row, label):
    user.click_cell(table, row, 1)
    user.choose(table.editor, label)
    user.settle()


def test_a_model_opened_after_the_table_works_on_every_page(user, table, customers, booster, X, tmp_path):
    user.open(table, "left")
    user.set(n_estimators=5)
    user.train()
    user.drop(tmp_path / "model.json")
    run, chances = user.run, booster.predict_proba(X)[:, 1]
    assert (run.name, run.model.target, run.model.positive_class) == ("XGBoost: model.json", "left", "yes")
    assert not shown_dialogs(user) and not user.window.match_note.isVisible()
    assert "to predict left, with the classes 'no' and 'yes'" in user.message
    held_out = user.project.setup.plan.dataset().validation.rows
    actual = customers["left"].iloc[held_out] == "yes"
    auc, loss = roc_auc_score(actual, chances[held_out]), log_loss(actual, chances[held_out])
    assert user.window.pages["Train"].loss.losses["validation"][-1] == pytest.approx(loss, rel=1e-5)

    trees = user.go_to("Trees")
    assert "Grown by XGBoost" in trees.tree.caption.text() and "structure" not in trees.tree.caption.text()
    assert "does not store G" in trees.inspector.working.words
    assert "row" not in trees.inspector.working.caption.text()  # XGBoost counts none

    explain = user.go_to("Explain")
    user.find_row("3")
    assert explain.row.answer.result.waterfall.prediction == pytest.approx(chances[2], abs=1e-5)

    evaluate = user.go_to("Evaluate")
    assert evaluate.answer.result.scores["value"]["auc"] == pytest.approx(auc)
    assert "may have seen" in evaluate.note.text() and run.name in evaluate.heading.text()
    report = user.export_report(tmp_path / "report.html")
    assert "Imported from XGBoost" in report.words and "may have seen" in report.words
    assert "learning_rate" not in report.words and "nan" not in report.words.lower().split("|")

    runs = user.go_to("Runs")
    grid = runs.table.grid
    cells = {heading: grid.words(1, place) for place, heading in enumerate(grid.headings)}
    assert (cells["Score"], cells["Validation loss"]) == (
        f"AUC {text.fine_score(auc)}",
        text.fine_score(loss),
    )
    assert (
        "may have seen" in cells["Status"]
        and cells[title_of("learning_rate")] == cells["Training loss"] == "–"
    )
    assert not grid.is_incomparable(0, 6) and {each.name for each in runs.curves.curves} == {
        "Run 1",
        run.name,
    }

    predict = user.go_to("Predict")
    user.click(predict.start)
    user.give_file(table)
    user.wait(lambda: predict.scoring.result)
    user.click(predict.save)
    user.give_file(tmp_path / "scored.csv")
    assert pd.read_csv(tmp_path / "scored.csv")["probability_yes"].to_numpy() == pytest.approx(
        chances, abs=1e-5
    )
    user.click(predict.export)
    user.click(user.dialog().save)
    user.give_file(tmp_path / "model.sql")
    with sqlite3.connect(":memory:") as database:
        customers.to_sql("model-imported", database)
        found = pd.read_sql((tmp_path / "model.sql").read_text(), database)
    assert found["probability_yes"].to_numpy() == pytest.approx(chances, abs=1e-5)


def test_a_model_without_names_is_matched_in_the_dialog_and_kept_by_the_project(
    launch, table, customers, unnamed, tmp_path
):
    user = launch()
    user.drop(tmp_path / "model.txt")
    assert "Open a table" in user.window.match_note.label.text()
    assert "rows" in user.go_to("Trees").inspector.working.caption.text()
    assert "Open a table" in user.go_to("Evaluate").message.text()
    user.drop(table)
    dialog = user.dialog(MatchDialog)
    assert "Choose the column" in dialog.verdict.text() and not dialog.use.isEnabled()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert "press Match" in user.go_to("Evaluate").message.text() and not shown_dialogs(user)

    user.click(user.window.match_note.match)
    dialog = user.dialog(MatchDialog)
    user.choose(dialog.target, "left")
    user.settle()
    assert "only by position" in dialog.verdict.text()
    choose_pair(user, dialog.columns, 0, "plan")
    choose_pair(user, dialog.columns, 1, "age")
    assert "'plan'" in dialog.verdict.text() and not dialog.use.isEnabled()  # text, where it needs numbers
    choose_pair(user, dialog.columns, 0, "spend")
    assert list(dialog.classes.pairs.chosen) == ["yes", "no"] and "not the usual" in dialog.verdict.text()
    user.click(dialog.use)
    user.settle()
    assert user.project.setup.plan.target == "left" and not user.window.match_note.isVisible()
    user.press("Ctrl+S")
    user.give_file(tmp_path / "kept.gbp")

    again = launch()
    again.drop(tmp_path / "kept.gbp")
    model = again.run.model
    assert (again.run.name, model.positive_class) == ("LightGBM: model.txt", "no")
    assert model.predict_proba(customers)[:, 0] == pytest.approx(
        unnamed.predict(customers[["spend", "age"]].to_numpy())
    )
    assert again.go_to("Evaluate").answer.result.scores["value"]["auc"] > 0.7
    assert not shown_dialogs(again) and not again.project.document.is_unsaved


def test_the_only_unread_column_is_suggested_as_the_target(user, table, booster, tmp_path):
    user.drop(table)
    user.press("Ctrl+Shift+O")
    user.give_file(tmp_path / "model.json")
    dialog = user.dialog(MatchDialog)
    assert (dialog.target.currentText(), list(dialog.classes.pairs.chosen)) == ("left", ["no", "yes"])
    choose_pair(user, dialog.classes, 0, "yes")
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    assert not user.run.model.source.knows_target
    user.choose(user.go_to("Train").target.target, "left")
    user.settle()
    assert user.run.model.positive_class == "yes"

    user.click(user.go_to("Runs").match)
    dialog = user.dialog(MatchDialog)
    choose_pair(user, dialog.classes, 0, "yes")
    user.click(dialog.use)
    user.settle()
    assert user.run.model.positive_class == "no"


def test_no_gain_is_shown_for_catboost_which_stores_none(user, table, customers, tmp_path):
    fitted = catboost.CatBoostRegressor(iterations=4, verbose=0, thread_count=1, allow_writing_files=False)
    fitted.fit(customers[["age"]], customers["spend"]).save_model(str(tmp_path / "cat.json"), format="json")
    page = user.open(table, "spend")
    user.drop(tmp_path / "cat.json")
    assert user.run.model.predict(customers) == pytest.approx(fitted.predict(customers[["age"]]))
    assert page.tree.table()["gain"].isna().all()
    trees = user.go_to("Trees")
    assert "neither the gain nor G" in trees.inspector.working.words
    trees.tree.view.setFocus()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down):
        QTest.keyClick(trees.tree.view, key)
    user.click(trees.tree.isolate)
    assert len(trees.tree.view.steps) > 1 and not trees.tree.grab().isNull()


def test_json_and_text_tables_are_still_tables_and_a_pickle_is_refused(user, customers, tmp_path):
    customers.rename(columns={"customer": "learner"}).to_json(tmp_path / "rows.json", orient="records")
    customers.rename(columns={"customer": "tree"}).to_csv(tmp_path / "rows.txt", index=False)
    for name in ("rows.json", "rows.txt"):
        user.drop(tmp_path / name)
        assert user.project.setup.plan.table.name == name
    customers.to_pickle(tmp_path / "model.pkl")
    user.drop(tmp_path / "model.pkl")
    assert "pickle" in user.message and not user.project.runs.all


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = cli.main(line.split())
        return status, *capsys.readouterr()

    return run


def test_the_commands_take_another_librarys_file(command, table, customers, booster, X):
    chances = booster.predict_proba(X)[:, 1]
    assert command("predict model.json customers.csv -o a.csv")[0] == 0
    assert pd.read_csv("a.csv")["probability_1"].to_numpy() == pytest.approx(chances, abs=1e-5)
    assert command("explain model.json customers.csv --target left -o b.csv")[0] == 0
    theirs = booster.get_booster().predict(xgboost.DMatrix(X, enable_categorical=True), pred_contribs=True)
    assert pd.read_csv("b.csv")["shap_age"].to_numpy() == pytest.approx(theirs[:, 0], abs=1e-5)

    status, _, said = command("evaluate model.json customers.csv")
    assert status == 1 and "Give --target" in said
    status, printed, said = command("evaluate model.json customers.csv --target left --json --resamples 0")
    found = json.loads(printed)["other"]
    assert found["scores"]["auc"]["value"] == pytest.approx(
        roc_auc_score(customers["left"] == "yes", chances)
    )
    assert not found["held_out"] and "may have seen" in said and "'no' and 'yes'" in said

    assert command("export model.json --classes no yes -o model.sql")[0] == 0
    assert command("import model.json --target left --data customers.csv -o model.gbm")[0] == 0
    assert list(gb.load("model.gbm").predict(X)) == list(np.where(chances > 0.5, "yes", "no"))
    assert "imported from XGBoost" in command("evaluate model.gbm customers.csv --resamples 0")[1]
    assert "it is also an input" in command("export model.json -o model.json")[2]


def test_the_command_line_asks_for_what_is_ambiguous(command, table, customers, unnamed):
    line = "evaluate model.txt customers.csv --target left --resamples 0"
    status, _, said = command(line)
    assert status == 1 and "Give --columns" in said
    status, _, said = command(f"{line} --columns spend,age")
    assert status == 1 and "'yes' and 'no'" in said and "Give --classes" in said
    status, printed, _ = command(f"{line} --columns spend age --classes yes no")
    assert status == 0 and "Cut-off: no where" in printed
    assert "takes 2 columns" in command(f"{line} --columns age")[2]
    gb.train(customers, "left", n_estimators=1).save("own.gbm")
    assert "--target is for another library's" in command("evaluate own.gbm customers.csv --target left")[2]
