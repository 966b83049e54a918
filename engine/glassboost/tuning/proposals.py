"""Optuna's part in a tuning: which values to try next."""

from typing import Any

from glassboost.extras import optional_imports
from glassboost.settings import SETTINGS
from glassboost.tuning.search_space import Space, has_choices
from glassboost.tuning.trials import TuningTrial

with optional_imports("Tuning"):
    import optuna
    from optuna.distributions import (
        BaseDistribution,
        CategoricalDistribution,
        FloatDistribution,
        IntDistribution,
    )
    from optuna.trial import TrialState


class Proposer:
    """Proposes each trial's values with Optuna's TPE sampler, which minimises `sign` times the score."""

    def __init__(self, space: Space, seed: int, sign: int) -> None:
        self._distributions = {name: _distribution(name, span) for name, span in space.items()}
        self._sign = sign
        self._asked: dict[int, optuna.Trial] = {}
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it announces the study
        self._study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        optuna.logging.set_verbosity(verbosity)

    def ask(self, number: int) -> dict[str, Any]:
        """Return the values for the trial with this number."""
        self._asked[number] = self._study.ask(self._distributions)
        return self._asked[number].params

    def tell(self, trial: TuningTrial) -> None:
        """Give a trial's result to the sampler.

        A pruned trial counts by the score that it reached. Ranked by its rounds, the slowest would look best.
        """
        if asked := self._asked.pop(trial.number, None):
            if trial.state == "failed":
                self._study.tell(asked, state=TrialState.FAIL)
            else:
                self._study.tell(asked, self._sign * trial.score)


def _distribution(name: str, span: tuple[Any, ...]) -> BaseDistribution:
    if has_choices(name):
        return CategoricalDistribution(span)
    kind = IntDistribution if SETTINGS[name].kind is int else FloatDistribution
    low, high = span
    return kind(low, high, log=SETTINGS[name].log and low > 0)
