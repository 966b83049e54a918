import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.settings import BAGGED_PRESETS, PRESETS

SAMPLED = {"subsample": 0.7, "colsample_bytree": 0.8, "colsample_bylevel": 0.8, "colsample_bynode": 0.7}
CASES = [
    *({"preset": name, **more} for name in PRESETS if name not in BAGGED_PRESETS for more in ({}, SAMPLED)),
    *({"loss": name} for name in LOSSES),
    {"sampling": "goss", "subsample": 1},
    {"tree_method": "exact", "gamma": 0.3},
    {"max_bin": 400, "min_child_samples": 30},
    {"max_bin": 1024, "grow_policy": "depthwise", "monotone_constraints": {"size": -1}},
    {"max_bin": 5000},
    {"grow_policy": "depthwise"},
    {"ordered_boosting": True},
    {"interaction_constraints": "pairwise"},
    {"interaction_constraints": [[0, 1], [1, 2, 3]], "grow_policy": "depthwise"},
    {"reg_alpha": 0.5, "gamma": 0.2, "monotone_constraints": {"size": -1}, "min_child_samples": 12},
    {
        "grow_policy": "symmetric",
        "min_child_weight": 5,
        "monotone_constraints": {"size": 1},
        "categories": "sets",
    },
]


@pytest.fixture
def finished(table_for):
    def run(rounds=12, **settings):
        loss = settings.get("loss", "log_loss")
        frame, roles = table_for(loss, 1500)
        dataset = gb.prepare(frame, gb.Roles("y", **roles), gb.Split(), loss=loss)
        return list(gb.Run(dataset, **{"n_estimators": rounds, "max_depth": 3} | settings))[-1]

    return run


def check_tree(run, round):
    output = run.model().outputs - 1
    tree = run.model().tree(round, output)
    assert len(tree.nodes) > 1
    for node in tree.nodes:
        seen = run.inspect(round, node.index, output)
        assert pytest.approx((node.G, node.H), abs=1e-6) == (seen.whole.G, seen.whole.H)
        if node.is_leaf:
            assert seen.verdict and seen.leaf_rule and seen.leaf.weight == node.weight
            continue
        assert seen.chosen.node_gain == pytest.approx(node.gain, abs=1e-6)
        assert (str(seen.chosen.rule), seen.chosen.offered) == (node.condition, True)
        assert seen.chosen.gain == max(each.gain for each in seen.options if each.offered and each.allowed)
        level = [each.gain for each in tree.nodes if each.depth == node.depth]
        assert seen.chosen.gain == pytest.approx(sum(level) if seen.is_symmetric else node.gain)
        if node.threshold != np.inf:
            assert seen.chosen.curve.gains[seen.chosen.curve.allowed].max() == pytest.approx(seen.chosen.gain)


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_the_inspectors_gain_is_the_trained_gain(finished, settings):
    run = finished(**settings)
    run.close()
    fork = list(run.fork(5, learning_rate=0.25, reg_lambda=3, colsample_bynode=0.9))[-1]
    for each, round in ((run, 11), (run, 1), (fork, 4), (fork, 6), (fork, 12)):
        check_tree(each, round)
    assert (fork.settings_at(5), fork.settings_at(6).reg_lambda) == (run.settings, 3)


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_a_fork_with_unchanged_settings_reproduces_the_run(finished, settings):
    run = finished(20, **settings)
    for round in (0, 11):
        fork = list(run.fork(round))[-1]
        assert_array_equal(
            fork.model().predict_raw(run.dataset.train), run.model().predict_raw(run.dataset.train)
        )
        assert_array_equal(fork.model().history.validation_loss, run.model().history.validation_loss)
        assert fork.best_round == run.best_round


def test_a_run_continues_and_keeps_its_loss(finished):
    longer = list(finished(6).fork(6, n_estimators=10))[-1]
    assert_array_equal(longer.model().history.train_loss, finished(10).model().history.train_loss)
    with pytest.raises(gb.SettingError, match="max_bin cannot change"):
        longer.fork(3, max_bin=8)


def test_a_fork_of_a_stopped_run_gets_its_patience_and_keeps_a_users_curve(mixed_table):
    data = gb.prepare(mixed_table(), gb.Roles("y"), gb.Split())
    run = list(gb.Run(data, loss=lambda y, raw: (raw - y, 1), learning_rate=0.5, early_stopping_rounds=5))[-1]
    assert list(run.fork(4))[-1].watched == pytest.approx(run.watched)
    assert len(list(run.fork(run.rounds, learning_rate=0.01))) >= 5


