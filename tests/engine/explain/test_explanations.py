"""Importances, dependence, waterfalls, errors and edits, against other libraries and brute force."""

from itertools import combinations
from math import factorial

import numpy as np
import pandas as pd
import pytest
import shap as shap_package
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import inspection
from sklearn.metrics import log_loss

import glassboost as gb
from glassboost.explain.encoded import PreparedRows
from glassboost.losses import LOSSES
from glassboost.settings import SETTINGS

FIXED = {"n_estimators": 25, "early_stopping_rounds": None, "max_depth": 3}


@pytest.fixture(scope="module")
def table():
    random, rows = np.random.default_rng(0), 900
    frame = pd.DataFrame(
        {
            "code": [f"K{number}" for number in range(rows)],
            "tenure": random.integers(0, 60, rows).astype(float),
            "fee": np.where(random.random(rows) < 0.1, np.nan, random.normal(50, 10, rows)),
            "noise": random.normal(size=rows),
            "plan": random.choice(["basic", "plus", "family"], rows, p=[0.5, 0.3, 0.2]),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
        }
    )
    signal = (frame.tenure - 30) / 15 * np.where(frame.plan == "basic", 1, -0.3) + frame.fee.fillna(70) / 20
    return frame.assign(y=signal + (frame.joined > "2021-03-01") + random.normal(0, 0.2, rows))


def fit(table, loss="squared_error", **more):
    """A model of any loss, and its table."""
    task, frame, roles = LOSSES[loss].task, table.copy(), {}
    random = np.random.default_rng(1)
    if task in ("binary", "multiclass"):
        frame["y"] = pd.qcut(
            table.y, 2 + (task == "multiclass"), ["a", "b", "c"][: 2 + (task == "multiclass")]
        )
    elif task == "count":
        frame["years"], roles = random.uniform(0.5, 2, len(frame)), {"exposure": "years"}
        frame["y"] = np.exp(table.y / 3) * frame.years
    elif loss == "cross_entropy":
        frame["y"] = table.y.rank(pct=True)
    elif task == "ranking":
        frame["query"], frame["y"], roles = frame.index // 10, pd.qcut(table.y, 4, False), {"group": "query"}
    elif task == "survival":
        frame["died"], frame["y"], roles = (
            random.random(len(frame)) < 0.7,
            np.exp(-table.y),
            {"event": "died"},
        )
    return gb.train(gb.prepare(frame, gb.Roles("y", **roles)), loss=loss, **FIXED | more), frame


@pytest.fixture(scope="module")
def model(table):
    return fit(table)[0]


def answers(model, rows, rounds=None, output=0):
    if model.classes is None:
        return model.predict(rows, rounds)
    return model.predict_proba(rows, rounds)[:, output if model.outputs > 1 else 1]


@pytest.mark.parametrize(("loss", "output"), [("squared_error", None), ("softmax", None), ("softmax", 2)])
def test_gain_splits_and_cover_are_sums_over_the_listed_nodes(table, loss, output):
    model, _ = fit(table, loss)
    wanted = pd.DataFrame(0.0, model.schema.names, ["gain", "splits", "cover"])
    for round in range(1, 11):
        for each in range(model.outputs) if output is None else [output]:
            for node in model.tree(round, each).nodes:
                if not node.is_leaf:
                    wanted.loc[node.column] += np.array([node.gain, 1, node.rows])
    assert_allclose(gb.importances(model, rounds=10, output=output), wanted)


def test_permutation_agrees_with_scikit_learn(table):
    X, y = table[["tenure", "fee", "noise"]], table.y > table.y.median()
    estimator = gb.GlassboostClassifier(**FIXED).fit(X, y)
    theirs = inspection.permutation_importance(
        estimator, X, y, scoring="neg_log_loss", n_repeats=40, random_state=0
    )
    ours = gb.permutation_importance(estimator.model_, X.assign(**{estimator.model_.target: y}), repeats=40)
    assert_allclose(ours["mean"], theirs.importances_mean, rtol=0.06, atol=5e-4)


def test_permutation_is_the_weighted_rise_in_loss(table):
    frame = table.assign(y=pd.qcut(table.y, 3, False), w=np.arange(len(table)) % 3 + 1)
    model = gb.train(gb.prepare(frame, gb.Roles("y", weight="w")), loss="softmax", **FIXED)
    shuffled = frame.assign(plan=frame.plan.to_numpy()[np.random.default_rng(5).permutation(len(frame))])
    before, after = (
        log_loss(frame.y, model.predict_proba(each, 9), sample_weight=frame.w) for each in (frame, shuffled)
    )
    found = gb.permutation_importance(model, frame, rounds=9, columns=["plan"], repeats=1, seed=5)
    assert found.loc["plan", "mean"] == pytest.approx(after - before, rel=1e-6)


