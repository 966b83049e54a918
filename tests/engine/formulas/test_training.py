"""Models with formulas and filters, against models of a table that was shaped with pandas."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.data import Formula, RowFilter

FORMULAS = {"dti": "Debt / Income", "stretched": "dti > 0.5 and Home = 'rent'", "area": "left(Zip, 2)"}
FEW = {"n_estimators": 15}


@pytest.fixture(scope="module")
def loans():
    rng, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "Age": rng.integers(17, 70, rows),
            "Debt": rng.integers(0, 60, rows) * 100,
            "Income": rng.integers(0, 80, rows) * 100,
            "Home": rng.choice(["rent", "own", "other"], rows),
            "Zip": rng.choice(["02134", "02139", "10001", "94110"], rows),
        }
    )
    ratio = (frame["Debt"] / frame["Income"].clip(lower=100)).clip(upper=2)
    return frame.assign(days_late=(30 * ratio + rng.normal(0, 8, rows)).round())


def by_hand(frame):
    dti = frame["Debt"] / frame["Income"].replace(0, np.nan)
    stretched = (dti.astype("Float64") > 0.5) & (frame["Home"] == "rent")
    return frame.assign(dti=dti, stretched=stretched, area=frame["Zip"].str[:2])


@pytest.fixture(scope="module")
def model(loans):
    return gb.train(loans, "days_late", formulas=FORMULAS, where="Age >= 21", ignored=["Debt", "Zip"])


def test_the_model_is_that_of_the_table_shaped_by_hand(loans, model, tmp_path):
    shaped = by_hand(loans)
    expected = gb.train(shaped[shaped["Age"] >= 21], "days_late", ignored=["Debt", "Zip"])
    model.save(tmp_path / "m.gbm")
    for each in (model, gb.load(tmp_path / "m.gbm"), pickle.loads(pickle.dumps(model))):
        assert (each.formulas, each.where) == (FORMULAS, ["Age >= 21"])
        np.testing.assert_array_equal(each.predict(loans.drop(columns="days_late")), expected.predict(shaped))
        np.testing.assert_array_equal(each.outside_filter(loans), loans["Age"] < 21)
    assert model.schema.names == ["Age", "Income", "Home", "dti", "stretched", "area"]
    np.testing.assert_array_equal(model.shap(loans).values, expected.shap(shaped).values)
    assert model.provenance.tables["train"].filtered == ((loans["Age"] < 21).sum(),)
    assert b"94110" not in (tmp_path / "m.gbm").read_bytes()  # a value of an ignored column


def test_other_spellings_of_the_raw_table_score_the_same(loans, model, tmp_path):
    expected = model.predict(loans)
    other = loans.assign(Home=" " + loans["Home"].str.upper(), dti=0.0).rename(columns=str.lower)
    np.testing.assert_array_equal(model.predict(other), expected)
    assert model.predict(loans.iloc[3].to_dict()) == expected[3]
    loans.to_csv(tmp_path / "raw.csv", sep=";", decimal=",", index=False)
    np.testing.assert_array_equal(
        model.predict(gb.read_table(tmp_path / "raw.csv", schema=model.schema)), expected
    )


def test_a_table_that_cannot_feed_the_formulas_is_refused(loans, model):
    with pytest.raises(gb.DataError, match=r"no column named 'Debt'.*formula 'dti'"):
        model.predict(loans.drop(columns="Debt"))
    with pytest.raises(gb.DataError, match="such as 007"):
        model.predict(loans.astype({"Zip": int}))
    with pytest.raises(gb.DataError, match="not an array"):
        model.predict(loans.to_numpy())


def test_a_target_formula_sets_its_columns_aside(loans):
    formulas = {"weeks": "days_late / 7", "late": "weeks > 4"}
    model = gb.train(loans, "late", formulas=formulas, where="days_late < 70", **FEW)
    assert not {"days_late", "weeks"} & set(model.schema.names)
    assert model.classes.tolist() == [False, True]
    new = loans.drop(columns="days_late")
    assert model.score(loans)["accuracy"] == np.mean(model.predict(new) == (loans["days_late"] > 28))
    assert not model.outside_filter(new).any()
    assert (
        "Income"
        in gb.train(loans, "y", formulas={"y": "Debt / (Income + 1)"}, keep="Income", **FEW).schema.names
    )


@pytest.mark.parametrize(
    ("target", "formulas"),
    [
        ("days_late", {"x": "days_late + Age"}),
        ("days_late", {"hidden": "days_late * 2", "x": "hidden + 1"}),
        ("late", {"late": "days_late > 30", "x": "if(late, Age, 0)"}),
        ("late", {"late": "days_late > 30", "x": "days_late / 7"}),
    ],
)
def test_a_feature_that_reads_the_target_is_refused(loans, target, formulas):
    ignored = ["hidden"] if "hidden" in formulas else []
    with pytest.raises(gb.DataError, match=r"formula 'x' reads .* leak"):
        gb.train(loans, target, formulas=formulas, ignored=ignored, **FEW)
    assert "x" not in gb.train(loans, target, formulas=formulas, ignored=[*ignored, "x"], **FEW).schema.names


def test_a_formula_can_be_the_exposure_or_the_weight(loans):
    frame = loans.assign(claims=loans["days_late"].clip(lower=0))
    roles = {"exposure": "years", "weight": "w", "ignored": "days_late", **FEW}
    model = gb.train(frame, "claims", formulas={"years": "Age - 16", "w": "1 + (Home = 'own')"}, **roles)
    shaped = frame.assign(years=frame["Age"] - 16, w=1 + (frame["Home"] == "own"))
    expected = gb.train(shaped, "claims", **roles)
    np.testing.assert_array_equal(model.predict(frame), expected.predict(shaped))
    assert model.score(frame) == expected.score(shaped)
    assert gb.what_if(model, frame[:1], {"Age": 36})["years"].tolist() == [20]


def test_what_if_and_partial_dependence_move_the_formulas(loans, model):
    edited = gb.what_if(model, loans[:5], {"Income": "2000", "debt": 500, "Zip": "99999"})
    assert edited["dti"].tolist() == [0.25] * 5
    assert {step.label for step in gb.waterfall(model, edited[:1]).steps} >= {
        "dti = 0.25",
        "area = 99 (unseen)",
    }
    with pytest.raises(gb.DataError, match="Change 'Debt' and 'Income'"):
        gb.what_if(model, loans[:1], {"dti": 1})
    subset = gb.prepare(loans[:50], model.task.roles, formulas=FORMULAS).train
    for column, rows in (("Income", loans[:50]), ("Home", loans[:50]), ("Income", subset)):
        curve = gb.partial_dependence(model, rows, column, points=4)
        values = curve.grid if column == "Income" else curve.labels
        expected = [model.predict(loans[:50].assign(**{column: value})) for value in values]
        np.testing.assert_allclose(curve.individual.T, expected)


def test_a_formula_takes_a_constraint_and_makes_segments(loans):
    data = gb.prepare(loans, gb.Roles("days_late"), gb.Split(0.2, 0.2), formulas=FORMULAS, where="Age >= 21")
    model = gb.train(data, monotone_constraints={"dti": -1, "stretched": -1}, **FEW)
    assert (np.diff(gb.partial_dependence(model, loans[loans["Income"] > 0], "dti").individual) <= 0).all()
    rows = gb.split_rows(model, loans)
    np.testing.assert_array_equal(rows["test"].part.rows, data.test.rows)
    assert loans["Age"].iloc[data.test.rows].min() >= 21
    counts = gb.evaluate(model, rows["test"]).by("area")["rows"].to_dict()
    assert counts == by_hand(loans)["area"].iloc[data.test.rows].value_counts().to_dict()
    other = gb.split_rows(model, loans[:300])["other"]
    assert len(other.part) == 300
    assert f"{(loans['Age'][:300] < 21).sum()} rows outside" in other.note


def test_filters_count_in_order_and_reach_a_second_table(loans):
    where = ["Age >= 21", "dti < 1"]
    data = gb.prepare(
        loans[:600], gb.Roles("days_late"), validation=loans[600:], formulas=FORMULAS, where=where
    )
    shaped = by_hand(loans[600:])
    adults = shaped[shaped["Age"] >= 21]
    assert data.provenance.tables["validation"].filtered == (300 - len(adults), (~(adults["dti"] < 1)).sum())
    assert len(data.validation) == (adults["dti"] < 1).sum()
    with pytest.raises(gb.DataError, match="No row is left after the filter \"Home = 'rnet'\""):
        gb.train(loans, "days_late", where=["Age > 20", "Home = 'rnet'"])
    with pytest.raises(gb.FormulaError, match="must be a condition"):
        gb.train(loans, "days_late", where="Home")
    with pytest.raises(gb.FormulaError, match="already a column named 'Age'"):
        gb.train(loans, "days_late", formulas={"age": "Debt"})


def test_continuing_and_cross_validating_keep_the_formulas(loans, model):
    longer = gb.train(loans, start=model, n_estimators=2)
    assert (longer.formulas, longer.where, longer.rounds) == (FORMULAS, model.where, model.rounds + 2)
    with pytest.raises(gb.SettingError, match="must stay the same"):
        gb.train(loans, start=model, formulas=FORMULAS | {"dti": "Debt"})
    folds = gb.cross_validate(loans, "days_late", folds=2, formulas=FORMULAS, ignored="Debt", **FEW)
    assert folds.models[0].predict(loans).shape == (900,)


def test_a_plan_holds_steps_that_can_be_switched_off(loans, tmp_path):
    loans.to_csv(tmp_path / "loans.csv", index=False)
    table = gb.Table.read(tmp_path / "loans.csv")
    formulas = {"late": "days_late > 30", "dti": "Debt / Income"}
    plan = gb.Plan(table, {"late": "target"}, formulas=formulas, where="Age >= 21")
    assert plan.columns[-2:] == ["late", "dti"]
    assert plan.shaped.left_out == ((loans["Age"] < 21).sum(),)
    np.testing.assert_array_equal(plan.split_assignment() > 0, loans["Age"] >= 21)
    assert plan.role_of("days_late") == "ignored"
    assert "days_late" not in gb.train(plan, **FEW).schema.names
    assert "days_late" in plan.with_role("feature", "days_late").dataset().train.features
    assert plan.with_role("target", "Home").role_of("days_late") == "feature"

    off = plan.with_steps(
        [plan.formulas[0], Formula("dti", "Debt / Income", False)], [RowFilter("Age > 99", False)]
    )
    assert "dti" not in off.dataset().train.features
    assert off.split_assignment().all()
    assert plan.with_steps([replace(plan.formulas[0], is_on=False)], ()).target is None
    with pytest.raises(gb.FormulaError, match="no column named 'dti'"):
        plan.with_steps({}, "dti > 1")
