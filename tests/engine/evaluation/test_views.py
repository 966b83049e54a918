import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn import metrics

import glassboost as gb
from glassboost.evaluation.segments import segment
from glassboost.losses import LOSSES
from glassboost.metrics import METRICS


def test_curves_are_scikit_learns(judged):
    _, data, model, evaluation = judged("softmax")
    held = data.validation
    y, chances, w = held.target == model.classes[1], model.predict_proba(held)[:, 1], held.weight
    false_rate, true_rate, _ = metrics.roc_curve(y, chances, sample_weight=w, drop_intermediate=False)
    roc, gains = evaluation.view("roc", 1), evaluation.view("gains", 1)
    assert approx(np.array([false_rate, true_rate])) == roc[["false_positive_rate", "recall"]].to_numpy().T
    precision, recall, _ = metrics.precision_recall_curve(y, chances, sample_weight=w)
    ours = evaluation.view("precision_recall", 1)[::-1]
    assert approx(np.array([precision, recall])[:, :-1]) == ours[["precision", "recall"]].to_numpy().T
    assert evaluation.view("ks", 1).gap.max() == approx(np.abs(true_rate - false_rate).max())
    flagged = chances > gains.cutoff[5]
    assert gains.flagged[5] == approx(np.average(flagged, weights=w))
    assert gains.recall[5] == approx(np.average(flagged[y], weights=w[y]))
    lift = evaluation.view("lift", 1)
    assert lift.lift.to_numpy() == approx(np.interp(lift.flagged, gains.flagged, gains.recall) / lift.flagged)
    assert evaluation.view("probabilities", 1)[["positive", "negative"]].sum().tolist() == approx([1, 1])


@pytest.mark.parametrize("loss", ["log_loss", "squared_error", "poisson"])
def test_calibration_gives_the_means_of_rows_in_order_of_their_prediction(judged, loss):
    _, data, model, evaluation = judged(loss)
    held, table = data.validation, evaluation.view("calibration")
    y, said = held.target, model.predict(held)
    y, said = (y == "yes", model.predict_proba(held)[:, 1]) if loss == "log_loss" else (y, said)
    size = np.ones(len(y)) if held.exposure is None else held.exposure
    bins = np.split(np.argsort(said / size), table.rows.cumsum()[:-1])
    assert table.rows.sum() == len(y) and 5 < len(table) <= 10
    for name, values in (("predicted", said), ("actual", y)):
        assert table[name].tolist() == approx(
            [values[b] @ held.weight[b] / (size[b] @ held.weight[b]) for b in bins]
        )


def test_bias_has_the_sign_of_the_residual_charts(judged):
    frame, _, model, _ = judged("squared_error")
    rows = frame[:300].assign(y=frame.y + 5, w=1.0)  # so the model predicts too little
    evaluation = gb.evaluate(model, rows)
    bias, spread = evaluation.scores(0).value.bias, evaluation.view("spread")
    assert bias == approx((rows.y - model.predict(rows)).mean()) and bias > 4
    assert evaluation.view("residuals").residual.mean() == approx(bias)
    assert spread["from"][spread.model.argmax()] > 0


@pytest.mark.parametrize(
    ("settings", "level"), [({"loss": "quantile", "quantile": 0.8}, 0.8), ({"loss": "absolute_error"}, 0.5)]
)
def test_a_quantile_is_calibrated_against_that_quantile(judged, settings, level):
    _, data, model, evaluation = judged(**settings)
    held, table = data.validation, evaluation.view("calibration")
    said = model.predict(held)
    for rows, found in zip(
        np.split(np.argsort(said), table.rows.cumsum()[:-1]), table.itertuples(), strict=True
    ):
        weights = held.weight[rows]
        shortfall = np.quantile((held.target - said)[rows], level, weights=weights, method="inverted_cdf")
        assert found.actual == approx(np.average(said[rows], weights=weights) + shortfall)


def test_a_true_quantile_lies_on_the_diagonal():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 30, 12_000)})
    frame["y"] = 3 * frame.x + random.normal(size=len(frame))
    model = gb.train(
        frame[:6000], "y", loss="quantile", quantile=0.9, n_estimators=150, learning_rate=0.5, max_depth=5
    )
    table = gb.evaluate(model, frame[6000:]).view("calibration")
    # The mean target is 1.28 lower, and the targets' own quantile within a bin is over 2 higher.
    assert table.actual.to_numpy() == approx(table.predicted.to_numpy(), abs=0.3)


def test_survival_views_match_scipy_and_sums_by_hand(judged):
    frame, _, model, _ = judged("cox")
    rows = frame[:500].assign(w=1.0)
    time, event, risk = rows.y.to_numpy(), rows.died.to_numpy(), model.predict_raw(rows)
    evaluation = gb.evaluate(model, rows)
    curves, estimate = (
        evaluation.view("survival"),
        stats.ecdf(stats.CensoredData.right_censored(time, ~event)),
    )
    assert curves["all"].to_numpy() == approx(estimate.sf.evaluate(curves.time))
    assert curves.iloc[10].highest < curves.iloc[10]["all"] < curves.iloc[10].lowest

    # Censoring is estimated with a time's events put first, and read just before each event.
    watched = stats.ecdf(stats.CensoredData.right_censored(time - event / 2, event)).sf.evaluate(time - 0.25)
    for at, auc in evaluation.view("auc_by_time").to_numpy()[::5]:
        known = event | (time > at)
        weights = np.where(time <= at, 1 / np.maximum(watched, 1e-9), 1)[known]
        assert auc == approx(metrics.roc_auc_score(time[known] <= at, risk[known], sample_weight=weights))
    hazard = (event / ((time >= time[:, None]) @ np.exp(risk))) @ (time[:, None] <= time)
    table = evaluation.view("calibration")
    top = np.argsort(risk)[-table.rows.iloc[-1] :]
    assert table.actual.iloc[-1] == approx(event[top].sum() / hazard[top].sum())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("loss", LOSSES)