def test_gain_credits_noise_that_permutation_on_new_rows_does_not(table):
    model = gb.train(table[:450], "y", n_estimators=200, early_stopping_rounds=None, min_child_samples=1)
    found = gb.importances(model, table[450:])
    assert found.splits["noise"] > found.splits["plan"] / 2
    assert found.permutation["noise"] < found.permutation["plan"] / 50
    assert not found.loc["code"].any()


def test_a_sample_for_ranking_keeps_whole_groups(table):
    model, frame = fit(table, "lambdamart")
    assert gb.permutation_importance(model, frame, most_rows=95).attrs["rows"] == 100


def test_shap_importance_is_what_the_shap_package_draws_as_bars(model, table):
    shap = model.shap(table)
    assert_allclose(gb.shap_importance(shap), shap.to_explanation().abs.mean(0).values)


@pytest.mark.parametrize("estimator", [gb.GlassboostRegressor, gb.GlassboostClassifier])
def test_partial_dependence_agrees_with_scikit_learn(table, estimator):
    X = table[["tenure", "fee", "noise"]].to_numpy()
    fitted = estimator(**FIXED).fit(X, table.y if estimator is gb.GlassboostRegressor else table.y > 3)
    theirs = inspection.partial_dependence(fitted, X, [0], kind="both", grid_resolution=12)
    ours = gb.partial_dependence(fitted.model_, X, "x0", values=theirs.grid_values[0])
    assert_allclose(ours.individual, theirs.individual[0])
    assert_allclose(ours.average, theirs.average[0])
    as_sparse = gb.partial_dependence(fitted.model_, sparse.csr_array(X), "x0", values=ours.grid)
    assert_allclose(as_sparse.average, ours.average)


@pytest.mark.parametrize("column", ["plan", "joined", "fee"])
def test_each_line_is_the_prediction_with_that_value_put_in(table, column):
    model, frame = fit(table, "softmax")
    curves = gb.partial_dependence(model, frame[:80], column, points=8, rounds=12, output=2)
    assert curves.unit == "probability of c" and 3 <= len(curves.grid) <= 9
    assert (curves.labels[-1] == "missing") == (column == "fee")
    for place, words in enumerate(curves.labels):
        value = {"plan": str, "joined": pd.Timestamp}.get(column, lambda _, at=place: curves.grid[at])(words)
        assert_allclose(
            curves.individual[:, place], answers(model, frame[:80].assign(**{column: value}), 12, 2)
        )


def test_partial_dependence_is_averaged_by_the_weight_role_and_by_no_other_column(table):
    frame = table.rename(columns={"tenure": "weight"}).assign(share=np.arange(len(table)) % 7 + 1)
    plain = gb.partial_dependence(gb.train(frame, "y", **FIXED), frame, "fee")
    assert_allclose(plain.average, plain.individual.mean(axis=0))
    data = gb.prepare(frame, gb.Roles("y", weight="share"))
    model = gb.train(data, **FIXED)
    for rows, weights in (
        (data.train, frame.share),
        (frame, frame.share),
        (frame.drop(columns="share"), None),
    ):
        curves = gb.partial_dependence(model, rows, "fee")
        assert_allclose(curves.average, np.average(curves.individual, axis=0, weights=weights))


def test_the_strongest_interaction_is_the_planted_one(model, table):
    shap = model.shap(table)
    assert gb.strongest_interaction(model, shap, "tenure") == "plan"
    assert gb.strongest_interaction(model, shap, "plan") == "tenure"


@pytest.mark.parametrize("seed", range(4))
def test_the_strongest_interaction_agrees_with_the_shap_package(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(1500, 6))
    y = X[:, 0] * X[:, 1 + seed] + 2 * X[:, 5]
    model = gb.GlassboostRegressor(n_estimators=80, early_stopping_rounds=None).fit(X, y).model_
    shap = model.shap(X)
    theirs = shap_package.utils.approximate_interactions(0, shap.values, X)[0]
    assert gb.strongest_interaction(model, shap, "x0") == f"x{theirs}" == f"x{1 + seed}"


