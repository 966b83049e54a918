import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.dummy import DummyClassifier, DummyRegressor

import glassboost as gb
from glassboost.losses import LOSSES, Targets
from glassboost.losses.survival import concordance
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.ordering import Ordering, RankCounts
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples, interval


def binary_scores(y, chances, said, w):
    false_rate, true_rate, _ = metrics.roc_curve(y, chances, sample_weight=w)
    return {
        "auc": metrics.roc_auc_score(y, chances, sample_weight=w),
        "average_precision": metrics.average_precision_score(y, chances, sample_weight=w),
        "gini": 2 * metrics.roc_auc_score(y, chances, sample_weight=w) - 1,
        "ks": np.abs(true_rate - false_rate).max(),
        "log_loss": metrics.log_loss(y, chances, sample_weight=w),
        "brier": metrics.brier_score_loss(y, chances, sample_weight=w),
        "accuracy": metrics.accuracy_score(y, said, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, said, sample_weight=w),
        "precision": metrics.precision_score(y, said, sample_weight=w),
        "recall": metrics.recall_score(y, said, sample_weight=w),
        "f1": metrics.f1_score(y, said, sample_weight=w),
    }


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_two_classes_score_as_in_scikit_learn_at_the_models_cutoff(judged, positive):
    frame = judged("log_loss")[0]
    data = gb.prepare(frame, gb.Roles("y", weight="w", positive_class=positive), gb.Split(0.3))
    model = gb.train(data, n_estimators=5, max_depth=2, learning_rate=0.3).with_cutoff(0.45, (2, 7))
    held = data.validation
    y, w = held.target == positive, held.weight
    chances, said = model.predict_proba(held)[:, int(positive == "yes")], model.predict(held) == positive
    assert (said == (chances > 0.45)).all() and (said != (chances > 0.5)).any()
    evaluation = gb.evaluate(model, held)
    scores, cost = evaluation.scores(), np.average(2 * (said & ~y) + 7 * (y & ~said), weights=w)
    assert scores.value.to_dict() == approx(binary_scores(y, chances, said, w) | {"cost": cost})
    assert model.score(held)["accuracy"] == approx(scores.value.accuracy)
    assert evaluation.confusion().to_numpy() == approx(metrics.confusion_matrix(y, said, sample_weight=w))
    assert evaluation.confusion().index[1] == positive


@pytest.mark.filterwarnings("ignore:Precision is ill-defined")
@pytest.mark.parametrize(("costs", "flags"), [(None, False), ((2, 7), True), ((7, 2), False)])
def test_the_baseline_of_two_classes_is_one_rule_in_every_score_and_segment(judged, costs, flags):
    _, data, _, evaluation = judged("log_loss")
    evaluation, held = evaluation.with_cutoff(0.1, costs), data.validation
    y, w = held.target == "yes", held.weight
    prior = np.average(data.train.target == "yes", weights=data.train.weight)
    said = np.full(len(y), flags)
    expected = binary_scores(y, np.full(len(y), prior), said, w) | ({} if flags else {"precision": np.nan})
    if costs:
        expected["cost"] = np.average(costs[0] * (said & ~y) + costs[1] * (y & ~said), weights=w)
    assert evaluation.scores(0).baseline.to_dict() == approx(expected, nan_ok=True)
    assert f"{prior:.1%}" in evaluation.baseline
    assert evaluation.baseline.endswith("flags all." if flags else "flags none.")
    rows = pd.DataFrame({"right": (y == flags) * w, "w": w})
    sums = rows.groupby(held.features.plan.fillna("(missing)").to_numpy()).sum()
    assert evaluation.by("plan", "accuracy", resamples=0).baseline.to_dict() == approx(
        (sums.right / sums.w).to_dict()
    )


def test_many_classes_score_as_in_scikit_learn(judged):
    _, data, model, evaluation = judged("softmax")
    y, weighted = data.validation.target, {"sample_weight": data.validation.weight}
    dummy = DummyClassifier().fit(data.train.rows, data.train.target, data.train.weight)
    for column, who in (("baseline", dummy), ("value", model)):
        chances, said = who.predict_proba(data.validation), who.predict(data.validation)
        assert evaluation.scores()[column].to_dict() == approx(
            {
                "accuracy": metrics.accuracy_score(y, said, **weighted),
                "balanced_accuracy": metrics.balanced_accuracy_score(y, said, **weighted),
                "f1": metrics.f1_score(y, said, average="macro", **weighted),
                "auc": metrics.roc_auc_score(y, chances, multi_class="ovr", **weighted),
                "log_loss": metrics.log_loss(y, chances, **weighted),
            }
        )
    assert evaluation.confusion().to_numpy() == approx(metrics.confusion_matrix(y, said, **weighted))
    areas = metrics.roc_auc_score(y, chances, multi_class="ovr", average=None, **weighted)
    theirs = [*metrics.precision_recall_fscore_support(y, said, average=None, **weighted)[:3], areas]
    assert approx(np.array(theirs)) == evaluation.by_class().drop(columns="rows").to_numpy().T


