"""The dialog that previews a file and sets how it is read."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QRectF
from PySide6.QtGui import QIntValidator, QPainter
from PySide6.QtWidgets import QLineEdit, QWidget

from glassboost import SettingError
from glassboost.data import OPTIONS, Preview, ReadOptions, peek
from glassboost_app.panels.encoding_choices import EncodingChoices
from glassboost_app.state.latest_result import LatestResult
from glassboost_app.state.opener import Request
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import theme
from glassboost_app.widgets import paint
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, frame, restyle, row
from glassboost_app.widgets.dialog import Dialog
from glassboost_app.widgets.magnifier import outer_window
from glassboost_app.widgets.tables import LONGEST_CELL, Grid, GridView

KEY = "The header is in bold. Grey rows are left out. Each option is a guess until you change it."


def parse_codes(typed: str) -> tuple[str, ...]:
    """Split typed text into missing-value codes, at each semicolon or comma followed by a space.

    A comma alone does not split, so that -9,5 stays one code.
    """
    return tuple(code.strip() for code in re.split(r";|,\s", typed.replace("−", "-")) if code.strip())


def spell_option(name: str, value: Any) -> str:
    """Return the value of a reading option as the user sees it."""
    return "; ".join(value) if isinstance(value, tuple) else OPTIONS[name].choices.get(value, str(value))


def summarise(used: ReadOptions) -> str:
    """Describe in a line or two how a file was read."""
    parts = [
        used.sheet and f"sheet {used.sheet}",
        used.encoding and spell_option("encoding", used.encoding),
        used.separator and f"separator {spell_option('separator', used.separator).lower()}",
        used.decimal and f"decimal {'comma' if used.decimal == ',' else 'point'}",
        used.date_order and f"{used.date_order} first",
        used.header_row is not None
        and (f"header in row {used.header_row:,}" if used.header_row else "no header"),
        used.first_row and used.last_row and f"rows {used.first_row:,} to {used.last_row:,}",
        used.first_year and f"two-digit years from {used.first_year}",
        used.totals == "keep" and "totals kept",
        used.missing and f"{', '.join(used.missing)} missing",
    ]
    unbroken = (part.replace(" ", "\N{NO-BREAK SPACE}") for part in parts if isinstance(part, str) and part)
    return ", ".join(unbroken) or "The file itself says what each column holds."


class _RawRows(Grid):
    """The cells at the top of the file, as written, with the header and the skipped rows marked."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._cells: list[list[str]] = []
        self._options = ReadOptions()

    def show_preview(self, preview: Preview, options: ReadOptions) -> None:
        with self.resetting():
            self._cells, self._options, self.rows = preview.rows, options, len(preview.rows)
            self.headings = [str(place + 1) for place in range(max(map(len, preview.rows), default=0))]

    def words(self, row: int, column: int) -> str:
        return self._cells[row][column][:LONGEST_CELL] if column < len(self._cells[row]) else ""

    def paint_cell(self, painter: QPainter, area: QRectF, row: int, column: int) -> None:
        options, number = self._options, row + 1
        is_header = number == options.header_row
        is_read = (options.first_row or 1) <= number <= (options.last_row or number)
        if is_header or not is_read:
            painter.fillRect(
                area.adjusted(-10, 0, 10, 0), theme.color("accent_wash" if is_header else "window")
            )
        color = "accent_text" if is_header else "text" if is_read else "faint"
        paint.write(painter, area, self.words(row, column), color, 12, bold=is_header)


