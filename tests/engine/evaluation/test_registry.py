"""Early stopping, `Model.score` and `evaluate` read one registry of metrics."""

import numpy as np
import pytest
from pytest import approx

import glassboost as gb
from glassboost.metrics import EVAL_METRICS, HIGHER, METRICS, Metric

# For each loss: the keys of `Model.score`, and the scores of `evaluate`.
KEYS = {
    "log_loss": (
        "loss auc average_precision accuracy",
        "auc average_precision ks log_loss brier gini accuracy balanced_accuracy precision recall f1",
    ),
    "softmax": ("loss auc accuracy", "accuracy balanced_accuracy f1 auc log_loss"),
    "squared_error": ("loss rmse mae r2", "rmse mae r2 bias mape wape"),
    "quantile": ("loss rmse mae r2", "pinball coverage rmse mae r2 bias mape wape"),
    "poisson": ("loss rmse mae r2 deviance", "deviance balance gini rmse mae mape wape"),
    "lambdamart": ("loss ndcg", "ndcg ndcg_5 ndcg_1"),
    "cox": ("loss concordance", "concordance"),
}


@pytest.mark.parametrize("loss", KEYS)
def test_the_scores_of_each_task(judged, loss):
    _, data, model, evaluation = judged(loss)
    assert (" ".join(model.score(data.validation)), " ".join(evaluation.scores(0).index)) == KEYS[loss]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("loss", "name"),
    [(loss, name) for loss in KEYS for name in KEYS[loss][1].split() if METRICS[name].better],
)
def test_early_stopping_follows_any_reported_score(judged, loss, name):
    data = judged(loss)[1]
    model = gb.train(data, loss=loss, eval_metric=name, n_estimators=12, early_stopping_rounds=12)
    curve = model.history.validation_score
    assert model.rounds == np.argmax(curve * METRICS[name].better)
    assert curve[model.rounds] == approx(gb.evaluate(model, data.validation).scores(100).value[name])


def test_a_score_that_cannot_choose_a_round_is_refused(judged):
    assert set(METRICS) - set(EVAL_METRICS) == {"bias", "balance", "coverage", "cost"}
    with pytest.raises(gb.SettingError, match="eval_metric must be one of"):
        gb.train(judged("squared_error")[1], eval_metric="bias")


def test_a_new_metric_is_one_entry(judged, monkeypatch):
    def is_near(inputs):
        return inputs.resamples.mean(np.abs(inputs.rows.predicted[0] - inputs.rows.targets.values) < 1)

    monkeypatch.setitem(METRICS, "near", Metric("Near", "Within 1.", is_near, ("regression",), HIGHER))
    _, data, model, _ = judged("squared_error")
    held = data.validation
    found = gb.evaluate(model, held).scores().loc["near"]
    assert found.value == approx(np.average(abs(model.predict(held) - held.target) < 1, weights=held.weight))
    assert found.baseline < found.low < found.value < found.high