def test_class_weights_do_not_make_the_baseline_easier(judged):
    _, data, _, evaluation = judged("log_loss", class_weight="balanced")
    share = np.average(data.validation.target == "yes", weights=data.validation.weight)
    assert evaluation.scores().baseline.brier == approx(share * (1 - share))


def test_numbers_score_as_in_scikit_learn(judged):
    _, data, model, evaluation = judged("squared_error")
    y, weighted = data.validation.target, {"sample_weight": data.validation.weight}
    dummy = DummyRegressor().fit(data.train.rows, data.train.target, data.train.weight)
    for column, said in (("value", model.predict(data.validation)), ("baseline", dummy.predict(y))):
        assert evaluation.scores()[column].to_dict() == approx(
            {
                "rmse": metrics.root_mean_squared_error(y, said, **weighted),
                "mae": metrics.mean_absolute_error(y, said, **weighted),
                "r2": metrics.r2_score(y, said, **weighted),
                "bias": np.average(y - said, weights=data.validation.weight),
                "mape": metrics.mean_absolute_percentage_error(y, said, **weighted),
                "wape": np.abs(y - said) @ data.validation.weight / (np.abs(y) @ data.validation.weight),
            }
        )


def test_a_quantile_scores_as_in_scikit_learn(judged):
    _, data, model, evaluation = judged("quantile", quantile=0.8)
    held, found = data.validation, evaluation.scores().value
    said = model.predict(held)
    assert found.pinball == approx(
        metrics.mean_pinball_loss(held.target, said, alpha=0.8, sample_weight=held.weight)
    )
    assert found.coverage == approx(np.average(held.target <= said, weights=held.weight))


@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_counts_score_as_in_scikit_learn_with_their_exposure(judged, loss, power):
    _, data, model, evaluation = judged(loss)
    held, scores = data.validation, evaluation.scores()
    y, w = held.target, held.weight
    for column, rounds in (("baseline", 0), ("value", None)):
        said = model.predict(held, rounds)
        deviance = metrics.mean_tweedie_deviance(y, said, power=power, sample_weight=w)
        assert scores[column][["deviance", "balance"]].tolist() == approx([deviance, y @ w / (said @ w)])
    rates, sides = np.tile((said / held.exposure).round(9), 2), np.repeat([1, 0], len(y))
    lorenz = metrics.roc_auc_score(sides, rates, sample_weight=np.append(y * w, held.exposure * w))
    assert (scores.value.gini, scores.baseline.gini) == approx((2 * lorenz - 1, 0))


def test_rankings_score_as_in_scikit_learn(judged):
    _, data, model, evaluation = judged("lambdamart")
    held, scores = data.validation, evaluation.scores()
    rows = pd.DataFrame(
        {"gain": 2.0**held.target - 1, "value": model.predict(held), "baseline": 0, "w": held.weight}
    )
    queries = [query for _, query in rows.groupby(held.group) if query.gain.any()]
    for column in ("value", "baseline"):
        for name, top in (("ndcg", 10), ("ndcg_5", 5), ("ndcg_1", 1)):
            each = [metrics.ndcg_score([query.gain], [query[column]], k=top) for query in queries]
            assert scores[column][name] == approx(
                np.average(each, weights=[query.w.mean() for query in queries])
            )
    assert evaluation.view("ndcg").model[9] == approx(scores.value.ndcg)


def test_concordance_is_the_share_of_pairs_in_order(judged):
    _, data, model, evaluation = judged("cox")
    held = data.validation
    time, event, risk = held.target, held.event > 0, model.predict_raw(held)
    pairs = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    agreement = (np.sign(risk[:, None] - risk) + 1) / 2
    found = evaluation.scores().loc["concordance"]
    assert found.value == approx(np.average(agreement, weights=pairs * np.outer(held.weight, held.weight)))
    assert found.low < found.value < found.high and found.baseline == approx(0.5)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), min_size=2, max_size=40))
