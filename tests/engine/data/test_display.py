import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassboost as gb
from glassboost.data import Column, format_number
from glassboost.data.learning import learn_column
from glassboost.evaluation.segments import segment
from glassboost.features.generated import Arithmetic, WeightedSum

DAYS = pd.Series(pd.date_range("2024-01-01", periods=60))


def first_rule(values, is_high, **more):
    frame = pd.DataFrame({"c": values, "y": np.asarray(is_high) + 0.5})
    return gb.train(frame, "y", preset="textbook", n_estimators=1, max_depth=1, **more)


@settings(derandomize=True, deadline=None)
@given(st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False), st.integers(1, 8))
def test_a_number_reads_back_to_its_digits_and_has_no_letter_or_hyphen(value, digits):
    words = format_number(value, digits)
    assert not set(words) & set("e-")
    plain = words.replace("×10", "e").translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789", ","))
    assert float(plain) == pytest.approx(value, rel=0.51 * 10.0 ** (1 - digits)) or abs(value) > 1e308


@pytest.mark.parametrize(
    ("values", "cut", "rule"),
    [
        ([1, 2, 3, 4], 2, "c ≤ 2"),
        ([-2.0, -1.0, 0.0, 1.0], -1, "c ≤ −1"),
        ([1, 2, 3, 4.5], 2, "c ≤ 2.5"),
        ([2018, 2019, 2020, 2021], 2019, "c ≤ 2019"),
        ([20, 2019, 2020, 300_000], 2019, "c ≤ 2,019"),
        (DAYS, DAYS[9], "c ≤ 2024-01-10"),
        (DAYS + pd.Timedelta("6h"), DAYS[10], "c ≤ 2024-01-10 18:00"),
    ],
)
def test_a_rule_names_a_value_that_the_column_can_hold_also_after_saving(values, cut, rule, tmp_path):
    first_rule(values, pd.Series(values) > cut).save(tmp_path / "m.gbm")
    assert gb.load(tmp_path / "m.gbm").tree(1).nodes[0].condition == rule


def test_one_fraction_in_a_long_column_is_found():
    values = np.append(np.arange(100_000.0), [np.nan, 0.5])
    assert [learn_column("c", pd.Series(each))[0].grain for each in (values, values[:-1])] == ["", "whole"]


def test_continuing_on_fractions_brings_the_exact_thresholds_back():
    schema = first_rule([1, 2, 3, 4], [0, 0, 1, 1]).schema
    grains = [schema.extended(pd.DataFrame({"c": [each]})).columns[0].grain for each in (7, 2.25)]
    assert grains == ["whole", ""]


def test_drift_bins_hold_exactly_the_values_that_they_name():
    frame = pd.DataFrame({"adults": [1, 2, 2, 3, 4] * 12, "day": DAYS, "y": np.arange(60) + 0.5})
    drift = gb.compare_rows(gb.train(frame, "y", n_estimators=1), frame)
    names = {each.column.name: each.shares()["values"].tolist() for each in drift.columns}
    assert names["adults"] == ["up to 1", "2", "3", "above 3"]
    assert names["day"][:2] == ["until 2024-01-07", "2024-01-08 to 2024-01-13"]
    assert Column("note", "text").format_range(56, 1068) == "56 to 1,068 characters"


def test_each_hour_has_a_band_and_a_bar_and_no_bar_of_days_has_a_time():
    frame = pd.DataFrame({"hour": np.arange(60) % 24, "day": DAYS[np.arange(60) % 30].array})
    hours = [str(hour) for hour in range(24)]
    assert segment(frame["hour"])[1] == hours
    hour, day = gb.describe(frame).columns
    assert list(hour.labels) == hours
    assert day.labels[:2] == ("2024-01-01 to 2024-01-03", "2024-01-04 to 2024-01-06")
    assert day.counts[:2] == (6, 6)


def test_generated_features_are_written_like_other_numbers():
    columns = Column("a", grain="whole"), Column("b", grain="whole")
    assert WeightedSum((0, 1), (-0.5, -2500.0), (0.0, 0.0)).name(columns) == "−0.5 × a − 2,500 × b"
    assert [Arithmetic((0, 1), sign).test(-2.5, columns) for sign in "-/"] == ["≤ −3", "≤ −2.5"]
