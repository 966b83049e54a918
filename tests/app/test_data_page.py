import numpy as np
import pandas as pd
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLabel, QPushButton
from sklearn.metrics import roc_auc_score

import glassboost as gb
from glassboost_app import text
from glassboost_app.panels.column_table import KIND, MISSING, RELATION, ROLE
from glassboost_app.panels.import_dialog import ImportDialog


def findings(page):
    return " ".join(label.text() for label in page.findings.findChildren(QLabel) if label.isVisible())


def remedy(page, words):
    return next(
        each for each in page.findings.findChildren(QPushButton) if each.isVisible() and words in each.text()
    )


def test_each_column_shows_its_kind_role_gaps_and_tie_to_the_target(user, write, customers):
    customers.loc[:249, "spend"] = np.nan
    page = user.open(write(customers), "left", "Data")
    cells = page.columns.cells.words
    assert [cells(row, ROLE) for row in range(5)] == ["ID", "feature", "feature", "feature", "target"]
    assert [cells(row, KIND) for row in (1, 3)] == ["number", "category"]
    assert cells(2, MISSING) == "25%"
    assert float(cells(1, RELATION)) > float(cells(2, RELATION))
    user.click_cell(page.columns, 3, 0)
    assert page.chart.title.text() == "plan" and set(page.chart.names) == {"basic", "plus", "family"}


def test_a_kind_and_a_role_are_changed_from_their_cells(user, table):
    page = user.open(table, "left", "Data")
    user.click_cell(page.columns, 2, ROLE)
    user.choose_in_menu("weight")
    user.click_cell(page.columns, 1, KIND)
    user.choose_in_menu("category")
    user.settle()
    run = user.train()
    assert {each.name: each.kind for each in run.model.schema.columns} == {
        "age": "category",
        "plan": "category",
    }
    assert run.run.dataset.roles.weight == "spend"


def test_the_positive_class_reaches_the_model(user, table):
    page = user.open(table, "left", "Data")
    assert page.target.positive.currentText() == "yes"
    user.choose(page.target.positive, "no")
    assert user.train().model.positive_class == "no"


def test_rows_sort_both_ways_with_gaps_last_and_keep_their_numbers(user, write):
    user.drop(write(pd.DataFrame({"x": [3, None, 1, 2.5], "name": list("abcd")})))
    page = user.window.pages["Data"]
    user.click(page.tabs, page.tabs.tabRect(1).center())
    orders = []
    for _ in range(3):
        user.click(page.rows.horizontalHeader().viewport(), QPoint(20, 10))
        user.settle()
        orders.append(
            "".join(page.rows.cells.words(row, 1) + page.rows.cells.row_heading(row) for row in range(4))
        )
    assert orders == ["c3d4a1b2", "a1d4c3b2", "a1b2c3d4"]


def test_a_missing_code_is_typed_for_one_column(user, write, customers):
    customers.loc[:99, ["age", "spend"]] = -200
    page = user.open(write(customers), "left", "Data")
    user.click(remedy(page, "-200"))
    user.settle()
    assert page.columns.cells.words(1, MISSING) == "10%"
    user.click_cell(page.columns, 3, 0)
    user.type(page.codes, "family")
    user.settle()
    assert set(user.project.setup.plan.table.frame["plan"].dropna()) == {"basic", "plus"}
    assert page.columns.cells.words(1, MISSING) == "10%" and page.target.target.currentText() == "left"


def test_a_column_that_gives_the_target_away_is_flagged_on_both_pages(user, write, customers):
    customers["refund"] = np.where(customers.left == "yes", "paid", "none due")
    train = user.open(write(customers), "left")
    assert "1 warning" in train.findings.text()
    user.click(train.findings)
    page = user.window.pages["Data"]
    user.wait(lambda: "refund" in findings(page))
    user.click(remedy(page, "Leave the column out"))
    assert "refund" not in user.train().model.schema.names


def test_rows_with_no_target_are_counted_and_left_out(user, write, customers):
    customers.loc[:36, "left"] = None
    page = user.open(write(customers), "left", "Data")
    user.wait(lambda: "37 rows" in findings(page))
    assert sum(page.split.bar.rows.values()) == 963


