"""Describing a table that has formulas and filters, and making or previewing one such step."""

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.data import Formula, RowFilter, ShapedTable, filter_for_bars, preview_step, with_new_name

ROWS = 600


@pytest.fixture
def loans():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(16, 70, ROWS),
            "debt": random.gamma(2, 500, ROWS).round(),
            "income": random.integers(0, 40, ROWS) * 100,
            "days late": random.integers(0, 60, ROWS),
        }
    )
    return frame.set_axis(np.arange(ROWS)[::-1] * 3)


def awkward_columns():
    random = np.random.default_rng(1)
    start = pd.Timestamp("2023-03-01")
    words = ["the", "refund", "was", "late", "and", "my", "parcel", "never", "came", "to", "us"]
    return {
        "whole": random.integers(-40, 900, ROWS),
        "few": random.choice([0.1 + 0.2, -1e-7, 3, 1e22], ROWS),
        "tiny": random.normal(size=ROWS) * 1e-9,
        "single": random.integers(0, 60, ROWS).astype(np.float32) / np.float32(10),
        "day": start + pd.to_timedelta(random.integers(0, 700, ROWS), "D"),
        "moment": start + pd.to_timedelta(random.integers(0, 90_000, ROWS), "s"),
        "few moments": start + pd.to_timedelta(random.integers(0, 5, ROWS) * 1250, "ms"),
        "zoned": (start + pd.to_timedelta(random.integers(0, 2000, ROWS), "h")).tz_localize("Asia/Tokyo"),
        "wait": pd.to_timedelta(random.integers(0, 200_000, ROWS), "s"),
        "early": pd.to_timedelta(random.integers(-5000, 5000, ROWS), "s"),
        "owner's [name]": random.choice(["O'Neil", 'say "hi"', "a b", "50%", "😀", "007", "7"], ROWS),
        "in": random.choice([f"town {letter}" for letter in "abcdefghijklmnopqrst"], ROWS),
        "case": random.choice(["Basic", "basic", "BASIC", *"abcdefghijklmn", "A"], ROWS),
        "yes or no": random.choice(["yes", "no"], ROWS),
        "flag": pd.array(random.random(ROWS) < 0.4, "boolean"),
        "grade": pd.Categorical(random.choice([1, 2, 3], ROWS), [3, 2, 1], ordered=True),
        "note": [" ".join(random.choice(words, random.integers(6, 30))) for _ in range(ROWS)],
        "constant": np.full(ROWS, "same"),
    }


def kept_by(frame, *steps):
    return ShapedTable.of(frame, steps).is_kept


@pytest.mark.parametrize("name", awkward_columns())
def test_a_bars_filter_selects_its_rows_and_leaving_it_out_keeps_all_others(name):
    frame = pd.DataFrame({name: awkward_columns()[name]})
    frame[name] = frame[name].mask(np.arange(ROWS) % 9 == 0)
    table, (summary,) = ShapedTable.of(frame, ()), gb.describe(frame).columns
    times_kept = np.zeros(ROWS, int)
    for bar, count in enumerate(summary.bars()[1]):
        if not count:
            with pytest.raises(gb.DataError, match="leave no row"):
                filter_for_bars(table, summary, range(bar, bar + 1), True)
            continue
        only, without = (
            kept_by(frame, filter_for_bars(table, summary, range(bar, bar + 1), keep))
            for keep in (True, False)
        )
        assert only.sum() == count and (only != without).all()
        times_kept += only
    assert (times_kept == 1).all()


def test_several_bars_of_a_formula_among_filtered_rows(loans):
    steps = Formula("debt ratio", "debt / income"), RowFilter("age >= 21")
    summary = gb.describe(loans, formulas=steps[:1], where=steps[1:]).columns[-1]
    step = filter_for_bars(ShapedTable.of(loans, steps), summary, range(2, len(summary.labels)), True)
    assert step.text.startswith("[debt ratio] >= ")
    assert kept_by(loans, *steps, step).sum() == sum(summary.counts[2:])


def test_a_bar_that_no_condition_selects_is_refused():
    frame = pd.DataFrame({"x": [*range(100), np.inf]})
    (summary,) = gb.describe(frame).columns
    last = len(summary.labels) - 1
    with pytest.raises(gb.DataError, match="selects exactly these rows"):
        filter_for_bars(ShapedTable.of(frame, ()), summary, range(last, last + 1), True)


def test_a_datasets_formulas_and_filters_are_described(loans):
    formulas = {"dti": "debt / income", "late": "[days late] > 30"}
    dataset = gb.prepare(
        loans[:400], gb.Roles("late"), gb.Split(0.25), test=loans[400:], formulas=formulas, where="age >= 21"
    )
    description, adults = gb.describe(loans[:400], dataset=dataset), loans[:400].query("age >= 21")
    columns = {each.name: each for each in description.columns}
    assert description.rows == len(adults) and list(columns) == [*loans.columns, "dti", "late"]
    assert columns["dti"].missing_share == pytest.approx((adults.income == 0).mean())
    assert description.target.counts[1] == (adults["days late"] > 30).sum()
    assert (columns["days late"].role, columns["days late"].reason) == (
        "ignored",
        "The target's formula reads it.",
    )
    texts = " ".join(finding.text for finding in description.findings)
    assert f"{len(adults) - len(dataset.validation)} rows are for training" in texts
    assert f"test table by the filters: {(loans.age[400:] < 21).sum()} rows" in texts
    assert "no target" not in texts and "no value" not in texts


def test_a_leak_is_a_warning_and_no_rows_an_error(loans):
    warning = gb.describe(loans, gb.Roles("debt"), formulas={"dti": "debt / income"}).findings[0]
    assert (warning.column, warning.level) == ("dti", "warning") and "would leak" in warning.text
    with pytest.raises(gb.DataError, match="No row is left after the filter 'age > 99'"):
        gb.describe(loans, where=["age > 20", "age > 99", "debt > 0"])


def test_a_preview_has_the_first_values_and_the_counts_among_the_rows_that_other_filters_keep(loans):
    dti, adult, low = Formula("dti", "debt / income"), RowFilter("age >= 21"), RowFilter("dti < 1")
    adults = loans.reset_index(drop=True).query("age >= 21")
    expected = adults.debt / adults.income.replace(0, np.nan)
    preview = preview_step(loans, (dti, adult), dti, gb.Roles("debt"))
    assert list(preview.first_rows.columns) == ["dti", "debt", "income"] and preview.leaks
    pd.testing.assert_series_equal(preview.first_rows.dti, expected[:100], check_names=False)
    assert sum(preview.summary.counts) == expected.count()
    preview = preview_step(loans, (dti, low, adult), low)
    assert (preview.rows, preview.kept) == (len(adults), (expected < 1).sum())
    assert preview.missing == expected.isna().sum() > 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b + [a b] * 2", "c + c * 2"),
        ("A_B between 1 and ab2", "c between 1 and ab2"),
        ("'😀 a b' & \"a b\"", "'😀 a b' & c"),
        ("not[a b]or ab2", "not c or ab2"),
        ("a b +", "a b +"),
    ],
)
def test_a_new_name_replaces_only_the_column(text, expected):
    assert with_new_name(text, "a b", "c", ["a b", "ab2"]) == expected
