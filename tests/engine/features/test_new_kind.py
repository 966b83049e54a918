"""A feature of several columns needs one new class. The classes here exist only in this test."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import glassboost as gb
from glassboost.features.base import KINDS, Feature
from glassboost.features.kinds import Value
from glassboost.kernels.records import NODE


class Ratio(Feature):
    kind, reads = "ratio in a test", (("number",), ("number",))

    def read(self, top, bottom):
        return top.astype(float) / np.where(bottom == 0, np.nan, bottom)

    def name(self, sources):
        return " / ".join(source.name for source in sources)

    def to_sql(self, values, sources):
        return f"{values[0]} / nullif({values[1]}, 0)"


class Gap(Feature):
    """A kind with only what every kind must have."""

    kind, reads = "gap in a test", (("number",), ("number",))

    def read(self, first, second):
        return first - second


class FirstOnly(Feature):
    """A number where the category is the most frequent one, and otherwise 0."""

    kind, reads = "first only in a test", (("number",), ("category",))

    def read(self, numbers, codes):
        return np.where(codes == 0, numbers, 0)

    def to_sql(self, values, sources):
        return f"CASE WHEN {values[1]} = 0 THEN {values[0]} ELSE 0 END"


ROWS = pd.DataFrame(
    {"debt": [1.0, 6, 6, 6, np.nan, 5], "age": [20.0, 20, 50, 50, 20, 50], "income": [4.0, 4, 4, 0, 4, 10]}
)
# The ratios are 0.25, 1.5, 1.5, missing, missing and 0.5.
EXPECTED = 10 + np.array([1, 4, 8, 1, 1, 1])


def with_tree(frame, first, second):
    """Return a model that adds to 10: 1 if `first` ≤ 0.5 or is missing, else 4 if `second` ≤ 30, else 8."""
    trained = gb.train(frame.assign(y=np.arange(len(frame)) + 0.5), "y", n_estimators=1, learning_rate=1)
    nodes = np.zeros(5, NODE)
    nodes["left"], nodes["feature"] = [1, 0, 3, 0, 0], [0, 0, 1, 0, 0]
    nodes["threshold"], nodes["missing_left"] = [0.5, 0, 30, 0, 0], [1, 0, 0, 0, 0]
    nodes["weight"], nodes["gain"], nodes["cover"] = [0, 1, 0, 4, 8], [6, 0, 2, 0, 0], [8, 4, 4, 2, 2]
    forest = replace(trained.forest, nodes=nodes, starts=np.array([0, 5]))
    return replace(trained, features=(first, second), forest=forest, base=np.array([10.0]))


@pytest.fixture(scope="module")
def model():
    return with_tree(ROWS, Ratio((0, 2)), Value((1,)))


def sql_predictions(model, frame):
    query = gb.to_sql(model)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database)
        yield [row[0] for row in database.execute(query)]
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.register("data", frame)
        yield [row[0] for row in database.execute(query).fetchall()]


@pytest.mark.parametrize("form", [pd.DataFrame, np.array, lambda rows: np.array(rows, "f4"), csr_array])
def test_it_predicts_from_any_form_of_table(model, form):
    assert_array_equal(model.predict(form(ROWS)), EXPECTED)
    assert_array_equal([model.predict(form(ROWS[at : at + 1]))[0] for at in range(len(ROWS))], EXPECTED)


@pytest.mark.parametrize("form", [pd.DataFrame, np.array])
def test_its_columns_share_its_shap_value(model, form):
    shap = model.shap(form(ROWS))
    assert shap.columns == ["debt", "age", "income"]
    assert_allclose(shap.base_values, 13.5)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, EXPECTED)
    # In row 2 the tree gives 3.5 knowing nothing, 6 knowing the ratio, 4.5 knowing the age, and 8 with both.
    of_ratio, of_age = ((6 - 3.5) + (8 - 4.5)) / 2, ((4.5 - 3.5) + (8 - 6)) / 2
    assert_allclose(shap.values[2], [of_ratio / 2, of_age, of_ratio / 2])
    assert_array_equal(shap.values[:, 0], shap.values[:, 2])


def test_a_column_adds_its_share_to_its_own_shap_value(model):
    rows = ROWS.assign(debt=ROWS.debt * 10)  # row 2 has a ratio of 15, and a debt above 30
    shap = replace(model, features=(Ratio((0, 2)), Value((0,)))).shap(rows)
    assert_allclose(shap.values[2], [3 / 2 + 1.5, 0, 3 / 2])


def test_its_columns_share_its_gain(model):
    assert_array_equal(model.split_gains(), [[3, 2, 3]])
    assert gb.importances(model).to_dict("list") == {
        "gain": [3, 2, 3],
        "splits": [1, 1, 1],
        "cover": [4, 4, 4],
    }
    assert (gb.permutation_importance(model, ROWS.assign(y=EXPECTED))["mean"] > 0).all()


def test_its_rule_names_it(model):
    assert [node.condition for node in model.tree(1).nodes] == ["debt / income ≤ 0.5", "", "age ≤ 30", "", ""]
    assert model.paths(ROWS[:3], 1) == [[0, 1], [0, 2, 3], [0, 2, 4]]


def test_it_is_saved_and_loaded(model, tmp_path, monkeypatch):
    model.save(tmp_path / "ratio.gbm")
    loaded = gb.load(tmp_path / "ratio.gbm")
    assert [(type(each), each.columns) for each in loaded.features] == [(Ratio, (0, 2)), (Value, (1,))]
    assert_array_equal(loaded.predict(ROWS), EXPECTED)
    monkeypatch.delitem(KINDS, Ratio.kind)
    with pytest.raises(gb.FileError, match="unknown kind 'ratio in a test'"):
        gb.load(tmp_path / "ratio.gbm")


@pytest.mark.parametrize(
    "wrong", [Ratio((0,)), Ratio((0, 0)), Ratio((0, 3)), Ratio((0, -1)), FirstOnly((0, 1))]
)
def test_a_file_with_the_wrong_columns_is_refused(model, tmp_path, wrong):
    replace(model, features=(wrong, Value((1,)))).save(tmp_path / "wrong.gbm")
    with pytest.raises(gb.FileError, match=r"wrong columns|does not suit the column 'age'"):
        gb.load(tmp_path / "wrong.gbm")


def test_sql_computes_it(model):
    assert list(sql_predictions(model, ROWS)) == [EXPECTED.tolist()] * 2


def test_it_can_read_a_category():
    frame = ROWS.assign(town=["Ayr", "Ayr", "Ayr", "Bath", "Ayr", "Bath"])
    model = with_tree(frame, FirstOnly((0, 3)), Value((1,)))
    rows, expected = frame.assign(town=["Ayr", None, "Ayr", "Bath", "Ayr", "Cork"]), [14, 11, 18, 11, 11, 11]
    assert [model.predict(rows).tolist(), *sql_predictions(model, rows)] == [expected] * 3


def test_an_export_that_cannot_compute_it_refuses_it_by_name(model, tmp_path):
    with pytest.raises(gb.ExportError, match="XGBoost export cannot compute the feature 'debt / income'"):
        gb.export(model, tmp_path / "ratio.json")
    with pytest.raises(gb.ExportError, match=r"SQL export cannot compute .*'gap in a test\(debt, income\)'"):
        gb.to_sql(replace(model, features=(Gap((0, 2)), Value((1,)))))