def test_every_loss_has_its_views_even_on_one_row(judged, loss):
    frame, _, model, evaluation = judged(loss)
    for name in evaluation.view_names:
        assert evaluation.view(name).notna().any().all()
    for rows in (frame[:1], frame[:3]):
        few = gb.evaluate(model.up_to(0), rows)
        assert len(few.scores()) == len(few.score_names) and all(
            len(few.view(name)) for name in few.view_names
        )


def test_a_long_curve_is_thinned_but_keeps_its_area():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(6000, 3)), columns=list("abc"))
    frame["y"] = frame.sum(axis=1) + random.normal(size=6000) > 0
    evaluation = gb.evaluate(gb.train(frame[:1000], "y", n_estimators=30), frame[1000:])
    roc, scores = evaluation.view("roc"), evaluation.scores(0).value
    assert len(roc) < 410 and metrics.auc(roc.false_positive_rate, roc.recall) == approx(scores.auc, abs=1e-3)
    assert evaluation.view("ks").gap.max() == approx(scores.ks)


@pytest.mark.parametrize("costs", [(1, 1), (1, 6), (4, 1), (1, 1e6), (1e6, 1)])
def test_the_cheapest_cutoff_beats_every_other_and_is_saved(judged, costs, tmp_path):
    frame, data, model, _ = judged("log_loss")
    held = data.validation
    y, chances = held.target == "yes", model.predict_proba(held)[:, 1]

    def cost(said):
        return np.average(costs[0] * (said & ~y) + costs[1] * (y & ~said), weights=held.weight)

    gb.choose_cutoff(model, held, costs).save(tmp_path / "m.gbm")
    chosen = gb.load(tmp_path / "m.gbm")
    assert cost(chosen.predict(held) == "yes") == approx(min(cost(chances > each) for each in [0, *chances]))
    assert chosen.costs == costs and chosen.up_to(2).cutoff == chosen.cutoff
    assert gb.choose_cutoff(model, frame, costs).cutoff == chosen.cutoff  # only its validation rows count
    table = gb.evaluate(chosen, held).cutoffs()[::97]
    assert table.cost.tolist() == approx([cost(chances > each) for each in table.cutoff])


def test_a_cutoff_is_refused_on_the_wrong_rows_or_values(judged):
    frame, data, model, _ = judged("log_loss")
    for rows in (data.test, data.train, *map(gb.split_rows(model, frame).get, ("test", "train"))):
        with pytest.raises(gb.DataError, match="on validation rows"):
            gb.choose_cutoff(model, rows)
    for wrong in ((1.5,), (np.nan,), ("0.5",), (0.5, (0, 1)), (0.5, (1, np.inf)), (0.5, 3)):
        with pytest.raises(gb.SettingError, match="must be"):
            model.with_cutoff(*wrong)
    with pytest.raises(gb.SettingError, match="two classes"):
        judged("softmax")[2].with_cutoff(0.3)


@pytest.mark.parametrize("column", ["plan", "when"])
def test_a_segment_scores_as_its_rows_alone(judged, column):
    frame, data, model, evaluation = judged("log_loss")
    rows, table = frame.iloc[data.validation.rows], evaluation.by(column, "brier")
    keys = rows.plan.fillna("(missing)") if column == "plan" else rows.when.dt.strftime("%Y-%m")
    assert table.rows.to_dict() == keys.value_counts().to_dict()
    for name, some in rows.groupby(keys):
        chances = model.predict_proba(some)[:, 1]
        assert table.value[name] == approx(np.average((chances - (some.y == "yes")) ** 2, weights=some.w))
    assert (table.low <= table.value).all() and (table.value <= table.high).all()


def test_a_query_is_never_cut_by_segments(judged):
    _, data, _, evaluation = judged("lambdamart")
    rows = pd.DataFrame(
        {"query": data.validation.group, "plan": data.validation.features.plan.fillna("(missing)")}
    )
    assert (
        evaluation.by("plan").rows.to_dict()
        == rows.groupby("query").plan.transform("first").value_counts().to_dict()
    )


def test_segments_are_few_and_named():
    def names(values, period=None):
        return segment(pd.Series(values, name="x"), period)[1]

    assert names([3, 1, 1, np.nan]) == ["1", "3", "(missing)"]
    assert names(range(100)) == ["0 to 19", "20 to 39", "40 to 59", "60 to 79", "80 to 99"]
    assert names([f"t{at % 30:02}" for at in range(90)])[18:] == ["t18", "(others)"]
    assert names(["a", "a"]) == ["a"] and names([np.nan, np.nan]) == ["(missing)"]
    days = pd.date_range("2024-01-01", periods=4000)
    assert names(days[:20]) == ["2024-01-01", "2024-01-08", "2024-01-15"]
    assert names(days)[:2] == ["2024", "2025"] and names(days[:100], "quarter") == ["2024Q1", "2024Q2"]
    with pytest.raises(gb.DataError, match="4,000 days"):
        names(days, "day")
    with pytest.raises(gb.DataError, match="as in an ID"):
        names([f"id{at}" for at in range(50)])
    with pytest.raises(gb.SettingError, match="Only dates"):
        names([1, 2], "month")


def test_the_guide_runs():
    guide, names = (Path(__file__).parents[3] / "docs" / "evaluating.md").read_text("utf-8"), {}
    exec(re.findall(r"(?s)```python\n(.*?)```", guide)[0], names)
    assert names["model"].cutoff < 0.3 and names["found"].scores().value.auc > 0.7
    assert all(f"`{name}`" in guide for name in METRICS)
