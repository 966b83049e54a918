"""A text box for a formula, which completes names and underlines a mistake."""

import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QEvent, QModelIndex, QRectF, QStringListModel, Qt, Signal
from PySide6.QtGui import QFontDatabase, QKeyEvent, QPainter, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QStyledItemDelegate, QStyleOptionViewItem, QTextEdit

from glassboost.data import FUNCTION_HELP, KEYWORDS, spell_name
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import describe
from glassboost_app.widgets.keys import native

MOST_OFFERED, POPUP_WIDTH = 200, 460
MOST_WORDS = 8  # of a name that is typed without its brackets
Key = Qt.Key
_CLOSED = re.compile(r"""'[^']*'|"[^"]*"|\[(?:[^\]]|\]\])*\]|`[^`]*`|(['"\[`]).*""", re.DOTALL)


class Completion(NamedTuple):
    """Something that the box can insert."""

    name: str  # what the user starts to type
    text: str  # what is inserted
    label: str
    note: str


FUNCTIONS = [Completion(name, f"{name}(", usage, about) for name, (usage, about) in FUNCTION_HELP.items()]


def column_completion(name: str, kind: str) -> Completion:
    return Completion(name, spell_name(name), name, kind)


def _masked(text: str) -> tuple[str, str]:
    """Return text with all in quotes and square brackets blanked, and the mark that is still open, if any."""
    found = list(_CLOSED.finditer(text))
    return _CLOSED.sub(lambda each: " " * len(each[0]), text), (found[-1][1] or "") if found else ""


def _started(completion: Completion, word_starts: dict[int, str]) -> int:
    """Return where the typing of a name began, perhaps words ago. It is past the end if it has not begun."""
    name = completion.name.lower()
    return next((at for at, typed in word_starts.items() if name.startswith(typed)), sys.maxsize)


def _qt_length(text: str) -> int:
    """Return a text's length as Qt counts it, in UTF-16 units: an emoji is two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class _CompletionDelegate(QStyledItemDelegate):
    """Paints a completion's note to the right of its label."""

    offered: Sequence[Completion] = ()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:  # type: ignore[override]
        super().paint(painter, option, index)
        completion = self.offered[index.row()]
        area = QRectF(option.rect).adjusted(paint.width_of(completion.label, 13) + 26, 0, -8, 0)
        painter.save()
        paint.write(painter, area, completion.note, "faint", align=paint.RIGHT)
        painter.restore()


