"""The cells of the Predict page's two tables."""

from PySide6.QtCore import QObject, QRectF, Qt
from PySide6.QtGui import QPainter

from glassboost.scoring import OUTSIDE_FILTER, SHIFTED, ColumnDrift, Scored
from glassboost_app import text
from glassboost_app.plots.shares import format_share
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.tables import FrameGrid, Grid

NAME, SHIFT, MISSING, UNSEEN = range(4)
_MARKS = {
    "yes": "The model's filter would have left this row out of training, so trust its prediction less.",
    "no": "The row is inside the model's filter.",
    "": "The file lacks a column that the model's filter reads.",
}


class AnswerGrid(FrameGrid):
    """The first rows of a scored file.

    The model's columns come first here, to be in sight; in the saved file they come last.
    """

    _added, _has_classes = 0, False

    def show_scored(self, scored: Scored) -> None:
        rows, self._added, self._has_classes = scored.first_rows, len(scored.added), bool(scored.predicted)
        self.show_frame(rows[[*rows.columns[-self._added :], *rows.columns[: -self._added]]])

    def row_heading(self, row: int) -> str:
        return f"{self.frame.index[row] + 1:,}"

    def _is_mark(self, column: int) -> bool:
        """Whether this is the column that marks the rows outside the model's filter."""
        return column < self._added and self.headings[column].startswith(OUTSIDE_FILTER)

    def words(self, row: int, column: int) -> str:
        words, heading = super().words(row, column), self.headings[column]
        if self._is_mark(column):
            return {"True": "yes", "False": "no"}.get(words, words)
        if column >= self._added or not words or self.alignment(column) == paint.LEFT:
            return words
        if heading.startswith("probability_"):
            return f"{float(words):.3f}"
        if heading.startswith("effect_"):
            return text.number(float(words), 3, signed=True)
        return words if self._has_classes else text.number(float(words))

    def tip(self, row: int, column: int) -> list[str]:
        if self._is_mark(column):
            return [_MARKS[self.words(row, column)]]
        return [super().words(row, column), "Click to see why this row gets its prediction."]

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        if column < self._added:
            painter.fillRect(area.adjusted(-10, 0, 10, 0), theme.color("accent", 0.06))
        words = self.words(row, column)
        color = "text" if words else "faint"
        if column < self._added and self.headings[column].startswith("effect_") and words:
            color = "up" if words[0] == "+" else "down"
        is_outside = self._is_mark(column) and words == "yes"
        if self._is_mark(column):
            color = "warning" if is_outside else "faint"
        paint.write(painter, area, words or "·", color, 12, self.alignment(column), column == 0 or is_outside)


class DriftGrid(Grid):
    """How each column differs from the training rows: its PSI, missing values and unseen categories."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.headings = ["Column", "PSI", "Missing", "Unseen"]
        self.columns: tuple[ColumnDrift, ...] = ()

    def show_columns(self, columns: tuple[ColumnDrift, ...]) -> None:
        with self.resetting():
            self.columns, self.rows = columns, len(columns)

    def words(self, row: int, column: int) -> str:
        drift = self.columns[row]
        if column == SHIFT:
            return f"{drift.shift:.2f}" if drift.shift == drift.shift else "–"
        if column == MISSING:
            pair = f"{format_share(drift.trained_missing)} → {format_share(drift.missing)}"
            return pair if drift.missing or drift.trained_missing > 0 else ""
        if column == UNSEEN:
            return text.count(drift.unseen_rows, "row") if drift.unseen_rows else ""
        return drift.column.name

    def tip(self, row: int, column: int) -> list[str]:
        meaning = {
            NAME: self.columns[row].column.name,
            SHIFT: f"The population stability index, less what chance gives. Above {SHIFTED} is large.",
            MISSING: "The share of missing values in training, then in this file",
            UNSEEN: "Rows with a category that training never saw",
        }
        return [meaning[column], *(finding.text for finding in self.columns[row].findings())]

    def alignment(self, column: int) -> Qt.AlignmentFlag:
        return paint.LEFT if column in (NAME, SHIFT) else paint.RIGHT

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        drift, words = self.columns[row], self.words(row, column)
        is_flagged = (False, drift.is_shifted, drift.missing_differs, drift.unseen_rows > 0)[column]
        color = "warning" if is_flagged else "text" if column == NAME else "muted" if words else "faint"
        paint.write(painter, area, words or "·", color, 12, self.alignment(column), is_flagged, paint.MIDDLE)
        if column == SHIFT and drift.shift == drift.shift:
            track = QRectF(area.left() + 38, area.center().y() - 3, area.width() - 38, 6)
            paint.box(painter, track, theme.color("border"), 3)
            track.setWidth(max(track.width() * min(drift.shift / (2 * SHIFTED), 1), 2))
            paint.box(painter, track, theme.color("warning" if is_flagged else "train"), 3)
