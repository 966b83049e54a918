"""Sampling, bundling, sparse input, the ordered methods and constraints."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import glassboost as gb
from glassboost.data.arrays import make_subset
from glassboost.kernels.table import SPARSE
from glassboost.losses import LOSSES
from glassboost.settings import PRESETS, Settings
from glassboost.training.python_steps import one_side_sample
from glassboost.training.statistics import ordered_statistics


def run_on(X, y, **settings):
    return gb.Run(gb.Dataset(gb.Roles("y"), make_subset(X, y)), **settings)


@pytest.mark.parametrize("policy", ["depthwise", "symmetric"])
def test_bundling_changes_no_prediction(policy):
    rng, rows = np.random.default_rng(0), 20_000
    dummies = np.eye(30)[rng.integers(0, 30, rows)] * rng.integers(1, 4, (rows, 1))
    small = rng.choice([0, 1, 2, np.nan], (rows, 9))
    X = np.column_stack([dummies, small, rng.normal(size=(rows, 2))])
    y = np.nan_to_num(X, nan=-1) @ rng.normal(size=X.shape[1])
    runs = [
        run_on(
            X,
            y,
            n_estimators=10,
            colsample_bytree=0.7,
            grow_policy=policy,
            bundle_columns=on,
            generated_features=0,
        )
        for on in (True, False)
    ]
    bundled, plain = (list(run)[-1].model() for run in runs)
    assert [len(set(run.rows.binned.table.byte_of)) for run in runs] == [6, 41]
    assert_array_equal(bundled.predict(X), plain.predict(X))


@pytest.mark.parametrize("density", [0.02, 0.4])
@pytest.mark.parametrize(
    "settings", [{}, {"grow_policy": "depthwise"}, {"preset": "lightgbm", "subsample": 0.7}]
)
def test_sparse_input_gives_the_dense_model(density, settings):
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        (3000, 60), density=density, rng=rng, data_sampler=lambda size: rng.normal(size=size).round(1)
    )
    X.data[::17] = np.nan
    dense = X.toarray()
    y = np.nan_to_num(dense, nan=2) @ rng.normal(size=60)
    fits = [
        gb.GlassboostRegressor(n_estimators=10, generated_features=0, **settings).fit(a, y, eval_set=[(b, y)])
        for a, b in ((X, pd.DataFrame(dense)), (dense, X))
    ]
    for rows in (X, dense):
        assert_array_equal(fits[0].predict(rows), fits[1].predict(dense))
    assert_allclose(fits[0].model_.history.validation_loss, fits[0].model_.history.train_loss)
    assert_array_equal(fits[0].model_.shap(X).values, fits[1].model_.shap(dense).values)


def test_sparse_input_is_never_made_dense():
    X = sparse.random_array((50_000, 20_000), density=2e-4, rng=0, format="csr")
    X.data[:] = 1
    y = X[:, :50].sum(axis=1)
    list(run_on(X[:2000], X[:2000].sum(axis=1), n_estimators=1))
    tracemalloc.start()
    run = list(run_on(X, y, n_estimators=3, max_depth=3, loss="squared_error"))[-1]
    predicted = run.model().predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.rows.binned.layout == SPARSE
    assert peak < 50_000 * 20_000 / 5
    assert np.corrcoef(predicted, y)[0, 1] > 0.2


def test_goss_keeps_the_large_gradients_and_reweights_a_draw_of_the_rest():
    sizes = np.random.default_rng(0).permutation(1000).astype(float)
    factors = one_side_sample(sizes, Settings(top_rate=0.2, other_rate=0.1), round=3)
    assert (factors[sizes >= 800] == 1).all()
    assert dict(zip(*np.unique(factors[sizes < 800], return_counts=True), strict=True)) == {0: 700, 8: 100}
    tied = one_side_sample(np.ones(1000), Settings(top_rate=0.2, other_rate=0.1), round=3)
    assert (tied[:500] == 1).sum() == pytest.approx(100, abs=25)


def test_goss_grows_on_the_reweighted_rows(mixed_table):
    model = gb.train(mixed_table(1000), "y", n_estimators=40, sampling="goss", max_depth=3, learning_rate=0.1)
    assert model.tree(1).nodes[0].H == 200 + 100 * 8
    assert model.history.train_loss[-1] < model.history.train_loss[0] / 3


def test_ordered_statistics_by_hand():
    codes, g = np.array([0, 1, 0, 0, np.nan]), np.array([-2.0, 4, -1, 6, -8])
    [(values, table)] = ordered_statistics(
        codes, 2, np.stack([g, np.ones(5)], -1)[None], np.array([2, 0, 1, 3, 4])
    )
    assert_allclose(values, [1 / 2, 0, 0, 3 / 3, 0])
    assert_allclose(table, [-3 / 4, -4 / 2, 8 / 2, 0])


def test_ordered_statistics_do_not_leak_where_plain_means_do():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"shop": rng.integers(0, 2000, 6000).astype(str), "y": rng.normal(size=6000)})
    train, held = frame[:4000], frame[4000:]
    means = train.groupby("shop").y.mean()
    naive = [part.assign(shop=part.shop.map(means)) for part in (train, held)]
    settings = {"n_estimators": 40, "max_depth": 2, "learning_rate": 0.1}
    leaky = gb.train(naive[0], "y", validation=naive[1], **settings).history
    honest = gb.train(train, "y", validation=held, categories="statistics", **settings).history
    assert leaky.train_loss[-1] < 0.7 * leaky.train_loss[0]
    assert leaky.validation_loss[-1] > 1.3 * leaky.validation_loss[0]
    assert honest.train_loss[-1] > 0.97 * honest.train_loss[0]
    assert honest.validation_loss[-1] < 1.03 * honest.validation_loss[0]


def test_ordered_gradients_have_not_seen_their_own_rows():
    """On noise, with a leaf for each pair of rows, residuals shrink only under a model that saw the row."""
    X, y = np.arange(500.0)[:, None] // 2, np.random.default_rng(0).normal(size=500)
    settings = {
        "preset": "xgboost",
        "n_estimators": 9,
        "learning_rate": 0.5,
        "max_depth": 60,
        "reg_lambda": 0,
    }
    spreads = {}
    for ordered in (False, True):
        state = list(run_on(X, y, ordered_boosting=ordered, first_order=True, **settings))[-1]._backend
        state.python_steps.write_split_gradients()
        spreads[ordered] = state.booster.split_gradients[0, :500, 0].std() / y.std()
    assert spreads[False] < 0.8
    assert spreads[True] > 1


@pytest.mark.parametrize("categories", ["mixed", "sets", "statistics"])
def test_tens_of_thousands_of_categories(categories):
    rng = np.random.default_rng(0)
    effect, level = rng.normal(size=20_000), rng.integers(0, 20_000, 160_000)
    frame = pd.DataFrame({"item": pd.Categorical(level), "y": effect[level] + rng.normal(size=160_000) / 3})
    model = gb.train(
        frame[:140_000], "y", n_estimators=30, learning_rate=0.2, max_depth=4, categories=categories
    )
    assert np.corrcoef(model.predict(frame[140_000:]), frame.y[140_000:])[0, 1] > 0.9


def test_a_column_of_nearly_unique_text_does_no_harm(mixed_table):
    frame, rng = mixed_table(4000), np.random.default_rng(0)
    noisy = frame.assign(ticket=rng.integers(0, 20_000, 4000).astype(str), id=[f"r{n}" for n in range(4000)])
    models = [gb.train(table[:3000], "y") for table in (frame, noisy)]
    plain, with_ids = (np.std(model.predict(noisy[3000:]) - frame.y[3000:]) for model in models)
    assert with_ids < 1.04 * plain
    assert "id" not in set(models[1].trees_to_dataframe().column)


@given(
    seed=st.integers(0, 10**6),
    preset=st.sampled_from(list(PRESETS)),
    loss=st.sampled_from(["squared_error", "absolute_error", "log_loss"]),
    direction=st.sampled_from([-1, 1]),
)
def test_monotone_constraints_hold(seed, preset, loss, direction):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=[*"abc"]).mask(rng.random((300, 3)) < 0.1)
    y = (np.sin(3 * frame.a) * frame.c + direction * frame.a / 2).fillna(1) + rng.normal(size=300)
    model = gb.train(
        frame.assign(y=y > 0 if loss == "log_loss" else y),
        "y",
        preset=preset,
        loss=loss,
        n_estimators=1 if preset == "random_forest" else 8,
        max_depth=5,
        monotone_constraints={"a": direction, "b": -direction},
    )
    for name, sign in (("a", direction), ("b", -direction)):
        sweep = frame.loc[frame.index[:40].repeat(60)].assign(**{name: np.tile(np.linspace(-3, 3, 60), 40)})
        assert (sign * np.diff(model.predict_raw(sweep).reshape(40, 60)) >= -1e-12).all()
    assert model.split_gains()[:, 0].any()


OPTIONS = [
    *({"preset": name} for name in PRESETS),
    *({"loss": name} for name in LOSSES),
    {"grow_policy": "depthwise"},
    {"grow_policy": "leafwise"},
    {"max_leaves": 5},
    {"max_depth": None},
    {"tree_method": "exact"},
    {"max_bin": 400},
    {"first_order": True},
    {"ordered_boosting": True},
    {"sampling": "goss"},
    {"subsample": 0.6},
    {"subsample_freq": 2},
    {"colsample_bytree": 0.6},
    {"colsample_bylevel": 0.6},
    {"colsample_bynode": 0.6},
    {"categories": "statistics"},
    {"categories": "sets"},
    {"monotone_constraints": {"size": 1}},
    {"interaction_constraints": [["size", 2]]},
    {"min_child_samples": 9},
    {"reg_alpha": 0.1},
    {"max_delta_step": 0.5},
    {"class_weight": "balanced"},
    {"eval_metric": "auc"},
]


def test_every_pair_of_options_trains_or_is_refused_with_a_reason(table_for, tmp_path):
    datasets, trained = {}, 0
    for loss in LOSSES:
        frame, roles = table_for(loss, 300)
        frame["w"] = np.linspace(0.5, 2, 300)
        datasets[loss] = gb.prepare(frame, gb.Roles("y", weight="w", **roles), gb.Split(), loss=loss)
    for first, second in combinations(OPTIONS, 2):
        if first.keys() == second.keys():
            continue
        length = {"n_bags": 5} if first == {"preset": "random_forest"} else {"n_estimators": 4}
        length |= {"n_bags": 2} if first == {"preset": "best"} else {}
        settings = {"loss": "log_loss"} | length | first | second
        dataset = datasets[settings["loss"]]
        try:
            model = gb.train(dataset, **settings)
        except gb.SettingError as error:
            assert any(name in str(error) for name in settings if name != "loss"), settings
            continue
        held, trained = dataset.validation, trained + 1
        before, after = model.history.train_loss[[0, -1]]
        if model.settings.bagging == "subsamples":  # one deep tree may do worse than a constant
            before, after = (each.score(dataset.train)["loss"] for each in (model.up_to(0), model))
        assert after < before, settings
        shap = model.shap(held)
        assert_allclose(
            shap.values.sum(axis=1) + shap.base_values,
            model.predict_raw(held),
            atol=1e-9,
            err_msg=str(settings),
        )
        if "class_weight" not in settings:
            assert model.score(held)["loss"] == pytest.approx(model.history.validation_loss[-1]), settings
        model.save(tmp_path / "m.gbm")
        assert_array_equal(gb.load(tmp_path / "m.gbm").predict(held), model.predict(held))
    assert trained > 600


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("settings", [{}, {"subsample": 0.6, "min_child_samples": 9}])
def test_keeping_g_alone_changes_nothing(monkeypatch, classes, settings):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(5003, 11))
    y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    y = pd.qcut(y, classes, labels=list("abcde"[:classes])) if classes else y
    both = list(run_on(X, y, n_estimators=6, **settings))[-1]
    seen = both.inspect(6, 1)
    monkeypatch.setattr("glassboost.training.booster_state.MANY_SCORES", 0)
    alone = list(run_on(X, y, n_estimators=6, **settings))[-1]
    assert [run._backend.training.loss_state.width for run in (both, alone)] == [2, 1]
    pd.testing.assert_frame_equal(
        alone.model().trees_to_dataframe(), both.model().trees_to_dataframe(), check_exact=True
    )
    assert [each.gain for each in alone.inspect(6, 1).options] == [each.gain for each in seen.options]


@pytest.mark.parametrize("density", [0.02, 1])
@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 11},
        {"max_depth": 9, "grow_policy": "symmetric"},
        {"max_leaves": 200, "max_depth": None, "subsample": 0.5},
    ],
)
def test_deep_trees_count_and_score_every_row_as_prediction_does(density, settings):
    X = sparse.random_array((7000, 60), density=density, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=60)
    model = list(run_on(X, y, n_estimators=3, min_child_weight=0, preset="xgboost", **settings))[-1].model()
    assert model.history.train_loss[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2, rel=1e-12)
    leaves = model.trees_to_dataframe().query("round == 1 and is_leaf")
    assert density < 1 or len(leaves) > 128
    assert leaves["rows"] @ leaves["value"] == pytest.approx(
        (model.predict_raw(X, rounds=1) - y.mean()).sum()
    )


@pytest.mark.parametrize("is_ordered", [False, True])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("shift", [5, -5])
@pytest.mark.parametrize(
    "settings",
    [{}, {"grow_policy": "depthwise"}, {"tree_method": "exact"}, {"loss": "absolute_error"}],
    ids=str,
)
def test_missing_values_may_go_against_a_constraint(is_ordered, direction, shift, settings):
    rng = np.random.default_rng(0)
    x, z = rng.integers(0, 8, 2000), rng.normal(size=2000)
    is_missing = rng.random(2000) < 0.3
    frame = pd.DataFrame({"x": np.where(is_missing, np.nan, x), "z": z})
    frame["y"] = z + np.where(is_missing, shift, direction * x / 8)
    grid = pd.DataFrame({"x": np.tile(np.arange(8.0), 50), "z": np.repeat(z[:50], 8)})
    if is_ordered:
        frame, grid = (
            each.astype({"x": pd.CategoricalDtype(np.arange(8.0), ordered=True)}) for each in (frame, grid)
        )
    model = gb.train(frame, "y", monotone_constraints={"x": direction}, n_estimators=120, **settings)
    assert np.abs(model.predict(frame) - frame.y).mean() < 0.1
    assert (direction * np.diff(model.predict(grid).reshape(50, 8)) >= -1e-9).all()
