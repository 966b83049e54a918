"""Matching another library's model to a table, and scoring it on a plan's split."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import glassboost as gb
from glassboost.evaluation import held_out, held_out_scores, match_table
from glassboost.project import match_plan

SMALL = {"n_estimators": 6, "max_depth": 3, "n_jobs": 1}
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a b": RANDOM.normal(size=600), "c": RANDOM.normal(size=600)})
NUMBERS = np.digitize(X["a b"] + 0.3 * RANDOM.normal(size=600), [-0.8, 0, 1])


@cache
def classifier():
    fitted = lightgbm.LGBMClassifier(**SMALL, verbose=-1).fit(X, NUMBERS)
    return fitted, gb.import_model(fitted.booster_)


def plan_of(frame, tmp_path, target="y", **more):
    frame.to_parquet(tmp_path / "rows.parquet")
    return gb.Plan(gb.Table.read(tmp_path / "rows.parquet"), {target: "target"}, **more)


@settings(max_examples=24, derandomize=True, deadline=None)
@given(st.permutations("pqrs"))
def test_the_labels_of_the_classes_are_found_and_doubted_unless_sorted(labels):
    fitted, model = classifier()
    found = match_table(model, X.assign(y=np.array(labels)[NUMBERS]), gb.Roles("y"))
    assert list(found.classes) == labels and bool(found.question) == (labels != sorted(labels))
    assert found.columns == ("a b", "c")  # LightGBM wrote a_b
    assert list(found.model.predict(X)) == list(np.array(labels)[fitted.predict(X)])


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (X.assign(y=np.array(list("pqrr"))[NUMBERS]), "4 classes"),
        (X.assign(y=X["c"]), "600 values"),
        (X.assign(y=NUMBERS).drop(columns="c"), "lacks 1 column"),
        (X.assign(y=NUMBERS, c="text"), "encoded as it was for training"),
        (X, "no column named 'y'"),
    ],
)
def test_a_table_that_does_not_fit_gives_a_problem(table, words):
    found = match_table(classifier()[1], table, gb.Roles("y"))
    assert found.model is None and words in found.problem


def test_numbered_classes_need_not_all_occur():
    found = match_table(classifier()[1], X.assign(y=NUMBERS)[NUMBERS != 1], gb.Roles("y"))
    assert found.classes == (0, 1, 2, 3) and not found.question


def test_unnamed_columns_are_taken_in_order_only_if_their_number_fits():
    model = gb.import_model(xgboost.XGBRegressor(**SMALL).fit(X.to_numpy(), X["c"]))
    table = pd.DataFrame({"u": X["a b"], "y": X["c"], "v": X["c"]})
    found = match_table(model, table, gb.Roles("y"))
    assert found.columns == ("u", "v") and found.column_doubt
    assert match_table(model, table.assign(id=1), gb.Roles("y")).model is None
    assert match_table(model, table.assign(id=1), gb.Roles("y", ignored=("id",))).columns == ("u", "v")
    assert "more than one" in match_table(model, table, gb.Roles("y"), ["u", "u"]).problem
    assert "must be a number" in match_table(model, table.assign(y="text"), gb.Roles("y")).problem


def test_categories_that_the_model_has_never_heard_of_are_refused():
    table = X.assign(c=pd.Categorical(np.where(X["c"] > 0, "up", "down")))
    model = gb.import_model(xgboost.XGBRegressor(**SMALL, enable_categorical=True).fit(table, X["c"]))
    other = X.assign(c=np.where(X["c"] > 0, "oben", "unten"), y=1.0)
    assert "knows none of the values" in match_table(model, other, gb.Roles("y")).problem


def test_formulas_can_supply_the_target_and_one_hot_columns(tmp_path):
    table = X.assign(kind=np.where(X["c"] > 0, "up", "down"), level=NUMBERS).drop(columns="c")
    encoded = pd.DataFrame({"a b": X["a b"], "kind_up": table["kind"] == "up"})
    fitted = xgboost.XGBClassifier(**SMALL).fit(encoded, (NUMBERS > 1) ^ encoded["kind_up"])
    plan = plan_of(
        table, tmp_path, formulas={"kind_up": "kind = 'up'", "y": "level > 1", "idle": "kind = 'down'"}
    )
    model = match_plan(gb.import_model(fitted), plan).model
    assert list(model.formulas) == ["kind_up", "y"]
    assert model.predict_proba(table) == pytest.approx(fitted.predict_proba(encoded), abs=1e-5)
    assert len(gb.split_rows(model, table, dataset=plan.dataset())["validation"].part) == 120


def test_it_is_scored_on_the_plans_rows_even_with_a_column_that_the_plan_ignores(tmp_path, monkeypatch):
    fitted, model = classifier()
    plan = plan_of(X.assign(y=NUMBERS), tmp_path, loss="softmax", where="c > -1").without("a b")
    model = match_plan(model, plan).model
    found = gb.split_rows(model, plan.table.frame, dataset=plan.dataset())
    assert list(found) == ["test", "validation", "train"] and not any(
        each.is_held_out for each in found.values()
    )
    rows = plan.dataset().validation.rows
    monkeypatch.setattr(held_out, "_MOST_SCORES", 16 * len(rows))  # four rounds at a time
    curve = held_out_scores(model, found["validation"].part).loss.values
    theirs = [
        log_loss(NUMBERS[rows], fitted.predict_proba(X.iloc[rows], num_iteration=r)) for r in range(1, 7)
    ]
    assert curve[1:] == pytest.approx(theirs)


def test_the_baseline_is_the_best_constant_whatever_the_initial_score():
    table = X.assign(y=100 + X["c"])
    model = gb.import_model(xgboost.XGBRegressor(**SMALL, base_score=0.5).fit(X, table["y"]), target="y")
    assert gb.evaluate(model, table).scores(0)["baseline"]["rmse"] == pytest.approx(table["y"].std(ddof=0))
