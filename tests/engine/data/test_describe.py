import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import glassboost as gb

ROWS = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def frame(rng):
    x = rng.normal(size=ROWS)
    y = np.where(x + rng.logistic(size=ROWS) > 1, "yes", "no")
    return pd.DataFrame({"x": x, "colour": rng.choice(["red", "blue"], ROWS, p=[0.7, 0.3]), "y": y})


def texts(description, level=None):
    return " ".join(each.text for each in description.findings if level in (None, each.level))


def test_summaries_agree_with_pandas(frame):
    frame.loc[:99, "x"] = np.nan
    description = gb.describe(frame, gb.Roles("y", positive_class="no"))
    x, colour, y = description.columns
    assert (x.kind, x.role, x.distinct, sum(x.counts)) == ("number", "feature", 1900, 1900)
    assert x.missing_share == pytest.approx(0.05)
    assert dict(zip(colour.labels, colour.counts, strict=True)) == frame.colour.value_counts().to_dict()
    assert colour.target_means == pytest.approx(
        (frame.y == "no").groupby(frame.colour).mean()[["red", "blue"]].tolist()
    )
    assert x.target_means[0] > x.target_means[-1] and x.strength > 0.1 > 0.01 > colour.strength
    assert (y.role, description.target.classes, description.target.positive_class) == (
        "target",
        ("no", "yes"),
        "no",
    )
    assert not description.findings


@pytest.mark.parametrize("name", ["x", "colour"])
def test_missing_values_have_a_bar_of_their_own(frame, name):
    frame.loc[:99, name] = np.nan
    summaries = {each.name: each for each in gb.describe(frame, gb.Roles("y")).columns}
    labels, counts, means = summaries[name].bars()
    assert (labels[-1], counts[-1], sum(counts)) == ("(missing)", 100, ROWS)
    assert means[-1] == pytest.approx((frame.y[:100] == "yes").mean())
    assert summaries["y"].bars()[0] == summaries["y"].labels


def test_a_range_of_whole_numbers_counts_both_of_its_ends(rng):
    ages = pd.Series(rng.integers(18, 80, ROWS))
    summary = gb.describe(ages.to_frame("age")).columns[0]
    ranges = [label.split(" to ") for label in summary.labels]
    assert summary.counts == tuple(ages.between(int(ends[0]), int(ends[-1])).sum() for ends in ranges)


def test_a_number_on_an_edge_is_counted_in_the_range_that_starts_there():
    carats = pd.Series(np.arange(20, 237) / 100)
    summary = gb.describe(carats.to_frame("carat")).columns[0]
    ranges = [list(map(float, label.split(" to "))) for label in summary.labels[:-1]]
    assert summary.counts[:-1] == tuple(carats.between(*ends, inclusive="left").sum() for ends in ranges)


def test_different_values_are_counted_in_all_rows_or_said_to_be_at_least_so_many(rng, monkeypatch):
    values = pd.Series(rng.integers(0, 90_000, 70_000) / 4).where(rng.random(70_000) < 0.9)
    summary = gb.describe(values.to_frame("x")).columns[0]
    assert summary.distinct_text == f"{values.nunique():,}" and sum(summary.bars()[1]) == 50_000
    monkeypatch.setattr("glassboost.data.summary.describe._SORTED_CELLS", 60_000)
    summary = gb.describe(values.to_frame("x")).columns[0]
    assert summary.distinct < values.nunique() and summary.distinct_text == f"at least {summary.distinct:,}"


def test_strength_is_the_adjusted_share_of_variance(rng):
    frame = pd.DataFrame({"c": rng.choice(list("abcde"), 300)})
    frame["y"] = (frame.c == "a") * 2 + rng.normal(size=300)
    ranks = frame.y.rank()
    expected = 1 - (1 - r2_score(ranks, ranks.groupby(frame.c).transform("mean"))) * 299 / 295
    assert gb.describe(frame, gb.Roles("y")).columns[0].strength == pytest.approx(expected)


