"""The commands with --formula and --where, and on the models that they make."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost_app.cli import main

FORMULAS, WHERE = {"debt ratio": "Debt / Income", "late": "days_late >= 30"}, ["Age >= 21", "Home != 'other'"]
STEPS = [
    *(f"--formula={name} = {text}" for name, text in FORMULAS.items()),
    *(f"--where={text}" for text in WHERE),
]
LOANS = ("loans.csv", "--target", "late", *STEPS)


@pytest.fixture
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), 500
    frame = pd.DataFrame(
        {
            "Age": rng.integers(17, 70, rows),
            "Debt": rng.integers(0, 60, rows) * 100,
            "Income": rng.integers(1, 80, rows) * 100,
            "Home": rng.choice(["rent", "own", "other"], rows),
        }
    )
    frame["days_late"] = (30 * (frame.Debt / frame.Income).clip(upper=2) + rng.normal(0, 8, rows)).round()
    frame.to_csv("loans.csv", index=False)
    return frame


@pytest.fixture
def run(capsys, loans):
    def run(*arguments, status=0):
        code, printed = main(arguments), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_the_command_line_the_library_and_a_plan_give_the_same_model(run, loans):
    printed = run("train", *LOANS, "--ignore", "Debt", "-o", "m.gbm")
    plan = gb.Plan(
        gb.Table.read("loans.csv"), {"late": "target", "Debt": "ignored"}, formulas=FORMULAS, where=WHERE
    )
    roles, split = gb.Roles("late", ignored=("Debt",)), gb.Split(0.2, 0.1)
    data = gb.prepare(gb.read_table("loans.csv"), roles, split, formulas=FORMULAS, where=WHERE)
    ours = gb.load("m.gbm")
    for theirs in (gb.train(plan), gb.train(data)):
        assert_array_equal(ours.predict_raw(loans), theirs.predict_raw(loans))
        assert (ours.schema, ours.provenance) == (theirs.schema, theirs.provenance)
    adults = loans[loans.Age >= 21]
    assert f"filter 'Age >= 21': {500 - len(adults)} of 500 rows" in printed.err
    assert f"'other'\": {(adults.Home == 'other').sum()} of {len(adults)} rows" in printed.err
    assert "Set aside 'days_late'. The target's formula reads it." in printed.err


def test_keep_brings_back_a_column_that_the_target_reads(run):
    train = ("train", "loans.csv", "--target", "y", "--formula", "y = Debt / Income", "--n-estimators", "3")
    printed = run(*train, "--keep", "income", "-o", "m.gbm")
    assert gb.load("m.gbm").schema.names == ["Age", "Income", "Home", "days_late"]
    assert "Set aside 'Debt'." in printed.err


def test_the_other_commands_take_the_raw_file(run, loans):
    loans.assign(Debt=loans.Debt + 1).to_csv("test.csv", index=False)
    run("train", *LOANS, "--ignore", "Debt", "--test", "test.csv", "-o", "m.gbm")
    model, is_kept = gb.load("m.gbm"), (loans.Age >= 21) & (loans.Home != "other")
    new = loans.drop(columns="days_late")
    new.to_csv("new.csv", index=False)
    printed = run("evaluate", "m.gbm", "loans.csv", "--by", "debt ratio").out
    assert (
        f"{model.provenance.subsets['validation'].rows} validation rows" in printed
        and "by debt ratio" in printed
    )
    assert f"{is_kept.sum()} test rows" in run("evaluate", "m.gbm", "test.csv").out
    assert f"{(~is_kept).sum()} of 500 rows" in run("predict", "m.gbm", "new.csv", "-o", "out.parquet").err
    assert_array_equal(pd.read_parquet("out.parquet")["outside_filter"], ~is_kept)
    run("explain", "m.gbm", "new.csv", "-o", "out.parquet")
    assert_array_equal(pd.read_parquet("out.parquet")["shap_debt ratio"], model.shap(new).values[:, -1])
    run("export", "m.gbm", "-o", "m.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("data", database, index=False)
        chances = pd.read_sql(Path("m.sql").read_text("utf-8"), database)["probability_True"]
    assert_allclose(chances, model.predict_proba(new)[:, 1], rtol=1e-9)
    run("report", "m.gbm", "loans.csv", "-o", "report.html")
    assert "debt ratio" in Path("report.html").read_text("utf-8")


def test_cross_validation_and_tuning_use_the_kept_rows(run, loans):
    kept = ((loans.Age >= 21) & (loans.Home != "other")).sum()
    lines = run("cross-validate", *LOANS, "--folds", "2", "--n-estimators", "3").out.splitlines()
    assert sum(map(int, next(line for line in lines if line.startswith("1 ")).split()[1:3])) == kept
    run("tune", *LOANS, "--trials", "2", "--n-estimators", "3", "-o", "m.gbm")
    assert (gb.load("m.gbm").formulas, gb.load("m.gbm").where) == (FORMULAS, WHERE)


@pytest.mark.parametrize("target", [(), ("--target", "late")])
def test_describe_shows_the_formulas_and_the_kept_rows(run, loans, target):
    printed = run("describe", "loans.csv", *target, *STEPS).out
    assert printed.startswith(f"{((loans.Age >= 21) & (loans.Home != 'other')).sum()} rows, 7 columns")
    assert "\ndebt ratio " in printed and f"'Age >= 21': {(loans.Age < 21).sum()} of 500 rows" in printed
    assert ("Set aside 'days_late'" in printed) == bool(target)


@pytest.mark.parametrize(
    "option, shown, carets",
    [
        ("--formula=x = Debt / Incme", "Debt / Incme", "       ^^^^^"),
        ("--where=Age >", "Age >", "     ^"),
        ("--where=Age > 1 and Home + 1 > 2", "Age > 1 and Home + 1 > 2", "            ^^^^^^^^"),
        ("--where=Home = '家'\tor oops", "Home = '家'\\tor oops", "                ^^^^"),
        (f"--formula=x = {'Age + ' * 30}oops", f"...e + {'Age + ' * 6}oops", " " * 43 + "^^^^"),
    ],
)
def test_a_mistake_has_a_caret_under_it(run, option, shown, carets):
    lines = run("train", *LOANS, option, "-o", "m.gbm", status=1).err.splitlines()
    assert lines[-3].startswith("error: In the f") and lines[-2:] == [f"  {shown}", f"  {carets}"]


@pytest.mark.parametrize("typed", ["Debt / Income", "= Debt", "Age >= 21"])
def test_a_formula_needs_a_name(loans, capsys, typed):
    with pytest.raises(SystemExit, match="2"):
        main(["describe", "loans.csv", "--formula", typed])
    assert "expected a name first" in capsys.readouterr().err