def test_saying_yes_to_later_dates_splits_by_time(user, write, customers):
    days = np.random.default_rng(2).integers(0, 400, len(customers))
    customers["joined"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    page = user.open(write(customers), "left")
    user.click(page.question.yes)
    rows = user.train().run.dataset
    assert not page.question.isVisible()
    assert days[rows.train.rows].max() < days[rows.validation.rows].min()
    assert days[rows.validation.rows].max() < days[rows.test.rows].min()


def test_test_rows_come_from_a_second_file_and_are_scored_only_on_request(user, write, customers):
    page = user.open(write(customers[:700]), "left", "Data")
    user.choose(page.split.subsets["test"], "From a second file…")
    user.give_file(write(customers[700:], "later.csv"))
    assert page.split.bar.rows == {"train": 560, "validation": 140, "test": 300}
    run = user.train()
    page = user.go_to("Evaluate")
    assert page.heading.text().endswith("140 validation rows")
    user.click(page.subsets, page.subsets.tabRect(1).center())
    user.settle()
    chances = run.model.up_to(run.best_round).predict_proba(customers[700:])[:, 1]
    assert page.scores.grid.words(0, 1) == text.score(roc_auc_score(customers.left[700:], chances))


def test_the_preview_shows_the_guesses_and_changes_them(user, tmp_path):
    (tmp_path / "sales.csv").write_text("Sales report\n\nshop;sold\nA;1,5\nB;2,5\nC;3,5\nD;4,5\n")
    user.drop(tmp_path / "sales.csv")
    user.click(user.window.pages["Data"].change)
    dialog = user.dialog(ImportDialog)
    user.settle()
    assert (
        dialog.cells.words(0, 0) == "Sales report" and dialog.editors["header_row"].placeholderText() == "3"
    )
    assert "emicolon" in dialog.editors["separator"].currentText()
    user.type(dialog.editors["last_row"], "5")
    user.settle()
    assert user.project.setup.plan.table.frame["sold"].tolist() == [1.5, 2.5]


def test_an_ambiguous_file_opens_the_preview_with_the_cause(user, tmp_path):
    (tmp_path / "dates.csv").write_text("day,sold\n01/02/2024,1\n03/07/2024,2\n05/04/2024,4\n")
    user.drop(tmp_path / "dates.csv")
    dialog = user.dialog(ImportDialog)
    assert "day" in dialog.message.text() and user.project.setup.plan is None
    order = dialog.editors["date_order"]
    user.choose(
        order, next(order.itemText(at) for at in range(order.count()) if order.itemText(at).startswith("Day"))
    )
    user.click(dialog.read)
    user.settle()
    assert user.project.setup.plan.table.frame["day"][0] == pd.Timestamp("2024-02-01")


def test_the_preview_shows_a_value_in_each_encoding_and_takes_the_choice(user, tmp_path):
    (tmp_path / "towns.csv").write_bytes("town,sold\nМосква,1\nLondon,2\nМосква,4\n".encode("cp1251"))
    user.drop(tmp_path / "towns.csv")
    assert "as in 'Ìîñêâà'" in user.project.setup.plan.table.reading.notes[0].text
    user.click(user.window.pages["Data"].change)
    dialog = user.dialog(ImportDialog)
    user.settle()
    assert dialog.encodings.buttons["cp1251"].text() == "Москва\nCyrillic"
    user.click(dialog.encodings.buttons["cp1251"])
    user.settle()
    assert dialog.cells.words(1, 0) == "Москва"
    user.click(dialog.read)
    user.settle()
    assert user.project.setup.plan.table.frame["town"][0] == "Москва"


def test_cancel_keeps_the_open_table(user, table, write, customers):
    user.open(table, "left", "Data")
    user.project.open(write(customers, "other.csv"))
    assert user.window.header.activity.text() == "Reading other.csv"
    user.click(user.window.header.cancel)
    user.settle()
    assert user.window.header.table.text() == "customers.csv" and not user.message


def test_a_choice_made_while_the_table_is_read_again_is_kept(user, table):
    page = user.open(table, "left", "Data")
    user.type(page.codes, "maybe")
    assert user.window.header.activity.isVisible()
    user.choose(page.split.roles["group"], "age")
    user.settle()
    plan = user.project.setup.plan
    assert plan.table.source.options.column_missing == {"left": ("maybe",)} and plan.role_of("age") == "group"


def test_a_run_waits_for_the_missing_codes_that_were_just_typed(user, table, customers):
    page = user.open(table, "left", "Data")
    user.click_cell(page.columns, 1, 0)
    user.type(page.codes, "30", enter=False)
    run = user.train()
    assert run.plan.table.frame["age"].isna().sum() == (customers.age == 30).sum() > 0


def test_a_row_of_the_open_table_is_not_taken_for_one_of_an_earlier_runs(user, table, write, customers):
    user.open(table, "left")
    run = user.train()
    page = user.open(write(customers[::-1], "other.csv"), "left", "Data")
    user.choose(user.bar.run, "Run 1 · customers.csv")
    user.open_tab(page.tabs, "Rows")
    user.click_cell(page.rows, 3, 0)
    assert user.run is run and user.project.picked is None
    assert user.project.document.contents().place.row is None


def test_a_share_from_a_script_shows_in_the_list(user, table, tmp_path):
    gb.Project(gb.Plan(gb.Table.read(table), {"left": "target"}, validation=0.33)).save(tmp_path / "a.gbp")
    user.drop(tmp_path / "a.gbp")
    assert user.go_to("Data").split.subsets["validation"].currentText() == "33%"
