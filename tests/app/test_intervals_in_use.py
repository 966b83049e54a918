"""Prediction intervals in the scored file, the server, the commands, the report and the window."""

import asyncio
import json

import httpx
import jsonschema
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import glassboost as gb
from glassboost_app import text
from glassboost_app.cli import main


@pytest.fixture(scope="module")
def sales():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=750).repeat(2).strftime("%Y-%m-%d")})
    frame["shop"], frame["size"] = rng.choice(["north", "south"], 1500), rng.uniform(1, 9, 1500).round(2)
    return frame.assign(sold=(frame["size"] * (5 + rng.normal(size=1500))).round(2))


@pytest.fixture(scope="module")
def model(sales):
    return gb.train(sales[:1000], "sold", learning_rate=0.3, max_depth=3, generated_features=0)


@pytest.fixture
def command(sales, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sales.to_csv("sales.csv", index=False)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


def test_coverage_by_segment_is_a_count_with_wilsons_interval(model, sales):
    new = sales[1000:]
    low, high = model.predict_interval(new, 0.8)
    found = gb.interval_coverage(gb.evaluate(model, new), 0.8, by="shop")
    for shop, rows in new.assign(low=low, high=high).groupby("shop"):
        inside = rows["sold"].between(rows["low"], rows["high"])
        ends = binomtest(int(inside.sum()), len(rows)).proportion_ci(method="wilson")
        sides = (rows["sold"] < rows["low"]).mean(), (rows["sold"] > rows["high"]).mean()
        expected = [len(rows), inside.mean(), *ends, *sides, (rows["high"] - rows["low"]).mean()]
        assert found.loc[shop].tolist() == pytest.approx(expected)
    by_quarter = gb.interval_coverage(gb.evaluate(model, new), by="day", period="quarter")
    assert list(by_quarter.index) == ["2024Q2", "2024Q3", "2024Q4", "2025Q1"]


class Client:
    """Calls a model's server within this process."""

    def __init__(self, app):
        self._client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")

    def post(self, path, json):
        return asyncio.run(self._client.post(path, json=json))


def test_a_scored_file_with_actual_values_says_how_many_its_intervals_hold(model, sales, write):
    new = sales[1000:].assign(sold=lambda rows: rows["sold"].where(rows.index % 7 > 0))
    note = gb.predict_file(model, write(new), interval=0.8, chunk_rows=130).actuals.note
    low, high = model.predict_interval(known := new.dropna(), 0.8)
    inside = known["sold"].between(low, high).mean()
    assert (
        f"80% intervals hold {inside:.1%} of the actual values, and are {np.mean(high - low):.4g} wide"
        in note
    )


def test_the_server_gives_intervals_on_request_or_always(model, sales):
    rows = sales[:3].to_dict("records")
    client = Client(gb.server_app(model))
    assert "low" not in client.post("/predict", json={"rows": rows}).json()
    for app, body in ((gb.server_app(model), {"interval": 0.8}), (gb.server_app(model, interval=0.8), {})):
        answer = Client(app).post("/predict", json={"rows": rows} | body).json()
        assert np.allclose([answer["low"], answer["high"]], model.predict_interval(sales[:3], 0.8))
        schema = app.openapi()["components"]["schemas"]["Predictions"]
        jsonschema.validate(answer, schema | {"additionalProperties": False})
    for wrong in (0.9999, "0.9", [1], True):
        refusal = client.post("/explain", json={"rows": rows, "interval": wrong})
        assert refusal.status_code == 422 and "coverage" in refusal.json()["detail"]
    with pytest.raises(gb.SettingError, match="calibrate_intervals"):
        gb.server_app(model.up_to(1), interval=0.9)


def test_the_commands_train_check_and_write_intervals(command, sales, tmp_path):
    command("train sales.csv --target sold --time day --learning-rate 0.3 -o m.gbm")
    command("predict m.gbm sales.csv --interval 0.9 -o scored.csv")
    scored = pd.read_csv("scored.csv")
    assert np.allclose(scored[["low_90", "high_90"]].T, gb.load("m.gbm").predict_interval(sales))
    found = json.loads(command("evaluate m.gbm sales.csv --interval 0.9 --by shop --json").out)
    assert "calibrated the intervals" in found["validation"]["intervals"]["note"]
    tested, last = found["test"]["intervals"], sales[-found["test"]["rows"] :]
    inside = last["sold"].between(*gb.load("m.gbm").judged.predict_interval(last)).mean()
    assert not tested["note"] and tested["overall"]["all"]["value"] == pytest.approx(inside)
    assert len(tested["periods"]) > 2 and set(tested["segments"]) == {"north", "south"}
    sentence = f"The 90% intervals hold {text.percent(inside)} of {len(last)} test rows"
    assert sentence in command("evaluate m.gbm sales.csv --by shop").out
    command("report m.gbm sales.csv -o report.html")
    assert sentence in (tmp_path / "report.html").read_text("utf-8")


def test_a_model_without_intervals_names_the_command_that_calibrates_it(command, sales, tmp_path):
    gb.train(sales[:1000], "sold", n_estimators=10).save("m.gbm")
    sales[1000:].to_csv("later.csv", index=False)
    assert "glassboost intervals" in command("predict m.gbm later.csv --interval 0.9 -o out.csv", 1).err
    assert not (tmp_path / "out.csv").exists()
    assert "500 rows" in command("intervals m.gbm later.csv -o m.gbm").out
    assert "These rows calibrated the intervals" in command("evaluate m.gbm later.csv").out


def test_the_window_checks_calibrates_and_scores_with_intervals(user, sales, write):
    user.open(path := write(sales), "sold")
    user.set(learning_rate=0.3)
    user.train()
    page, selection = user.go_to("Evaluate"), user.window.project.selection
    user.open_tab(page.tabs, "Intervals")
    view = page.intervals
    user.choose(view.coverage, "80% intervals")
    user.wait(lambda: "The 80% intervals hold" in view.summary.text())
    assert "of 150 test rows" in view.summary.text() and not view.doubt.isVisible()
    assert view.by_period.table()["rows"].sum() == view.by_segment.table()["rows"].sum() == 150
    user.open_tab(page.subsets, "Validation")
    user.wait(view.doubt.isVisible)

    selection.select_round(3)
    user.wait(view.calibrate.isVisible)
    user.click(view.calibrate)
    user.wait(view.summary.isVisible)
    page = user.go_to("Predict")
    user.click(page.choose)
    user.give_file(path)
    user.choose(page.interval, "holds 90% of rows")
    user.wait(lambda: page.scoring.is_current)
    shown = page.scoring.result.first_rows[["low_90", "high_90"]].T
    assert np.allclose(shown, user.run.model.up_to(3).predict_interval(sales[:200]))


def test_several_quantiles_pass_through_the_commands_and_the_server(command, sales, tmp_path):
    command("train sales.csv --target sold --quantile 0.1,0.5,0.9 --n-estimators 15 -o m.gbm")
    command("predict m.gbm sales.csv -o scored.csv")
    model = gb.load("m.gbm")
    assert np.allclose(pd.read_csv("scored.csv").filter(like="quantile_"), model.predict(sales))
    printed = command("evaluate m.gbm sales.csv --by shop --over-time day --worst 2").out
    assert "These scores are of the 0.5 quantile" in printed and "Share below  Pinball loss" in printed
    command("report m.gbm sales.csv -o report.html")
    assert "0.5 quantile of sold" in (tmp_path / "report.html").read_text("utf-8")
    assert "several quantiles" in command("export m.gbm -o m.sql", 1).err
    app = gb.server_app(model)
    answer = Client(app).post("/explain", json={"rows": sales[:2].to_dict("records"), "reasons": 1}).json()
    assert answer["quantiles"] == [0.1, 0.5, 0.9] and np.allclose(
        answer["predictions"], model.predict(sales[:2])
    )
    jsonschema.validate(answer, app.openapi()["components"]["schemas"]["Explanations"])


def test_the_window_shows_each_of_several_quantiles_on_every_page(user, sales, write):
    user.open(write(sales), "sold")
    user.choose(user.window.pages["Train"].settings.fields["loss"].choice, "Quantile")
    user.set(quantile="0.1,0.5, 0.9", n_estimators=8)
    user.train()
    assert user.run.model.quantiles == (0.1, 0.5, 0.9)
    assert user.bar.output.currentText() == "Quantile 0.5"  # as in the commands and the report
    user.choose(user.bar.output, "Quantile 0.9")
    for title in ("Trees", "Explain", "Runs", "Predict", "Evaluate"):
        page = user.go_to(title)
        for tab in range(page.tabs.count() if hasattr(page, "tabs") else 0):
            user.open_tab(page.tabs, page.tabs.tabText(tab))
            user.settle()
    assert "These scores are of the 0.9 quantile" in page.rows_note.text() and not user.message
