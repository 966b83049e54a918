"""Verdicts, comparisons and eliminations in the window, the commands and the report."""

import json
import shlex

import numpy as np
import pytest
import xgboost

import glassboost as gb
from glassboost_app import comparison_words
from glassboost_app.cli import main


@pytest.fixture
def noisy(write, customers):
    noise = np.random.default_rng(1).normal(size=(len(customers), 2)).round(3)
    return write(customers.assign(noise=noise[:, 0], hum=noise[:, 1]))


def cells(grid):
    return {
        grid.words(at, 0): [grid.words(at, each) for each in range(1, len(grid.headings))]
        for at in range(grid.rows)
    }


def test_the_evaluate_page_gives_the_engines_verdicts(user, table):
    user.open(table, "left")
    run = user.train()
    page = user.go_to("Evaluate")
    model, frame = run.model.up_to(run.usual_round), run.plan.table.frame
    found = gb.judge(model, gb.split_rows(model, frame)["validation"], gb.train_challenger(model, frame))
    strip = page.verdicts
    assert strip.baseline.sentence.text() == "The model does better than the baseline."
    assert found["challenger"].outcome != "better"  # the table's risk is linear
    assert strip.challenger.sentence.text() == str(found["challenger"])
    assert strip.challenger.sentence.property("state") == "warning"
    assert strip.challenger.evidence.text() == comparison_words.evidence(found["challenger"])
    user.open_tab(page.tabs, "Deciles")
    assert not strip.isVisible()
    user.open_tab(page.tabs, "Overview")
    assert strip.isVisible() and strip.challenger.sentence.text() == str(found["challenger"])
    user.open_tab(page.subsets, "Training")
    assert strip.baseline.sentence.text() == "No verdict" and not strip.challenger.evidence.text()


def test_two_runs_are_compared_and_a_smaller_model_is_taken(user, noisy, tmp_path):
    user.open(noisy, "left")
    user.set(n_estimators=1, max_depth=1)
    stump = user.train()
    user.set(n_estimators=80, max_depth=2)
    user.project.setup.give("monotone_constraints", {"noise": 1, "age": -1})
    run = user.train()
    run.set_cutoff(0.3, None)
    page = user.go_to("Runs")
    user.open_tab(page.tabs, "Compare")
    view = page.compare
    assert view.grid.headings[1:3] == [run.name, "Linear challenger"]
    user.choose(view.second, stump.name)
    user.choose(view.rows, "All held-out rows")
    user.settle()
    assert view.verdict.sentence.text() == f"{run.name} does better than {stump.name}."
    found = gb.compare(run.model.up_to(run.usual_round), stump.model, run.plan.table.frame).verdict()
    assert cells(view.grid)["AUC"][3:] == [comparison_words.span(found), "Better"]
    assert cells(view.grid)["At the cut-off"][:2] == ["0.3", "0.5"]
    assert list(cells(view.grid))[5:8] == ["Gini", "At the cut-off", "Accuracy"]
    assert [each.name for each in view.charts[0].spec.series[:2]] == [run.name, stump.name]

    page = user.go_to("Tune")
    user.open_tab(page.tabs, "Fewer columns")
    view = page.elimination
    user.click(view.go)
    user.settle()
    assert set(view.state.result.chosen.columns) == {"age", "spend", "plan"}
    user.go_to("Runs")
    report = user.export_report(tmp_path / "report.html")
    assert (
        f"does better than {stump.name}." in report.words and "3 of the 5 columns do as well" in report.words
    )
    assert report.words.count("On 100 test rows. Intervals come from") == 2  # the challenger and the stump
    assert "the linear challenger" in report.words.partition("Simple models")[0]  # in the header
    for row, size in ((4, 1), (2, 3)):
        user.go_to("Tune")
        user.click_cell(view.table, row, 0)
        user.click(view.adopt)
        user.settle()
        assert set(user.run.model.schema.names) == set(view.state.result.steps[row].columns)
        assert len(user.run.model.schema.names) == size and not view.state.is_outdated
        assert user.run.name == {1: "1 column", 3: "3 columns"}[size]


def test_an_imported_model_gets_a_challenger_and_meets_a_run(user, table, customers, tmp_path, capsys):
    numbers, path = customers[["age", "spend"]], tmp_path / "theirs.json"
    xgboost.XGBClassifier(n_estimators=1, max_depth=1, n_jobs=1).fit(
        numbers, customers.left == "yes"
    ).save_model(path)
    user.open(table, "left")
    ours = user.train()
    user.drop(path)
    page = user.go_to("Runs")
    user.open_tab(page.tabs, "Compare")
    assert page.compare.grid.headings[2] == "Linear challenger"
    user.choose(page.compare.second, ours.name)
    user.settle()
    assert (
        "does worse than" in page.compare.verdict.sentence.text()
        and "may have seen" in page.compare.doubts.text()
    )
    ours.model.save(tmp_path / "ours.gbm")
    assert main(["compare", str(tmp_path / "ours.gbm"), str(table), "--against", str(path)]) == 0
    assert "ours.gbm does better than theirs.json." in capsys.readouterr().out


def test_the_commands(noisy, tmp_path, capsys, read_report):
    def run(*words):
        assert main(list(map(str, words))) == 0
        return capsys.readouterr().out

    whole, small, report = tmp_path / "whole.gbm", tmp_path / "small.gbm", tmp_path / "report.html"
    data, constraints = [noisy, "--target", "left"], ["--monotone-constraints", "noise=1", "age=-1"]
    options = shlex.split(run("eliminate", *data, *constraints).splitlines()[-1])
    run("train", *data, *options, "-o", small)
    assert gb.load(small).schema.names == ["age", "spend", "plan"]
    assert gb.load(small).settings.monotone_constraints == {"age": -1}
    run("train", *data, "-o", whole)
    printed = run("evaluate", whole, noisy)
    assert printed.count("does better than the baseline.") == printed.count("the linear challenger.") == 2
    assert "challenger" not in run("evaluate", whole, noisy, "--no-challenger")
    assert json.loads(run("evaluate", whole, noisy, "--json"))["test"]["verdicts"]["baseline"]["other"] == 0.5
    found = json.loads(run("compare", whole, noisy, "--against", small, "--json", "--score", "brier"))
    assert found["rows"] == 300 and found["verdict"]["low"] == found["scores"]["brier"]["low"]
    assert "logistic regression" in run("compare", whole, noisy)
    run("report", whole, noisy, "--against", small, "--eliminate", "-o", report)
    verdict = json.loads(run("compare", whole, noisy, "--against", small, "--rows", "test", "--json"))[
        "verdict"
    ]
    words = read_report(report).words
    assert verdict["sentence"].replace("whole.gbm", "the model").lower() in words.lower()
    assert "columns do as well" in words


def test_a_stopped_elimination_keeps_its_steps_in_the_project(user, noisy, tmp_path):
    user.open(noisy, "left")
    user.set(n_estimators=20, max_depth=2)
    page = user.go_to("Tune")
    user.open_tab(page.tabs, "Fewer columns")
    view = page.elimination
    user.choose(view.required, "hum")
    user.click(view.go)
    user.click(view.go)  # before any step
    user.settle()
    assert view.state.result is None and "Press Eliminate" in view.chart.message.text()
    user.click(view.go)
    user.settle()
    found = view.state.result
    assert found.steps[-1].columns == ("hum",)
    user.press("Ctrl+Shift+S")
    user.give_file(tmp_path / "work.gbp")
    user.drop(tmp_path / "work.gbp")
    assert view.state.result == found and view.state.result is not found and view.state.can_adopt
