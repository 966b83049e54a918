"""What a run keeps in order to return to any round: its parameter schedule and some checkpoints."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

from glassboost import memory
from glassboost.data.dataset import Dataset
from glassboost.errors import SettingError
from glassboost.model.forest import Forest
from glassboost.settings import Settings
from glassboost.training.booster_state import BoosterState, Checkpoint
from glassboost.training.rows import TrainingRows

_CHECKPOINT_BYTES = 2**26  # for all the checkpoints of a run
_LEAST_GAP = 8  # rounds between checkpoints; it doubles each time that they outgrow their room


class ScheduleEntry(NamedTuple):
    """One entry of a parameter schedule. A fork has its parent's entries, and then its own."""

    after: int  # the settings hold from the round after this one
    settings: Settings


def earlier_settings(schedule: Sequence[ScheduleEntry]) -> tuple[tuple[int, Settings], ...]:
    """Return the settings of all entries but the last, each with the last round that it trained."""
    return tuple((following.after, entry.settings) for entry, following in pairwise(schedule))


class Timeline:
    """Rebuilds a run's BoosterState as it was after any round, for inspecting or forking the run.

    It restores the nearest earlier checkpoint, and replays the trees from there.
    """

    def __init__(self, dataset: Dataset, rows: TrainingRows, settings: Settings) -> None:
        self.dataset, self.rows, self._gap = dataset, rows, _LEAST_GAP
        self.schedule = [ScheduleEntry(rows.start.rounds if rows.start else 0, settings)]
        self._checkpoints: list[Checkpoint] = []
        self._lock = threading.Lock()
        self._state: BoosterState | None = None

    def settings_at(self, round: int) -> Settings:
        """Return the settings that trained this round, counted from 1."""
        return self._entry_after(round - 1).settings

    def checkpoint_if_due(self, state: BoosterState) -> None:
        """Take a checkpoint if one is due. When there are too many, every other one is dropped."""
        kept = self._checkpoints
        if state.booster.round - (kept[-1].round if kept else 0) < self._gap:
            return
        if not memory.has_room(4 * state.training.raw.nbytes):  # a checkpoint only saves time
            return
        kept = [*kept, latest := state.checkpoint()]
        size = sum(each.nbytes for each in (*latest.raw, latest.supports) if each is not None)
        if len(kept) > min(max(_CHECKPOINT_BYTES // size, 2), 32):
            openings = {entry.after for entry in self.schedule}
            kept = [each for index, each in enumerate(kept) if index % 2 or each.round in openings]
            self._gap *= 2
        self._checkpoints = kept

    @contextmanager
    def state_after(self, round: int, forest: Forest) -> Iterator[BoosterState]:
        """Lend a BoosterState as it was after `round` rounds, to one thread at a time.

        It is the timeline's own, so the run can go on training meanwhile.
        """
        first, settings = self._entry_after(round)
        with self._lock:
            state = self._state
            earlier = [each for each in self._checkpoints if first <= each.round <= round]
            self._state = None  # if replaying fails, its state is unknown
            if (
                state is None
                or state.settings is not settings
                or (not earlier and state.booster.round > round)
            ):
                state = BoosterState(self.rows.with_own_pool(), settings, earlier[-1] if earlier else None)
            elif earlier and not earlier[-1].round <= state.booster.round <= round:
                state.restore(earlier[-1])
            state.replay(forest, round)
            yield state
            self._state = state

    def retrace(self, forest: Forest, stop: int) -> None:
        """Take checkpoints up to round `stop`, by replaying a saved model's trees."""
        for round in range(self.schedule[-1].after, stop):
            with self.state_after(round, forest) as state:
                self.checkpoint_if_due(state)

    def branch(self, round: int, forest: Forest, settings: Settings) -> tuple["Timeline", BoosterState]:
        """Return the timeline and the state of a fork that continues after `round` with these settings."""
        with self.state_after(round, forest) as state:
            opening = state.checkpoint()
        other = copy.copy(self)
        other._lock, other._state = threading.Lock(), None
        other.schedule = [entry for entry in self.schedule if entry.after < round]
        other.schedule.append(ScheduleEntry(round, settings))
        other._checkpoints = [*(each for each in self._checkpoints if each.round < round), opening]
        return other, BoosterState(self.rows.with_own_pool(), settings, opening)

    def _entry_after(self, done: int) -> ScheduleEntry:
        """Return the entry of the schedule that trains the next round after `done` rounds."""
        if done < self.schedule[0].after:
            raise SettingError(
                f"Rounds up to {self.schedule[0].after} came from an earlier model, whose rows are not here."
            )
        return next(entry for entry in reversed(self.schedule) if entry.after <= done)
