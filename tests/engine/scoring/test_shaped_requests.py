"""Serving raw rows with a model that has formulas, filters or free text."""

import asyncio
import json

import httpx
import jsonschema
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb


def records(frame):
    return json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))


def post(app, rows, path="/predict"):
    async def ask():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://localhost"
        ) as client:
            return await client.post(path, json={"rows": rows})

    return asyncio.run(ask()).json()


def assert_described(app, rows):
    """The rows, the document's own example and the answers to both all fit the OpenAPI document."""
    api = app.openapi()
    for given in (rows, api["components"]["schemas"]["Rows"]["examples"][0]["rows"]):
        for name, value in (("Rows", {"rows": given}), ("Explanations", post(app, given, "/explain"))):
            jsonschema.validate(value, api | {"$ref": f"#/components/schemas/{name}"})


@pytest.fixture(scope="module")
def app(model):
    return gb.server_app(model)


def test_raw_rows_get_the_answers_of_the_library(loans, model, app):
    new = loans[:150].drop(columns="days_late")
    new = new.assign(Zip=new.Zip.replace("94110", "33101")).mask(
        np.random.default_rng(0).random(new.shape) < 0.1
    )
    rows = records(new)
    answer, alone = post(app, rows, "/explain"), [post(app, [row]) for row in rows[:40]]
    assert answer["predictions"] == model.predict(new).tolist()
    assert_array_equal(answer["probabilities"], model.predict_proba(new))
    assert_allclose([each["probabilities"][0] for each in alone], answer["probabilities"][:40], rtol=1e-12)
    assert_allclose(pd.DataFrame(answer["shap"])[model.schema.names], model.shap(new).values)
    assert answer["outside_filter"] == (~((new.Age >= 21) & (new.Income > 300))).tolist()
    assert [each["outside_filter"][0] for each in alone] == answer["outside_filter"][:40]
    assert answer["unseen"] == post(app, [rows[0] | {"Zip": "33101"}])["unseen"] == {"area": ["Z33"]}
    assert post(app, [])["outside_filter"] == []
    assert_described(app, rows)
    row = app.openapi()["components"]["schemas"]["Row"]
    assert set(row["properties"]) == set(new.columns) == {*row["required"], "Age"}


def test_one_row_makes_no_pandas_object(loans, app, monkeypatch):
    rows = records(loans[:1])
    expected = post(app, rows)
    monkeypatch.setattr(pd.Series, "__init__", None)
    assert post(app, rows) == expected


def test_a_row_without_a_filters_column_is_scored_and_its_mark_is_null(loans, app):
    row = records(loans[:1].drop(columns="Age"))[0] | {"Income": 900, "days_late": ["never", "read"]}
    changes = [{}, {"Age": 40}, {"AGE": "19"}, {"Age": None}, {"Income": 0}]
    answer = post(app, [row | change for change in changes])
    alone = [post(app, [row | change])["outside_filter"][0] for change in changes]
    assert answer["outside_filter"] == alone == [None, False, True, True, True]
    assert answer["probabilities"][:4] == [answer["probabilities"][0]] * 4


@pytest.mark.parametrize(
    "column, value, message",
    [
        ("Debt", ..., "no column named 'Debt'"),
        ("Debt", "much", "must hold numbers"),
        ("Zip", 2134, "such as 007"),
        ("Zip", ["02134"], "one text or number"),
        ("Opened", 17, "must hold a date"),
        ("Age", "old", "must hold numbers"),
    ],
)
def test_a_bad_source_is_named_with_its_row(loans, app, column, value, message):
    rows = records(loans[:3])
    rows[1] = {name: each for name, each in (rows[1] | {column: value}).items() if each is not ...}
    answer = post(app, rows)
    assert (answer["row"], answer["column"]) == (1, column) and message in answer["detail"]


@pytest.mark.parametrize("exposure", ["days(Closed, Opened) / 365", "Spell"])
def test_an_exposure_may_be_a_formula(loans, exposure):
    frame = loans.assign(claims=loans.Debt // 2000, Spell=pd.to_timedelta(loans.Age, "m"))
    options = {"formulas": {"risk": exposure}, "exposure": "risk", "ignored": ["Opened", "Closed", "Spell"]}
    model = gb.train(frame, "claims", loss="poisson", n_estimators=5, **options)
    app, rows = gb.server_app(model), records(frame[:20])
    rows = [row | {"Spell": f"{row['Age'] // 60}:{row['Age'] % 60:02}:00"} for row in rows]
    assert_allclose(post(app, rows)["predictions"], model.predict(frame[:20]), rtol=1e-12)
    assert_allclose(post(app, rows[:1])["predictions"], model.predict(frame[:1]), rtol=1e-12)
    assert_described(app, rows)
    answer = post(app, [rows[0], rows[1] | {"Closed": rows[1]["Opened"], "Spell": None}])
    assert answer["row"] == 1 and f"'risk', which is {exposure}, must be" in answer["detail"]


def test_free_text_is_served_as_a_feature_and_as_a_source(notes):
    model = gb.train(notes, "left", formulas={"short": "length(note) < 60"}, n_estimators=10)
    app, texts = (
        gb.server_app(model),
        [*notes["note"][:20], None, "", "N/A", " REFUND,\u00a0please ", 12, True],
    )
    rows = [{"note": text} for text in texts]
    expected = model.predict_proba(pd.DataFrame({"note": pd.Series(texts, dtype=object)}))
    assert_array_equal(post(app, rows)["probabilities"], expected)
    assert_allclose([post(app, [row])["probabilities"][0] for row in rows], expected, rtol=1e-12)
    assert post(app, [], "/explain")["shap"] == []
    assert post(app, [rows[0], {"note": {"a": 1}}])["row"] == 1
    assert_described(app, rows[:22])
