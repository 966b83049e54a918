"""The rows that a model gets most wrong."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.explain.encoded import PreparedRows, fair_model, labelled
from glassboost.kernels.thread_pool import ThreadPool
from glassboost.losses import Targets
from glassboost.losses.objective import Objective
from glassboost.model.model import Model


def largest_errors(model: Model, X: Any, count: int = 20, *, rounds: int | None = None) -> pd.DataFrame:
    """Return the rows that a model gets most wrong, the worst first.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame or Subset
        Rows with the target.
    count : int, default 20
        How many rows to return.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.

    Returns
    -------
    DataFrame
        The columns are `row` (a position in the table, from 0), `actual`, `predicted` and `error`.
        ``attrs["error"]`` says what the error measures, which depends on the task.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> worst = gb.largest_errors(model, frame, 3)
    >>> worst.shape, worst.attrs["error"]
    ((3, 4), 'the distance from the actual value')
    """
    model, rounds = fair_model(model, X, rounds)
    subset = labelled(model, X)
    targets, raw = model.task.targets(subset), PreparedRows.of(model, subset).raw(model, rounds)
    errors, meaning = row_errors(model, targets, raw)
    worst = np.argsort(-errors, kind="stable")[:count]
    some = subset.take(worst)
    predicted = model.predict(some, rounds)
    table = pd.DataFrame(
        {
            "row": some.rows,
            "actual": some.target,
            "predicted": predicted[:, model.loss.main_output] if model.quantiles else predicted,
            "error": errors[worst],
        }
    )
    table.attrs = {"error": meaning, "rows": len(subset)}
    return table


def row_errors(model: Model, targets: Targets, raw: np.ndarray) -> tuple[np.ndarray, str]:
    """Return the size of each row's error, and what that measures."""
    predicted = model.loss.inverse_link(raw)
    if model.classes is not None:
        shares = predicted if model.outputs > 1 else np.vstack([1 - predicted[0], predicted[0]])
        errors = 1 - shares[targets.values.astype(np.intp), np.arange(len(targets))]
        meaning = "the probability given to the wrong classes"
    elif model.loss.task == "ranking":
        errors, meaning = _misplacement(targets, raw[0]), "the places that a row is off in its group"
    elif model.loss.task == "survival":
        errors, meaning = _deviance(model, targets, raw), "the size of the deviance residual"
    else:
        output = model.loss.main_output if len(raw) > 1 else 0  # an evaluation has only its own quantile
        errors, meaning = np.abs(targets.values - predicted[output]), "the distance from the actual value"
    return errors, meaning


def _misplacement(targets: Targets, scores: np.ndarray) -> np.ndarray:
    """Return how many places each row is from its ideal rank in its group.

    Rows of equal relevance may take any of the places that they share.
    """
    place = pd.Series(scores).groupby(targets.group).rank()
    relevance = pd.Series(targets.values).groupby(targets.group)
    return (place - place.clip(relevance.rank("min"), relevance.rank("max"))).abs().to_numpy()


def _deviance(model: Model, targets: Targets, raw: np.ndarray) -> np.ndarray:
    """Return the absolute deviance residual of each row under the Cox loss."""
    objective = Objective(model.loss, targets, ThreadPool(1))
    objective.raw[:] = raw
    objective.evaluate()
    assert objective.derivatives is not None and targets.event is not None
    # The Cox gradient is a row's expected events less its actual ones.
    surplus = objective.derivatives[0, :, 0] / np.where(targets.weights > 0, targets.weights, 1)
    expected = np.maximum(surplus + targets.event, 1e-300)
    return np.sqrt(np.maximum(2 * (surplus - targets.event * np.log(expected)), 0))
