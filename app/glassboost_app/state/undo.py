"""A history of states that can be gone back to."""

from typing import Generic, TypeVar

State = TypeVar("State")
MOST_KEPT = 200


class UndoHistory(Generic[State]):
    """The states that undo and redo lead to. The owner keeps the current state, and passes it in."""

    def __init__(self) -> None:
        self.earlier: list[State] = []
        self.later: list[State] = []
        self._gesture: object = None

    def record(self, before: State, gesture: object = None) -> None:
        """Note a change from the state `before`.

        Successive changes with the same `gesture`, such as the moves of one drag, are undone together.
        """
        if gesture is None or gesture != self._gesture:
            self.earlier = [*self.earlier, before][-MOST_KEPT:]
        self.later, self._gesture = [], gesture

    def move(self, direction: int, current: State) -> State | None:
        """Undo (−1) or redo (1) one change, and return the state that it leads to, if there is one."""
        source, destination = (self.earlier, self.later)[::-direction]
        if not source:
            return None
        destination.append(current)
        self._gesture = None
        return source.pop()
