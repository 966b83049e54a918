"""The linear challenger recovers known linear models, for every loss and every kind of column."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score

import glassboost as gb

ROWS = 1500


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def frame(random):
    return pd.DataFrame({"x": random.normal(size=ROWS), "kind": random.choice(["a", "b", "c"], ROWS)})


def linear(frame):
    return (0.8 * frame.x + 0.7 * (frame.kind == "b")).to_numpy()


def challenger_of(frame, roles=None, split=None, **settings):
    data = gb.prepare(
        frame, gb.Roles("y", **roles or {}), split or gb.Split(0.2, 0.1), loss=settings.get("loss")
    )
    model = gb.train(data, n_estimators=2, generated_features=0, n_jobs=1, **settings)
    return gb.train_challenger(model, frame)


def rmse(first, second):
    return np.sqrt(np.mean((first - second) ** 2))


@pytest.mark.parametrize(
    ("settings", "shift"),
    [
        ({}, 1),
        ({"loss": "absolute_error"}, np.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, np.log(10)),
        ({"loss": "huber", "huber_delta": 100.0}, 1),
    ],
)
def test_it_finds_the_statistic_of_its_loss(frame, random, settings, shift):
    spread = 2 + frame.x.clip(-1.9).to_numpy() / 2  # so that each statistic has a slope of its own
    frame["y"] = linear(frame) + spread * random.exponential(size=ROWS)
    truth = linear(frame) + spread * shift
    assert rmse(challenger_of(frame, **settings).predict(frame), truth) < 0.2 * shift + 0.05


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_counts_are_fitted_with_their_exposure(frame, random, loss):
    frame["years"] = random.uniform(0.1, 5, ROWS) * np.exp(-frame.x / 2)
    mean = frame.years * np.exp(linear(frame))
    frame["y"] = random.poisson(mean)
    found = challenger_of(frame, {"exposure": "years"}, loss=loss).predict(frame)
    assert rmse(np.log(found), np.log(mean)) < 0.06


def test_survival_gets_the_cox_coefficients(frame, random):
    death, censoring = random.exponential(np.exp(-2 * linear(frame))) ** 0.5, random.exponential(2, ROWS)
    frame["y"], frame["died"] = np.minimum(death, censoring), (death < censoring).astype(int)
    raw = challenger_of(frame, {"event": "died"}).raw_scores(frame)[0]
    assert np.std(raw - 2 * linear(frame)) < 0.15


def test_shares_and_rankings(frame, random):
    share = 1 / (1 + np.exp(-linear(frame)))
    assert rmse(challenger_of(frame.assign(y=share), loss="cross_entropy").predict(frame), share) < 0.005
    frame["query"], frame["y"] = np.arange(ROWS) // 10, np.digitize(linear(frame), [-1, -0.5, 0, 0.5, 1, 1.5])
    raw = challenger_of(frame, {"group": "query"}, loss="lambdamart").raw_scores(frame)[0]
    assert np.corrcoef(raw, linear(frame))[0, 1] > 0.99


def test_it_is_as_good_as_scikit_learns_own_search(frame, random):
    frame = pd.concat([frame, pd.DataFrame(random.normal(size=(ROWS, 20))).add_prefix("noise")], axis=1)
    frame["y"] = np.where(linear(frame) + random.logistic(size=ROWS) > 0, "good", "bad")
    challenger = challenger_of(frame, {"positive_class": "bad"})
    rows, matrix = gb.split_rows(challenger.model, frame), pd.get_dummies(frame.drop(columns="y"))
    train, held = rows["train"].part.rows, rows["validation"].part.rows
    with warnings.catch_warnings(action="ignore"):
        peer = LogisticRegressionCV(scoring="neg_log_loss").fit(matrix.iloc[train], frame.y[train])
    theirs = roc_auc_score(frame.y[held], peer.predict_proba(matrix.iloc[held])[:, 1])
    assert gb.judge(challenger.model, rows["validation"], challenger)["challenger"].other > theirs - 0.005


def test_it_reads_gaps_dates_skewed_numbers_text_and_weights(random):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, ROWS), "D")
    words = [f"word{letter}" for letter in "abcdefghijklmnopqrst"]
    frame = pd.DataFrame(
        {
            "day": day,
            "gappy": np.where(random.random(ROWS) < 0.3, np.nan, random.normal(size=ROWS)),
            "income": np.exp(2 * random.normal(size=ROWS)),
            "note": [" ".join(random.choice(words, 7)) for _ in range(ROWS)],
            "weight": np.where(np.arange(ROWS) % 5, 1, 1e-6),
        }
    )
    truth = 2.0 * (day.day_of_week == 5) + frame.gappy.fillna(3) + 3 * frame.income.rank(pct=True)
    truth += 2 * frame.note.str.contains("wordc") + (day - day.min()).days / 400
    frame["y"] = truth + 50 * (frame.weight < 1)
    assert rmse(challenger_of(frame, {"weight": "weight"}).predict(frame), truth) < 0.2


def test_many_classes_with_one_that_a_fold_lacks(frame, random):
    frame["y"] = np.array(["low", "mid", "top"])[np.digitize(linear(frame), [-0.3, 0.8])]
    frame.loc[0, "y"] = "alone"
    challenger = challenger_of(frame)
    assert (challenger.model.classes[challenger.predict(frame).argmax(1)] == frame.y).mean() > 0.97


def test_held_out_targets_change_nothing(frame, random):
    frame["y"] = linear(frame) + random.normal(size=ROWS)
    first = challenger_of(frame)
    held = np.setdiff1d(np.arange(ROWS), gb.split_rows(first.model, frame)["train"].part.rows)
    frame.loc[held, "y"] = random.normal(size=len(held))
    np.testing.assert_array_equal(challenger_of(frame).predict(frame), first.predict(frame))


def test_it_needs_the_training_table(frame, random):
    model = challenger_of(frame := frame.assign(y=random.normal(size=ROWS))).model
    with pytest.raises(gb.DataError, match="needs the table that the model was trained on"):
        gb.train_challenger(model, frame[:100])


def test_under_a_time_split_it_is_not_held_back_by_a_penalty_that_suits_the_earliest_rows(random):
    day, demand = np.arange(6000) // 10, random.normal(size=6000)
    # Demand matters, except in the last of the training periods, where an inner split would judge it.
    rate = 10 * demand * ((day < 315) | (day >= 420)) + random.normal(size=6000)
    frame = pd.DataFrame({"day": day, "demand": demand, "rate": rate})
    data = gb.prepare(frame, gb.Roles("rate", time="day"), gb.Split(0.2, 0.1))
    model = gb.train(data, n_estimators=2)
    train, test = frame.iloc[data.train.rows], frame.iloc[data.test.rows]
    plain = np.polyval(np.polyfit(train["demand"], train["rate"], 1), test["demand"])
    ours = gb.train_challenger(model, frame).predict(test)
    assert np.std(test["rate"] - ours) < 1.05 * np.std(test["rate"] - plain)
    changed = frame.assign(rate=frame["rate"].where(day < 540, 0))  # the test rows take no part
    again = gb.train(gb.prepare(changed, gb.Roles("rate", time="day"), gb.Split(0.2, 0.1)), n_estimators=2)
    assert gb.train_challenger(again, changed).predict(test) == pytest.approx(ours)
