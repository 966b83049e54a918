"""Reasons in the user's own words, in a scored file and from the server."""

import asyncio

import httpx
import numpy as np
import pandas as pd
import pytest

import glassboost as gb

FILE = """
home = [
  { text = "Home: {value} {0} {value}" },
  { value = "rent", text = "=Rents <b>" },
]
INCOME = [
  { effect = "lowers", text = "Income is ample" },
  { value = "< 40", effect = "raises", text = "Income of {value} is low" },
  { value = "(missing)", text = "No income was given" },
]
"""


@pytest.fixture(scope="module")
def loans():
    random, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame({"income": random.integers(10, 100, rows).astype(float)})
    frame["home"], frame["debt"] = random.choice(["rent", "own", "family"], rows), random.integers(0, 9, rows)
    frame.loc[::10, "income"] = np.nan
    risk = (50 - frame.income.fillna(10)) / 15 + (frame.home == "rent") + frame.debt / 4 - 1
    frame["bad"] = np.where(risk + random.logistic(size=rows) > 0, "yes", "no")
    return frame, gb.train(frame, "bad", n_estimators=15, max_depth=3)


def post(app, path, body):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    return asyncio.run(client.post(path, json=body))


def by_hand(row, column, effect):
    if column == "home":
        return "=Rents <b>" if row.home == "rent" else f"Home: {row.home} {{0}} {row.home}"
    if column == "income" and np.isnan(row.income):
        return "No income was given"
    if column == "income" and effect < 0:
        return "Income is ample"
    if column == "income" and row.income < 40:
        return f"Income of {row.income} is low"
    return f"{column} = {getattr(row, column)}"


def test_a_saved_model_words_its_reasons_alike_in_a_file_and_over_http(loans, tmp_path):
    frame, plain = loans
    (tmp_path / "words.toml").write_text(FILE)
    plain.with_wording(tmp_path / "words.toml").save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    frame.to_csv(tmp_path / "new.csv", index=False)
    gb.predict_file(model, tmp_path / "new.csv", tmp_path / "out.parquet", reasons=99, chunk_rows=250)
    scored = pd.read_parquet(tmp_path / "out.parquet").filter(like="reason_")
    rows = frame.astype(object).where(frame.notna(), None).rename(columns=str.upper).to_dict("records")
    app = gb.server_app(model)
    served = post(app, "/predict", {"rows": rows, "reasons": 99}).json()["reasons"]
    shap, signs = model.shap(frame), np.where(model.predict(frame) == "yes", 1, -1)
    for row, effects, sign in zip(frame.itertuples(), shap.values, signs, strict=True):
        ranked = sorted(zip(shap.columns, effects, strict=True), key=lambda each: -abs(each[1]))
        expected = [by_hand(row, name, effect) for name, effect in ranked if effect * sign > 0]
        assert scored.loc[row.Index].dropna().tolist() == expected
        assert [each["reason"] for each in served[row.Index]] == expected
    assert {each.text for each in model.wording if "{" not in each.text} <= set(scored.to_numpy().ravel())
    assert "reasons" not in post(app, "/predict", {"rows": rows[:1]}).json()
    assert post(app, "/explain", {"rows": [], "reasons": 2}).json()["reasons"] == []
    assert post(app, "/predict", {"rows": rows[:1], "reasons": "3"}).status_code == 422


@pytest.mark.parametrize(
    ("wording", "words"),
    [
        ({"salary": "x"}, "names 'salary'"),
        ({"home": {"value": "boat", "text": "x"}}, "no category 'boat'"),
        ({"income": {"value": "low", "text": "x"}}, "must be like 3000"),
        ({"income": {"effect": "up", "text": "x"}}, "raises, lowers or empty"),
        ({"income": {"when": "1", "text": "x"}}, "It needs text"),
        ({"income": " "}, "1 to 500 characters"),
        ({"income": 3}, "must all be text"),
        ("absent.toml", "Cannot read"),
        (__file__, "not a TOML file"),
    ],
    ids=lambda value: "" if value == __file__ else None,
)
def test_a_phrase_that_could_suit_no_row_is_refused(loans, wording, words):
    with pytest.raises(gb.GlassboostError, match=words):
        loans[1].with_wording(wording)


def test_another_model_takes_the_phrases_that_suit_it(loans):
    frame, model = loans
    worded = model.with_wording({"home": "a", "debt": "b"})
    other = gb.train(frame.drop(columns="home"), "bad", n_estimators=1)
    assert other.with_wording_of(worded).wording == (gb.Phrase("debt", "b"),)