class FormulaEdit(QPlainTextEdit):
    """Edits a formula. Enter emits `submitted`, unless it picks a completion. Shift+Enter starts a line."""

    submitted = Signal()

    def __init__(self, name: str, columns: Sequence[Completion], example: str) -> None:
        super().__init__(placeholderText=example, tabChangesFocus=True)
        self.setProperty("role", "formula")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPixelSize(14)
        self.setFont(font)
        self.setFixedHeight(72)
        describe(self, name, native("Type a name to complete it, or press Ctrl+Space for all of them"))
        self._columns = list(columns)
        self._labels, self._delegate = QStringListModel(self), _CompletionDelegate(self)
        self._completer = QCompleter(self._labels, self)
        self._completer.setWidget(self)
        self._completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self._completer.setMaxVisibleItems(9)
        popup = self._completer.popup()
        assert popup
        self.popup = popup
        popup.setItemDelegate(self._delegate)
        popup.setAccessibleName("Completions")
        popup.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        popup.clicked.connect(self._complete)

    @property
    def formula(self) -> str:
        """The text as typed. Qt's plain text would change a no-break space, which a category may hold."""
        return self.document().toRawText().replace("\u2029", "\n")

    @property
    def function_at_cursor(self) -> str:
        """The name before the innermost open bracket that follows one, or "" if there is none."""
        names: list[str] = []
        for name, mark in re.findall(r"(\w*)\s*([()])", _masked(self._before_cursor)[0][-1000:]):
            names = [*names, name.lower()] if mark == "(" else names[:-1]
        return next((name for name in reversed(names) if name in FUNCTION_HELP), "")

    def underline(self, span: tuple[int, int] | None) -> None:
        """Mark `formula[start:end]` as wrong, or nothing for None. An empty span marks one character."""
        if span is None:
            return self.setExtraSelections([])
        start, end = span
        if start == end:
            end = len(self.formula[:end].rstrip())
            start = max(end - 1, 0)
        mark, look = QTextEdit.ExtraSelection(), QTextCharFormat()
        look.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
        look.setUnderlineColor(theme.color("danger"))
        look.setForeground(theme.color("danger"))
        look.setBackground(theme.color("danger_wash"))
        mark.cursor, mark.format = self._selecting(start, end), look
        self.setExtraSelections([mark])

    def insert(self, completion: Completion) -> None:
        """Insert a column or a function at the cursor, and take the focus."""
        self.insertPlainText(" " * self._before_cursor[-1:].isalnum() + completion.text)
        self.setFocus()

    def event(self, event: QEvent) -> bool:
        # Not in keyPressEvent, which Tab never reaches.
        key = event.key() if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress else None
        if key in (Key.Key_Tab, Key.Key_Return, Key.Key_Enter) and self.popup.isVisible():
            self._complete(self.popup.currentIndex())
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        modifiers, before = event.modifiers(), self.formula
        if event.key() in (Key.Key_Return, Key.Key_Enter):
            is_new_line = modifiers & Qt.KeyboardModifier.ShiftModifier
            return self.insertPlainText("\n") if is_new_line else self.submitted.emit()
        # On macOS, Qt calls the Control key Meta.
        control = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.MetaModifier
        if event.key() == Key.Key_Space and modifiers & control:
            return self._offer(is_asked=True)
        if event.key() == Key.Key_Escape:
            return event.ignore()  # it closes the list or else the dialog
        place = self.textCursor().position()
        super().keyPressEvent(event)
        if self.formula != before:
            self._offer()
        elif place != self.textCursor().position():
            self.popup.hide()

    @property
    def _before_cursor(self) -> str:
        units = self.formula.encode("utf-16-le", "surrogatepass")[: 2 * self.textCursor().position()]
        return units.decode("utf-16-le", "surrogatepass")

    def _selecting(self, start: int, end: int) -> QTextCursor:
        """Return a cursor that selects `formula[start:end]`."""
        cursor = self.textCursor()
        cursor.setPosition(_qt_length(self.formula[:start]))
        cursor.setPosition(_qt_length(self.formula[:end]), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _being_typed(self) -> str | None:
        """Return the start of a name that ends at the cursor, with any open [. It is None inside quotes."""
        before = self._before_cursor
        if mark := _masked(before)[1]:
            return list(_CLOSED.finditer(before))[-1][0] if mark == "[" else None
        word = re.split(r"[^\w.]", before)[-1]
        return None if word[:1].isdigit() or word[:1] == "." else word

    def _word_starts(self) -> dict[int, str]:
        """Return the text up to the cursor, in lower case, from each of the last few words' positions."""
        before = self._before_cursor
        starts = [word.start() for word in re.finditer(r"\b\w", _masked(before)[0])]
        return {at: before[at:].lower() for at in starts[-MOST_WORDS:]}

    def _offer(self, is_asked: bool = False) -> None:
        """List the names that fit what is being typed: first those that start with the most of it."""
        typed, offered = self._being_typed(), []
        is_whole = typed in KEYWORDS or any(typed == each.text for each in self._columns)
        if typed is not None and (is_asked or (typed and not is_whole)):
            part = typed.removeprefix("[").lower()
            offered = [each for each in self._columns if part in each.name.lower()]
            offered += [each for each in FUNCTIONS if each.name.startswith(typed.lower())]
            starts = self._word_starts()
            offered.sort(key=lambda each: (_started(each, starts), not each.name.lower().startswith(part)))
        if not offered:
            return self.popup.hide()
        self._delegate.offered = offered[:MOST_OFFERED]
        self._labels.setStringList([each.label for each in self._delegate.offered])
        area = self.cursorRect().adjusted(0, 0, 0, 8)
        area.setWidth(POPUP_WIDTH)
        self._completer.complete(area)
        self.popup.setCurrentIndex(self.popup.model().index(0, 0))

    def _complete(self, index: QModelIndex) -> None:
        """Replace what is being typed with the completion at this index of the list."""
        self.popup.hide()
        completion, before = self._delegate.offered[max(index.row(), 0)], self._before_cursor
        typed, end = self._being_typed() or "", len(before)
        start = min(_started(completion, self._word_starts()), end - len(typed))
        end += typed.startswith("[") and self.formula[end : end + 1] == "]"
        cursor = self._selecting(start, end)
        cursor.insertText(completion.text)
        self.setTextCursor(cursor)