def test_tied_scores_are_handled_as_in_scikit_learn_and_scipy(pairs):
    y, scores = np.array([(True, 3), (False, 3), *pairs]).T
    by_level = Ordering(scores, y, 1 - y, np.ones(len(y))).counts()
    for counts in (by_level, RankCounts.of_rows(scores, y == 1, None)):
        assert counts.auc() == approx(metrics.roc_auc_score(y, scores))
        assert counts.average_precision() == approx(metrics.average_precision_score(y, scores))
        assert counts.ks() == approx(ks_2samp(scores[y == 1], scores[y == 0], method="asymp").statistic)


def test_each_resample_scores_as_its_rows_would(judged):
    _, data, model, _ = judged("log_loss")
    held = data.validation
    targets, chances = model.task.targets(held), model.predict_proba(held)[:, 1]
    resamples = Resamples(targets, 100)
    inputs = MetricInputs(RawScores(model.loss, targets, model.predict_raw(held)[None]), resamples)
    found = {name: METRICS[name].formula(inputs) for name in gb.evaluate(model, held).score_names}
    for resample in (1, 100):
        drawn = np.repeat(np.arange(len(held)), resamples.times_drawn[resample, resamples.block].astype(int))
        assert len(drawn) == len(held) > len(set(drawn))
        theirs = binary_scores(
            targets.values[drawn], chances[drawn], chances[drawn] > 0.5, held.weight[drawn]
        )
        assert {name: values[resample] for name, values in found.items()} == approx(theirs)


@pytest.mark.parametrize("share", [0.5, 0.01])
def test_on_many_rows_the_intervals_are_as_wide_as_the_scores_vary(share):
    """Here rows are resampled in blocks, and scores in bins. The truth comes from fresh rows each time."""
    random, count = np.random.default_rng(0), 8000

    def summaries(resamples):
        y = random.random(count) < share
        targets = Targets(y.astype(float))
        rows = RawScores(LOSSES["log_loss"](), targets, (random.normal(size=count) + 1.5 * y)[None])
        inputs = MetricInputs(rows, Resamples(targets, resamples))
        return pd.DataFrame(
            {name: METRICS[name].formula(inputs) for name in ("auc", "average_precision", "ks")}
        )

    truth = pd.concat(summaries(0) for _ in range(200)).std()
    found = pd.concat([summaries(200).std() for _ in range(6)], axis=1).mean(axis=1)
    assert found.to_numpy() == approx(truth.to_numpy(), rel=0.2)


def test_the_interval_of_concordance_holds_where_only_some_rows_are_resampled():
    random, count, cox = np.random.default_rng(0), 12_000, LOSSES["cox"]()

    def draw():
        risk = random.normal(size=count)
        return Targets(random.exponential(np.exp(-risk)), event=1.0 * (random.random(count) < 0.6)), risk

    truth, (targets, risk) = np.std([concordance(*draw()) for _ in range(100)]), draw()
    inputs = MetricInputs(RawScores(cox, targets, risk[None]), Resamples(targets, 200))
    assert METRICS["concordance"].formula(inputs).std() == approx(truth, rel=0.2)


def test_groups_are_resampled_whole():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(60), 25)
    frame = pd.DataFrame({"x": random.normal(size=1500), "g": group, "y": random.normal(size=60)[group]})
    model = gb.train(frame[:1000], "y", group="g", n_estimators=1, learning_rate=1e-9)
    by_group, by_row = (gb.evaluate(model, rows) for rows in (frame, frame.drop(columns="g")))
    assert (by_group.groups, by_row.groups) == (60, None)
    for evaluation, units in ((by_group, 60), (by_row, 1500)):
        bias = evaluation.scores().loc["bias"]
        assert bias.high - bias.low == approx(2 * 1.96 * frame.y.std() / units**0.5, rel=0.12)
    assert gb.evaluate(model, frame[:25]).scores().low.isna().all()  # one group has no spread to measure


@pytest.mark.filterwarnings("error")
def test_what_the_rows_leave_undefined_is_not_a_number(judged):
    frame, _, model, _ = judged("log_loss")
    evaluation = gb.evaluate(model, frame[frame.y == "no"])
    scores = evaluation.scores()
    assert scores.loc[["auc", "ks", "recall"], ["value", "low"]].isna().all(axis=None)
    assert 0 < scores.value.accuracy <= 1
    assert np.isnan(interval(np.array([1, *[np.nan] * 10, *range(90)]))).all()
    with pytest.raises(gb.DataError, match="both classes"):
        evaluation.cheapest_cutoff()


def test_a_row_of_weight_zero_is_absent(judged):
    frame, _, model, _ = judged("log_loss")
    muted = frame[:300].assign(w=np.where(np.arange(300) < 200, frame.w[:300], 0))
    pd.testing.assert_frame_equal(
        gb.evaluate(model, muted).scores(), gb.evaluate(model, frame[:200]).scores()
    )