class ImportDialog(Dialog):
    """Shows the top of a file beside the reading options, each of which is guessed until it is set.

    Accepting it opens the table or, if `then` is given, passes the request to that.
    """

    def __init__(
        self,
        project: OpenProject,
        request: Request,
        parent: QWidget,
        problem: str = "",
        then: Callable[[Request], object] | None = None,
    ) -> None:
        super().__init__(parent, f"How to read {request.source.name}")
        self.resize(min(outer_window(parent).width() - 80, 1060), 560)
        self._then, self._request, self._problem = then or project.opener.open, request, problem
        self._given = request.source.options
        plan = project.setup.plan
        # A look at the top of the file cannot settle these; the last full reading did.
        self._known = plan.table.reading.options if plan and request.again else ReadOptions()
        self.editors = {name: self._editor(name) for name in OPTIONS}
        self._fields = {name: Field(OPTIONS[name].label, editor) for name, editor in self.editors.items()}
        self.message = Label(role="caption", wrap=True)
        self.cells = _RawRows(self)
        self.preview = GridView(self.cells, "The top of the file")
        self.read = Button("Read", "Read the file this way", self.accept, role="primary")
        self.read.setDefault(True)
        form = frame(column(*self._fields.values(), None, spacing=6))
        form.setFixedWidth(310)
        card = frame(column(self.preview, margins=5), "card")
        self.encodings = EncodingChoices()
        self.encodings.chosen.connect(lambda encoding: self._change(encoding=encoding))
        shown = column(self.encodings, card, spacing=10, grow=card)
        body = row(form, shown, spacing=16, grow=shown)
        reset = Button("Guess again", "Forget the options that you set", self._reset)
        buttons = row(
            reset, 8, Label(KEY, "caption"), None, Button("Cancel", "Change nothing", self.reject), self.read
        )
        self.setLayout(
            column(
                Label(request.source.name, "heading"),
                self.message,
                body,
                buttons,
                spacing=12,
                margins=18,
                grow=body,
            )
        )
        self.peeking = LatestResult(project.jobs, self)
        self.peeking.changed.connect(self._refresh)
        self.accepted.connect(self._read)
        self.finished.connect(self.peeking.clear)
        self._change()

    def _editor(self, name: str) -> Choice | QLineEdit:
        option = OPTIONS[name]
        editor: Choice | QLineEdit
        if option.kind is str:
            editor = Choice(option.label, option.help, "automatic")
            editor.chosen.connect(lambda value: self._change(**{name: value}))
        else:
            editor = QLineEdit()
            describe(editor, option.label, option.help)
            if option.kind is int:
                editor.setValidator(QIntValidator(0, 2**31 - 1, editor))
            editor.textEdited.connect(partial(self._type, name))
        return editor

    def _type(self, name: str, typed: str) -> None:
        digits = re.sub(r"\D", "", typed)
        self._change(
            **{name: parse_codes(typed) if OPTIONS[name].kind is tuple else int(digits) if digits else None}
        )

    def _reset(self) -> None:
        self._given = ReadOptions()
        self._change()

    def _change(self, **changes: Any) -> None:
        try:
            self._given = replace(self._given, **changes)
        except SettingError as error:
            return self._say(str(error))
        self.peeking.request(partial(peek, self._request.source.origin, self._given))
        self._refresh()

    def _say(self, problem: str) -> None:
        self.message.setText(problem)
        self.message.setVisible(bool(problem))
        restyle(self.message, state="problem")

    def _refresh(self) -> None:
        preview: Preview | None = self.peeking.result
        is_as_before = self._given == self._request.source.options
        self._say(self.peeking.problem or (self._problem if is_as_before else ""))
        guesses = [each for each in (preview and preview.options, is_as_before and self._known) if each]
        for name, editor in self.editors.items():
            given = getattr(self._given, name)
            guess = next((value for each in guesses if (value := getattr(each, name)) is not None), None)
            restyle(editor, state="automatic" if given in (None, ()) else "given")
            if isinstance(editor, Choice):
                current = guess if given is None else given
                sheets = {sheet: sheet for sheet in preview.sheets} if preview and name == "sheet" else {}
                extra = {} if current is None else {current: spell_option(name, current)}
                editor.offer((sheets | dict(OPTIONS[name].choices) | extra).items(), current)
            else:
                editor.setPlaceholderText("automatic" if guess in (None, ()) else spell_option(name, guess))
                if not editor.hasFocus():
                    editor.setText("" if given is None else spell_option(name, given))
        if preview:
            self._fields["sheet"].setVisible(bool(preview.sheets))
            for name in ("encoding", "separator"):
                self._fields[name].setVisible(not preview.sheets)
            self.encodings.offer(preview.decodings, preview.options.encoding)
            self.cells.show_preview(preview, replace(preview.options, last_row=self._given.last_row))
            self.preview.fit_columns()

    def _read(self) -> None:
        source = replace(self._request.source, options=self._given)
        self._then(replace(self._request, source=source, previewed=True))
