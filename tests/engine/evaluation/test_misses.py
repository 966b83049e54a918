"""Where a model misses: over time, by segment, and as a share of the actual values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import mean_absolute_percentage_error

import glassboost as gb
from glassboost.evaluation.worst_segments import worst_segments
from glassboost.losses import Targets
from glassboost.tuning import CrossValidation

QUICK = {"n_estimators": 20, "n_jobs": 1}


@pytest.fixture(scope="module")
def stays():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(np.arange(2000) // 5, "D"),
            "nights": random.integers(1, 9, 2000),
            "agent": random.choice(list("abcde"), 2000),
            "weight": random.uniform(1, 2, 2000),
        }
    )
    return frame.assign(
        rate=100 - 5 * frame.nights + random.normal(size=2000) * (1 + 9 * (frame.agent == "c"))
    )


@pytest.fixture(scope="module")
def data(stays):
    return gb.prepare(stays, gb.Roles("rate", "weight", time="day", ignored=("agent",)), gb.Split(0.2, 0.1))


@pytest.fixture(scope="module")
def model(data):
    return gb.train(data, learning_rate=0.3, **QUICK)


def test_splits_and_folds_have_their_dates(stays, data, model):
    spans = ["2023-01-01 to 2023-10-07", "2023-10-08 to 2023-12-26", "2023-12-27 to 2024-02-04"]
    assert [each.time_span for each in data.subsets.values()] == spans
    assert gb.evaluate(model, stays[-10:]).time_span == "2024-02-03 to 2024-02-04"
    assert any(f"validation {spans[1]}" in each.text for each in gb.describe(stays, dataset=data).findings)
    result = gb.cross_validate(stays, "rate", time="day", folds=3, **QUICK)
    assert result.time_spans[0] == ("2023-01-01 to 2023-04-10", "2023-04-11 to 2023-07-19")
    assert CrossValidation.from_dict(result.to_dict()).time_spans == result.time_spans


@pytest.mark.parametrize(
    ("times", "span"),
    [
        (pd.date_range("2024-03-01", periods=9, tz="Asia/Tokyo"), "2024-03-01 to 2024-03-09"),
        (pd.date_range("2024-03-01", periods=9, freq="h"), "2024-03-01 00:00 to 2024-03-01 08:00"),
        ([2012, np.nan, *range(2005, 2012)], "2005 to 2012"),
    ],
)
def test_a_span_is_in_the_columns_own_terms(times, span):
    frame = pd.DataFrame({"when": times, "x": range(9), "y": range(9)})
    assert gb.prepare(frame, gb.Roles("y", time="when", ignored=("when",))).train.time_span == span


def test_over_time_equals_a_weighted_group_by(stays, model):
    rows = stays[1000:].assign(predicted=model.predict(stays[1000:]))
    found = gb.evaluate(model, stays[1000:]).over_time(period="month")
    for name, month in rows.groupby(rows.day.dt.strftime("%Y-%m")):
        means = [np.average(month[each], weights=month.weight) for each in ("rate", "predicted")]
        assert_allclose(
            found.loc[name, ["actual", "predicted", "rows"]].to_numpy(float), [*means, len(month)]
        )


@pytest.mark.parametrize(
    ("step", "count", "period"),
    [("h", 48, "hour"), ("D", 60, "day"), ("D", 95, "week"), ("D", 400, "week"), ("MS", 30, "month")],
)
def test_the_period_suits_the_span_of_any_date_column(stays, model, step, count, period):
    rows = stays[:800].assign(booked=np.resize(pd.date_range("2020-01-01", periods=count, freq=step), 800))
    rows.loc[0, "booked"] = pd.NaT
    evaluation = gb.evaluate(model, rows)
    assert evaluation.time_columns == ["day", "booked"]
    found = evaluation.over_time("booked")
    assert (found.attrs["period"], found.attrs["undated"], found["rows"].sum()) == (period, 1, 799)
    with pytest.raises(gb.DataError, match="no order in time"):
        evaluation.over_time("agent")


def test_a_column_that_the_model_ignores_is_searched_and_the_target_is_not(stays, model):
    rows = gb.split_rows(model, stays)["validation"]
    found, part = gb.evaluate(model, rows).worst_segments(), stays.iloc[rows.part.rows]
    errors, inside = (part.rate - model.predict(part)).abs(), part.agent == "c"
    own, others = (np.average(errors[each], weights=part.weight[each]) for each in (inside, ~inside))
    assert found.index[0] == "agent = c" and not found.index.str.contains("rate").any()
    assert_allclose(found.iloc[0][["rows", "error", "ratio"]], [inside.sum(), own, own / others])


def columns_of(random, rows):
    numbers = [pd.Series(random.normal(size=rows), name=f"x{at}") for at in range(2)]
    shop = pd.Series(random.choice(list("abcdefgh"), rows, p=np.arange(1, 9) / 36), name="shop")
    return [*numbers, shop, pd.Series(random.integers(0, 5, rows), name="floor")]


def search(columns, errors, weight=None, group=None):
    with np.errstate(all="ignore"):
        return worst_segments(columns, errors, Targets(errors, weight, None, group), None, 5)


@pytest.mark.parametrize("kind", ["normal", "heavy tail", "rare class", "weights", "groups"])
def test_evenly_spread_errors_rarely_give_a_segment(kind):
    alarms = 0
    for seed in range(30):
        random, group, weight = np.random.default_rng(seed), None, None
        columns, errors = columns_of(random, 600), np.abs(random.normal(size=600))
        if kind == "heavy tail":
            errors = random.lognormal(sigma=1.5, size=600)
        elif kind == "rare class":
            errors = np.where(random.random(600) < 0.03, 0.97, 0.03)
        elif kind == "weights":
            weight = random.lognormal(size=600)
        elif kind == "groups":  # a group's rows share their values and most of their error
            group = np.arange(600) // 10
            columns, errors = [each[group] for each in columns], errors[group] + random.random(600) / 5
        alarms += len(search(columns, errors, weight, group)) > 0
    assert alarms <= 1


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_segment_comes_first_and_is_not_restated(seed):
    random = np.random.default_rng(seed)
    x0, _, shop, floor = columns = columns_of(random, 3000)
    planted = {
        "shop = d": shop == "d",
        "shop = g and floor ≥ 3": (shop == "g") & (floor >= 3),
        f"x0 ≤ {np.sort(x0)[599]:.3g}"[:-1]: x0.rank() <= 600,
    }
    for name, inside in planted.items():
        found = search(columns, np.abs(random.normal(size=3000)) * np.where(inside, 2.5, 1))
        assert len(found) == 1 and found.index[0].replace("−", "-").startswith(
            name[:6] if "x0" in name else name
        )
        assert found["rows"].iloc[0] == inside.sum()


def test_mape_leaves_out_zeros_and_both_percentages_take_sizes(stays, model):
    rows = stays[:300].drop(columns="weight")
    rows.loc[:9, "rate"], rows.loc[10:19, "rate"] = 0.0, -40.0
    evaluation, predicted = gb.evaluate(model, rows), model.predict(rows)
    scores = evaluation.scores()["value"]
    assert scores["mape"] == pytest.approx(mean_absolute_percentage_error(rows.rate[10:], predicted[10:]))
    assert scores["wape"] == pytest.approx((rows.rate - predicted).abs().sum() / rows.rate.abs().sum())
    assert evaluation.caveat == "MAPE leaves out 10 rows with an actual value of 0."
    assert gb.evaluate(model, rows[:10]).scores().loc[["mape", "wape"], "value"].isna().all()


@pytest.mark.parametrize(
    ("name", "draw", "is_count"),
    [
        ("y", lambda random: random.poisson(2, 500), True),
        ("bikes", lambda random: random.negative_binomial(1, 0.005, 500), True),
        ("bikes", lambda random: random.normal(4000, 1800, 500).clip(20).round(), True),
        ("callCount", lambda random: random.poisson(40, 500), True),
        ("y", lambda random: random.permutation(500), False),
        ("y", lambda random: random.integers(1, 60, 500), False),
        ("y", lambda random: random.integers(1990, 2024, 500), False),
        ("y", lambda random: random.lognormal(8, 0.6, 500).round(), False),
        ("y", lambda random: random.exponential(9, 500).round() * 50, False),
        ("y", lambda random: random.binomial(10, 0.6, 500), False),
        ("SalePrice", lambda random: random.exponential(90, 500).round(), False),
        ("count", lambda random: random.poisson(2, 500) - 1, False),
    ],
)
def test_counts_are_offered_the_poisson_loss_but_ids_years_and_prices_are_not(name, draw, is_count):
    frame = pd.DataFrame({"x": np.arange(500) % 7, name: draw(np.random.default_rng(0))})

    def offered(loss):
        return [each.loss for each in gb.describe(frame, gb.Roles(name), loss=loss).findings if each.loss]

    assert offered(None) == ["poisson"] * is_count and not offered("poisson")
