"""What a run keeps in order to return to any round: its settings over time, and some checkpoints."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from glassboost import memory
from glassboost.errors import SettingError
from glassboost.model.forest import Forest
from glassboost.settings import Settings
from glassboost.training.booster_state import BoosterState, Checkpoint
from glassboost.training.rows import TrainingRows

_CHECKPOINT_BYTES = 2**26
_LEAST_GAP = 8  # rounds between checkpoints; it doubles each time that they outgrow their room


class Timeline:
    def __init__(self, data: TrainingRows, settings: Settings) -> None:
        self._data, self._gap = data, _LEAST_GAP
        self.eras: list[tuple[int, Settings]] = [(data.start.rounds if data.start else 0, settings)]
        self._checkpoints: list[Checkpoint] = []
        self._lock = threading.Lock()
        self._state: BoosterState | None = None

    def settings_at(self, round: int) -> Settings:
        """Those that trained this round, counted from 1."""
        return self._entry_after(round - 1)[1]

    def note(self, state: BoosterState) -> None:
        kept = self._checkpoints
        if state.booster.round - (kept[-1].round if kept else 0) < self._gap:
            return
        if not memory.has_room(4 * state.training.raw.nbytes):  # a checkpoint only saves time
            return
        kept = [*kept, latest := state.checkpoint()]
        size = sum(each.nbytes for each in (*latest.raw, latest.supports) if each is not None)
        if len(kept) > min(max(_CHECKPOINT_BYTES // size, 2), 32):
            openings = {first for first, _ in self.eras}
            kept = [each for index, each in enumerate(kept) if index % 2 or each.round in openings]
            self._gap *= 2
        self._checkpoints = kept

    @contextmanager
    def state_after(self, round: int, forest: Forest) -> Iterator[BoosterState]:
        """A machine of the timeline's own, about to train the next round, for one thread at a time."""
        first, settings = self._entry_after(round)
        with self._lock:
            state, earlier = (
                self._state,
                [each for each in self._checkpoints if first <= each.round <= round],
            )
            self._state = None  # if replaying fails, its state is unknown
            if (
                state is None
                or state.settings is not settings
                or (not earlier and state.booster.round > round)
            ):
                state = BoosterState(self._data.with_own_pool(), settings, earlier[-1] if earlier else None)
            elif earlier and not earlier[-1].round <= state.booster.round <= round:
                state.restore(earlier[-1])
            state.replay(forest, round)
            yield state
            self._state = state

    def retrace(self, forest: Forest, stop: int) -> None:
        """Take checkpoints of the last era's rounds, which were trained elsewhere."""
        for round in range(self.eras[-1][0], stop):
            with self.state_after(round, forest) as state:
                self.note(state)

    def branch(self, round: int, forest: Forest, settings: Settings) -> tuple["Timeline", BoosterState]:
        with self.state_after(round, forest) as state:
            opening = state.checkpoint()
        other = copy.copy(self)
        other._lock, other._state = threading.Lock(), None
        other.eras = [*(entry for entry in self.eras if entry[0] < round), (round, settings)]
        other._checkpoints = [*(each for each in self._checkpoints if each.round < round), opening]
        return other, BoosterState(self._data.with_own_pool(), settings, opening)

    def _entry_after(self, done: int) -> tuple[int, Settings]:
        if done < self.eras[0][0]:
            raise SettingError(
                f"Rounds up to {self.eras[0][0]} came from an earlier model, whose rows are not here."
            )
        return next(entry for entry in reversed(self.eras) if entry[0] <= done)
