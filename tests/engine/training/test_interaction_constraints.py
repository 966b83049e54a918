"""Interaction constraints, checked on every branch of every tree."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor

import glassboost as gb

NAMES = ["a", "b", "c", "d", "shop", "day"]
METHODS = [
    {},
    {"preset": "xgboost"},
    {"preset": "lightgbm", "min_child_samples": 2},
    {"tree_method": "exact"},
    {"preset": "textbook", "max_depth": 5},
    {"colsample_bytree": 0.7, "colsample_bylevel": 0.7},
    {"loss": "absolute_error", "monotone_constraints": {"a": 1}},
]


def table(rows=600, seed=0):
    """Rows in which every column interacts with others, and ratios would help."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(size=(rows, 4)), columns=NAMES[:4])
    shop, day = rng.integers(0, 20, rows), rng.integers(0, 400, rows)
    y = (
        3 * np.tanh(2 * np.log(frame.a / frame.b))
        + (frame.c > frame.d) * (shop % 3)
        + (day % 7 > 4) * frame.a**0.3
    )
    frame["shop"], frame["day"] = [f"s{each}" for each in shop], pd.to_datetime(day, unit="D")
    return frame.assign(constant=1, y=y + rng.normal(size=rows) / 5)[["constant", *NAMES, "y"]]


def branches(model):
    """Return the set of the columns on each path from a root."""
    found = set()
    for member in [model.member(i) for i in range(len(model.bag.members))] if model.bag else [model]:
        for round in range(1, member.rounds + 1):
            used = {0: frozenset()}
            for node in member.tree(round).nodes:
                if not node.is_leaf:
                    used[node.left] = used[node.right] = used[node.index] | {
                        s.name for s in node.rule.sources
                    }
            found |= set(used.values())
    return found


def keep_to(groups, model):
    return all(len(each) < 2 or any(each <= set(group) for group in groups) for each in branches(model))


@given(
    st.lists(st.lists(st.sampled_from(NAMES), max_size=4), min_size=1, max_size=4), st.sampled_from(METHODS)
)
def test_every_branch_stays_within_one_group(groups, method):
    assert keep_to(groups, gb.train(table(), "y", n_estimators=6, interaction_constraints=groups, **method))


def test_groups_that_overlap_are_all_used_and_generated_features_keep_to_them():
    groups = [["a", "b"], ["c", "d", "shop"], ["a", "day"]]
    model = gb.train(table(3000), "y", n_estimators=150, interaction_constraints=groups)
    assert keep_to(groups, model) and set(map(frozenset, groups)) <= branches(model)
    assert any(len(each.columns) > 1 for each in model.features)


@pytest.mark.parametrize(
    "given", [{"preset": "best", "n_bags": 2, "n_estimators": 15}, {"preset": "random_forest"}]
)
def test_every_member_of_a_bag_keeps_to_them(given):
    groups = [["a", "c", "d"], ["b", "shop"]]
    assert keep_to(groups, gb.train(table(), "y", interaction_constraints=groups, **{"n_bags": 4} | given))


def test_pairwise_allows_any_two_columns():
    model = gb.train(table(), "y", n_estimators=40, interaction_constraints="pairwise")
    assert max(map(len, branches(model))) == 2


def test_without_interactions_the_model_is_additive_and_partial_dependence_is_exact():
    frame = table()
    model = gb.train(frame, "y", interaction_constraints="no_interactions")
    matrix = model.shap_interactions(frame[:50]).values
    assert not matrix[:, ~np.eye(7, dtype=bool)].any()
    dependence = gb.partial_dependence(model, frame, "a")
    for row in (0, 1):
        own = model.predict(frame.loc[[row] * len(dependence.grid)].assign(a=dependence.grid))
        assert_allclose(own - own[0], dependence.average - dependence.average[0], atol=1e-9)


@pytest.mark.parametrize("groups", ["no_interactions", "pairwise", [[0, 1], [1, 2], [3]]], ids=str)
def test_the_trees_are_scikit_learns(groups):
    X = np.random.default_rng(1).integers(0, 12, (800, 4)).astype(float)
    y = np.sin(X[:, 0] * X[:, 1] / 9) + X[:, 2] * X[:, 3] / 40 + np.random.default_rng(2).normal(size=800) / 4
    both = {"max_depth": 4, "learning_rate": 0.3}
    theirs = HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=1, interaction_cst=groups, **both)
    ours = gb.GlassboostRegressor(
        preset="xgboost", n_estimators=10, reg_lambda=0, interaction_constraints=groups, **both
    )
    assert_allclose(ours.fit(X, y).predict(X), theirs.fit(X, y).predict(X), atol=1e-5)


def test_one_group_of_all_columns_changes_nothing():
    frame = table()
    free, grouped = (gb.train(frame, "y", n_estimators=20, interaction_constraints=g) for g in ([], [NAMES]))
    assert_array_equal(free.predict(frame), grouped.predict(frame))


def test_names_positions_sets_and_json_mean_the_same_and_are_saved(tmp_path):
    frame, spellings = table(), ([["a", "b"]], "[[1, 2]]", ({"B", "a"},), np.array([[1, 2]]))
    models = [gb.train(frame, "y", n_estimators=5, interaction_constraints=each) for each in spellings]
    for one, other in combinations(models, 2):
        assert_array_equal(one.predict(frame), other.predict(frame))
    models[0].save(tmp_path / "model.gbm")
    assert keep_to([["a", "b"]], gb.train(frame, start=gb.load(tmp_path / "model.gbm"), n_estimators=9))


@pytest.mark.parametrize(
    "wrong", [["a", "b"], "a,b", [[1.5]], {"a": ["b"]}, [["a", "nothing"]], [[-1]], [[7]]]
)
def test_a_wrong_value_is_refused_by_name(wrong):
    with pytest.raises(gb.SettingError, match="interaction_constraints"):
        gb.train(table(), "y", n_estimators=1, interaction_constraints=wrong)


def test_a_fork_can_add_them_and_the_inspector_names_them():
    run = list(gb.Run(gb.prepare(table(3000), gb.Roles("y")), n_estimators=3, grow_policy="depthwise"))[-1]
    assert any(len(each.columns) > 1 for each in run.model().features)
    fork = list(run.fork(0, interaction_constraints="no_interactions"))[-1]
    assert max(map(len, branches(fork.model()))) == 1
    seen = fork.inspect(1, 1)
    above = fork.model().tree(1).nodes[0].rule.source.name
    for option in seen.options:
        is_barred = {source.name for source in option.rule.sources} != {above}
        assert option.barred_by == "interaction_constraints" * is_barred and not (
            is_barred and option.allowed
        )
