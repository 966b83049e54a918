"""Every loss through the same properties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn import metrics

import glassboost as gb
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import LOSSES, Targets
from glassboost.losses.objective import Objective, mean_loss
from glassboost.metrics import METRICS
from glassboost.model.task import make_loss
from glassboost.settings import Settings

PARAMETERS = {"quantile": 0.8, "huber_delta": 0.7, "tweedie_power": 1.3}
WITH_A_LOSS = [name for name in LOSSES if name != "lambdamart"]


def case(name, seed, rows=37):
    rng, loss = np.random.default_rng(seed), make_loss(name, Settings(loss=name, **PARAMETERS))
    values = {
        "binary": np.arange(rows) % 2,
        "multiclass": np.arange(rows) % 4,
        "count": rng.poisson(2, rows) + (name == "gamma"),
        "survival": rng.integers(1, 12, rows),
        "ranking": rng.integers(0, 3, rows),
    }.get(loss.task, rng.random(rows) if name == "cross_entropy" else rng.normal(size=rows))
    targets = Targets(
        values * 1.0,
        rng.uniform(0.2, 3, rows),
        rng.normal(size=rows) if loss.task == "count" else None,
        rng.integers(0, 4, rows),
        (rng.random(rows) < 0.6) * 1.0,
        4 if name == "softmax" else 1,
    )
    return loss, targets, rng.normal(size=(targets.outputs, rows))


def derivatives(loss, targets, raw):
    objective = Objective(loss, targets, ThreadPool(1))
    objective.raw[:] = raw
    objective.evaluate()
    return objective.derivatives


@pytest.mark.parametrize("name", WITH_A_LOSS)
@given(seed=st.integers(0, 10**6), row=st.integers(0, 36))
def test_g_and_h_are_the_derivatives(name, seed, row):
    loss, targets, raw = case(name, seed)
    output, step = row % targets.outputs, np.zeros_like(raw)
    step[output, row] = 1e-6
    g, h = derivatives(loss, targets, raw)[output, row]
    slope = (
        (mean_loss(loss, targets, raw + step) - mean_loss(loss, targets, raw - step))
        / 2e-6
        * targets.weight.sum()
    )
    curve = (derivatives(loss, targets, raw + step) - derivatives(loss, targets, raw - step))[
        output, row, 0
    ] / 2e-6
    assert g == pytest.approx(slope, rel=1e-4, abs=1e-5)
    expected = targets.weight[row] if loss.solves_leaves else curve * (4 / 3 if name == "softmax" else 1)
    assert h == pytest.approx(expected, rel=1e-4, abs=1e-7)


@pytest.mark.parametrize("name", LOSSES)
@given(seed=st.integers(0, 10**6), nudge=st.sampled_from([1e-4, -1e-4, 0.3, -2]))
def test_the_start_is_the_best_constant(name, seed, nudge):
    loss, targets, _ = case(name, seed)
    raw = loss.initial_score(targets)[:, None] + (
        np.zeros(len(targets)) if targets.offset is None else targets.offset
    )
    best = mean_loss(loss, targets, raw)
    raw[seed % targets.outputs] += nudge
    assert best <= mean_loss(loss, targets, raw) + 1e-12


@pytest.mark.parametrize("name", ["absolute_error", "quantile", "huber"])
def test_solved_leaves_minimise_the_loss(name, mixed_table, by_hand):
    frame = mixed_table(300).drop(columns="town").assign(w=np.arange(300) % 3 + 1.0)
    frame["y"] = frame.y.round(1)
    quantile = 0.8 if name == "quantile" else None
    model = gb.train(
        frame, "y", weight="w", loss=name, quantile=quantile, n_estimators=1, max_depth=3, subsample=1
    )
    tree = model.tree(1)
    leaves = np.array([by_hand.leaf_of(tree, row).index for row in frame.to_dict("records")])
    for leaf in set(leaves):
        targets = Targets(frame.y.to_numpy()[leaves == leaf], frame.w.to_numpy()[leaves == leaf])
        at = [
            mean_loss(model.loss, targets, model.base[0] + tree.nodes[leaf].weight + n)
            for n in (0, -1e-3, 1e-3)
        ]
        assert at[0] <= min(at) + 1e-12


def test_an_even_count_has_the_usual_median():
    assert make_loss("absolute_error", Settings()).initial_score(Targets(np.array([9.0, 1, 2, 4]))) == 3


def test_lambdamart_pulls_each_pair_by_its_change_in_ndcg():
    loss, targets, raw = case("lambdamart", 0)
    expected = np.zeros((37, 2))
    for query in range(4):
        rows = np.flatnonzero(targets.group == query)
        gains, scores = 2 ** targets.values[rows] - 1, raw[0, rows]
        ndcg, pulls, pulled = metrics.ndcg_score([gains], [scores]), np.zeros((len(rows), 2)), 0
        for better, worse in np.argwhere(gains[:, None] > gains):
            swapped = scores.copy()
            swapped[[better, worse]] = scores[[worse, better]]
            lead = scores[better] - scores[worse]
            change, wrong = (
                abs(metrics.ndcg_score([gains], [swapped]) - ndcg) / (0.01 + abs(lead)),
                1 / (1 + np.exp(lead)),
            )
            pulls[[better, worse]] += change * np.array(
                [[-wrong, wrong * (1 - wrong)], [wrong, wrong * (1 - wrong)]]
            )
            pulled += 2 * change * wrong
        expected[rows] = pulls * np.log2(1 + pulled) / pulled * targets.weight[rows].mean()
    assert_allclose(derivatives(loss, targets, raw)[0], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "metric", "reference"),
    [
        ("log_loss", "loss", metrics.log_loss),
        ("softmax", "loss", metrics.log_loss),
        ("quantile", "loss", lambda *args, **more: metrics.mean_pinball_loss(*args, alpha=0.8, **more)),
        ("log_loss", "auc", metrics.roc_auc_score),
        ("log_loss", "average_precision", metrics.average_precision_score),
        ("softmax", "auc", lambda *args, **more: metrics.roc_auc_score(*args, multi_class="ovr", **more)),
        (
            "softmax",
            "accuracy",
            lambda y, chances, **more: metrics.accuracy_score(y, chances.argmax(1), **more),
        ),
        ("squared_error", "rmse", metrics.root_mean_squared_error),
        ("huber", "mae", metrics.mean_absolute_error),
        ("poisson", "r2", metrics.r2_score),
        ("poisson", "deviance", metrics.mean_poisson_deviance),
        ("gamma", "deviance", metrics.mean_gamma_deviance),
        (
            "tweedie",
            "deviance",
            lambda *args, **more: metrics.mean_tweedie_deviance(*args, power=1.3, **more),
        ),
    ],
)
def test_scores_are_scikit_learns(name, metric, reference):
    loss, targets, raw = case(name, 1, rows=200)
    raw = raw.round(1)
    ours = mean_loss(loss, targets, raw) if metric == "loss" else METRICS[metric].compute(loss, targets, raw)
    assert ours == pytest.approx(
        reference(targets.values, loss.inverse_link(raw).T.squeeze(), sample_weight=targets.weight)
    )


def test_ndcg_is_scikit_learns_with_ties():
    loss, targets, raw = case("lambdamart", 2, rows=90)
    raw, queries = raw.round(), [targets.group == query for query in range(4)]
    each = [metrics.ndcg_score([2 ** targets.values[rows] - 1], [raw[0, rows]], k=10) for rows in queries]
    expected = np.average(each, weights=[targets.weight[rows].mean() for rows in queries])
    assert METRICS["ndcg"].compute(loss, targets, raw) == pytest.approx(expected)


@given(seed=st.integers(0, 10**6))
def test_concordance_counts_every_comparable_pair(seed):
    loss, targets, raw = case("cox", seed)
    risk, time, event = raw[0].round(1), targets.values, targets.event > 0
    comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    agrees = (np.sign(risk[:, None] - risk) + 1) / 2
    expected = np.average(agrees, weights=comparable * np.outer(targets.weight, targets.weight))
    assert METRICS["concordance"].compute(loss, targets, risk[None]) == pytest.approx(expected)


def test_extreme_scores_stay_finite():
    for name in ("log_loss", "softmax", "poisson", "gamma", "tweedie", "cox"):
        loss, targets, raw = case(name, 0)
        assert (
            np.isfinite(mean_loss(loss, targets, raw * 1e4))
            and np.isfinite(derivatives(loss, targets, raw * 1e4)).all()
        )


@pytest.mark.parametrize("name", LOSSES)
def test_every_loss_learns_under_the_defaults(table_for, name):
    frame, roles = table_for(name, 1500)
    model = gb.train(frame[:1000], "y", loss=name, **roles)
    held = gb.prepare(frame[1000:], gb.Roles("y", **roles)).train
    before, after = model.up_to(0).score(held), model.score(held)
    assert after["loss"] < (0.95 if name == "cox" else 0.7) * before["loss"]
    assert (after[model.loss.metric] > before[model.loss.metric]) == METRICS[
        model.loss.metric
    ].higher_is_better


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("squared_error", np.inf),
        ("squared_error", np.nan),
        ("poisson", -1),
        ("gamma", 0),
        ("cox", -2),
        ("lambdamart", -1),
        ("huber", "n/k"),
    ],
)
def test_a_bad_target_names_its_row(table_for, name, value):
    frame, roles = table_for(name, 100)
    frame["y"] = frame.y.astype(object if isinstance(value, str) else float)
    frame.loc[41, "y"] = value
    with pytest.raises(gb.DataError, match="row 42"):
        gb.train(frame, "y", loss=name, **roles)


def test_exposure_is_a_log_offset_and_is_required(table_for):
    frame, roles = table_for("poisson")
    model = gb.train(frame, "y", n_estimators=5, **roles)
    assert_allclose(model.predict(frame.assign(years=frame.years * 3)), 3 * model.predict(frame))
    assert model.predict(frame, rounds=0).sum() == pytest.approx(frame.y.sum())
    with pytest.raises(gb.DataError, match="years"):
        model.predict(frame.drop(columns="years"))


def test_a_users_function_matches_the_built_in_loss(table_for, tmp_path):
    def logistic(y, raw):
        chance = 1 / (1 + np.exp(-raw))
        return chance - y, chance * (1 - chance)

    frame, _ = table_for("log_loss")
    X, y, weight = frame.drop(columns="y"), frame.y, np.linspace(1, 2, 600)
    theirs, ours = (
        gb.GlassboostClassifier(loss=loss, n_estimators=10, max_depth=2).fit(X, y, weight).model_
        for loss in (logistic, "log_loss")
    )
    theirs.save(tmp_path / "m.gbm")
    assert_allclose(gb.load(tmp_path / "m.gbm").predict_proba(X), ours.predict_proba(X), atol=1e-8)
    assert_allclose(
        theirs.history.train_loss, ours.history.train_loss - ours.history.train_loss[0], atol=2e-3
    )
    with pytest.raises(gb.SettingError, match="g and h"):
        gb.train(frame, "size", loss=lambda y, raw: raw - y)


def test_class_weights_shift_the_probabilities_and_say_so(table_for):
    frame, _ = table_for("log_loss")
    assert not gb.train(frame, "y", n_estimators=1).probability_note
    balanced = gb.train(frame, "y", n_estimators=1, class_weight="balanced")
    assert balanced.probability_note and balanced.predict_proba(frame, rounds=0) == pytest.approx(0.5)
    for positive in ("yes", "no"):
        model = gb.train(frame, "y", n_estimators=1, class_weight={"yes": 3}, positive_class=positive)
        no, yes = model.predict_proba(frame, rounds=0)[0]
        assert yes / no == pytest.approx(3 * (frame.y == "yes").sum() / (frame.y == "no").sum())