def test_a_column_that_only_restates_a_category_does_not_interact_with_it():
    random = np.random.default_rng(0)
    town = random.integers(0, 40, 2000)
    frame = pd.DataFrame({"town": [f"t{each}" for each in town], "miles": town * 7 % 40})
    model = gb.train(frame.assign(y=np.sin(town) + frame.miles / 20), "y", **FIXED)
    assert gb.strongest_interaction(model, model.shap(frame), "town") is None


def test_stumps_have_no_interactions(table):
    model, _ = fit(table, max_depth=1, n_estimators=150)
    shap = model.shap(table)
    assert [gb.strongest_interaction(model, shap, name) for name in model.schema.names[1:]] == [None] * 5


def test_a_waterfall_holds_shapley_values_by_their_definition():
    """On a full grid of values, a tree's own row counts give the exact conditional means."""
    frame = pd.MultiIndex.from_product([range(4)] * 3, names=list("abc")).to_frame(index=False)
    frame = frame.assign(y=frame.a * frame.b + (frame.c > 1) * frame.a + frame.c)
    model = gb.train(frame, "y", loss="squared_error", min_child_samples=1, subsample=1.0, **FIXED)
    row = frame.iloc[[27]]

    def mean_given(names):
        return model.predict(frame.assign(**{name: row[name].item() for name in names})).mean()

    fall = gb.waterfall(model, row)
    assert fall.base == pytest.approx(mean_given(""))
    for step in fall.steps:
        name = step.column.name
        groups = [known for size in range(3) for known in combinations("abc".replace(name, ""), size)]
        weights = [factorial(len(known)) * factorial(2 - len(known)) / 6 for known in groups]
        gains = [mean_given([*known, name]) - mean_given(known) for known in groups]
        assert step.effect == pytest.approx(np.dot(weights, gains))
    assert sorted(step.label for step in fall.steps) == ["a = 1", "b = 2", "c = 3"]


# A random forest has a single round.
CASES = [(loss, {}) for loss in LOSSES] + [
    ("log_loss", {"preset": name}) for name in SETTINGS["preset"].choices if name != "random_forest"
]


@pytest.mark.parametrize(("loss", "more"), CASES)
def test_every_call_agrees_with_the_prediction_at_a_round(table, loss, more):
    model, frame = fit(table, loss, **more)
    row, output = frame.iloc[[3]], model.outputs - 1
    by_round = gb.prediction_by_round(model, row, output=output)
    for rounds in (0, 7, 25):
        fall = gb.waterfall(model, row, rounds=rounds, output=output)
        wanted = answers(model, row, rounds, output)[0]
        assert fall.base + sum(step.effect for step in fall.steps) == pytest.approx(fall.raw)
        assert (fall.prediction, by_round[rounds]) == pytest.approx((wanted, wanted))
        own = gb.partial_dependence(model, row, "tenure", rounds=rounds, output=output)
        assert own.average == pytest.approx([wanted])
    assert ("years" in [step.column.name for step in fall.steps]) == ("years" in frame)
    assert fall.base == pytest.approx(gb.waterfall(model, frame.iloc[[9]], output=output).base)
    assert gb.importances(model, frame).loc["tenure"].min() > 0
    worst = gb.largest_errors(model, frame, 5)
    assert worst.error.is_monotonic_decreasing and worst.error.min() > 0
    assert_array_equal(worst.predicted, model.predict(frame.iloc[worst.row]))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 80)), min_size=1, max_size=8))
def test_kept_sums_give_the_shap_values_of_any_round_of_a_run_or_its_fork(forked, visits):
    rows, models = forked
    for which, rounds in visits:
        found, wanted = rows.shap(models[which], rounds), models[which].shap(rows.table, rounds)
        assert_allclose(found.values, wanted.values, atol=1e-10)
        assert_allclose(found.base_values, wanted.base_values, atol=1e-10)


@pytest.fixture(scope="module")
def forked(table):
    run = gb.Run(gb.prepare(table, gb.Roles("y")), **FIXED | {"n_estimators": 80})
    list(run)
    list(fork := run.fork(20, learning_rate=0.3))
    return PreparedRows.of(run.model(), table), (run.model(), fork.model())


