"""Prediction and SHAP against reading the trees by hand."""

import pickle
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb

SHAPES = [
    {"max_depth": 3},
    {"max_depth": 14, "min_child_weight": 0},
    {"preset": "catboost"},
    {"max_leaves": 150, "min_child_weight": 0, "categories": "sets"},
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("count", [1, 5, 300])
def test_predictions_follow_the_trees_as_described(mixed_table, by_hand, shape, count):
    model = gb.train(mixed_table(1500), "y", n_estimators=6, **shape)
    rows, trees = mixed_table(count, seed=1), [model.tree(round + 1) for round in range(6)]
    expected = [
        model.base[0] + sum(by_hand.leaf_of(tree, row).value for tree in trees)
        for row in rows.to_dict("records")
    ]
    assert_allclose(model.predict(rows), expected, atol=1e-12)


@pytest.mark.parametrize("loss", ["log_loss", "softmax"])
def test_a_few_rows_get_what_they_get_among_many(table_for, loss):
    frame, _ = table_for(loss, 600)
    model = gb.train(frame, "y", n_estimators=45)
    for count in (1, 11):
        assert_array_equal(model.predict_raw(frame[:count]), model.predict_raw(frame)[:count])
        assert_array_equal(model.staged_raw(frame[:count]), model.staged_raw(frame)[:, :count])


def test_paths_and_stages_follow_the_trees(table_for, by_hand):
    frame, _ = table_for("softmax")
    model, rows = gb.train(frame, "y", n_estimators=4), frame[:20]
    tree = model.tree(3, 2)
    for row, path in zip(rows.to_dict("records"), model.paths(rows, 3, 2), strict=True):
        assert path[-1] == by_hand.leaf_of(tree, row).index
        assert [tree.nodes[index].depth for index in path] == list(range(len(path)))
    assert_allclose(model.staged_raw(rows), [model.predict_raw(rows, round) for round in range(5)])


def test_values_at_and_beside_hundreds_of_thresholds(by_hand):
    x = np.random.default_rng(0).normal(size=1500)
    model = gb.train(
        pd.DataFrame({"x": x, "y": np.sin(9 * x)}),
        "y",
        n_estimators=2,
        max_depth=12,
        tree_method="exact",
        preset="xgboost",
        reg_lambda=0,
    )
    cuts = model.trees_to_dataframe().threshold.dropna().unique()
    probes, trees = (
        np.concatenate([cuts, np.nextafter(cuts, 9), [np.nan, np.inf, -np.inf]]),
        [model.tree(1), model.tree(2)],
    )
    assert len(cuts) > 520
    expected = [
        model.base[0] + sum(by_hand.leaf_of(tree, {"x": value}).value for tree in trees) for value in probes
    ]
    assert_allclose(model.predict(probes[:, None]), expected, atol=1e-12)
    assert_allclose([model.predict(probes[[at], None])[0] for at in range(len(probes))], expected, atol=1e-12)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_shap_and_its_interactions_equal_brute_force(mixed_table, by_hand, shape):
    frame = mixed_table(400).assign(w=np.linspace(1, 3, 400))
    model = gb.train(frame, "y", weight="w", n_estimators=2, subsample=0.8, **shape)
    rows, trees = mixed_table(4, seed=2), [model.tree(1).nodes, model.tree(2).nodes]

    def player(node):
        """Each set of columns that a feature reads is one player, whose value they share equally."""
        return frozenset(source.name for source in node.rule.sources)

    def expectation(nodes, node, row, known):
        if node.is_leaf:
            return node.value
        if player(node) in known:
            return expectation(
                nodes, nodes[node.left if by_hand.goes_left(node, row) else node.right], row, known
            )
        return sum(
            nodes[child].cover / node.cover * expectation(nodes, nodes[child], row, known)
            for child in (node.left, node.right)
        )

    players = {player(node) for nodes in trees for node in nodes if not node.is_leaf}
    assert max(map(len, players)) > 1 or "max_depth" not in shape
    count, shap = len(players), model.shap(rows)
    subsets = [frozenset(each) for size in range(count + 1) for each in combinations(players, size)]
    matrices, names = model.shap_interactions(rows).values, model.schema.names
    shares = np.array([[(name in each) / len(each) for name in names] for each in players])
    for row, values, base, matrix in zip(
        rows.to_dict("records"), shap.values, shap.base_values, matrices, strict=True
    ):
        worth = {known: sum(expectation(nodes, nodes[0], row, known) for nodes in trees) for known in subsets}
        shapley = {
            each: sum(
                (worth[known | {each}] - worth[known]) / (count * comb(count - 1, len(known)))
                for known in subsets
                if each not in known
            )
            for each in players
        }
        expected = [
            sum(value / len(each) for each, value in shapley.items() if name in each)
            for name in model.schema.names
        ]
        assert_allclose(values, expected, atol=1e-12)
        assert base == pytest.approx(model.base[0] + worth[frozenset()])
        pairs = np.zeros((count, count))
        for (i, a), (j, b) in combinations(enumerate(players), 2):
            pairs[i, j] = pairs[j, i] = sum(
                (worth[known | {a, b}] - worth[known | {a}] - worth[known | {b}] + worth[known])
                / (2 * (count - 1) * comb(count - 2, len(known)))
                for known in subsets
                if not known & {a, b}
            )
        pairs += np.diag(list(shapley.values()) - pairs.sum(axis=1))
        assert_allclose(matrix, shares.T @ pairs @ shares, atol=1e-12)


@pytest.mark.parametrize("shape", [*SHAPES, {"max_depth": 14, "grow_policy": "depthwise"}], ids=str)
def test_a_row_gets_the_same_scores_and_shap_values_in_a_batch_of_any_size(mixed_table, shape):
    frame = mixed_table(1500)
    X = np.random.default_rng(0).normal(size=(1500, 14))
    for table in (frame.drop(columns="y"), X):
        model = gb.GlassboostRegressor(n_estimators=6, **shape).fit(table, frame.y).model_
        raw, shap = model.predict_raw(table), model.shap(table).values
        for count in (1, 5, 6, 19, 20, 65, 256, 257):
            assert_array_equal(model.predict_raw(table[:count]), raw[:count])
            assert_allclose(model.shap(table[:count]).values, shap[:count], atol=1e-13)


def test_shap_adds_up_on_paths_with_many_columns():
    X = np.eye(70)
    model = (
        gb.GlassboostRegressor(n_estimators=2, max_depth=None, preset="xgboost", reg_lambda=0)
        .fit(X, 1.2 ** np.arange(70))
        .model_
    )
    assert model.forest.depths.max() > 60
    shap = model.shap(X)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, model.predict(X), atol=1e-6)


