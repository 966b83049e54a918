"""Generated features: their values by hand, what the search finds, and what it must leave alone."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.data.schema import Schema
from glassboost.data.shaping import Shaping
from glassboost.features.generated import Arithmetic, GroupCount, GroupDeviation, GroupStatistic, WeightedSum
from glassboost.training import group_tables
from glassboost.training.group_tables import learn_table
from glassboost.training.inner_splits import inner_folds
from glassboost.training.rows import TrainingRows

SIGNALS = {
    "ratio": lambda t: np.sin(7 * t.debt / t.income),
    "difference": lambda t: np.sin(7 * (t.debt - t.income)),
    "product of three": lambda t: np.sin(t.debt * t.income * t.age / 2),
    "cross": lambda t: np.random.default_rng(7).normal(size=(15, 15))[t.shop.cat.codes, t.item.cat.codes],
}
SIGNALS["ratio and cross"] = lambda t: SIGNALS["ratio"](t) + SIGNALS["cross"](t) / 2


def loans(signal="ratio and cross", rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 3, (rows, 4)), columns=["debt", "income", "age", "noise"])
    for name in ("shop", "item"):
        frame[name] = pd.Categorical.from_codes(rng.integers(0, 15, rows), [f"{name} {n}" for n in range(15)])
    return frame.assign(y=SIGNALS[signal](frame) + rng.normal(size=rows) / 10)


def awkward(rows=60):
    """New rows with gaps, zeros, infinities and unseen categories."""
    frame = loans(rows=rows, seed=3).astype({"shop": object, "item": object})
    frame.loc[0:7, "debt"] = [nan, 0, 0, inf, -inf, 1e308, 2, 2]
    frame.loc[0:7, "income"] = [2, 0, 2, inf, 2, 1e-308, 0, nan]
    frame.loc[8:11, "shop"], frame.loc[10:13, "item"] = ["new", None, "new", None], [None, "new", None, "new"]
    return frame


def generated(model):
    """The kind and the set of column names of each generated feature."""
    return [
        (feature.kind, {source.name for source in feature.sources(model.schema.columns)})
        for feature in model.features
        if feature.is_generated
    ]


def columns_read(model, first_round=1):
    """The set of column names of each split on a generated feature."""
    trees = (model.tree(round) for round in range(first_round, model.rounds + 1))
    rules = (node.rule for tree in trees for node in tree.nodes if node.rule)
    return [{source.name for source in rule.sources} for rule in rules if rule.feature.is_generated]


def finish(run):
    run.advance(inf)
    return run


@pytest.fixture(scope="module")
def every_kind():
    """A model that splits on each kind of generated feature."""
    features = [
        Arithmetic((0, 1), "/"),
        Arithmetic((0, 1, 2), "-*"),
        WeightedSum((2, 0, 1), (0.5, -2.0, 0.03), (1.0, 0.0, -4.0)),
        GroupStatistic((4, 5)),
        GroupStatistic((2, 4)),
        GroupCount((4, 5)),
        GroupDeviation((0, 4)),
    ]
    data = gb.prepare(loans().round({"age": 1}), gb.Roles("y"))
    settings = gb.Run(data, n_estimators=25, generated_features=0, colsample_bytree=0.25).settings
    model = finish(gb.Run(data, settings, rows=TrainingRows(data, settings, generated=features))).model()
    used = model.forest.nodes["feature"][model.forest.nodes["left"] > 0]
    assert sum(model.features[index].is_generated for index in set(used.tolist())) == len(features)
    return model


@pytest.mark.parametrize(
    ("operators", "expected"),
    [
        ("-", [4, 1, 0, nan, nan]),
        ("+", [8, 1, 0, nan, nan]),
        ("*", [12, 0, 0, nan, nan]),
        ("/", [3, nan, nan, nan, nan]),
        ("-/", [1, 0.5, 0, nan, nan]),
        ("/*", [12, nan, nan, nan, nan]),
        ("//", [0.75, nan, nan, nan, nan]),
    ],
)
def test_arithmetic_goes_from_left_to_right_and_is_missing_unless_finite(operators, expected):
    rows = np.array([[6, 2, 4], [1, 0, 2], [0, 0, 2], [nan, 1, 1], [inf, 1, inf]])[:, : len(operators) + 1]
    feature = Arithmetic(tuple(range(rows.shape[1])), operators)
    assert_array_equal(feature.read(*rows.T), expected)
    assert_array_equal(feature.read(*rows.T.astype(np.float32)), expected)
    assert_array_equal([feature.read_one(*row) for row in rows.tolist()], expected)


def test_a_count_leaves_out_the_row_itself_and_takes_missing_for_a_value():
    columns = [np.array([0, 0, 0, 1, nan, nan]), np.array([0.1, 0.1, 2, 0.1, 2, 2])]
    feature, own = learn_table(GroupCount((0, 1)), columns, None)
    assert own.tolist() == [1, 1, 0, 0, 1, 1]
    new = np.array([[0, 0.1], [1, 0.1], [nan, 2], [1, 2], [0.1, 0]])
    for rows in (new, new.astype(np.float32)):
        assert feature.read(*rows.T).tolist() == [2, 1, 2, 0, 0]


def test_the_rarest_groups_of_a_full_table_count_as_unseen(monkeypatch):
    monkeypatch.setattr(group_tables, "MOST_GROUPS", 2)
    feature, own = learn_table(GroupCount((0,)), [np.array([5.0, 6, 7, 7, 7, 8, 8])], None)
    assert own.tolist() == [0, 0, 2, 2, 2, 1, 1]
    assert feature.read(np.array([5.0, 6, 7, 8])).tolist() == [0, 0, 3, 2]


def test_a_deviation_is_from_the_mean_of_the_known_numbers():
    columns = [np.array([1, 3, nan, 10, 7, nan]), np.array([0, 0, 0, 1, nan, 2])]
    feature, own = learn_table(GroupDeviation((0, 1)), columns, None)
    assert_array_equal(own, [-1, 1, nan, 0, 0, nan])
    assert_array_equal(feature.read(np.full(5, 5.0), np.array([0, 1, nan, 2, 3])), [3, -5, -2, nan, nan])


def test_a_statistic_reads_only_the_earlier_rows_of_its_group():
    columns, residuals = [np.zeros(4), np.array([0.0, 0, 0, 1])], np.array([3.0, 6, -4, -5])
    derivatives = np.stack([-residuals, np.ones(4)], axis=1)[None]
    feature, own = learn_table(GroupStatistic((0, 1)), columns, lambda: (derivatives, np.array([1, 0, 3, 2])))
    assert_allclose(own, [6 / (1 + 2), 0, (6 + 3) / (2 + 2), 0])  # the prior weighs as much as two rows
    assert_allclose(feature.read(np.zeros(3), np.array([0.0, 1, 2])), [5 / (3 + 2), -5 / (1 + 2), 0])


def test_rules_name_the_features_in_the_users_terms(every_kind):
    rules = (node.rule for r in range(25) for node in every_kind.tree(r + 1).nodes if node.rule)
    assert {rule.subject for rule in rules if rule.feature.is_generated} == {
        "0.5 × age − 2 × debt + 0.03 × income",
        "debt ÷ income",
        "(debt − income) × age",
        "shop & item: target statistic",
        "age & shop: target statistic",
        "shop & item: count",
        "debt − its mean by shop",
    }


def test_predictions_follow_the_rules_of_every_kind(every_kind, by_hand):
    rows, trees = awkward().round({"age": 1}), [every_kind.tree(round + 1) for round in range(25)]
    expected = [sum(by_hand.leaf_of(tree, row).value for tree in trees) for row in rows.to_dict("records")]
    assert_allclose(every_kind.predict(rows), every_kind.base[0] + expected, atol=1e-12)
    shap = every_kind.shap(rows)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, every_kind.predict(rows), atol=1e-9)


def test_one_row_of_a_frame_gets_what_it_gets_in_a_batch(every_kind):
    rows = awkward().round({"age": 1})
    expected = every_kind.predict(rows)
    assert_array_equal([every_kind.predict(rows[at : at + 1])[0] for at in range(len(rows))], expected)
    assert_array_equal([every_kind.predict(row)[0] for row in rows.to_dict("records")], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_row_of_an_array_gets_what_it_gets_in_a_batch(dtype):
    frame = loans("ratio")
    model = gb.GlassboostRegressor(n_estimators=20).fit(frame.iloc[:, :4].to_numpy(dtype), frame.y).model_
    assert {"x0", "x1"} in columns_read(model)
    with np.errstate(over="ignore"):
        rows = awkward().iloc[:, :4].to_numpy(dtype)
    expected = model.predict(rows)
    assert_array_equal([model.predict(row[None])[0] for row in rows], expected)
    assert_array_equal(model.predict(rows.astype(np.float64)), expected)


def test_a_saved_model_predicts_and_explains_the_same(every_kind, tmp_path):
    every_kind.save(tmp_path / "model.gbm")
    back, rows = gb.load(tmp_path / "model.gbm"), awkward().round({"age": 1})
    pd.testing.assert_frame_equal(back.trees_to_dataframe(), every_kind.trees_to_dataframe())
    assert_array_equal(back.predict(rows), every_kind.predict(rows))
    assert_array_equal(back.shap(rows).values, every_kind.shap(rows).values)


@pytest.mark.parametrize(
    ("kind", "attribute", "damage"),
    [
        (Arithmetic, "parameter", lambda own: own + "+"),
        (Arithmetic, "parameter", lambda own: "^" * len(own)),
        (Arithmetic, "parameter", lambda own: 0),
        (GroupStatistic, "parameter", lambda own: -1),
        (GroupStatistic, "parameter", lambda own: "0"),
        (GroupDeviation, "learned", lambda own: own[:-1]),
        (GroupDeviation, "learned", lambda own: own[:0]),
        (GroupCount, "learned", lambda own: np.append(1e18, own[1:])),
        (GroupCount, "learned", lambda own: np.append(-1, own[1:])),
        (GroupCount, "learned", lambda own: np.append(1.5, own[1:])),
        (GroupCount, "learned", lambda own: np.append(nan, own[1:])),
    ],
)
def test_a_damaged_feature_is_refused(every_kind, tmp_path, monkeypatch, kind, attribute, damage):
    sound = getattr(kind, attribute).fget
    with monkeypatch.context() as patch:
        patch.setattr(kind, attribute, property(lambda feature: damage(sound(feature))))
        every_kind.save(tmp_path / "model.gbm")
    with pytest.raises(gb.FileError):
        gb.load(tmp_path / "model.gbm")


@pytest.mark.parametrize("columns", [(0,), (0, 4), (0, 99), (0, 1, 2, 3)])
def test_arithmetic_on_the_wrong_columns_is_refused(every_kind, tmp_path, columns):
    wrong = Arithmetic(columns, "+" * (len(columns) - 1))
    features = tuple(wrong if isinstance(each, Arithmetic) else each for each in every_kind.features)
    replace(every_kind, features=features).save(tmp_path / "model.gbm")
    with pytest.raises(gb.FileError):
        gb.load(tmp_path / "model.gbm")


@pytest.mark.parametrize(
    ("signal", "kind", "names"),
    [
        ("ratio", "arithmetic", {"debt", "income"}),
        ("difference", "arithmetic", {"debt", "income"}),
        ("product of three", "arithmetic", {"debt", "income", "age"}),
        ("cross", "group statistic", {"shop", "item"}),
    ],
)
def test_the_search_finds_what_made_the_target_and_it_helps_on_new_rows(signal, kind, names):
    frame, new = loans(signal), loans(signal, seed=1)
    model, plain = gb.train(frame, "y"), gb.train(frame, "y", generated_features=0)
    assert (kind, names) in generated(model) and not generated(plain)
    assert model.score(new)["rmse"] < 0.9 * plain.score(new)["rmse"]


def test_the_setting_is_an_upper_limit():
    counts = [len(generated(gb.train(loans(), "y", n_estimators=1, generated_features=n))) for n in (1, 20)]
    assert counts[0] == 1 < counts[1] <= 20


def test_a_shuffled_target_seldom_gets_any_feature():
    """The search is a statistical test, which about one such table in twelve passes by chance."""
    counts = []
    for seed in range(12):
        frame = loans(seed=seed)
        y = np.random.default_rng(seed + 100).permutation(frame.y)
        counts.append(len(generated(gb.train(frame.assign(y=y > 0 if seed % 2 else y), "y", n_estimators=1))))
    assert sum(counts) <= 2


@pytest.mark.parametrize("roles", [{"group": "customer_id"}, {"ignored": "customer_id"}, None], ids=str)
def test_features_are_not_generated_to_recognise_repeated_customers(roles):
    """Each customer keeps one random target, which a cross or a ratio could only memorise."""

    def count(seed, **more):
        y = np.random.default_rng(seed + 100).normal(size=300)
        customers = loans(rows=300, seed=seed).assign(y=y, customer_id=range(300))
        panel = pd.concat([customers.assign(month=month) for month in range(8)], ignore_index=True)
        panel = panel if roles else panel.drop(columns="customer_id")
        return len(generated(gb.train(panel, "y", n_estimators=1, **roles or {}, **more)))

    counts = [count(seed) for seed in range(6)]
    assert max(counts) <= 1 and sum(counts) <= 2  # by chance, as for a shuffled target
    if roles is None:  # where the same customers come again, recognising them does help
        assert count(1, same_entities=True) > 1


@pytest.mark.parametrize(
    "barred", [{"ignored": ["income"]}, {"monotone_constraints": {"income": 1}}], ids=["ignored", "monotone"]
)
def test_no_feature_reads_an_ignored_or_constrained_column(barred):
    read = [names for _, names in generated(gb.train(loans(), "y", n_estimators=1, **barred))]
    assert {"shop", "item"} in read and not any("income" in names for names in read)


def assert_rises_with(column, model, after):
    """The trees after a round never fall as one column rises."""
    rows = (
        loans(rows=30, seed=2).loc[np.repeat(range(30), 40)].assign(**{column: [*np.linspace(1, 3, 40)] * 30})
    )
    steps = np.diff((model.predict_raw(rows) - model.predict_raw(rows, after)).reshape(30, 40))
    assert steps.min() > -1e-12 and steps.max() > 0


@pytest.mark.parametrize("column", ["debt", "income"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"grow_policy": "depthwise"}, {"grow_policy": "leafwise", "tree_method": "exact"}],
    ids=str,
)
def test_a_fork_that_adds_a_constraint_grows_monotone_trees_and_can_be_inspected(column, settings):
    run = finish(gb.Run(gb.prepare(loans(), gb.Roles("y"), gb.Split()), n_estimators=5, **settings))
    fork = finish(run.fork(3, n_estimators=25, monotone_constraints={column: 1}))
    assert any(column in names for names in columns_read(run.model()))
    assert columns_read(fork.model(), 4) and not any(
        column in names for names in columns_read(fork.model(), 4)
    )
    assert_rises_with(column, fork.model(), 3)

    def options_that_read_it(found):
        rules = ((option, option.rule) for option in found.options if option.rule.feature.is_generated)
        return [option for option, rule in rules if column in [source.name for source in rule.sources]]

    assert any(option.allowed for option in options_that_read_it(fork.inspect(3, 0)))
    assert options_that_read_it(fork.inspect(4, 0))
    for node in fork.model().tree(4).nodes[:12]:
        found = fork.inspect(4, node.index)
        assert not any(option.allowed or option.curve.allowed.any() for option in options_that_read_it(found))
        assert node.is_leaf or str(found.chosen.rule) == node.condition


def test_the_inspector_agrees_with_splits_on_generated_features():
    run = finish(gb.Run(gb.prepare(loans(), gb.Roles("y"), gb.Split()), n_estimators=3))
    nodes = [node for node in run.model().tree(3).nodes if node.rule and node.rule.feature.is_generated]
    assert {node.rule.feature.kind for node in nodes} == {"arithmetic", "group statistic"}
    for node in nodes:
        found = run.inspect(3, node.index)
        assert str(found.chosen.rule) == node.condition and found.chosen.offered and found.chosen.allowed
        assert found.chosen.node_gain == pytest.approx(node.gain, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("classes", [0, 3])
def test_any_number_of_threads_gives_one_model(classes):
    frame = loans(rows=6000)
    frame = frame.assign(y=pd.qcut(frame.y, classes, labels=[*"abc"])) if classes else frame
    first, other = (gb.train(frame, "y", n_estimators=5, n_jobs=threads) for threads in (1, 4))
    assert columns_read(first)
    pd.testing.assert_frame_equal(first.trees_to_dataframe(), other.trees_to_dataframe(), check_exact=True)


def test_continuing_on_the_same_rows_equals_training_at_once():
    frame, new = loans(), awkward()
    whole, first = (gb.train(frame, "y", n_estimators=rounds) for rounds in (12, 6))
    continued = gb.train(frame, start=first, n_estimators=6)
    assert_allclose(continued.predict(new), whole.predict(new), atol=1e-9)


def test_continuing_on_new_rows_keeps_the_old_trees_and_uses_the_same_features(tmp_path):
    first, new = gb.train(loans(), "y", n_estimators=10), loans(seed=2)
    later = loans(seed=1).astype({"shop": object}).replace({"shop": {"shop 0": "opened"}})
    gb.train(later, start=first, n_estimators=20).save(tmp_path / "model.gbm")
    continued = gb.load(tmp_path / "model.gbm")
    assert_array_equal(continued.predict(new, rounds=10), first.predict(new))
    assert {"shop", "item"} in columns_read(continued, 11) and {"debt", "income"} in columns_read(
        continued, 11
    )
    assert continued.score(new)["rmse"] < 0.8 * first.score(new)["rmse"]
    assert_rises_with(
        "debt", gb.train(later, start=first, n_estimators=20, monotone_constraints={"debt": 1}), 10
    )


def test_a_saved_run_reopens_with_its_features_and_goes_on_as_it_would_have(tmp_path, monkeypatch):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    plan = gb.Plan(gb.Table.read(tmp_path / "loans.csv"), {"y": "target"})
    run = gb.Run(plan.dataset(), n_estimators=12)
    run.advance(inf, until=5)
    gb.Project(plan, [gb.SavedRun.of(run, plan, "Run")]).save(tmp_path / "all.gbp")
    monkeypatch.setattr("glassboost.training.inner_choices.find_features", None)  # it must not search again
    back = gb.load_project(tmp_path / "all.gbp").runs[0].reopen()
    assert {kind for kind, _ in generated(back.model())} >= {"arithmetic", "group statistic"}
    assert back.inspect(4, 0).chosen.gain == run.inspect(4, 0).chosen.gain
    tables = (finish(each).model().trees_to_dataframe() for each in (back, run))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.mark.parametrize("operators", [*"-+*/", "-*", "+/", "*-", "//", "--", "/*"])
@pytest.mark.parametrize("columns", [(0, 1, 2), (3, 0, 1)])
def test_a_formula_column_has_the_values_of_the_feature(columns, operators):
    frame = awkward().drop(index=[3, 4]).rename(columns={"income": "net [pay], €", "age": "if"})
    frame["noise"] = pd.to_timedelta(frame.noise.round(2), "h")
    schema = gb.train(frame, "y", n_estimators=1).schema
    feature = Arithmetic(columns[: len(operators) + 1], operators)
    data = gb.prepare(
        frame, gb.Roles("y"), formulas={"kept": feature.formula(feature.sources(schema.columns))}
    )
    assert_array_equal(data.train.features["kept"], feature.values(schema.encode(frame)))


def test_a_weighted_sum_by_hand_and_as_a_formula():
    frame = pd.DataFrame({"a": [1.0, np.nan, np.inf], "b b": [4.0, 2.0, np.nan]})
    feature, sources = WeightedSum((0, 1), (2.0, -0.5), (10.0, 6.0)), Schema.learn(frame).columns
    assert feature.read(*frame.to_numpy().T).tolist() == [0, 19, 17]
    assert [feature.read_one(*row) for row in frame.to_numpy().tolist()] == [0, 19, 17]
    assert feature.name(sources) == "2 × a − 0.5 × b b"
    assert Shaping.learn(frame, {"f": feature.formula(sources)}).add_to(frame)["f"].tolist() == [0, 19, 17]


@pytest.mark.parametrize(("noise", "is_natural"), [(0.0, False), (0.15, True)])
def test_rows_that_repeat_by_nature_are_not_kept_together_within_training(noise, is_natural):
    rng = np.random.default_rng(0)
    cases = rng.integers(0, 150, 600)
    features, target = rng.normal(size=(150, 4))[cases], (cases % 2 == 0) ^ (rng.random(600) < noise)
    data = gb.prepare(pd.DataFrame(features).assign(y=target), gb.Roles("y"))
    train, held_out = inner_folds(data.train, gb.choose_settings(data), 5)[0]
    assert np.isin(cases[held_out], cases[train]).any() == is_natural
