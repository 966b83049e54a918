"""Comparisons of two models: the rows that they use, their intervals and their verdicts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss, roc_auc_score

import glassboost as gb
from glassboost.evaluation import paired
from glassboost.losses import LOSSES, Targets
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples

QUICK = {"n_estimators": 30, "learning_rate": 0.2, "max_depth": 3, "generated_features": 0, "n_jobs": 1}


def table(rows=2000, seed=0, signal=lambda a, b: 2 * a * b):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    return pd.DataFrame({"a": a, "b": b, "y": (signal(a, b) + random.logistic(size=rows) > 0).astype(int)})


def trained(frame, split=(0.3, 0.1), roles=None, **settings):
    return gb.train(gb.prepare(frame, gb.Roles("y", **roles or {}), gb.Split(*split)), **QUICK | settings)


def test_the_interval_of_an_auc_difference_is_delongs():
    frame = table(3000)
    models = trained(frame), trained(frame, n_estimators=4)
    comparison = gb.compare(*models, frame)
    held = frame.iloc[comparison.part.rows]
    wins = []
    for model in models:
        scores = model.predict_raw(held)
        wins.append((np.sign(scores[held.y == 1][:, None] - scores[held.y == 0]) + 1) / 2)
    gap = wins[0] - wins[1]
    error = np.sqrt(gap.mean(1).var(ddof=1) / gap.shape[0] + gap.mean(0).var(ddof=1) / gap.shape[1])
    found = comparison.scores(4000).loc["auc"]
    assert len(held) == 1200 and found.difference == pytest.approx(gap.mean())
    assert [found.low, found.high] == pytest.approx(
        gap.mean() + 1.96 * error * np.array([-1, 1]), abs=0.15 * error
    )


@pytest.mark.parametrize("groups", [8, 150])
def test_the_interval_covers_the_true_difference(groups):
    random, group, covered = np.random.default_rng(0), np.repeat(np.arange(groups), 5), []
    for seed in range(300):
        targets = Targets(np.zeros(len(group)), group=group)
        resamples = Resamples(targets, 300, seed)
        errors = random.normal(size=(2, groups))[:, group] + random.normal(size=(2, len(group))) / 2
        sides = [RawScores(LOSSES["squared_error"](), targets, each[None]) for each in errors * [[1], [1.2]]]
        values = (METRICS["mae"].formula(MetricInputs(each, resamples)) for each in sides)
        found = paired.paired_difference(*values, paired.independent_units(sides[0], resamples))
        covered.append(found.low <= -0.2 * np.sqrt(1.25 * 2 / np.pi) <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_two_splits_are_compared_on_the_rows_that_both_held_out():
    frame = table()
    first, second = trained(frame), trained(frame, (0.3, 0.1, 7), {"positive_class": 0})
    learned = [gb.split_rows(each, frame)["train"].part.rows for each in (first, second)]
    comparison = gb.compare(first, second, frame)
    held = frame.drop(index=np.union1d(*learned))
    assert comparison.part.rows.tolist() == held.index.tolist() and "split differently" in comparison.notes[0]
    assert comparison.verdict().other == pytest.approx(
        roc_auc_score(held.y, second.predict_proba(held)[:, 1])
    )
    assert comparison.scores().other["accuracy"] == pytest.approx((second.predict(held) == held.y).mean())
    assert len(gb.compare(first, first, frame, rows="test").part) == 200


def test_what_cannot_be_compared_is_said():
    frame = table(400).assign(up=np.arange(400), down=-np.arange(400))
    early, late = (trained(frame, roles={"time": name}) for name in ("up", "down"))
    for other, words in [
        (late, "share no held-out rows"),
        (trained(frame, (0, 0)), "second model has no held-out rows"),
        (gb.train(frame, "a", **QUICK), "One model predicts 'y' and the other 'a'"),
        (trained(frame, loss="squared_error"), "and the other a number"),
    ]:
        with pytest.raises(gb.DataError, match=words):
            gb.compare(early, other, frame)
    fresh = gb.compare(early, late, table(100, 5).assign(up=0, down=0))
    assert len(fresh.part) == 100 and "not known whether" in fresh.notes[0]


def test_a_count_model_is_compared_with_a_plain_one_by_its_predictions():
    frame = table().assign(y=lambda rows: np.random.default_rng(0).poisson(np.exp(rows.a)))
    models = trained(frame, loss="poisson"), trained(frame, loss="squared_error")
    found = gb.compare(*models, frame)
    held = frame.iloc[found.part.rows]
    by_hand = [np.abs(held.y - model.predict(held)) for model in models]
    assert found.verdict("mae").difference == pytest.approx(by_hand[0].mean() - by_hand[1].mean())
    assert found.view("errors")[1].error[50] == pytest.approx(by_hand[1].median(), rel=0.02)


def test_the_entities_that_a_split_kept_together_are_resampled_whole():
    frame = table(200).loc[np.repeat(range(200), 6)].assign(customer_id=lambda rows: rows.index + 1000)
    frame["a"] += np.random.default_rng(0).normal(size=len(frame)) / 100
    model = trained(frame, roles={"ignored": ("customer_id",)})
    found = gb.compare(model, None, frame)
    assert found.groups == len(found.part) / 6


@pytest.mark.parametrize(
    ("frame", "baseline", "challenger"),
    [
        (table(), "better", "better"),
        (table(8000, signal=lambda a, b: a + b), "better", "no better worse"),
        (table(20_000, signal=lambda a, b: 0 * a), "no better", "no better"),
    ],
)
def test_the_verdicts(frame, baseline, challenger):
    model = trained(frame)
    found = gb.judge(model, frame, gb.train_challenger(model, frame))
    assert found["baseline"].outcome == baseline and found["baseline"].other == 0.5
    assert (found["challenger"].outcome == "better") == (challenger == "better")
    assert found["challenger"].outcome in challenger
    with pytest.raises(gb.DataError, match="Training rows flatter"):
        gb.judge(model, gb.split_rows(model, frame)["train"])


def test_a_weak_signal_in_few_rows_is_not_called_no_better():
    frames = [table(80, seed, lambda a, b: a / 2) for seed in range(20)]
    outcomes = [gb.judge(trained(frame), frame)["baseline"].outcome for frame in frames]
    assert outcomes.count("too few rows") >= 15


def test_several_quantiles_are_compared_by_one_of_them():
    frame = table(600).assign(y=lambda rows: rows.a + rows.y)
    several, high = (trained(frame, loss="quantile", quantile=each) for each in ([0.1, 0.5, 0.9], 0.9))
    found = gb.compare(high, several, frame)
    held = frame.iloc[found.part.rows]
    assert found.verdict().other == pytest.approx(
        mean_pinball_loss(held.y, several.predict(held)[:, 2], alpha=0.9)
    )
    challenger = gb.train_challenger(several, frame)
    found = gb.compare(several, challenger, frame)
    assert found.verdict().other == pytest.approx(mean_pinball_loss(held.y, challenger.predict(held)))
    assert len(found.view("errors", 2)[0]) == 100 and gb.judge(several, frame)["baseline"].outcome == "better"
    assert gb.eliminate_columns(frame, "y", folds=2, quantile=[0.1, 0.9], **QUICK).steps[-1].columns == ("a",)


def test_a_final_model_is_compared_as_it_was_judged():
    frame = table(600)
    model = trained(frame)
    found = gb.compare(
        gb.refit(model, gb.prepare(frame, gb.Roles("y"), gb.Split(0.3, 0.1))), model, frame
    ).verdict()
    assert found.difference == 0 and found.outcome == "no better"
