"""Fitting the scale and shift that make a model's probabilities match how often the class occurs."""

from typing import Any

import numpy as np

from glassboost.errors import DataError
from glassboost.evaluation.evaluation import evaluate
from glassboost.evaluation.origin import rows_to_choose_on
from glassboost.losses.links import LOGIT
from glassboost.model.model import Model
from glassboost.model.recalibration import Recalibration

FEWEST_OF_A_CLASS = 10
_MOST_STEPS = 100


def recalibrate(model: Model, rows: Any) -> Model:
    """Return a model of two classes whose probabilities are corrected on held-out rows, by Platt scaling.

    Every raw score is scaled and shifted alike. So the rows keep their order, and the model stays one sum of
    trees, with exact SHAP values and exports. The cut-off moves too, so that it flags the same rows.

    Parameters
    ----------
    model : Model
        A model of two classes. Any earlier recalibration is replaced.
    rows : DataFrame, Subset or an item of `split_rows`
        Rows with their target. Of the model's training table, only the validation rows are used.

    Returns
    -------
    Model
        A copy, whose `recalibration` says what was done. Judge it on other rows, such as the test rows.

    Raises
    ------
    DataError
        If the rows are the model's training or test rows, have fewer than 10 of either class, or are ordered
        no better than by chance.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> timid = gb.train(frame[::2], "diagnosis", n_estimators=5)
    >>> gb.recalibrate(timid, frame[1::2]).recalibration.scale > 1
    True
    """
    model.check_can_recalibrate()
    model = model.with_recalibration(None)
    rows, name = rows_to_choose_on(model, rows, "Recalibrate")
    evaluation = evaluate(model, rows)  # of the judged model, if a final one has seen these rows
    subset = evaluation.part
    targets = model.task.targets(subset)
    is_positive = targets.values == 1
    if (fewest := min(is_positive.sum(), (~is_positive).sum())) < FEWEST_OF_A_CLASS:
        raise DataError(
            f"A recalibration needs {FEWEST_OF_A_CLASS} rows of each class, but these have {fewest} of one."
        )
    scale, shift = platt_scaling(evaluation.model.raw_scores(subset)[0], is_positive, targets.weights)
    if scale <= 0:
        raise DataError("The model orders these rows no better than chance, which recalibrating cannot mend.")
    kind = "validation" if name == "validation" else "other"
    return model.with_recalibration(Recalibration(scale, shift, len(subset), kind, model.judged.rounds))


def platt_scaling(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept of a logistic regression on the scores, by Newton's method.

    The targets are moved a little off 0 and 1, as Platt did, so that the slope is finite even where the
    scores separate the classes.
    """
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    soft = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    weights = weights / weights.sum()
    centre, share = weights @ scores, weights @ soft
    found = np.array([0.0, np.log(share / (1 - share))])
    if not np.ptp(scores):
        return 1.0, float(found[1] - centre)
    inputs = np.array([(scores - centre) / (spread := scores.std()), np.ones(len(scores))])

    def loss(coefficients: np.ndarray) -> float:
        raw = coefficients @ inputs
        return float(weights @ (np.logaddexp(0, raw) - soft * raw))

    for _ in range(_MOST_STEPS):
        chances, before = LOGIT.inverse(found @ inputs), loss(found)
        hessian = (inputs * (weights * chances * (1 - chances))) @ inputs.T
        step = np.linalg.lstsq(hessian, inputs @ (weights * (chances - soft)), rcond=None)[0]
        while np.abs(step).max() > 1e-9 and loss(found - step) > before:
            step /= 2
        found -= step
        if np.abs(step).max() <= 1e-9:
            break
    return float(found[0] / spread), float(found[1] - found[0] * centre / spread)
