"""Which model of a run is saved, exported and scored with: the final one, or the one that was judged."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import glassboost as gb
from glassboost.project import Plan
from glassboost_app import text


class RefitCache:
    """Refits one run's model on the threads of jobs, and keeps the latest result for the next job."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: tuple[object, gb.Model] | None = None

    def final(self, model: "gb.Model", plan: Plan, progress: Callable[[float], object]) -> "gb.Model":
        """Return the final model. A new cut-off, or the like, needs no new trees."""
        key = model.rounds, model.bag  # a run's earlier rounds never change
        with self._lock:
            if self._latest is None or self._latest[0] != key:
                self._latest = key, gb.refit(model, plan.dataset(), progress=progress)
            return model.with_final(self._latest[1])


@dataclass(frozen=True)
class ModelInUse:
    """A run's model at one round, and whether the final model stands in for it."""

    model: "gb.Model"  # at its last round
    round: int
    is_final: bool
    plan: Plan | None
    refits: RefitCache

    def get(self, progress: Callable[[float], object]) -> "gb.Model":
        """Return the model. It may have to be trained, so call this in a job."""
        model = self.model.up_to(self.round)
        if not self.is_final:
            return model.judged
        return self.refits.final(model, self.plan, progress) if self.plan else model

    @property
    def needs_refit(self) -> bool:
        """Whether the final model is wanted, and is not the run's own."""
        return self.is_final and self.plan is not None

    @property
    def extent(self) -> str:
        """Words to follow the model's name, such as "at round 12, refitted on all rows"."""
        extent = text.extent(self.model, self.round)
        if self.is_final:
            return f"{extent} (refitted on all rows)"
        return "as it was judged" if self.model.is_refitted else extent

    def activity(self, doing: str) -> str:
        """Return what the header shows for a job that gets the model, and is then `doing` this."""
        return "Refitting on all rows" if self.needs_refit else doing
