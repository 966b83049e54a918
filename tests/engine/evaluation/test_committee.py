"""Deciles, rates by group and recalibration, against hand arithmetic, SciPy and scikit-learn."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import binomtest, ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score

import glassboost as gb
from glassboost.evaluation import FAIRNESS_MEASURES, rates
from glassboost.evaluation.deciles import decile_table
from glassboost.evaluation.recalibrating import platt_scaling
from glassboost.losses import LOSSES, Targets
from glassboost.metrics.raw_scores import RawScores


def scored(chances, actual, weight=None):
    targets = Targets(np.array(actual, float), None if weight is None else np.array(weight, float))
    return RawScores(LOSSES["log_loss"](), targets, logit(np.array([chances], float)))


@pytest.fixture(scope="module")
def loans():
    random, rows = np.random.default_rng(0), 4000
    frame = pd.DataFrame({"x": random.normal(size=rows), "age": random.integers(18, 80, rows).astype(float)})
    frame["sex"] = random.choice(["f", "m", None], rows, p=[0.3, 0.65, 0.05])
    frame["bad"] = np.where(random.random(rows) < expit(1.5 * frame.x - 1.5), "yes", "no")
    frame.loc[::50, "age"] = np.nan
    data = gb.prepare(frame, gb.Roles("bad", ignored=("sex", "age")), gb.Split(0.3, 0.3))
    model = gb.train(data, n_estimators=12, learning_rate=0.1, max_depth=3, class_weight="balanced")
    return frame, model.with_cutoff(0.55, (1, 4)), gb.split_rows(model, frame)


def test_a_decile_table_by_hand():
    rows = scored([0.9, 0.6, 0.6, 0.6, 0.2, 0.1], [1, 1, 0, 0, 1, 0], [2, 1, 1, 2, 1, 5])
    table = decile_table(rows, 0, 2)
    assert (table["rows"].tolist(), table["positives"].tolist()) == ([4, 2], [2, 1])
    expected = {
        **{"lowest": [0.6, 0.1], "highest": [0.9, 0.2], "weight": [6, 6], "predicted": [0.7, 0.7 / 6]},
        **{"actual": [0.5, 1 / 6], "lift": [1.5, 0.5], "flagged": [0.5, 1], "recall": [0.75, 1]},
        **{"cumulative_lift": [1.5, 1], "ks": [0.75 - 3 / 8, 0]},
    }
    assert_allclose(table[list(expected)].T, list(expected.values()))
    assert len(decile_table(scored([0.3] * 50, [0, 1] * 25), 0, 10)) == 1


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 9), st.booleans(), st.integers(1, 4)), min_size=1, max_size=40))
def test_a_weight_counts_as_that_many_rows(lines):
    tenths, actual, weight = np.array([*lines, (5, True, 1), (5, False, 1)]).T
    weighted = decile_table(scored(tenths / 10, actual, weight), 0, 4)
    repeated = decile_table(scored(np.repeat(tenths / 10, weight), np.repeat(actual, weight)), 0, 4)
    shared = weighted.columns.drop(["rows", "positives", "low", "high"])
    assert_allclose(weighted[shared], repeated[shared], atol=1e-12)
    assert (weighted.lowest.to_numpy()[:-1] > weighted.highest.to_numpy()[1:]).all()


def test_gini_ks_and_the_intervals_agree_with_scipy(loans):
    _, model, rows = loans
    found, part = gb.evaluate(model, rows["test"]), rows["test"].part
    chances, is_bad = model.predict_proba(part)[:, 1], np.asarray(part.target) == "yes"
    assert found.scores(0).value["gini"] == approx(2 * roc_auc_score(is_bad, chances) - 1)
    whole = ks_2samp(chances[is_bad], chances[~is_bad]).statistic
    assert whole - 0.05 < found.deciles().ks.max() <= whole + 1e-12
    for table in (found.deciles(), found.view("calibration")):
        assert (table["rows"].sum(), table.positives.sum()) == (len(part), is_bad.sum())
        for band in table.itertuples():
            assert band.actual == approx(band.positives / band.rows)
            assert (band.low, band.high) == approx(
                binomtest(band.positives, band.rows).proportion_ci(method="wilson")
            )


def test_rates_by_an_ignored_column_agree_with_scikit_learn(loans):
    frame, model, rows = loans
    test = frame.iloc[rows["test"].part.rows].fillna({"sex": "(missing)"})
    table, expected = gb.evaluate(model, rows["test"]).fairness("sex"), {}
    for name, group in test.groupby("sex"):
        (passed, alarms), (misses, hits) = confusion_matrix(group.bad, model.predict(group))
        calibration = (hits + misses) / model.predict_proba(group)[:, 1].sum()
        errors = alarms / (alarms + passed), misses / (misses + hits)
        expected[name] = np.array([(alarms + hits) / len(group), *errors, calibration])
    assert table.attrs["reference"] == "m" and list(table.index) == ["m", "f", "(missing)"]
    for name, values in expected.items():
        assert_allclose(table.loc[name, list(FAIRNESS_MEASURES)], values)
        assert_allclose(
            table.loc[name, [f"{each}_ratio" for each in FAIRNESS_MEASURES]], values / expected["m"]
        )


def test_numbers_are_cut_into_bands_and_any_group_can_be_the_reference(loans):
    frame, model, rows = loans
    found, ages = gb.evaluate(model, rows["test"]), frame.age.iloc[rows["test"].part.rows]
    table = found.fairness("age", reference=70, bands=[62, 25])
    sizes = (ages < 25).sum(), ages.between(25, 61).sum(), (ages >= 62).sum(), ages.isna().sum()
    names = "under 25", "25 to under 62", "62 and over", "(missing)"
    assert table["rows"].to_dict() == dict(zip(names, sizes, strict=True))
    assert table.attrs["reference"] == "62 and over" and len(found.fairness("age")) == 6
    assert found.fairness("age", 24.5, [25]).attrs["reference"] == "under 25"
    for at, name in enumerate(gb.evaluate(model, rows["validation"]).fairness("age").index):
        assert (table := found.fairness("age", name)).attrs["reference"] == table.index[at]
    with pytest.raises(gb.SettingError, match="no group 'x' in 'sex'"):
        found.fairness("sex", "x")
    with pytest.raises(gb.SettingError, match="Only numbers"):
        found.fairness("sex", bands=[1])


@pytest.mark.filterwarnings("error")
def test_tiny_groups_and_zero_counts(loans):
    frame, model, _ = loans
    safe = frame[(frame.bad == "no") & (frame.x < -1)][:3].assign(sex="tiny")
    found = gb.evaluate(model, pd.concat([frame[:500].assign(sex="rest"), safe]))
    tiny = found.fairness("sex").loc["tiny"]
    assert tiny.flagged_ratio == tiny.flagged_ratio_low == 0 and 1 < tiny.flagged_ratio_high < 3
    assert np.isnan(tiny.false_negative_rate) and np.isnan(tiny.false_negative_rate_ratio_high)
    rest = found.fairness("sex", "tiny").loc["rest"]
    assert rest.flagged_ratio == np.inf and rest.flagged_ratio_low == approx(1 / tiny.flagged_ratio_high)


def test_the_interval_of_a_ratio_solves_its_equation():
    top, bottom = rates.wilson(7 / 34, 34), rates.wilson(3 / 50, 50)
    gaps = (
        lambda r: (
            top.value - r * bottom.value - np.hypot(top.value - top.low, r * (bottom.high - bottom.value))
        ),
        lambda r: (
            top.value - r * bottom.value + np.hypot(top.high - top.value, r * (bottom.value - bottom.low))
        ),
    )
    assert rates.ratio(top, bottom)[1:] == approx([brentq(gap, 0, 1000) for gap in gaps])


@pytest.mark.parametrize(
    ("rows", "is_weighted", "together"), [(30, 0, 1), (300, 0, 1), (300, 1, 1), (400, 0, 5)]
)
def test_intervals_of_ratios_cover_the_truth(rows, is_weighted, together):
    random, covered = np.random.default_rng(1), []
    for _ in range(600):
        found = []
        for size, factor in ((rows, 0.6), (600, 1.0)):
            chances = np.repeat(random.beta(1, 3, size // together), together)
            actual = np.repeat(random.random(size // together), together) < factor * chances
            weight = random.lognormal(0, 0.8, size) if is_weighted else None
            group = np.arange(size) // together if together > 1 else None
            targets, every = Targets(actual * 1.0, weight, group=group), np.arange(size)
            calibration = rates.actual_over_predicted(targets, every, actual, chances)
            found.append((rates.share_of(targets, every, actual), calibration))
        covered.append([each.low <= 0.6 <= each.high for each in map(rates.ratio, *found)])
    assert_allclose(np.mean(covered, axis=0), 0.955, atol=0.027)


def test_platt_scaling_agrees_with_scikit_learn():
    random = np.random.default_rng(2)
    scores, weights = random.normal(3, 4, 500), random.uniform(0.2, 3, 500)
    for actual in (random.random(500) < expit(0.4 * scores - 2), scores > 4):
        soft = np.where(actual, (actual.sum() + 1) / (actual.sum() + 2), 1 / ((~actual).sum() + 2))
        fitted = LogisticRegression(C=1e12, tol=1e-10, solver="newton-cholesky").fit(
            np.tile(scores, 2)[:, None],
            np.repeat([1, 0], 500),
            np.append(weights * soft, weights * (1 - soft)),
        )
        assert platt_scaling(scores, actual, weights) == approx(
            (fitted.coef_[0, 0], fitted.intercept_[0]), 1e-5
        )


def test_a_recalibrated_model_is_one_sum_of_trees_and_flags_the_same_rows(loans, tmp_path):
    frame, model, rows = loans
    gb.recalibrate(model, frame).save(tmp_path / "m.gbm")
    mended = gb.load(tmp_path / "m.gbm")
    done, raw = mended.recalibration, mended.predict_raw(frame)
    assert (done.rows, done.subset, mended.costs) == (len(rows["validation"].part), "validation", (1, 4))
    assert_allclose(raw, done.scale * model.predict_raw(frame) + done.shift, atol=1e-12)
    assert_array_equal(mended.predict(frame), model.predict(frame))
    shap = mended.shap(frame)
    assert_allclose(shap.base_values + shap.values.sum(axis=1), raw, atol=1e-6)
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("loans", database, index=False)
        assert_allclose(pd.read_sql(gb.to_sql(mended, table="loans"), database).probability_yes, expit(raw))
    before, after = (gb.evaluate(each, rows["test"]).scores(0) for each in (model, mended))
    assert after.value["log_loss"] < 0.85 * before.value["log_loss"]
    assert_allclose(after.baseline, before.baseline)
    assert model.probability_note and not mended.probability_note

    assert gb.recalibrate(mended, frame).recalibration.scale == approx(done.scale)
    undone = mended.with_recalibration(None)
    assert undone.cutoff == 0.55
    assert_array_equal(undone.forest.values, model.forest.values)


def test_a_recalibration_is_refused_where_it_would_mislead(loans):
    frame, model, rows = loans
    flipped = frame[:500].replace({"bad": {"yes": "no", "no": "yes"}})
    cases = {
        "training rows": rows["train"],
        "test rows": rows["test"],
        "10 rows": frame[:12],
        "chance": flipped,
    }
    for words, given_rows in cases.items():
        with pytest.raises(gb.DataError, match=words):
            gb.recalibrate(model, given_rows)
    with pytest.raises(gb.SettingError, match="two classes"):
        gb.recalibrate(gb.train(frame, "x", n_estimators=1), frame)


def test_a_recalibrated_run_reopens_and_its_script_repeats_it(loans, tmp_path):
    loans[0].to_csv(tmp_path / "loans.csv", index=False)
    plan = gb.Plan(gb.Table.read(tmp_path / "loans.csv"), {"bad": "target"})
    run = gb.Run(plan.dataset(), n_estimators=4)
    list(run)
    model = gb.recalibrate(run.model(4), plan.dataset().validation).with_wording({"x": 'It\'s "x"'})
    saved = gb.SavedRun("Run 1", model, plan, tuple(run.schedule), "finished")
    assert_array_equal(saved.reopen().model(4).predict_raw(loans[0]), run.model(4).predict_raw(loans[0]))
    exec(gb.as_python(saved, 4), names := {})
    assert_array_equal(names["model"].predict_raw(loans[0]), model.predict_raw(loans[0]))
    assert (names["model"].cutoff, names["model"].wording) == (model.cutoff, model.wording)


def test_the_members_of_a_recalibrated_bag_stay_as_they_were_trained(loans):
    frame = loans[0]
    bag = gb.train(frame[:600], "bad", n_bags=2, n_estimators=3)
    mended = gb.recalibrate(bag, frame[600:])
    done = mended.recalibration
    assert_allclose(mended.predict_raw(frame), done.scale * bag.predict_raw(frame) + done.shift, atol=1e-12)
    assert_allclose(mended.member(1).predict_raw(frame), bag.member(1).predict_raw(frame), atol=1e-12)


def test_a_final_model_is_recalibrated_as_it_was_judged_whichever_comes_first(loans):
    frame, model, _ = loans
    data = gb.prepare(frame, model.task.roles, gb.Split(0.3, 0.3))
    worded = model.with_wording({"x": "words"})
    first, second = (
        gb.refit(gb.recalibrate(worded, frame), data),
        gb.recalibrate(gb.refit(worded, data), frame),
    )
    assert first.recalibration == second.recalibration and first.wording == second.wording == worded.wording
    assert_allclose(first.predict_proba(frame), second.predict_proba(frame))
    assert first.cutoff == approx(second.cutoff)
