import numpy as np
import pytest
from pytest import approx
from scipy.special import huber
from sklearn import metrics

import glassboost as gb
from glassboost.evaluation.reporting import headline_score, learning_curves, loss_title, reported_scores


@pytest.fixture
def trained(table_for):
    """Trains on a weighted table as the window does, and gives the model and its validation rows."""

    def train(like, **settings):
        frame, roles = table_for(like)
        frame["w"] = np.random.default_rng(5).uniform(0.2, 3, len(frame))
        data = gb.prepare(frame, gb.Roles("y", weight="w", **roles), gb.Split(0.3, 0), loss=like)
        run = gb.Run(data, **{"loss": like, "n_estimators": 4, "max_depth": 2} | settings)
        run.advance(np.inf)
        return run.model(4), data

    return train


def deviance(power):
    return lambda y, said, sample_weight: metrics.mean_tweedie_deviance(
        y, said, power=power, sample_weight=sample_weight
    )


def pinball(y, said, sample_weight):
    return metrics.mean_pinball_loss(y, said, alpha=0.8, sample_weight=sample_weight)


def huber_loss(y, said, sample_weight):
    return np.average(huber(0.5, y - said), weights=sample_weight)


@pytest.mark.parametrize(
    ("loss", "settings", "label", "outside"),
    [
        ("squared_error", {}, "Squared error", metrics.mean_squared_error),
        ("absolute_error", {}, "Absolute error", metrics.mean_absolute_error),
        ("huber", {"huber_delta": 0.5}, "Huber loss", huber_loss),
        ("quantile", {"quantile": 0.8}, "Pinball loss", pinball),
        ("log_loss", {}, "Log loss", metrics.log_loss),
        ("softmax", {}, "Log loss", metrics.log_loss),
        ("poisson", {}, "Deviance", deviance(1)),
        ("tweedie", {"tweedie_power": 1.5}, "Deviance", deviance(1.5)),
        ("gamma", {}, "Deviance", deviance(2)),
    ],
)
def test_a_loss_is_reported_as_scikit_learn_and_scipy_define_its_label(
    trained, loss, settings, label, outside
):
    model, data = trained(loss, **settings)
    held = data.validation
    said = model.predict(held) if model.classes is None else model.predict_proba(held)
    expected = outside(held.target, said, sample_weight=held.weight)
    curve = learning_curves(model)["validation_loss"]
    assert (curve.metric.label, curve.values[4]) == (label, approx(expected))
    reported = list(reported_scores(model.score(held), model.settings).values())
    assert reported[0] == (label, approx(expected)) and len(dict(reported)) == len(reported)


def test_the_history_and_the_score_keep_half_the_squared_error(trained):
    model, data = trained("squared_error")
    scores = model.score(data.validation)
    assert model.history.validation_loss[4] == approx(scores["loss"]) == approx(scores["rmse"] ** 2 / 2)


def test_a_ranking_curve_is_named_for_what_stands_in_for_its_loss(trained):
    model, data = trained("lambdamart")
    curve = learning_curves(model)["validation_loss"]
    assert (curve.metric.label, curve.values[4]) == (
        "1 − NDCG@10",
        approx(1 - model.score(data.validation)["ndcg"]),
    )


def test_a_quantile_is_headlined_by_its_own_loss_unless_a_metric_is_chosen(trained):
    model, data = trained("quantile", quantile=0.8)
    held, curve = data.validation, headline_score(model)
    assert curve.metric.label == "Pinball loss"
    assert curve.values[4] == approx(pinball(held.target, model.predict(held), held.weight))
    assert gb.evaluate(model, held).headline_names == ["pinball", "coverage"]
    assert headline_score(trained("quantile", quantile=0.8, eval_metric="mae")[0]).metric.label == "MAE"


def test_curves_say_where_class_weights_or_the_cutoff_part_them_from_later_scores(trained):
    model, data = trained("log_loss", class_weight={"yes": 4}, eval_metric="accuracy")
    held, curves = data.validation, learning_curves(model.with_cutoff(0.8))
    weights = held.weight * np.where(held.target == "yes", 4, 1)
    assert [
        (curves[name].metric.label, curves[name].values[4])
        for name in ("validation_loss", "validation_score")
    ] == [
        (
            "Log loss (class weights)",
            approx(metrics.log_loss(held.target, model.predict_proba(held), sample_weight=weights)),
        ),
        (
            "Accuracy (class weights) at 0.5",
            approx(metrics.accuracy_score(held.target, model.predict(held), sample_weight=weights)),
        ),
    ]
    model, data = trained("log_loss", class_weight={"yes": 4})
    curve = headline_score(model)
    assert (curve.metric.label, curve.values[4]) == ("AUC", approx(model.score(data.validation)["auc"]))


def test_a_custom_loss_is_not_named_for_the_one_whose_link_it_borrows(trained, tmp_path):
    model, _ = trained("squared_error", loss=lambda y, raw: (np.tanh(raw - y), np.ones(len(y))))
    model.save(tmp_path / "custom.gbm")
    for each in (model, gb.load(tmp_path / "custom.gbm")):
        curve = learning_curves(each)["train_loss"]
        assert (loss_title(each), curve.metric.label) == ("Custom loss", "Change in custom loss")
        assert curve.values[0] == 0 > curve.values[4]
