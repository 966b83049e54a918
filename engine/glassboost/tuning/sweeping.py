"""Training one model for each of several values of a setting, and comparing them on the validation rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from glassboost.data.dataset import Dataset
from glassboost.errors import DataError
from glassboost.evaluation.reporting import reported_score, reported_scores
from glassboost.metrics import METRICS
from glassboost.model.model import Model
from glassboost.training.train import train_locally
from glassboost.tuning.sweep_values import sweep_settings


@dataclass(frozen=True, eq=False)
class Sweep:
    """The result of `sweep`.

    Attributes
    ----------
    setting : str
        The name of the setting that was varied.
    values : sequence
        Its values, in the order in which they were trained.
    models : sequence of Model
        The model for each value.
    dataset : Dataset
        What they were trained on. Its validation rows score them.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> dataset = gb.prepare(gb.read_table(SAMPLES[1].path), gb.Roles("rent"), gb.Split(validation=0.2))
    >>> gb.sweep(dataset, "n_estimators", [2, 10]).to_frame().index.tolist()
    [2, 10]
    """

    setting: str
    values: Sequence[Any]
    models: Sequence[Model]
    dataset: Dataset

    def __repr__(self) -> str:
        return f"Sweep({self.setting!r}, values={list(self.values)})"

    @cached_property
    def _scores(self) -> list[dict[str, float]]:
        return [model.score(self.dataset.validation) for model in self.models]

    @property
    def _metric(self) -> Any:
        metric = self.models[0].settings.eval_metric
        return metric if all(metric in scores for scores in self._scores) else "loss"

    @property
    def measure(self) -> str:
        """The label of the score that decides which is best: `eval_metric`, or else the loss."""
        return reported_score(self._metric, self.models[0].settings).label

    @property
    def best(self) -> int:
        """The position in `values` and `models` of the one that scores best. Of equals, it is the first."""
        sign = -1 if self._metric != "loss" and METRICS[self._metric].higher_is_better else 1
        return int(pd.Series([sign * scores[self._metric] for scores in self._scores]).argmin())

    def to_frame(self) -> pd.DataFrame:
        """Return a table with a row for each value: the model's `rounds`, and its validation scores."""
        rows = [
            {"rounds": model.rounds}
            | {name: value for name, (_, value) in reported_scores(scores, model.settings).items()}
            for model, scores in zip(self.models, self._scores, strict=True)
        ]
        return pd.DataFrame(rows, pd.Index(self.values, object, name=self.setting))


def sweep(
    dataset: Dataset,
    setting: str,
    values: Iterable[Any] | None = None,
    *,
    progress: Callable[[float], object] | None = None,
    **settings: Any,
) -> Sweep:
    """Train a model for each of several values of one setting, on the same split, and compare them.

    Parameters
    ----------
    dataset : Dataset
        The result of `prepare`, with validation rows. Any test rows are not used.
    setting : str
        The name of the setting to vary. The loss, its parameter and `eval_metric` cannot be varied, since
        the scores would not compare.
    values : iterable, optional
        From 2 to 20 different values. By default, five across the setting's usual range, or its choices.
    progress : callable, optional
        Called with the share of the models that are done, from 0 to 1. Raise from it to cancel.
    **settings
        The other settings, which all the models share.

    Returns
    -------
    Sweep
        The models and their scores.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> dataset = gb.prepare(gb.read_table(SAMPLES[1].path), gb.Roles("rent"), gb.Split(validation=0.2))
    >>> found = gb.sweep(dataset, "max_depth", [1, 4], n_estimators=20)
    >>> found.values[found.best], found.to_frame()["rounds"].tolist()
    (4, [20, 20])
    """
    variants = sweep_settings(setting, values, settings)
    if not isinstance(dataset, Dataset) or dataset.validation is None:
        raise DataError("A sweep compares its models on validation rows, so the Dataset must have some.")
    models: list[Model] = []
    for given in variants:
        models.append(train_locally(dataset, {}, given))
        if progress:
            progress(len(models) / len(variants))
    return Sweep(setting, tuple(given[setting] for given in variants), tuple(models), dataset)
