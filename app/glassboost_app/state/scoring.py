"""Scores a new file with the selected model, for the Predict page."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

import glassboost as gb
from glassboost.data import ReadOptions
from glassboost.files import check_output
from glassboost.project import Source
from glassboost.scoring import Scored
from glassboost_app import text
from glassboost_app.interval_words import COVERAGES
from glassboost_app.jobs import Job, JobSlot
from glassboost_app.state.final_model import ModelInUse
from glassboost_app.state.project import OpenProject

_KEY = "predict"
_DELAY_MS = 250  # so that dragging the round slider does not start a pass at every step


@dataclass(frozen=True)
class ScoringRequest:
    """A file to score, with the model and round to use and the number of reasons for each row."""

    run: str
    used: ModelInUse
    source: Source
    reasons: int
    interval: float | None = None  # the coverage of prediction intervals to add
    sort_by: str | None = None  # the column whose least or greatest rows the preview shows
    descending: bool = False

    @property
    def model(self) -> gb.Model:
        """The run's model at its last round."""
        return self.used.model

    @property
    def round(self) -> int:
        return self.used.round

    def score(self, output: Path | None, progress: Any) -> Scored:
        """Score the file, and write the predictions to `output` unless that is None."""
        model, wanted = self.used.get(progress), vars(self.source.options)
        return gb.predict_file(
            model,
            self.source.origin,
            output,
            reasons=self.reasons,
            interval=self.interval,
            sort_by=None if output else self.sort_by,
            descending=self.descending,
            progress=progress,
            **wanted,
        )


def _columns_of(request: ScoringRequest) -> object:
    """Return the parts of a request that decide which columns its result has."""
    return request.model, request.source, request.reasons, request.interval


class FileScoring(QObject):
    """Keeps a preview of a file's predictions in step with the selection. Only `save` writes a file."""

    changed = Signal()
    source: Source | None
    shown: ScoringRequest | None  # what `result` or `problem` is about
    result: Scored | None
    interval: float | None
    _asked: ScoringRequest | None
    _sorted: ScoringRequest | None

    def __init__(self, project: OpenProject, parent: QObject) -> None:
        super().__init__(parent)
        self._project = project
        self._preview = JobSlot(project.jobs)
        self._delay = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._delay.timeout.connect(self._start_preview)
        project.jobs.changed.connect(self._notice_cancel)
        project.notes.replaced.connect(self._restore)
        self._restore()

    @property
    def request(self) -> ScoringRequest | None:
        """The request for the chosen file and the selected run, or None if either is missing."""
        selection = self._project.selection
        if not (self.source and selection.run and selection.run.model and selection.round):
            return None
        interval = self.interval if self.interval in self.coverages else None
        request = ScoringRequest(
            selection.run.name,
            selection.run.in_use(selection.model_round),
            self.source,
            self.reasons,
            interval,
        )
        # Another run, file or number of reasons may lack the column.
        if (last := self._sorted) and _columns_of(last) == _columns_of(request):
            return replace(request, sort_by=last.sort_by, descending=last.descending)
        return request

    @property
    def coverages(self) -> list[float]:
        """The coverages at which the selected model, at the selected round, has prediction intervals."""
        selection = self._project.selection
        model = selection.run and selection.run.model
        return model.up_to(selection.model_round).coverages(COVERAGES) if model else []

    @property
    def is_current(self) -> bool:
        """Whether the preview is for the current request."""
        return self.shown is not None and self.shown == self.request

    def choose(self, source: Source) -> None:
        """Choose the file to score. The same file is read again, since it may have been mended."""
        self._forget()
        self.source = source
        self._save_note()

    def set_reasons(self, count: int) -> None:
        self.reasons = count
        self._save_note()

    def sort(self, column: str | None, descending: bool) -> None:
        """Have the preview show the whole file's first rows by a column, or by none. It is read again."""
        self._sorted = self.shown and replace(
            self.shown, sort_by=column, descending=descending and bool(column)
        )
        self.changed.emit()

    def set_interval(self, coverage: float | None) -> None:
        self.interval = coverage
        self._save_note()

    def update_preview(self) -> None:
        """Score the file again if the request has changed. While the run trains, the old preview stays."""
        request = self.request
        if request is None:
            self._forget()
        elif request != self._asked and not self._project.selection.is_live:
            self._preview.cancel()
            self._asked = request
            self._delay.start(_DELAY_MS if self.shown else 0)

    def save(self, request: ScoringRequest, path: Path) -> None:
        """Write the predictions to `path` in a job."""

        def done(scored: Scored) -> None:
            rows = text.count(scored.rows, "row")
            self._project.notice.emit(
                f"Saved {rows}, scored by {request.run} {request.used.extent}, as {path}"
            )

        self._project.message_expired.emit()
        self._project.jobs.start(self._job(request, path, f"Writing {path.name}", done, None))

    def _start_preview(self) -> None:
        if request := self._asked:
            done, failed = (
                partial(self._show, request, ""),
                lambda problem: self._show(request, problem, None),
            )
            self._preview.start(self._job(request, None, f"Scoring {request.source.name}", done, failed))

    def _job(
        self, request: ScoringRequest, output: Path | None, activity: str, done: Any, failed: Any
    ) -> Job:
        jobs, inputs = self._project.jobs, self._project.table_files

        def work() -> Scored:
            if output:
                check_output(output, *inputs)
            return request.score(output, partial(jobs.advance, job))

        job = Job(work, done, failed=failed, activity=activity, optional=True, is_worth_keeping=bool(output))
        return job

    def _show(self, request: ScoringRequest, problem: str, result: Scored | None) -> None:
        self.shown, self.problem, self.result = request, problem, result
        self.changed.emit()

    def _notice_cancel(self) -> None:
        if self._preview.was_interrupted and self._asked:
            self._preview.cancel()
            self._show(self._asked, "Scoring was cancelled. Choose the file again to start over.", None)

    def _forget(self) -> None:
        self._preview.cancel()
        self._delay.stop()
        self._asked = self._sorted = None
        self.shown = None
        self.result = None
        self.problem = ""

    def _save_note(self) -> None:
        source = self.source and {"file": str(self.source.origin), "options": asdict(self.source.options)}
        self._project.notes.put(_KEY, {"source": source, "reasons": self.reasons, "interval": self.interval})
        self.changed.emit()

    def _restore(self) -> None:
        """Take the file and the number of reasons from the project's notes.

        A project may come from anyone, so a file on another computer is not opened unasked.
        """
        self._forget()
        self.source = None
        self.reasons, self.interval = 0, None
        with suppress(AttributeError, LookupError, OSError, OverflowError, TypeError, ValueError):
            note = self._project.notes.get(_KEY)
            self.interval = note.get("interval")
            self.reasons, path = max(int(note["reasons"]), 0), Path(note["source"]["file"])
            if not path.drive.startswith("\\\\") and path.is_file():
                self.source = Source(path, ReadOptions.of(note["source"]["options"]))
        self.changed.emit()
