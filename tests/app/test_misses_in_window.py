"""Where a model misses, in the window, the commands and the report."""

import json

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost_app.cli import main


@pytest.fixture
def rides():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(1200) // 4, "D"),
            "heat": random.uniform(0, 30, 1200).round(1),
            "sky": random.choice(["sun", "<b>rain</b>"], 1200),
            "dock": random.choice(list("abcd"), 1200),
        }
    )
    mean = 1 + frame.heat * (frame.sky == "sun")
    return frame.assign(rides=random.poisson(mean) + (frame.dock == "c") * random.integers(0, 60, 1200))


def test_from_a_count_to_its_misses_its_pairs_and_one_rows_reasons(user, rides, write):
    data = user.open(write(rides, "rides.csv"), "rides", "Data")
    user.choose(data.split.roles["time"], "day")
    user.settle()
    assert "Validation: 2024-07-29 to 2024-09-26" in data.split.method.text()
    buttons = data.findings.findChildren(type(user.bar.train))
    user.click(next(each for each in buttons if "Poisson" in each.text() and each.isVisible()))
    user.settle()
    user.go_to("Train")
    user.set(n_estimators=20, learning_rate=0.3)
    model = user.train().model.up_to(user.project.selection.round)
    assert model.loss.name == "poisson"

    page, held = user.go_to("Evaluate"), rides.iloc[user.run.plan.dataset().validation.rows]
    assert (
        page.heading.text().endswith("2024-07-29 to 2024-09-26")
        and "MAPE leaves out" in page.rows_note.text()
    )
    user.open_tab(page.tabs, "Misses")
    assert page.misses.grid.words(0, 0).startswith("dock = c") and page.misses.period.currentText() == "Day"
    user.choose(page.misses.period, "Month")
    user.settle()
    assert list(page.misses.chart.periods.actual) == pytest.approx(
        list(held.groupby(held.day.dt.month).rides.mean())
    )
    page.grab()

    user.open_tab(page.tabs, "Overview")
    chart, worst = page.curves.curves[2], held.rides.idxmax()
    spot = chart.to_pixels(model.predict(rides.loc[[worst]])[0], rides.rides[worst])
    user.click(chart.canvas.viewport(), spot.toPoint())
    user.settle()
    explain = user.window.pages["Explain"]
    assert explain.row.isVisible() and explain.row.waterfall.title.text().startswith(f"Row {worst + 1:,} ")

    user.open_tab(explain.tabs, "Pairs")
    view = explain.pairs
    strongest, second = (list(view.ranking.pairs.iloc[at, :2]) for at in (0, 1))
    assert [choice.currentText() for choice in view.choices] == strongest
    user.click(view.ranking.canvas.viewport(), view.ranking.band(1, 0, 90).center().toPoint())
    user.settle()
    assert view.two_way.title.text() == " × ".join(second)
    user.choose(view.choices[0], second[1])
    user.settle()
    assert view.two_way.title.text() == " × ".join(second[::-1])
    user.click(view.alone, view.alone.rect().topLeft() + view.alone.rect().center() / 4)
    assert abs(view.two_way.found.average.mean()) < 1e-9
    view.grab()

    page = user.go_to("Predict")  # which scores with the model refitted on all rows
    user.click(page.choose)
    user.give_file(write(rides[-20:], "new.csv"))
    user.wait(lambda: page.scoring.is_current)
    user.click_cell(page.results.rows, 3, 0)
    user.settle()
    shown = page.scoring.result.first_rows.prediction[3]
    assert explain.row.answer.result.waterfall.prediction == pytest.approx(shown)
    assert shown != pytest.approx(model.predict(rides[-20:])[3])


def test_a_scored_file_gets_its_scores_and_a_click_explains_a_row(user, rides, write, tmp_path):
    model, new = gb.train(rides[:1000], "rides", n_estimators=10), rides[1000:].reset_index(drop=True)
    model.save(tmp_path / "rides.gbm")
    user.drop(tmp_path / "rides.gbm")  # and no table is open
    page = user.go_to("Predict")
    user.click(page.choose)
    user.give_file(write(new.assign(rides=new.rides.where(new.index > 9)), "new.csv"))
    user.wait(lambda: page.scoring.is_current)
    card = page.results.actuals
    assert card.isVisible() and card.title.text() == "Scores on 190 rows" and "10 rows" in card.note.text()
    user.click_cell(page.results.rows, 12, 0)
    user.settle()
    view = user.window.pages["Explain"].row
    assert view.isVisible() and view.waterfall.title.text().startswith("Row 13 of new.csv")
    assert view.answer.result.waterfall.prediction == pytest.approx(model.predict(new)[12])
    assert view.answer.result.actual == new.rides[12]


def test_the_commands_and_the_report(rides, write, tmp_path, monkeypatch, capsys, read_report):
    monkeypatch.chdir(tmp_path)
    write(rides, "rides.csv")

    def run(command):
        assert main(command.split()) == 0
        return capsys.readouterr()

    how = "rides.csv --target rides --time day --n-estimators 20 --learning-rate 0.3"
    notes = run(f"train {how} -o m.gbm").err
    assert "set --loss to poisson" in notes and "validation 2024-07-29 to 2024-09-26" in notes
    assert "2024-01-01 to 2024-04-09" in run(f"cross-validate {how} --folds 2").out
    evaluate = "evaluate m.gbm rides.csv --rows validation --over-time --period month --worst"
    printed = run(evaluate).out
    assert all(each in printed for each in ("2024-07-29 to 2024-09-26", "WAPE", "2024-08 ", "dock = c"))
    found = json.loads(run(f"{evaluate} --json").out)["validation"]
    assert found["over_time"]["2024-08"]["actual"] == pytest.approx(
        rides.rides[rides.day.dt.month == 8].mean()
    )
    assert "learned from this whole table" in run("predict m.gbm rides.csv -o out.csv").out
    assert "heat × sky" in run("interactions m.gbm rides.csv").out
    run("interactions m.gbm rides.csv --pair day sky -o grid.csv")
    wanted = gb.pair_dependence(gb.load("m.gbm"), rides, "day", "sky").average
    assert pd.read_csv("grid.csv", index_col=0).to_numpy() == pytest.approx(wanted)
    run("report m.gbm rides.csv -o report.html")
    report = read_report(tmp_path / "report.html")
    assert all(each in report.words for each in ("dock = c", "2024-09-27 to 2024-10-26", "WAPE"))
    assert all(any(each in alt for alt in report.pictures) for each in ("by day of day", "heat × sky"))