def test_largest_errors_by_hand(model, table):
    holed = table.assign(y=table.y.mask(table.index < 100))
    worst = gb.largest_errors(model, holed, 8, rounds=5)
    wanted = (holed.y - model.predict(holed, 5)).abs().nlargest(8)
    assert_array_equal(worst.row, wanted.index)
    assert_allclose(worst.error, wanted)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_class_error_is_what_the_true_class_did_not_get(table, positive):
    frame = table.assign(y=np.where(table.y > 3, "yes", "no"))
    model = gb.train(gb.prepare(frame, gb.Roles("y", positive_class=positive)), **FIXED)
    wrong = model.predict_proba(frame)[np.arange(len(frame)), (frame.y == "no").astype(int)]
    assert_allclose(gb.largest_errors(model, frame, 10).error, np.sort(wrong)[::-1][:10])
    assert gb.waterfall(model, frame[:1]).scale.unit == f"probability of {positive}"


def test_survival_errors_are_deviance_residuals(table):
    model, frame = fit(table, "cox")
    risk, time, died = model.predict(frame), frame.y.to_numpy(), frame.died.to_numpy()
    hazards = died / np.array([risk[time >= each].sum() for each in time])
    expected = risk * np.array([hazards[time <= each].sum() for each in time])
    deviance = np.sqrt(2 * (expected - died - died * np.log(np.where(died, expected, 1))))
    assert_allclose(gb.largest_errors(model, frame, 10).error, np.sort(deviance)[::-1][:10], rtol=1e-6)


def test_a_ranking_error_counts_places(table):
    model, frame = fit(table, "lambdamart")
    query = frame[:10].assign(score=model.predict(frame[:10])).sort_values("score").drop_duplicates("score")
    in_order = query.assign(y=np.arange(len(query)) // 3)
    assert not gb.largest_errors(model, in_order).error.any()
    worst = gb.largest_errors(model, in_order.assign(y=[4] + [0] * (len(query) - 1)), 1)
    assert (worst.row[0], worst.error[0]) == (0, len(query) - 1)


def test_edits_are_read_as_the_column_is_and_leave_the_table_alone(model, table):
    before, edits = table.copy(), {"Tenure": "12.5", "fee": "", "plan": "PLUS", "joined": "2022-02-03"}
    edited = gb.what_if(model, table.iloc[[0]], edits)
    by_hand = table[:1].assign(tenure=12.5, fee=np.nan, plan="plus", joined=pd.Timestamp("2022-02-03"))
    assert model.predict(edited) == model.predict(by_hand)
    labels = {"tenure = 12.5", "fee = missing", "plan = plus", "joined = 2022-02-03"}
    assert labels < {step.label for step in gb.waterfall(model, edited).steps}
    assert np.isfinite(model.predict(gb.what_if(model, table, {"plan": None, "joined": None}))).all()
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"tenure": "long"}, "must hold numbers"),
        ({"plan": "gold"}, "but not 'gold'"),
        ({"joined": "soon"}, "must hold dates"),
        ({"code": "K1"}, "does not read"),
        ({"size": 1}, "size"),
    ],
)
def test_a_wrong_edit_is_named(model, table, edits, words):
    with pytest.raises(gb.DataError, match=words):
        gb.what_if(model, table[:1], edits)


def test_twice_the_exposure_is_twice_the_count(table):
    model, frame = fit(table, "poisson")
    one, two = (gb.waterfall(model, gb.what_if(model, frame[:1], {"years": each})) for each in ("1", "2"))
    assert two.prediction == pytest.approx(2 * one.prediction)
    with pytest.raises(gb.DataError, match="above 0"):
        gb.what_if(model, frame[:1], {"years": "0"})


def test_wrong_questions_are_refused(model, table):
    with pytest.raises(gb.DataError, match="one row"):
        gb.waterfall(model, table)
    with pytest.raises(gb.DataError, match="no rows"):
        gb.partial_dependence(model, table[:0], "fee")
    with pytest.raises(gb.SettingError, match="output"):
        gb.importances(model, output=1)
    with pytest.raises(gb.DataError, match="'y'"):
        gb.largest_errors(model, table.drop(columns="y"))


def test_an_unseen_category_keeps_its_name(model, table):
    assert "plan = gold (unseen)" in [
        step.label for step in gb.waterfall(model, table[:1].assign(plan="gold")).steps
    ]


def test_rows_are_found_by_id_before_number():
    frame = pd.DataFrame({"key": [30, 1, 20], "code": ["a7", "B8", "b9"]})
    found = [gb.find_row(frame, each, ["key", "code"]) for each in ("1", "#1", "row 3", " b8 ", "20", "3")]
    assert found == [1, 0, 2, 1, 2, 2]
    with pytest.raises(gb.DataError, match="from 1 to 3"):
        gb.find_row(frame, "4", ["key"])
