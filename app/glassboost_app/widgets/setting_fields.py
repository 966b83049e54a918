"""An editor for each kind of setting. It shows the default until the user gives a value, which it marks."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from glassboost import SettingError
from glassboost.settings import AUTO, Setting
from glassboost_app import text
from glassboost_app.setting_words import constraint_sentence
from glassboost_app.widgets.basics import (
    NAME_WIDTH,
    Button,
    Choice,
    Label,
    column,
    describe,
    frame,
    restyle,
    row,
)
from glassboost_app.widgets.slider import Slider

DIRECTIONS: dict[float, str] = {0: "free", 1: "only rises", -1: "only falls"}
LONGEST_IN_BOX = 10  # characters
STEPS = 100  # of a slider over fractions


class SettingField(QWidget):
    """The base of the editors: a setting's label, a button that resets it, and the subclass's controls."""

    edited = Signal(object)  # AUTO where the user leaves it to the engine again

    def __init__(self, setting: Setting, *controls: QWidget) -> None:
        super().__init__()
        self.setting = setting
        self.label = Label(f"{setting.label}  {setting.symbol}".strip(), "caption")
        self.reset = Button(
            "", f"Leave {setting.label} to Glassboost", lambda: self.edited.emit(AUTO), "reset"
        )
        self.reset.setFixedSize(18, 22)
        name = frame(row(self.label, self.reset, spacing=0, grow=self.label))
        name.setFixedWidth(NAME_WIDTH)
        for widget in (self.label, *controls):
            describe(widget, setting.label, setting.help, f"In scripts: {setting.name}")
        self.lines = column(row(name, *controls, spacing=6, grow=controls[0]), spacing=5)
        self.setLayout(self.lines)

    def show_value(self, value: Any, state: str) -> None:
        """Show a value whose state is "given", "automatic" or "wrong". It is AUTO while not yet known."""
        self.reset.setVisible(state != "automatic")
        restyle(self.label, state=state)


class ChoiceField(SettingField):
    """The editor of a setting that takes one of several named values."""

    def __init__(self, setting: Setting) -> None:
        self.choice = Choice(setting.label, "", "automatic")
        super().__init__(setting, self.choice)
        self.options: Mapping[Any, str] = {}
        self.choice.chosen.connect(self.edited)

    def show_value(self, value: Any, state: str) -> None:
        super().show_value(value, state)
        self.choice.offer(self.options.items(), value)
        restyle(self.choice, state=state)


class _WeightBox(QDoubleSpinBox):
    """A spin box that ignores the mouse wheel."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling a form must not change it


class MappingField(ChoiceField):
    """The editor of a setting with a number per column or class: monotone constraints or class weights.

    The user picks a column or a class and then sets its value. A sentence below lists those that are set.
    """

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.keys: list[str] = []
        self.subject = "the prediction"  # what rises or falls under a monotone constraint
        self._entries: dict[str, float] = {}
        self.key = Choice(f"{setting.label}: which", f"Choose one of the {setting.keys}, then its value")
        self.key.setFixedWidth(NAME_WIDTH - 12)
        self.value = Choice(f"{setting.label}: direction", setting.help)
        self.weight = _WeightBox(minimum=0.001, maximum=1e6, decimals=3)
        self.weight.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        describe(self.weight, f"{setting.label}: weight", setting.help)
        self.entries = Label(role="caption", wrap=True)
        entry = row(self.key, self.value, self.weight, spacing=6)
        self._details = frame(column(entry, self.entries, spacing=4, margins=(12, 0, 0, 4)))
        self.lines.addWidget(self._details)
        (self.weight if setting.keys == "columns" else self.value).hide()
        self.key.chosen.connect(lambda _: self._show_entry())
        self.value.chosen.connect(self._enter)
        self.weight.valueChanged.connect(self._enter)

    def show_value(self, value: Any, state: str) -> None:
        is_listed = isinstance(value, dict)
        self._entries = value if is_listed else {}
        SettingField.show_value(self, value, state)
        listed = (self._entries, "By column" if self.setting.keys == "columns" else "By class")
        self.choice.offer([(None, "None"), *self.options.items(), listed], value)
        restyle(self.choice, state=state)
        self._details.setVisible(is_listed)
        if is_listed:
            picked = self.key.currentText()
            self.key.offer(
                [(key, key) for key in self.keys],
                picked if picked in self.keys else next(iter(self.keys), None),
            )
            self.entries.setText(self._in_words())
            self.entries.setVisible(bool(self.entries.text()))
            self._show_entry()

    def _in_words(self) -> str:
        """Return the sentence that lists the entries."""
        if self.setting.keys != "columns":
            return ", ".join(f"{key}: {_format_value(number)}" for key, number in self._entries.items())
        columns = {way: [name for name, its in self._entries.items() if its == way] for way in (1, -1)}
        named = {way: " or ".join(names) for way, names in columns.items() if names} or {0: "of any column"}
        return " ".join(f"{constraint_sentence(names, way, self.subject)}." for way, names in named.items())

    def _show_entry(self) -> None:
        """Show the value of the column or class that is picked."""
        key = self.key.currentText()
        self.value.offer(DIRECTIONS.items(), self._entries.get(key, 0))
        if self.weight.value() != self._entries.get(key, 1):  # or it would be reformatted as it is typed
            with QSignalBlocker(self.weight):
                self.weight.setValue(self._entries.get(key, 1))

    def _enter(self, number: float) -> None:
        """Emit the mapping with a new value for the picked key. Zeros are left out."""
        entries = self._entries | {self.key.currentText(): number}
        self.edited.emit({key: each for key, each in entries.items() if key and each})


