"""Scoring a raw file with a model that has formulas, filters or free text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def texts(scored):
    return " ".join(finding.text for finding in scored.findings())


@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.xlsx"])
def test_every_raw_row_is_scored_and_those_outside_the_filter_are_marked(loans, model, output):
    loans.rename(columns=str.lower).to_csv("raw.csv", index=False, sep=";", decimal=",")
    scored, outside = gb.predict_file(model, "raw.csv", output), (loans.Age < 21) | (loans.Income <= 300)
    saved = gb.read_table(output, kinds={"zip": "category"})
    assert_allclose(saved["probability_True"], model.predict_proba(loans)[:, 1], rtol=1e-12)
    assert_array_equal(saved["outside_filter"], outside)
    assert scored.added == ("prediction", "probability_False", "probability_True", "outside_filter")
    assert scored.outside_filter == outside.sum() and f"{outside.sum()} of 600 rows would" in texts(scored)


def test_chunks_equal_the_whole_and_formulas_have_reasons_shap_values_and_drift(loans, model):
    new = loans.assign(Debt=loans.Debt * 3, Zip=loans.Zip.replace("94110", "33101"))
    new.to_csv("raw.csv", index=False)
    for name, rows in (("whole", None), ("chunks", 37)):
        scored = gb.predict_file(model, "raw.csv", f"{name}.parquet", reasons=9, shap=True, chunk_rows=rows)
    saved = pd.read_parquet("chunks.parquet")
    pd.testing.assert_frame_equal(saved, pd.read_parquet("whole.parquet"))
    assert_array_equal(saved[[f"shap_{name}" for name in model.schema.names]], model.shap(new).values)
    assert "'dti' has shifted" in texts(scored) and "never saw" in texts(scored) and "'Z33'" in texts(scored)
    reasons, days = saved.filter(like="reason_").stack().dropna(), (new.Closed - new.Opened).dt.days
    expected = {
        "dti": (new.Debt / new.Income.replace(0, np.nan)).map("{:.6g}".format).replace("nan", "missing"),
        "area": "Z" + new.Zip.str[:2],
        "wait": days.astype(str),
        "due": (new.Opened + pd.to_timedelta(days * 2, "D")).dt.strftime("%Y-%m-%d"),
    }
    for name, values in expected.items():
        given = reasons[reasons.str.startswith(f"{name} = ")].droplevel(1)
        assert len(given) and given.tolist() == (f"{name} = " + values[given.index]).tolist()


def test_a_filter_whose_column_is_absent_is_named_and_leaves_its_marks_empty(loans, model):
    loans.drop(columns=["Age", "days_late"]).to_csv("raw.csv", index=False)
    scored = gb.predict_file(model, "raw.csv", "out.parquet")
    saved = pd.read_parquet("out.parquet")
    assert_array_equal(saved["prediction"], model.predict(loans))
    assert saved["outside_filter"].tolist() == [True if each <= 300 else None for each in loans.Income]
    assert "lacks 'Age', so the filter 'Age >= 21' could not be checked" in texts(scored)
    loans.drop(columns="Debt").to_csv("raw.csv", index=False)
    with pytest.raises(gb.DataError, match=r"no column named 'Debt'.*formula 'dti'"):
        gb.predict_file(model, "raw.csv")


def test_what_only_the_target_reads_cannot_stop_scoring(loans, model):
    loans.assign(days_late="not yet known").to_csv("raw.csv", index=False)
    assert_array_equal(gb.predict_file(model, "raw.csv").first_rows["prediction"], model.predict(loans[:200]))
    assert_array_equal(model.predict(gb.read_table("raw.csv", schema=model.schema)), model.predict(loans))


def test_a_formula_exposure_does_not_read_the_targets_columns(loans):
    formulas = {"years": "Age / 50", "claims": "floor(Debt / 2000)"}
    model = gb.train(loans, "claims", formulas=formulas, exposure="years", loss="poisson", n_estimators=3)
    assert_array_equal(model.predict(loans.assign(Debt="not yet known")), model.predict(loans))


def test_an_exposure_may_be_a_formula(loans):
    frame = loans.assign(claims=loans.Debt // 2000).drop(columns="Debt")
    options = {"formulas": {"years": "days(Closed, Opened) / 365"}, "ignored": ["Opened", "Closed"]}
    model = gb.train(frame, "claims", exposure="years", loss="poisson", n_estimators=5, **options)
    frame.to_csv("raw.csv", index=False)
    scored = gb.predict_file(model, "raw.csv", reasons=1)
    years = (frame.Closed - frame.Opened).dt.days / 365
    assert_array_equal(scored.first_rows["prediction"], model.predict(frame, exposure=years)[:200])
    assert "outside_filter" not in scored.added
    frame.assign(Closed=frame.Closed.mask(frame.index == 70, frame.Opened)).to_csv("raw.csv", index=False)
    with pytest.raises(gb.DataError, match=r"exposure 'years' must be a number above 0.* row 71 "):
        gb.predict_file(model, "raw.csv", chunk_rows=50)


@pytest.mark.parametrize("absent", [[], ["Age"]])
def test_dask_adds_the_same_columns(loans, model, absent):
    from dask import dataframe

    new = loans.drop(columns=absent)
    new.to_parquet("raw.parquet")
    gb.predict_file(model, "raw.parquet", "out.parquet")
    lazy = gb.predict_dask(model, dataframe.from_pandas(new, 3))
    scored, saved = lazy.compute(scheduler="synchronous"), pd.read_parquet("out.parquet")
    assert list(scored.dtypes.items())[-4:] == list(lazy.dtypes.items())[-4:]
    pd.testing.assert_frame_equal(
        scored.iloc[:, -4:], saved.iloc[:, -4:].astype({"outside_filter": "boolean"})
    )


def test_a_reason_quotes_only_the_start_of_free_text(notes):
    frame, notes = notes, notes["note"].tolist()
    model = gb.train(frame, "left", n_estimators=10)
    frame.assign(size=1).to_csv("raw.csv", index=False)
    gb.predict_file(model, "raw.csv", "out.parquet", reasons=1, shap=True, chunk_rows=70)
    saved = pd.read_parquet("out.parquet")
    assert model.schema.columns[0].kind == "text" and saved["note"].tolist() == notes
    assert_array_equal(saved["probability_True"], model.predict_proba(frame)[:, 1])
    assert_array_equal(saved["shap_note"], model.shap(frame).values[:, 0])
    starts = [note if len(note) <= 60 else note[:59] + "…" for note in notes]
    assert saved["reason_1"].tolist() == ["note = " + start.replace("\n", " ") for start in starts]
