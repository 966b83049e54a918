"""Prediction shift: how the gradients of the rows that a model was fitted to differ from those of others."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.teaching.trial import Trial, derivatives
from glassboost.training.ordered_boosting import SupportingModels
from glassboost.training.run import Run


def _replay(trial: Trial) -> tuple[Run, SupportingModels]:
    """Return a run that will repeat an ordered trial's, and its supporting models."""
    run = trial.run.fork(0, n_estimators=trial.rounds + 1, early_stopping_rounds=None)
    backend: Any = run.backend
    return run, backend.python_steps.supports


def gradient_sizes(trial: Trial) -> dict[str, np.ndarray]:
    """Return the mean |g| after each round on the `train` rows and on the `fresh` ones.

    `used` is that of the gradients which choose the next tree's splits. They are those of the training rows,
    except under ordered boosting, where each comes from a supporting model that has not seen its row.
    """
    sizes = {}
    for name, subset in zip(("train", "fresh"), trial.subsets, strict=True):
        raws = trial.staged(subset)[:-1]
        gradients = derivatives(trial.loss, np.tile(subset.target, len(raws)), raws.ravel())[0]
        sizes[name] = np.abs(gradients).reshape(raws.shape).mean(axis=1)
    if not trial.settings.ordered_boosting:
        return sizes | {"used": sizes["train"]}
    (run, supports), used = _replay(trial), []
    for _ in range(trial.rounds + 1):
        used.append(np.abs(supports.derivatives()[0, :, 0]).mean())
        next(run)
    return sizes | {"used": np.array(used)}


def supporting_models(trial: Trial) -> pd.DataFrame:
    """Return, for each of ordered boosting's supporting models, how far it reaches in the shuffled rows.

    It `learns` from that many of the first rows, and `serves` gradients to those after them, up to that many.
    """
    supports = SupportingModels(trial.run.rows, trial.scores[:1])
    learns, serves = (np.bincount(supports.models, each).astype(int) for each in (supports.learns, None))
    return pd.DataFrame({"learns": learns, "serves": serves})