def test_a_fork_may_change_the_method(finished):
    check_tree(list(finished().fork(4, preset="catboost", max_depth=3))[-1], 7)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"gamma": 50}, "gamma"),
        ({"min_child_weight": 3}, "min_child_weight"),
        ({"min_child_samples": 3}, "min_child_samples"),
        ({"monotone_constraints": {"x": -1}}, "monotone_constraints"),
    ],
)
def test_a_leaf_shows_the_split_that_was_rejected(settings, reason):
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [2.5, 3.8, 6.2, 7.1, 9.0]})
    seen = next(gb.Run(gb.prepare(frame, gb.Roles("y")), preset="textbook", **settings)).inspect(1, 0)
    assert (seen.rejected_by, str(seen.rejected_split.rule)) == (reason, "x ≤ 2")
    assert seen.rejected_split.gain == pytest.approx(11.0082 - settings.get("gamma", 0), abs=1e-4)
    assert seen.rejected_split.curve.positions.tolist() == [1.5, 2.5, 3.5, 4.5]
    assert (seen.rejected_split.left.G, seen.rejected_split.left.rows) == (pytest.approx(5.14), 2)


def test_a_leaf_of_a_symmetric_tree_shows_the_split_that_it_would_have_chosen(finished):
    run = finished(3, max_depth=6)
    early = [
        node for node in run.model(3).tree(3).nodes if node.is_leaf and node.depth < 6 and node.rows > 50
    ]
    seen = [run.inspect(3, node.index) for node in early]
    assert not any(each.is_symmetric for each in seen)
    rejected = [each.rejected_split for each in seen if each.rejected_by == "grow_policy"]
    assert rejected and all(
        split.gain == pytest.approx(split.node_gain) and split.gain > 0 for split in rejected
    )


def test_splits_that_fit_noise_gain_nothing_on_validation_rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 6)), columns=[*"abcdey"])
    frame["y"] += 2 * (frame.a > 0)
    run = next(gb.Run(gb.prepare(frame, gb.Roles("y"), gb.Split(0.5)), preset="xgboost", max_depth=4))
    root, *rest = (run.inspect(1, node.index) for node in run.model(1).tree(1).nodes if not node.is_leaf)
    assert root.validation_gain == pytest.approx(root.chosen.gain, rel=0.15)
    assert root.validation_rows == 2000
    assert run.validation_gains(1)[0] == root.validation_gain
    assert sum(each.validation_gain for each in rest) < 0 < min(each.chosen.gain for each in rest)


def test_a_symmetric_level_whose_first_node_is_a_leaf_shows_the_columns_that_it_drew():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 6))).add_prefix("x").eval("y = x0 + x1 * x2")
    settings = {"grow_policy": "symmetric", "min_child_weight": 0, "colsample_bynode": 0.3, "max_depth": 6}
    run = list(gb.Run(gb.prepare(frame, gb.Roles("y")), n_estimators=60, **settings))[-1]
    checked = 0
    for round in range(1, 61):
        nodes = run.model().tree(round).nodes
        for depth in range(6):
            level = [index for index, node in enumerate(nodes) if node.depth == depth]
            if level and nodes[level[0]].is_leaf and len(level) > 1 and not nodes[level[1]].is_leaf:
                assert run.inspect(round, level[1]).chosen.offered
                checked += 1
    assert checked > 3


@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_a_tree_that_drew_no_rows_can_be_inspected(finished, policy):
    seen = finished(1, subsample=1e-9, grow_policy=policy).inspect(1, 0)
    assert seen.whole.rows == 0 and not seen.options and seen.verdict == seen.node.stop_reason


def test_inspecting_one_of_many_classes_needs_no_room_for_the_others(monkeypatch):
    rng, rows, classes = np.random.default_rng(0), 10_001, 100
    frame = pd.DataFrame({"x": rng.normal(size=rows), "y": rng.integers(classes, size=rows)})
    dataset = gb.prepare(frame, gb.Roles("y"), gb.Split(validation=0.3), loss="softmax")
    run = next(gb.Run(dataset, loss="softmax", n_estimators=1, max_depth=1))
    at_once = run.inspect(1, 0, 7)
    monkeypatch.setattr("glassboost.losses.objective._SCORES_A_PIECE", 300 * classes)
    tracemalloc.start()
    in_pieces = run.inspect(1, 0, 7)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows * classes / 2
    assert (in_pieces.whole, in_pieces.validation_gain) == (at_once.whole, at_once.validation_gain)
