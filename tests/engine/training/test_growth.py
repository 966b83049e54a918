"""Trees against hand arithmetic and brute force."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.kernels.records import Stop
from glassboost.training import workspace

WORKED = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2.5, 3.8, 6.2, 7.1, 9.0]})
PLAIN = {"preset": "xgboost"}  # depth-wise trees that see every row and column


@pytest.mark.parametrize("method", ["hist", "exact"])
def test_the_worked_example(method):
    model = gb.train(
        WORKED, "y", max_depth=1, learning_rate=0.5, reg_lambda=0, n_estimators=2, tree_method=method, **PLAIN
    )
    first, second = model.tree(1), model.tree(2)
    assert model.predict_raw(WORKED, rounds=0) == pytest.approx(5.72)
    assert (first.nodes[0].condition, second.nodes[0].condition) == ("x ≤ 2", "x ≤ 4")
    assert_allclose(
        [node.weight for node in first.nodes[1:] + second.nodes[1:]],
        [-2.57, 1.7133, -0.6058, 2.4233],
        atol=5e-5,
    )
    assert_allclose(2 * model.history.train_loss, [5.3896, 2.0872, 0.9860], atol=6e-5)
    assert first.nodes[0].gain == pytest.approx((5.14**2 / 2 + 5.14**2 / 3) / 2)
    assert first.structure_score == pytest.approx(-first.nodes[0].gain)
    assert (first.nodes[1].G, first.nodes[1].H, first.nodes[1].rows) == (pytest.approx(5.14), 2, 2)


def every_split(values):
    """Each way that a column can part rows, as a mask of the left side."""
    missing = values.isna().to_numpy()
    known = sorted(values.dropna().unique())
    if values.dtype.kind == "f":
        sides = [(values <= each).to_numpy() for each in known]
    else:
        sides = [
            values.isin(each).to_numpy() for n in range(len(known)) for each in combinations(known, n + 1)
        ]
    return [side | (missing & missing_left) for side in sides for missing_left in (False, True)]


@given(
    seed=st.integers(0, 10**6),
    method=st.sampled_from(["hist", "exact"]),
    reg_lambda=st.sampled_from([0, 1, 7.5]),
    reg_alpha=st.sampled_from([0, 0.8]),
    gamma=st.sampled_from([0, 0.6]),
    least_weight=st.sampled_from([0, 4]),
    least_rows=st.sampled_from([1, 5]),
)
def test_each_node_has_the_best_split_there_is(
    by_hand, seed, method, reg_lambda, reg_alpha, gamma, least_weight, least_rows
):
    rng, rows = np.random.default_rng(seed), 70
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.choice([1, 2, 5, np.nan, np.inf], rows)})
    # Sorting categories by G/H finds the best set only where nothing restricts or shrinks the sides.
    if not (reg_lambda or reg_alpha or least_weight or least_rows > 1):
        frame["c"] = rng.choice(np.array([*"pqrst", None]), rows)
    y, weight = rng.normal(size=rows) + frame.b.isna(), rng.uniform(0.2, 2, rows)
    model = gb.train(
        frame.assign(y=y, w=weight),
        "y",
        weight="w",
        n_estimators=1,
        max_depth=3,
        tree_method=method,
        cat_smooth=0,
        reg_lambda=reg_lambda,
        reg_alpha=reg_alpha,
        gamma=gamma,
        min_child_weight=least_weight,
        min_child_samples=least_rows,
        preset="xgboost",
    )
    g, nodes = (np.average(y, weights=weight) - y.to_numpy()) * weight, model.tree(1).nodes

    def shrunk(side):
        return np.sign(g[side].sum()) * max(abs(g[side].sum()) - reg_alpha, 0)

    def score(side):
        return shrunk(side) ** 2 / (weight[side].sum() + reg_lambda)

    def check(node, here):
        assert (node.G, node.H, node.rows) == pytest.approx(
            (g[here].sum(), weight[here].sum(), here.sum()), abs=1e-9
        )
        assert node.weight == pytest.approx(-shrunk(here) / (weight[here].sum() + reg_lambda), abs=1e-9)
        gains = [
            (score(here & left) + score(here & ~left) - score(here)) / 2 - gamma
            for name in frame
            for left in every_split(frame[name])
            if all(
                side.sum() >= least_rows and weight[side].sum() >= least_weight
                for side in (here & left, here & ~left)
            )
        ]
        if node.is_leaf:
            assert node.depth == 3 or max(gains, default=0) <= 1e-9
            return
        assert node.gain == pytest.approx(max(gains))
        left = np.array([by_hand.goes_left(node, row) for row in frame.to_dict("records")])
        check(nodes[node.left], here & left)
        check(nodes[node.right], here & ~left)

    check(nodes[0], np.ones(rows, bool))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"max_depth": 1}, Stop.DEPTH),
        ({"gamma": 100}, Stop.GAMMA),
        ({"min_child_weight": 3}, Stop.MIN_CHILD_WEIGHT),
        ({"min_child_samples": 3}, Stop.MIN_CHILD_SAMPLES),
        ({"max_leaves": 2, "min_child_weight": 0}, Stop.LEAF_BUDGET),
        ({"monotone_constraints": {"x": -1}}, Stop.NO_ALLOWED_SPLIT),
        ({"reg_alpha": 100}, Stop.NO_GAIN),
        ({"min_child_weight": 0, "max_depth": None}, Stop.ONE_ROW),
    ],
)
def test_a_leaf_says_why_it_stopped(settings, reason):
    tree = gb.train(WORKED, "y", n_estimators=1, reg_lambda=0, **PLAIN, **settings).tree(1)
    assert {node.stop for node in tree.nodes if node.is_leaf} == {reason}


def test_trees_grow_to_any_depth():
    frame = pd.DataFrame({"x": np.arange(40.0), "y": 2.0 ** np.arange(40)})
    model = gb.train(
        frame, "y", n_estimators=1, max_depth=None, learning_rate=1, reg_lambda=0, min_child_weight=0, **PLAIN
    )
    assert max(node.depth for node in model.tree(1).nodes) > 11
    assert_allclose(model.predict(frame)[20:], frame.y[20:], rtol=1e-9)


@pytest.mark.parametrize("policy", [{"max_depth": 9}, {"preset": "lightgbm", "max_leaves": 200}])
def test_running_out_of_kept_histograms_changes_nothing(mixed_table, monkeypatch, policy):
    frame = mixed_table(6000)
    roomy = gb.train(frame, "y", n_estimators=3, **PLAIN | policy)
    monkeypatch.setattr(workspace, "_SLOT_BYTES", 1)
    assert_array_equal(
        gb.train(frame, "y", n_estimators=3, **PLAIN | policy).predict(frame), roomy.predict(frame)
    )


@given(
    seed=st.integers(0, 10**6),
    method=st.sampled_from(["hist", "exact"]),
    gamma=st.sampled_from([0, 0.6]),
    least_rows=st.sampled_from([1, 12]),
)
def test_a_symmetric_level_takes_the_split_with_the_best_summed_gain(
    by_hand, seed, method, gamma, least_rows
):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.integers(0, 6, (200, 3)).astype(float), columns=[*"abc"]).mask(
        rng.random((200, 3)) < 0.1
    )
    y = rng.normal(size=200) + frame.a.fillna(9) * frame.b.fillna(0) / 8
    settings = {"gamma": gamma, "min_child_samples": least_rows, "tree_method": method, "max_depth": 4}
    model = gb.train(frame.assign(y=y), "y", n_estimators=1, grow_policy="symmetric", **PLAIN, **settings)
    nodes, g, records = model.tree(1).nodes, y.mean() - y.to_numpy(), frame.to_dict("records")

    def gain(here, left):
        sides = here & left, here & ~left
        scores = [g[side].sum() ** 2 / (side.sum() + 1) for side in (*sides, here)]
        is_allowed = min(side.sum() for side in sides) >= least_rows
        return max((scores[0] + scores[1] - scores[2]) / 2 - gamma, 0) * is_allowed

    level = {0: np.ones(200, bool)}
    for _ in range(4):
        best = max(
            sum(gain(here, left) for here in level.values()) for c in frame for left in every_split(frame[c])
        )
        split = [nodes[index] for index in level if not nodes[index].is_leaf]
        assert sum(node.gain for node in split) == pytest.approx(best)
        if not split:
            break
        assert len({(node.condition, node.missing_left) for node in split}) == 1
        left = np.array([by_hand.goes_left(split[0], row) for row in records])
        assert [nodes[index].gain for index in level] == pytest.approx(
            [gain(h, left) for h in level.values()]
        )
        level = {node.left + side: level[node.index] & (left != side) for node in split for side in (0, 1)}


@pytest.mark.parametrize("policy", ["depthwise", "leafwise", "symmetric"])
@pytest.mark.parametrize("method", ["hist", "exact"])
def test_every_limit_holds_under_every_growth_policy(mixed_table, policy, method):
    def nodes_with(**limit):
        settings = {"grow_policy": policy, "tree_method": method, "max_depth": None, "subsample": 1}
        return gb.train(mixed_table(1500), "y", n_estimators=4, **settings, **limit).trees_to_dataframe()

    free = nodes_with()
    assert free.rows.min() >= 1 and free.rows.min() < 40
    assert nodes_with(min_child_samples=40).rows.min() >= 40
    assert nodes_with(min_child_weight=40).H.min() >= 40
    assert nodes_with(max_leaves=5).groupby("round").is_leaf.sum().tolist() == [5] * 4
    costly = nodes_with(gamma=5).query("not is_leaf")
    assert costly.gain.min() > 0 and 4 <= len(costly) < (~free.is_leaf).sum() / 2


def test_a_symmetric_level_too_wide_for_its_histograms_still_splits_rightly(mixed_table, monkeypatch):
    monkeypatch.setattr(workspace, "_histogram_slots", lambda *_: 2)
    frame = mixed_table(3000).drop(columns="town")
    model = gb.train(frame, "y", n_estimators=1, max_depth=7, subsample=1, reg_lambda=0, learning_rate=1)
    predicted = model.predict(frame)
    assert len(set(predicted)) > 20
    assert_allclose(frame.y.groupby(predicted).transform("mean"), predicted, atol=1e-9)


def test_leafwise_growth_splits_the_best_leaf_first(mixed_table):
    frame = mixed_table()
    gains = [
        gb.train(frame, "y", n_estimators=1, max_leaves=n, max_depth=8, grow_policy="leafwise", **PLAIN)
        .split_gains()
        .sum()
        for n in range(2, 9)
    ]
    full = gb.train(frame, "y", n_estimators=1, max_depth=8, **PLAIN).tree(1).nodes
    waiting, expected = [full[0]], []
    while len(expected) < 7:
        best = max(waiting, key=lambda node: node.gain)
        expected.append(best.gain)
        waiting = [node for node in waiting if node is not best] + [full[best.left], full[best.right]]
    assert_allclose(gains, np.cumsum(expected))


@pytest.mark.parametrize("max_bin", [2, 16, 255, 300, 700])
def test_max_bin_limits_the_places_to_cut(max_bin):
    x = np.random.default_rng(0).exponential(size=3000)
    frame = pd.DataFrame({"x": x, "y": x})
    model = gb.train(
        frame, "y", n_estimators=1, max_depth=14, max_bin=max_bin, reg_lambda=0, learning_rate=1, **PLAIN
    )
    sizes = np.unique(model.predict(frame), return_counts=True)[1]
    assert len(sizes) == max_bin
    assert sizes.max() <= 1.1 * 3000 / max_bin + 2


def test_common_values_leave_bins_for_the_rest():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(20_000) < 0.9, rng.integers(0, 200, 20_000), rng.uniform(0, 200, 20_000))
    model = gb.train(pd.DataFrame({"x": x, "y": x}), "y", n_estimators=1, max_depth=14, reg_lambda=0, **PLAIN)
    cuts = np.sort(model.trees_to_dataframe().threshold.dropna())
    assert max(upper - lower for lower, upper in pairwise([0, *cuts, 200])) < 3


@pytest.mark.parametrize(
    ("share", "by"), [("colsample_bytree", ["round"]), ("colsample_bylevel", ["round", "depth"])]
)
def test_column_draws_keep_their_share(share, by):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 10))).add_prefix("c")
    splits = gb.train(
        X.assign(y=X.sum(axis=1)), "y", n_estimators=30, max_depth=6, **PLAIN, **{share: 0.3}
    ).trees_to_dataframe()
    assert splits.groupby(by).column.nunique().max() == 3
    assert splits.column.nunique() == 10


def test_node_draws_hide_the_best_column_as_often_as_they_should():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=[*"abcd"])
    model = gb.train(
        X.assign(y=X.a), "y", n_estimators=400, max_depth=1, learning_rate=1e-4, colsample_bynode=0.25
    )
    assert (model.split_gains() > 0).mean(axis=0) == pytest.approx([0.25] * 4, abs=0.07)


def test_rows_are_drawn_anew_as_often_as_asked(mixed_table):
    model = gb.train(mixed_table(4000), "y", n_estimators=6, subsample=0.4, subsample_freq=3)
    drawn = np.array([model.tree(round + 1).nodes[0].H for round in range(6)])
    assert drawn == pytest.approx(1600, rel=0.08)
    assert len(set(drawn[:3])) == len(set(drawn[3:])) == 1
    assert drawn[0] != drawn[3]


def test_a_whole_weight_is_that_many_copies(mixed_table):
    frame = mixed_table(200).drop(columns="town").assign(w=np.arange(200) % 4)
    settings = {
        "n_estimators": 8,
        "max_depth": 3,
        "reg_lambda": 1,
        "min_child_weight": 4.5,
        "cat_smooth": 1,
        "preset": "xgboost",
    }
    weighted = gb.train(frame, "y", weight="w", **settings)
    copies = frame.loc[frame.index.repeat(frame.w)]
    copied = gb.train(copies, "y", ignored=("w",), **settings)
    assert_allclose(weighted.predict(copies), copied.predict(copies), atol=1e-9)
    assert_allclose(weighted.shap(copies).values, copied.shap(copies).values, atol=1e-9)


@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_many_bins_in_bytes_divide_the_rows_as_the_sorted_search_does(mixed_table, monkeypatch, policy):
    dataset = gb.prepare(mixed_table(4000), gb.Roles("y"), gb.Split())
    settings = {
        "n_estimators": 6,
        "max_bin": 1017,  # all that four bytes hold
        "grow_policy": policy,
        "subsample": 1,
        "generated_features": 0,
    }
    settings["categories"] = "sets"
    run = list(gb.Run(dataset, **settings))[-1]
    monkeypatch.setattr("glassboost.features.binning.MOST_DENSE_BINS", 256)
    sorted_run = list(gb.Run(dataset, **settings))[-1]
    assert len(run.rows.table_features) > len(sorted_run.rows.table_features)
    model, fork = run.model(), list(run.fork(3))[-1].model()
    assert np.allclose(model.history.train_loss, sorted_run.model().history.train_loss, rtol=1e-12)
    assert model.history.validation_loss[-1] == pytest.approx(model.score(dataset.validation)["loss"])
    assert np.array_equal(fork.predict(dataset.validation), model.predict(dataset.validation))
    assert len(run.inspect(1, 0).chosen.curve.gains) == len(sorted_run.inspect(1, 0).chosen.curve.gains)