def test_columns_that_give_the_target_away_are_flagged_and_no_others(frame, rng):
    yes = frame.y == "yes"
    frame["reason"] = pd.Series(rng.choice(["price", "moved"], ROWS)).where(yes)
    frame["refund"] = yes * rng.random(ROWS)
    frame["many"] = rng.integers(0, 1500, ROWS).astype(str)
    assert {each.column for each in gb.describe(frame, gb.Roles("y")).findings} == {"reason", "refund"}
    assert not gb.describe(frame, gb.Roles("y", ignored=("reason", "refund"))).findings
    assert "'x' alone gives" in texts(gb.describe(frame.assign(y=frame.x > 2.4), gb.Roles("y")), "warning")
    assert "'x' alone gives" in texts(
        gb.describe(frame.assign(y=np.exp(3 * frame.x)), gb.Roles("y")), "warning"
    )


def test_ids_and_constants_are_shown_as_set_aside(frame):
    frame = frame.assign(key=[f"k{n}" for n in range(ROWS)], user_id=np.arange(ROWS), one=1, none=np.nan)
    description = gb.describe(frame)
    assert [column.role for column in description.columns[3:]] == ["ID", "ID", "ignored", "ignored"]
    assert "Set aside 'key' and 'user_id'" in texts(description)
    assert gb.describe(frame, gb.Roles("y")).columns[4].role == "feature"  # only the user sets numbers aside


def test_rare_classes_and_missing_targets(frame):
    frame.loc[:2, "y"] = "maybe"
    frame.loc[3:6, "y"] = None
    description = gb.describe(frame, gb.Roles("y"))
    assert "too rare to learn or to judge: 'maybe'" in texts(description, "warning")
    assert "no value in 'y': 4 rows" in texts(description, "warning")
    assert (description.target.loss, description.target.missing) == ("softmax", 4)


def test_codes_for_missing_are_spotted(frame, rng):
    frame.loc[:99, "x"] = -200
    frame["change"] = rng.integers(-1, 20, ROWS)
    assert [(each.column, each.missing_code) for each in gb.describe(frame).findings] == [("x", "-200")]
    (first, *_) = gb.describe(frame, gb.Roles("x")).findings
    assert (first.column, first.missing_code, first.level) == ("x", "-200", "warning")


def test_the_split_is_described_and_checked(frame):
    frame["day"] = pd.date_range("2020-01-01", periods=ROWS)
    frame.loc[ROWS - 20 :, "y"] = "new"
    description = gb.describe(frame, dataset=gb.prepare(frame, gb.Roles("y", time="day"), gb.Split()))
    assert description.date_columns == ("day",)
    assert "1,600 rows are for training, 400 for validation; split by 'day'" in texts(description)
    assert "classes that no training row has: 'new'" in texts(description, "warning")
    overlapping = gb.prepare(frame[:1500], gb.Roles("y"), test=frame[1450:1600])
    assert "50 rows of the test table also train" in texts(
        gb.describe(frame[:1500], dataset=overlapping), "warning"
    )


@pytest.mark.parametrize(
    "values", [[np.inf, -np.inf, *range(20)], [0] * 5000 + [*range(13)], [1e-300 * n for n in range(40)]]
)
def test_every_value_falls_in_a_bar(values):
    (column,) = gb.describe(pd.DataFrame({"x": values})).columns
    assert sum(column.counts) == len(values) and len(column.counts) == len(column.labels) <= 24


def test_names_that_are_unique_but_for_a_few_repeats_do_not_give_the_target_away():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"name": [f"app {n}" for n in range(900)], "rating": rng.normal(size=900)})
    found = gb.describe(pd.concat([frame, frame[:100]], ignore_index=True), gb.Roles("rating"))
    assert found.columns[0].strength == pytest.approx(200 / 1000)
    assert not [each for each in found.findings if "gives the target away" in each.text]
