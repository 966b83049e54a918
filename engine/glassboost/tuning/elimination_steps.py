"""The steps of a backward elimination: their scores, and which of them are as good as the best."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles, Subset
from glassboost.errors import DataError
from glassboost.evaluation.paired import distance_from_perfect, small_gain
from glassboost.metrics import METRICS
from glassboost.metrics.formulas import MetricInputs
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples
from glassboost.model.task import Task
from glassboost.tuning.damage import reading_saved

_RESAMPLES = 200
_NEGLIGIBLE = 0.01  # of the best model's gain over the baseline, or of what it lacks to be perfect


@dataclass(frozen=True)
class EliminationStep:
    """One model of a backward elimination.

    Attributes
    ----------
    columns : tuple of str
        The columns that it has, the most important first.
    score : float
        Its score on the held-out rows.
    allowance : float
        How far its score may fall short of the best step's, and still be as good.
    """

    columns: tuple[str, ...]
    score: float
    allowance: float


@dataclass(frozen=True, repr=False)
class Elimination:
    """The result of `eliminate_columns`.

    Attributes
    ----------
    score : str
        The name of the metric.
    steps : tuple of EliminationStep
        The models so far, from the one with every column down.
    planned : int
        The number of steps that a whole elimination takes.
    folds : int
        The number of folds, or 1 for a single split.
    rows : int
        The number of held-out rows behind each score.
    """

    score: str
    steps: tuple[EliminationStep, ...]
    planned: int
    folds: int
    rows: int

    def __repr__(self) -> str:
        kept = f": {len(self.chosen.columns)} of {len(self.steps[0].columns)} columns" if self.steps else ""
        return f"<Elimination of {len(self.steps)} steps{kept}>"

    @property
    def best(self) -> EliminationStep:
        """The step with the best score."""
        return self.steps[_best(self.score, [each.score for each in self.steps])]

    @property
    def chosen(self) -> EliminationStep:
        """The smallest step that is as good as the best."""
        return [each for each in self.steps if self.is_as_good(each)][-1]

    def is_as_good(self, step: EliminationStep) -> bool:
        """Return whether a step's score is within its allowance of the best."""
        return step is self.best or abs(step.score - self.best.score) <= step.allowance

    def dropped(self, step: EliminationStep | None = None) -> list[str]:
        """Return the columns that a step, by default the chosen one, does without."""
        kept = set((step or self.chosen).columns)
        return [name for name in self.steps[0].columns if name not in kept]

    def roles_of(self, roles: Roles, step: EliminationStep | None = None) -> Roles:
        """Return these roles, which also ignore the columns that `dropped` gives for a step."""
        dropped = self.dropped(step)
        keep = tuple(name for name in roles.keep if name not in dropped)
        return replace(roles, ignored=tuple(dict.fromkeys([*roles.ignored, *dropped])), keep=keep)

    def table(self) -> pd.DataFrame:
        """Return the steps as a table.

        Returns
        -------
        DataFrame
            A row for each step, with the number of `columns`, the `score`, its `change` from the first step,
            whether it is `as_good` as the best, and the columns `dropped` since the step before.
        """
        lines, before = [], self.steps[0].columns if self.steps else ()
        for step in self.steps:
            change, kept = step.score - self.steps[0].score, set(step.columns)
            dropped = [name for name in before if name not in kept]
            lines.append((len(kept), step.score, change, self.is_as_good(step), dropped))
            before = step.columns
        return pd.DataFrame(lines, columns=["columns", "score", "change", "as_good", "dropped"])

    def to_dict(self) -> dict[str, Any]:
        """Return the result as values that JSON can hold."""
        return vars(self) | {"steps": [asdict(each) | {"columns": list(each.columns)} for each in self.steps]}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Elimination":
        """Rebuild a result from what `to_dict` returned, or raise a FileError if that is damaged."""
        with reading_saved("elimination"):
            steps = tuple(
                EliminationStep(
                    tuple(map(str, each["columns"])), float(each["score"]), float(each["allowance"])
                )
                for each in saved["steps"]
            )
            if not (steps and METRICS[saved["score"]].better):
                raise ValueError("it has no scores")
            return cls(saved["score"], steps, *(int(saved[name]) for name in ("planned", "folds", "rows")))


def _best(score: str, values: list[float]) -> int:
    return int(np.argmax(np.nan_to_num(METRICS[score].better * np.array(values), nan=-np.inf)))


class StepScorer:
    """Scores each step on the same resamples of the held-out rows, so that their differences are paired."""

    def __init__(self, task: Task, held: Subset) -> None:
        self._loss, self._targets = task.loss, task.targets(held)
        self._base, self._resamples = (
            task.loss.base_score(self._targets),
            Resamples(self._targets, _RESAMPLES),
        )
        self._values: list[np.ndarray] = []  # for each step, its score and then those of the resamples

    @np.errstate(divide="ignore", invalid="ignore")
    def add(self, score: str, raw: np.ndarray) -> tuple[list[float], list[float]]:
        """Take a step's raw scores, and return every step's score and allowance.

        The allowance is two standard errors of the difference from the best step. It is kept from growing
        with the noise of a small table, and from shrinking to nothing on a large one.
        """
        rows, metric = RawScores(self._loss, self._targets, raw, self._base), METRICS[score]
        self._values.append(metric.formula(MetricInputs(rows, self._resamples)))
        scores = [float(each[0]) for each in self._values]
        if not np.isfinite(scores[0]):
            raise DataError(f"The held-out rows {metric.undefined_for}, so they have no {metric.label}.")
        best = self._values[_best(score, scores)]
        baseline = metric.formula(MetricInputs(rows.baseline, Resamples(self._targets)))[0]
        lack, gain = distance_from_perfect(score, best[0]), abs(best[0] - baseline)
        errors = [2 * np.std(gaps[np.isfinite(gaps)]) for gaps in (each - best for each in self._values)]
        return scores, np.clip(
            np.nan_to_num(errors), _NEGLIGIBLE * min(lack, gain), small_gain(score, best[0])
        ).tolist()
