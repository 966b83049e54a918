"""The run, round, class, node and row that every page shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from glassboost.project import Place, Table
from glassboost_app.state.picked_row import PickedRow, ScoredRows
from glassboost_app.state.run import RunState, Status
from glassboost_app.state.tree_sequence import TreeSequence


class Selection(QObject):
    """The run, member, round, class, node and row that the user has selected. All pages share it.

    In a bag, the round and the node are one member's. Whatever uses the whole model reads `model_round`.
    """

    changed = Signal()  # also when the selected run gains rounds or changes status

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.run: RunState | None = None
        self.sequence: TreeSequence | None = None  # the run's trees, or in a bag the selected member's
        self.member = 0
        self.round = 0  # counts from 1; 0 while the run has no tree
        self.output = 0  # the class, where a round has a tree for each
        self.node: int | None = None  # in the selected round's tree
        self.row: int | None = None  # a position in the table
        self.row_table: Table | None = None  # None for the run's own table
        self.edits: dict[str, Any] = {}  # the row's what-if values, by column; replaced, never changed
        self._is_tracking = True

    @property
    def is_live(self) -> bool:
        """Whether training, not the user, is moving the selection, so that views may update less often."""
        run = self.run
        return bool(run and run.status is Status.RUNNING and self._is_tracking and not run.is_bagged)

    @property
    def model_round(self) -> int:
        """The rounds to explain, score and save: up to the selected one, or all of a bag."""
        return self.run.rounds if self.run and self.run.is_bagged else self.round

    @property
    def waiting_words(self) -> str:
        """What a view says while it has nothing to show of the selected run."""
        if self.run and self.run.is_bagged and not self.run.model:
            return f"{self.run.name} has no model yet. The board on the Train page shows how far it is."
        return "Getting ready…"

    def select_run(self, run: RunState | None) -> None:
        if run and run.is_removed:  # a list that has not been redrawn yet can still offer it
            return
        if self.run:
            self.run.changed.disconnect(self._track)
        if run:
            run.changed.connect(self._track)
        plans = [each and each.plan for each in (self.run, run)]
        if not (plans[0] and plans[1] and plans[0].table is plans[1].table):
            self.row, self.row_table, self.edits = None, None, {}
        self.run, self.member, self.round, self.output, self.node = run, 0, 0, 0, None
        self.sequence = None
        self.track_latest()

    def track_latest(self) -> None:
        """Stay on the newest round while the run trains, and move to the best one when it ends."""
        self._is_tracking = True
        self._track()

    def select_round(self, round: int) -> None:
        """Select a round. Selecting the newest round of an unfinished run resumes tracking it."""
        if self.run and self.sequence and self.sequence.rounds:
            self._move(min(max(round, 1), self.sequence.rounds))
            self._is_tracking = self.round == self.run.rounds and self.run.is_open
            self.changed.emit()

    def select_member(self, member: int) -> None:
        """Select a member of the run's bag. The round stays if the user chose it and the member has it."""
        self.member, self.node = member, None
        self._track()

    def select_output(self, output: int) -> None:
        self.output, self.node = output, None
        self.changed.emit()

    def select_node(self, node: int | None, round: int | None = None) -> None:
        """Select a node of the tree of `round`, which during training may lag behind the selection.

        The selection then stays on that round.
        """
        if node is not None:
            self._move(round or self.round)
            self._is_tracking &= not self.is_live and self.run is not None and self.round == self.run.rounds
        self.node = node
        self.changed.emit()

    def select_row(self, row: int | None, table: Table | None = None) -> None:
        self.row, self.row_table, self.edits = row, table, {}
        self.changed.emit()

    def edit(self, column: str, value: Any) -> None:
        """Give the selected row a what-if value for this column."""
        self.edits = self.edits | {column: value}
        self.changed.emit()

    def undo_edits(self) -> None:
        self.edits = {}
        self.changed.emit()

    def place(self, runs: Sequence[RunState], picked: PickedRow | None) -> Place:
        """Return the selection as a project file keeps it."""
        if self.run is None or self.run not in runs:
            return Place()
        place = Place(run=runs.index(self.run), round=self.round, output=self.output, node=self.node)
        place = replace(place, member=self.member)
        if picked is None:
            return place
        is_second = bool(self.run.plan and picked.table is self.run.plan.validation)
        if isinstance(picked.table, ScoredRows) or (self.run.plan and picked.table is self.run.plan.test):
            return place  # a project can name only a row of the main or the validation table
        return replace(place, row=picked.position, row_is_in_second_table=is_second, edits=self.edits)

    def restore(self, place: Place, runs: Sequence[RunState]) -> None:
        """Take the selection from a project file. If that names no run, select the last."""
        self.select_run(run := runs[-1 if place.run is None else place.run] if runs else None)
        if run and place.run is not None:
            self.member = place.member
            self._renew_sequence()
            second = run.plan.second_tables.get("validation") if run.plan else None
            self.row, self.row_table = place.row, second if place.row_is_in_second_table else None
            self.round, self.output, self.node = max(place.round, 1), place.output, place.node
            self.edits = place.edits
            self.select_round(self.round)

    def _move(self, round: int) -> None:
        if round != self.round:
            self.round, self.node = round, None

    def _renew_sequence(self) -> None:
        """Make `sequence` that of the run's newest model. A new bag has other members, so go to its first."""
        run, before = self.run, self.sequence
        if not (run and run.model):
            return
        if before is None:
            self.output = run.model.loss.main_output
        if before and before.whole.bag is not run.model.bag:
            self.member, self.round, self.node = 0, 0, None
        if (sequence := TreeSequence(run.name, run.model, self.member)) != before:
            self.sequence = sequence

    def _track(self) -> None:
        self._renew_sequence()
        run, follows = self.run, self._is_tracking or not self.round
        if run and run.is_bagged and self.sequence:
            self._move(self.sequence.rounds if follows else min(self.round, self.sequence.rounds))
        elif run and follows:
            self._move(run.rounds if run.is_open else run.usual_round)
        self.changed.emit()
