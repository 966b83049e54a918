"""A number that several pages and commands show is the same everywhere, and is what scikit-learn calls it."""

import re

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import main

BRIEF = {"n_estimators": 5, "max_depth": 2, "learning_rate": 0.5, "early_stopping_rounds": 5}


def train(user, table, **settings):
    user.open(table, "spend")
    user.project.setup.give_all(BRIEF | settings)
    run = user.train()
    return run.model.up_to(user.project.selection.round), run.plan.dataset().validation


def test_squared_error_is_the_mean_squared_error_on_every_page(user, write, customers):
    model, held = train(user, write(customers.assign(spend=customers.spend + 2 * customers.age)))
    expected = metrics.mean_squared_error(held.target, model.predict(held))
    page = user.window.pages["Train"]
    assert "Squared error by round" in page.loss.caption.text()
    assert page.loss.table()["validation"][model.rounds] == approx(expected)
    assert page.gains.caption.text().startswith("Gain in each round")

    page = user.go_to("Runs")
    grid = page.table.grid
    assert grid.words(0, grid.headings.index("Validation squared error")) == text.fine_score(expected)
    assert page.curves.table()["Run 1"][model.rounds] == approx(expected)

    page = user.go_to("Explain")
    user.open_tab(page.tabs, "Importance")
    random, ages = np.random.default_rng(0), held.features["age"].to_numpy()
    shuffled = [held.features.assign(age=ages[random.permutation(len(held))]) for _ in range(3)]
    errors = [metrics.mean_squared_error(held.target, model.predict(each)) for each in shuffled]
    assert page.importance.chart.values["permutation"]["age"] == approx(np.mean(errors) - expected)

    page = user.go_to("Tune")
    page.search.state.start(["reg_lambda"], None, False, trials=1)
    user.settle()
    assert (page.search.grid.headings[1], page.search.grid.words(0, 1)) == (
        "Squared error",
        text.number(expected, 5),
    )
    assert page.search.chart.table()["Squared error"].tolist() == approx([expected])
    user.open_tab(page.tabs, "Cross-validation")
    user.click(page.folds.go)
    user.settle()
    result, grid = page.folds.state.result, page.folds.grid
    squares = result.scores["rmse"] ** 2
    shown = [grid.words(row, grid.headings.index("Squared error")) for row in range(3)]
    assert shown == [
        text.number(squares.mean()),
        f"± {text.number(squares.std(), 2)}",
        text.number(squares[1]),
    ]
    assert page.folds.chart.table()["validation_mean"][result.rounds] == approx(squares.mean())


def test_a_quantile_run_is_headlined_and_drawn_as_a_quantile(user, table):
    model, held = train(user, table, loss="quantile", quantile=0.9)
    expected = text.fine_score(metrics.mean_pinball_loss(held.target, model.predict(held), alpha=0.9))
    assert (user.bar.score_name.text(), user.bar.score.text()) == ("Pinball loss, validation", expected)
    grid = user.go_to("Runs").table.grid
    assert grid.words(0, grid.headings.index("Score")) == f"Pinball loss {expected}"
    figures = {chart.spec.title: chart.spec for chart in user.go_to("Evaluate").curves.curves}
    assert figures["Calibration"].y_label == "Actual 0.9 quantile of spend"
    assert figures["Residuals"].x_label == "Predicted 0.9 quantile of spend"


def test_the_column_chart_has_a_bar_for_missing_values(user, write, customers):
    gappy = customers.assign(age=customers.age.where(customers.index >= 150))
    page = user.open(write(gappy), "left", "Data")
    user.click_cell(page.columns, 1, 0)
    bars = page.chart.table()
    assert bars.iloc[-1].tolist() == ["(missing)", 150, approx((gappy.left[:150] == "yes").mean())]
    assert bars["rows"].sum() == 1000


@pytest.mark.parametrize(
    "command", [["train", "-o", "m.gbm"], ["tune", "--trials=1", "--no-folds", "-o", "m.gbm"]]
)
def test_the_commands_print_the_mean_squared_error(command, table, capsys, monkeypatch):
    monkeypatch.chdir(table.parent)
    assert (
        main([*command, table.name, "--target", "spend", "--n-estimators", "5", "--validation", "0.2"]) == 0
    )
    model, printed = gb.load("m.gbm"), capsys.readouterr().out
    held = gb.split_rows(model, gb.read_table(table))["validation"].part
    expected = metrics.mean_squared_error(held.target, model.predict(held))
    found = re.findall(r"(?:Squared error on .*: |Validation .*: squared_error )([\d,]+(?:\.\d+)?)", printed)
    assert [float(each.replace(",", "")) for each in found] == approx(
        [expected] * (1 + (command[0] == "tune")), rel=1e-3
    )
