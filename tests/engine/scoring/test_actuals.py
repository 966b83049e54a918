"""Scoring a file that holds the actual values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import glassboost as gb
from glassboost.scoring import actuals

QUICK = {"n_estimators": 10, "n_jobs": 1}


@pytest.fixture
def sales():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"day": pd.date_range("2022-01-01", periods=600), "x": random.uniform(1, 9, 600).round(2)}
    )
    return frame.assign(y=(3 * frame.x + random.normal(size=600)).round(2))


@pytest.fixture
def score(tmp_path):
    def score(model, frame, suffix=".csv", **options):
        path = tmp_path / f"rows{suffix}"
        frame.to_csv(path, index=False) if suffix == ".csv" else frame.to_parquet(path)
        return gb.predict_file(model, path, tmp_path / "out.csv", **options)

    return score


@pytest.mark.parametrize(("suffix", "chunk_rows"), [(".csv", None), (".csv", 7), (".parquet", 64)])
def test_rows_without_an_actual_value_are_left_out_and_counted(sales, score, suffix, chunk_rows):
    model, new = gb.train(sales[:400], "y", time="day", **QUICK), sales[400:].copy()
    new.loc[:429, "y"] = np.nan  # so that the first chunks have none
    scored, known = score(model, new, suffix, chunk_rows=chunk_rows), new.dropna()
    assert scored.scores["value"]["mae"] == pytest.approx(
        metrics.mean_absolute_error(known.y, model.predict(known))
    )
    assert (scored.rows, scored.actuals.rows, scored.actuals.missing) == (200, 170, 30)
    assert scored.actuals.trained_on == 0 and "all later" in scored.actuals.note
    assert_allclose(model.predict(scored.first_inputs), model.predict(new))
    assert_allclose(scored.first_inputs.y, new.y)


def test_training_rows_are_called_so(sales, score):
    model = gb.train(gb.prepare(sales, gb.Roles("y", time="day"), gb.Split(0.2, 0.1)), **QUICK)
    whole, part = score(model, sales).actuals, score(model, sales[400:]).actuals
    assert whole.trained_on == 420 and "learned from 420 of these 600 rows" in whole.note
    assert part.trained_on is None and "may have learned from the 20 rows" in part.note


def test_a_formula_target_of_classes_is_scored_with_its_weights(sales, score):
    sales = sales.assign(w=1 + sales.index % 3)
    model = gb.train(sales[:400], "high", weight="w", formulas={"high": "y > 15"}, **QUICK)
    new = sales[400:]
    wanted = metrics.log_loss(new.y > 15, model.predict_proba(new), sample_weight=new.w)
    assert score(model, new, chunk_rows=50).scores["value"]["log_loss"] == pytest.approx(wanted)


def test_absent_or_unusable_actual_values_never_stop_the_predictions(sales, score):
    model = gb.train(sales[:400], "y", **QUICK)
    for new in (sales.drop(columns="y"), sales.assign(y=np.nan), sales.assign(y="pending")):
        scored = score(model, new)
        assert scored.rows == 600 and scored.scores is None
    assert "not compared with 'y'" in scored.notes[-1].text and "pending" in scored.notes[-1].text


def test_a_very_long_file_is_scored_on_its_first_rows_and_says_so(sales, score, monkeypatch):
    monkeypatch.setattr(actuals, "MOST_RAW_SCORES", 100)
    found = score(gb.train(sales[:400], "y", **QUICK), sales, chunk_rows=64).actuals
    assert found.rows == 100 and "first 100 rows" in found.note
