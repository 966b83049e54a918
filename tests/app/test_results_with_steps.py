"""The result pages and the report, for models with formulas and filters."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PySide6.QtWidgets import QPushButton

import glassboost as gb
from glassboost_app.cli import main
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.widgets.question import QuestionDialog

FORMULAS = {"dti": "Debt / Income", "late": "days_late > 30"}
ADULTS = "Age >= 21"


def make_loans(rows, seed=0):
    random = np.random.default_rng(seed)
    income, debt = random.integers(20, 120, rows) * 1000, random.integers(1, 60, rows) * 1000
    return pd.DataFrame(
        {
            "Age": random.integers(16, 70, rows),
            "Income": income,
            "Debt": debt,
            "Home": random.choice(["own", "rent", "other"], rows),
            "days_late": (debt / income * 40 + random.exponential(10, rows)).round(),
        }
    )


@pytest.fixture
def loans():
    return make_loans(800)


def shape(user, formulas=FORMULAS, where=ADULTS, **roles):
    """Give the open table these steps, and these roles by column."""
    plan = user.project.setup.plan.with_steps(formulas, where)
    for name, role in roles.items():
        plan = plan.with_role(role, name)
    user.project.setup.use(plan)
    user.settle()


def start(user, path, formulas=FORMULAS, where=ADULTS, **roles):
    user.drop(path)
    user.go_to("Train")
    shape(user, formulas, where, **(roles or {"late": "target", "Income": "ignored", "Debt": "ignored"}))
    user.set(n_estimators=15)
    return user.train()


@pytest.fixture
def run(user, write, loans):
    return start(user, write(loans, "loans.csv"))


def train_alone(loans):
    data = gb.prepare(loans, gb.Roles("late", ignored=("Income",)), formulas=FORMULAS, where=ADULTS)
    return gb.train(data, n_estimators=15)


def values_of(page):
    return {value.name: value.shown for value in page.row.values.values.listed}


def first(is_wanted):
    return int(np.flatnonzero(is_wanted)[0])


def test_a_formula_is_a_column_in_shap_and_the_sample_is_inside_the_filter(user, run, loans):
    chart = user.window.pages["Train"].shap
    assert chart.names[0] == "dti" and "Income" not in chart.names
    page = user.go_to("Explain")
    found = page.effects.answer.result
    rows = loans.iloc[found.sample.rows]
    assert rows.Age.min() >= 21
    assert_allclose(page.effects.dependence.table().dti, rows.Debt / rows.Income, rtol=1e-6)
    user.open_tab(page.tabs, "Importance")
    assert page.importance.chart.values.permutation.idxmax() == "dti"


def test_editing_an_ignored_source_moves_its_formula_which_cannot_be_edited(user, run, loans):
    page, at = user.go_to("Explain"), first(loans.Age >= 21)
    user.find_row(f"#{at + 1}")
    assert list(values_of(page)) == ["Income", "Debt", "dti", "Age", "Home"]
    assert f"actual: {loans.days_late[at] > 30}" in page.row.actual.text()

    user.edit_value("Income", "10000")
    assert float(values_of(page)["dti"]) == pytest.approx(loans.Debt[at] / 10_000)
    assert page.row.values.values.changed == {"Income", "dti"}
    wanted = run.model.predict_proba(loans.iloc[[at]].assign(Income=10_000), user.project.selection.round)
    assert page.row.waterfall.fall.prediction == pytest.approx(wanted[0, 1])

    user.click_cell(page.row.values, 2, 1)
    chart = page.row.what_if
    assert page.row.values.editor is None and chart.column.name == "dti"
    assert "set by its formula" in chart.caption.text()
    user.click(chart.canvas.viewport(), chart.area.center().toPoint())
    assert list(user.project.selection.edits) == ["Income"] and not user.message
    assert user.go_to("Trees").tree.view.row_leaf is not None


def test_a_row_outside_the_filter_says_so_until_an_edit_brings_it_in(user, run, loans):
    page = user.go_to("Explain")
    user.find_row(f"#{first(loans.Age < 21) + 1}")
    assert page.row.outside.isVisible() and ADULTS in page.row.outside.text()
    assert "outside the model's filter" in user.go_to("Trees").strip.caption.text()
    user.go_to("Explain")
    user.edit_value("Age", "21")
    assert not page.row.outside.isVisible()


def test_partial_dependence_of_a_source_that_is_a_feature_moves_the_formula(user, write, loans):
    run = start(user, write(loans), late="target", Debt="ignored")
    page = user.go_to("Explain")
    user.choose(page.column, "Income")
    user.settle()
    curves, rows = page.effects.partial.curves, loans.iloc[page.effects.answer.result.sample.rows]
    wanted = run.model.predict_proba(rows.assign(Income=curves.grid[0]), user.project.selection.round)
    assert curves.average[0] == pytest.approx(wanted[:, 1].mean())


def test_segments_by_a_formula_and_by_an_ignored_source(user, run):
    page = user.go_to("Evaluate")
    user.open_tab(page.tabs, "Segments")
    for name in ("dti", "Income"):
        user.choose(page.segments.column, name)
        user.settle()
        segments = page.segments.chart.segments
        assert segments.attrs["column"] == name and segments.rows.sum() == run.model.history.validation_rows


def test_a_model_from_a_file_is_explained_on_the_raw_table(user, write, loans, tmp_path):
    model = train_alone(loans)
    model.save(tmp_path / "m.gbm")
    other = make_loans(300, seed=1)
    user.drop(write(other))
    user.drop(tmp_path / "m.gbm")
    page = user.go_to("Explain")
    assert page.effects.answer.result.sample.rows.tolist() == np.flatnonzero(other.Age >= 21).tolist()
    user.open_tab(page.tabs, "One row")
    misses = abs(model.predict_proba(other)[:, 1] - (other.days_late > 30)).where(other.Age >= 21)
    assert misses[page.row.errors.positions[0]] == pytest.approx(misses.max())
    assert (other.Age[page.row.errors.positions] >= 21).all() and "actual" in page.row.actual.text()
    user.open_tab(page.tabs, "Importance")
    assert page.importance.chart.values.permutation.idxmax() == "dti"
    words = user.export_report(tmp_path / "r.html").words
    assert "Debt / Income" in words and "outside the model's filter" in words


def test_formulas_as_the_exposure_the_weight_the_time_and_the_id(user, write, loans, tmp_path):
    loans = loans.assign(claims=loans.days_late // 20, months=1 + loans.index % 24, n=loans.index * 7 % 800)
    formulas = {"years": "months / 12", "w": "if(Home = 'own', 2, 1)", "when": "n * 2", "key": "n + 5000"}
    roles = {"years": "exposure", "w": "weight", "when": "time only", "key": "ID"}
    ignored = dict.fromkeys(["months", "n", "days_late"], "ignored")
    run = start(user, write(loans), formulas, claims="target", **roles, **ignored)
    page = user.go_to("Explain")
    user.find_row("5014")
    assert user.project.selection.row == 2
    before = page.row.waterfall.fall.prediction
    user.edit_value("months", "6")
    assert values_of(page)["years"] == "0.5"
    assert page.row.waterfall.fall.prediction == pytest.approx(2 * before)
    assert "from log years" in user.go_to("Trees").strip.caption.text()
    words = user.export_report(tmp_path / "r.html").words
    assert "years|months / 12|exposure|" in words and run.model.task.roles.weight == "w"


def test_runs_list_changed_steps_and_do_not_compare_other_rows_or_targets(user, run):
    shape(user, FORMULAS | {"dti": "2 * Debt / Income", "old": "Age > 60"})
    user.train()
    page = user.go_to("Runs")
    grid = page.table.grid
    assert page.differences.text().startswith("They differ in the formulas 'dti' and 'old'")
    assert grid.words(0, grid.headings.index("Formulas")) == "dti = Debt / Income; without old"
    assert "not shown" not in page.curves.caption.text()

    shape(user, where="Age >= 30")
    user.train()
    assert [grid.words(at, grid.headings.index("Filters")) for at in (0, 2)] == [ADULTS, "Age >= 30"]
    assert "not shown: 2 runs" in page.curves.caption.text()
    assert grid.is_incomparable(0, grid.headings.index("Score"))

    user.click_cell(page.table, 0, 1)
    user.click(page.go_back)
    user.settle()
    assert user.project.setup.plan.steps == run.plan.steps and not page.go_back.isVisible()

    shape(user, FORMULAS | {"untried": "Age * 2"})
    user.project.setup.give("monotone_constraints", {"untried": 1, "dti": 1})
    user.click(page.go_back)
    question = user.dialog(QuestionDialog)
    assert "untried" in user.project.setup.plan.columns
    user.click(next(each for each in question.findChildren(QPushButton) if each.text() == "Use it"))
    assert user.train().model.settings.monotone_constraints == {"dti": 1}


def test_another_formula_for_the_target_is_another_target_on_the_same_rows(user, write, loans):
    before = start(user, write(loans), {"y": "days_late / 2"}, None, y="target")
    shape(user, {"y": "days_late / 3"}, None)
    assert user.train().model.provenance.subsets == before.model.provenance.subsets
    assert "not shown: 1 run" in user.go_to("Runs").curves.caption.text()


def test_a_cutoff_carries_over_only_to_the_same_formula_for_the_target(user, run):
    run.set_cutoff(0.2)
    assert user.train().model.cutoff == 0.2
    shape(user, FORMULAS | {"late": "days_late > 40"})
    assert user.train().model.cutoff == 0.5


def test_tuning_keeps_the_steps_and_is_not_adopted_for_another_target(user, run):
    tuning = user.go_to("Tune").search._experiment
    tuning.start(["max_depth"], None, False, trials=2)
    user.settle()
    assert tuning.can_adopt and not tuning.is_outdated
    shape(user, where="Age >= 30")
    assert tuning.can_adopt and tuning.is_outdated
    shape(user, FORMULAS | {"late": "days_late > 40"})
    assert not tuning.can_adopt


def test_the_export_of_a_model_from_a_file_reads_and_keeps_raw_columns(user, loans, tmp_path):
    train_alone(loans).save(tmp_path / "m.gbm")
    user.drop(tmp_path / "m.gbm")
    user.click(user.go_to("Predict").export)
    dialog = user.dialog(ExportDialog)
    assert dialog.keep.findText("dti") < 0
    user.choose(dialog.keep, "Income")
    user.click(dialog.save)
    user.give_file(tmp_path / "m.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("m", database)
        scored = pd.read_sql((tmp_path / "m.sql").read_text(encoding="utf-8"), database)
    assert scored.Income.equals(loans.Income)
    assert_allclose(scored.probability_True, user.run.model.predict_proba(loans)[:, 1])


def test_the_report_lists_the_formulas_and_its_row_counts_add_up(user, write, loans, tmp_path, read_report):
    loans.loc[::50, "days_late"] = np.nan
    markup = "Home <> '<b>x</b>' and Debt > 5000"
    path = write(loans)
    run = start(user, path, where=[ADULTS, markup])
    run.model.save(tmp_path / "m.gbm")
    assert main(["report", str(tmp_path / "m.gbm"), str(path), "-o", str(tmp_path / "cli.html")]) == 0
    young, small = loans.Age < 21, (loans.Age >= 21) & (loans.Debt <= 5000)
    lacking = ~young & ~small & loans.days_late.isna()
    used = 800 - young.sum() - small.sum() - lacking.sum()
    assert used == sum(map(len, run.plan.dataset().subsets.values()))
    for report in (user.export_report(tmp_path / "r.html"), read_report(tmp_path / "cli.html")):
        assert (
            f"In the table|800|Not meeting |{ADULTS}|−{young.sum()}|Not meeting |{markup}|−{small.sum()}|"
            f"With no value in late|−{lacking.sum()}|Used|{used}|"
        ) in report.words
        assert "dti|Debt / Income|feature|late|days_late > 30|target|" in report.words
        assert "The column days_late|The outcome is computed from it.|" in report.words
        assert "The column Income|By choice. It still feeds 'dti'.|" in report.words
        assert f"In the {used + lacking.sum()} rows inside the filters." in report.words
        assert any(title.startswith("SHAP by dti") for title in report.pictures)


def test_a_second_validation_table_is_filtered_too(user, write, loans, tmp_path, capsys):
    other = make_loans(200, seed=1)
    paths, inside = (write(loans), write(other, "other.csv")), np.flatnonzero(other.Age >= 21)
    start(user, paths[0])
    user.project.opener.open_second("validation", paths[1])
    user.settle()
    user.train().model.save(tmp_path / "m.gbm")
    page = user.go_to("Explain")
    assert page.effects.answer.result.sample.rows.tolist() == inside.tolist()
    user.open_tab(page.tabs, "One row")
    at = user.project.selection.row
    assert float(values_of(page)["dti"]) == pytest.approx(other.Debt[at] / other.Income[at], rel=1e-5)
    assert f"Used|{(loans.Age >= 21).sum()}|{len(inside)}|" in user.export_report(tmp_path / "r.html").words
    assert main(["report", str(tmp_path / "m.gbm"), *map(str, paths), "-o", str(tmp_path / "cli.html")]) == 0
    assert f"{len(inside)} validation rows" in capsys.readouterr().out


def test_predict_scores_the_raw_file_and_marks_rows_outside_the_filter(user, run, write):
    new = make_loans(300, seed=2).drop(columns="days_late")
    page = user.go_to("Predict")
    assert "predicts late (days_late > 30)" in page.model.text()
    user.click(page.choose)
    user.give_file(write(new, "new.csv"))
    user.wait(lambda: page.scoring.is_current)
    grid, is_young = page.results.rows.grid, new.Age < 21
    marks = [grid.words(row, grid.headings.index("outside_filter")) for row in range(grid.rows)]
    assert marks == np.where(is_young, "yes", "no")[: grid.rows].tolist()
    assert page.results.summary.text().startswith(f"{is_young.sum()} rows outside the filter · ")
    wanted = run.model.predict_proba(new, user.project.selection.round)[: grid.rows, 1]
    assert_allclose(page.scoring.result.first_rows.probability_True, wanted)


def test_sources_of_every_type_can_be_edited_when_only_formulas_read_them(user, write, loans):
    loans = loans.assign(
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(loans.index % 700, "D"),
        insured=np.where(loans.index % 3, "yes", "no"),
    )
    formulas = {
        "share": "Debt / Income",
        "percent": "round(100 * share)",
        "since": "year(opened)",
        "safe": "insured and Home = 'own'",
        "band": "if(days_late > 60, 'long', if(days_late > 25, 'short', 'none'))",
    }
    ignored = dict.fromkeys(["Debt", "Income", "share", "opened", "insured", "Home"], "ignored")
    start(user, write(loans), formulas, None, band="target", **ignored)
    page = user.go_to("Explain")
    user.find_row("#1")
    assert (values_of(page)["opened"], values_of(page)["insured"]) == ("2020-01-01", "no")
    edits = {"opened": "2021-05-06", "insured": "yes", "Home": "own", "Debt": "1,000", "Income": "8,000"}
    for name, words in edits.items():
        user.edit_value(name, words)
    followed = {"share": "0.125", "percent": "13", "since": "2021", "safe": "True"}
    assert values_of(page) == edits | followed | {"Age": str(loans.Age[0])}
    user.edit_value("Income", "0")
    assert values_of(page)["percent"] == "" and not user.message