class NumberField(SettingField):
    """The editor of a numeric setting: a text box, and a slider if the setting has a usual range."""

    finished = Signal()

    def __init__(self, setting: Setting) -> None:
        self.box, self.slider = QLineEdit(alignment=Qt.AlignmentFlag.AlignRight), Slider()
        super().__init__(setting, *([self.slider] if setting.usual else []), self.box)
        if setting.usual:
            self.box.setFixedWidth(96 if setting.several else 66)
            self.slider.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        else:
            self.slider.setParent(self)
            self.slider.hide()
        low, high = setting.usual or (0, 1)
        if setting.log:
            stops = [low * (high / low) ** (step / STEPS) for step in range(STEPS + 1)]
        else:
            stops = [low + (high - low) * step / STEPS for step in range(STEPS + 1)]
        # A logarithmic slider would never reach a zero that the setting allows.
        zero = [0] if setting.log and setting.low == 0 and not setting.above_low else []
        rounded = (stop if stop == high else float(f"{stop:.2g}") for stop in zero + stops)
        self._values = sorted({round(stop) if setting.kind is int else stop for stop in rounded})
        self.slider.valueChanged.connect(lambda step: self.edited.emit(self._values[step]))
        self.box.textEdited.connect(lambda typed: self.edited.emit(self._parse(typed)))
        self.box.editingFinished.connect(self.finished)

    def show_value(self, value: Any, state: str) -> None:
        super().show_value(value, state)
        given = AUTO if state == "automatic" else value
        typed = self._parse(self.box.text())
        if self._meaning(typed) != self._meaning(given):  # or typing "0." would turn into "0"
            self.box.setText("" if state == "automatic" else self._spell(value))
        self.box.setPlaceholderText(self._spell(value) if state == "automatic" else "")
        restyle(self.box, state=state)
        if state != "wrong":
            at = value if isinstance(value, int | float) else math.inf if value is None else 0
            nearest = min(
                range(len(self._values)),
                key=lambda step: abs(self._values[step] - min(at, 1e12)),
            )
            self.slider.place(nearest, 0, len(self._values) - 1)

    def _meaning(self, value: Any) -> Any:
        """Return a list of numbers as its setting holds it, however it was typed."""
        with suppress(SettingError):
            return self.setting.check(value) if self.setting.several else value
        return value

    def _spell(self, value: Any) -> str:
        """Return a value as text that fits the box, and that `_parse` reads back."""
        if value is None:
            return self.setting.none if len(self.setting.none) <= LONGEST_IN_BOX else "off"
        is_amount = self.setting.kind is int and isinstance(value, int) and self.setting.usual
        return f"{value:,}" if is_amount else _format_value(value)

    def _parse(self, typed: str) -> Any:
        """Convert typed text to a value. Text that is not a number stays as it is, for the error to quote."""
        typed = typed.strip()
        if typed.lower() in ("", AUTO):
            return AUTO
        if self.setting.none and typed.lower() in ("none", self.setting.none, self._spell(None)):
            return None
        try:
            number = text.read_number(typed, self.setting.label, self.setting.kind is int)
        except ValueError:
            return typed
        return typed if not math.isfinite(number) else int(number) if number.is_integer() else number


def _format_value(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_format_value, value))
    return f"{value:.6g}" if isinstance(value, float) else str(value)