def test_shap_by_class_and_by_round(table_for):
    frame, _ = table_for("softmax", 700)
    model = gb.train(frame.assign(constant=1), "y", n_estimators=20)
    early, late, whole = model.shap(frame, 3), model.shap(frame, start=3), model.shap(frame)
    assert whole.values.shape == (700, 7, 3) and not whole.values[:, 6].any()
    assert_allclose(early.values.sum(axis=1) + early.base_values, model.predict_raw(frame, 3), atol=1e-12)
    assert_allclose(early.values + late.values, whole.values, atol=1e-12)
    assert_allclose(early.base_values + late.base_values, whole.base_values, atol=1e-12)
    assert whole.to_explanation()[:, "size", "high"].values.tolist() == whole.values[:, 0, 0].tolist()


def test_everything_points_to_the_positive_class(table_for):
    frame, _ = table_for("log_loss")
    frame = frame.drop(columns="town")
    yes, no = (
        gb.train(frame, "y", n_estimators=5, max_depth=2, positive_class=name) for name in (None, "no")
    )
    assert (yes.positive_class, no.positive_class) == ("yes", "no")
    assert_allclose(no.predict_proba(frame), yes.predict_proba(frame), atol=1e-9)
    assert_array_equal(no.predict(frame), yes.predict(frame))
    assert_allclose(no.shap(frame).values, -yes.shap(frame).values, atol=1e-9)
    assert (
        yes.predict_proba(frame)[frame.y == "yes", 1].mean()
        > yes.predict_proba(frame)[frame.y == "no", 1].mean()
    )


def test_columns_are_matched_by_name_and_odd_tables_are_met(mixed_table):
    frame = mixed_table()
    model = gb.train(frame, "y", n_estimators=10)
    assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(extra=1)), model.predict(frame))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), model.predict(frame))
    assert np.isfinite(model.predict(frame.assign(plan="new", town="new"))).all()
    assert model.predict(frame[:0]).shape == (0,) and model.shap(frame[:0]).values.shape == (0, 6)
    with pytest.raises(gb.DataError, match="'age'"):
        model.predict(frame.drop(columns="age"))
    with pytest.raises(gb.SettingError, match="0 to 10"):
        model.predict(frame, rounds=11)


def test_gains_by_round_and_column_are_the_trees(table_for):
    model = gb.train(table_for("softmax")[0], "y", n_estimators=4)
    splits = [
        (round, source.name, node.gain / len(node.rule.sources))
        for round in range(1, 5)
        for output in range(3)
        for node in model.tree(round, output).nodes
        for source in (node.rule.sources if node.rule else ())
    ]
    table = pd.DataFrame(splits).pivot_table(2, 0, 1, "sum")
    assert_allclose(model.split_gains(), table.reindex(columns=model.schema.names).fillna(0))
    listed = model.trees_to_dataframe()
    assert len(splits) > listed.column.count()  # some splits read several columns
    assert_allclose(
        model.split_gains().sum(axis=1), listed.dropna(subset="column").groupby("round").gain.sum()
    )


def test_conditions_are_in_the_users_terms():
    when = pd.Series(pd.date_range("2024-01-01", periods=200, freq="5D"))
    plan = pd.Series(["basic", "plus", "max", "basic"] * 50)

    def condition(values, y):
        return (
            gb.train(pd.DataFrame({"c": values, "y": y}), "y", n_estimators=1, max_depth=1, subsample=1)
            .tree(1)
            .nodes[0]
            .condition
        )

    assert condition(when, when.dt.day_of_week > 4) == "c: weekday ≤ Fri"
    assert condition(when, when.dt.month > 3) == "c: month ≤ Mar"
    assert condition(when, when > "2024-01-12") == "c ≤ 2024-01-13"
    assert condition(plan, plan == "max") == "c = max"
    assert condition(pd.Series([1, 2, np.nan] * 9), [0, 0, 1] * 9) == "c is not missing"


def test_a_large_threshold_is_not_rounded_up_to_a_value_that_goes_right():
    frame = pd.DataFrame({"x": [100_001, 100_002] * 5, "y": [0.0, 1.5] * 5})
    model = gb.train(frame, "y", loss="squared_error", n_estimators=1)
    assert model.tree(1).nodes[0].condition == "x ≤ 100,001"
