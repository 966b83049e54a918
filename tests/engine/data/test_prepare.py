import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from glassboost import DataError, Roles, Split, prepare
from glassboost.data.identifiers import suggest_ignored
from glassboost.data.target import choose_loss, class_codes


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(200)],
            "x": rng.normal(size=200),
            "day": rng.permutation(pd.date_range("2024-01-01", periods=200)),
            "shop": rng.choice(list("abcdefghij"), 200),
            "w": rng.random(200),
            "y": np.tile(["no", "no", "no", "yes"], 50),
        }
    )


def test_parts_are_disjoint_stratified_and_aligned(frame):
    dataset = prepare(frame, Roles("Y", weight="w", ignored=("id",)), Split(0.2, 0.1))
    parts = dataset.train, dataset.validation, dataset.test
    assert [len(part) for part in parts] == [140, 40, 20]
    assert sorted(np.concatenate([part.rows for part in parts])) == list(range(200))
    assert dataset.roles.target == "y"
    for part in parts:
        assert list(part.features) == ["x", "day", "shop"]
        assert (part.target == "yes").mean() == 0.25
        assert_array_equal(part.weight, frame.w[part.rows])
        assert_array_equal(part.features.x, frame.x[part.rows])


def test_a_time_role_orders_the_parts(frame):
    dataset = prepare(frame, Roles("y", time="day"), Split(0.2, 0.1))
    train, validation, test = (
        part.features.day for part in (dataset.train, dataset.validation, dataset.test)
    )
    assert train.max() < validation.min() < validation.max() < test.min()


def test_a_group_role_keeps_groups_whole_and_is_no_feature(frame):
    dataset = prepare(frame, Roles("y", group="shop"), Split())
    assert not set(frame.shop[dataset.train.rows]) & set(frame.shop[dataset.validation.rows])
    assert "shop" not in dataset.train.features


def test_a_second_table_takes_the_place_of_a_share(frame):
    other = frame[:30].drop(columns="id").iloc[:, ::-1].rename(columns=str.upper)
    dataset = prepare(frame, Roles("y"), Split(0.2, 0.1), validation=other)
    assert (len(dataset.train), len(dataset.validation), len(dataset.test)) == (180, 30, 20)
    assert_array_equal(dataset.validation.features.x, frame.x[:30])
    with pytest.raises(DataError, match=r"In the test table: .* no column named 'x'"):
        prepare(frame, Roles("y"), test=frame.drop(columns="x"))


def test_rows_with_no_target_are_an_error_or_are_counted(frame):
    frame.loc[[4, 9], "y"] = [None, " "]
    with pytest.raises(DataError, match="missing in 2 rows, first in row 5"):
        prepare(frame, Roles("y"))
    dataset = prepare(frame, Roles("y"), drop_missing_target=True)
    assert dataset.provenance.tables["train"].no_target == 2
    assert_array_equal(dataset.train.features.x, frame.x.drop([4, 9]))


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (Roles("z"), "no column named 'z'"),
        (Roles("day"), "holds dates"),
        (Roles("y", weight="y"), "both the target and the weight"),
        (Roles("y", weight="x"), r"at least 0 in every row, but row 2\b"),
        (Roles("y", exposure="shop"), "above 0"),
        (Roles("y", event="w"), "1 or 0"),
        (Roles("y", time="shop"), "a date or a number"),
        (Roles("y", ignored=("id", "x", "day", "shop", "w")), "No column is left"),
    ],
)
def test_bad_roles_are_named(frame, roles, message):
    with pytest.raises(DataError, match=message):
        prepare(frame, roles)


@pytest.mark.parametrize(
    ("target", "loss"),
    [
        ([0, 1, 1, np.nan], "log_loss"),
        ([True, False], "log_loss"),
        (["a", "b", None], "log_loss"),
        (["a", "b", "c"], "softmax"),
        ([0, 1, 2], "squared_error"),
        ([0, 1] * 1000 + [2], "squared_error"),
        (np.array([1, 2.5, 3], object), "squared_error"),
    ],
)
def test_the_target_suggests_the_loss(target, loss):
    assert choose_loss(target) == choose_loss(pd.Series(target)) == loss


def test_long_targets_are_coded_as_short_ones(monkeypatch):
    monkeypatch.setattr("glassboost.data.target._SLICE", 4)
    labels = np.array(list("bbbbcbbbaacdb"), object)
    codes, classes = class_codes(labels)
    assert classes.tolist() == list("abcd")
    assert_array_equal(classes[codes], labels)


def test_ids_need_more_than_distinct_numbers(frame):
    distinct = np.random.default_rng(0).permutation(10**6)[:200]
    frame = frame.assign(
        PassengerId=distinct, price=distinct, year=range(1800, 2000), row_number=range(200), one=1
    )
    frame.loc[1, "id"] = "r0"
    assert set(suggest_ignored(frame, "y")) == {"id", "PassengerId", "row_number", "one"}


def test_values_given_for_a_role_are_not_taken_for_a_name():
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    with pytest.raises(DataError, match="target must be one column's name, not a Series"):
        prepare(frame, Roles(frame.y))
