"""The part of the Runs page that tries several values of one setting."""

import re
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QWidget

from glassboost.settings import SETTINGS, setting_groups
from glassboost.tuning import SWEEPABLE, usual_values
from glassboost_app import text
from glassboost_app.setting_words import spell_setting, title_of
from glassboost_app.state.project import OpenProject
from glassboost_app.state.sweep import SweepState
from glassboost_app.widgets.basics import Button, Choice, Field, Label, column, describe, row

NAME_WIDTH = 62
ABOUT = "One run for each value. The other settings are those on the Train page."


class SweepPanel(QWidget):
    """Lets the user choose a setting and some values, and trains a run for each."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project, self.sweep = project, SweepState(project, self)
        self.setting = Choice("Setting to sweep", "The setting to try several values of")
        self.values = QLineEdit()
        describe(self.values, "Values to sweep", "The values to try, with commas or semicolons between them")
        self.start = Button("Sweep", "Train one run for each value, and select the best", self._start)
        self.about = Label(ABOUT, "caption", wrap=True)
        fields = [
            Field("Setting", self.setting, self.start, name_width=NAME_WIDTH),
            Field("Values", self.values, name_width=NAME_WIDTH),
        ]
        self.setLayout(column(row(Label("SWEEP A SETTING", "section")), self.about, *fields, spacing=6))
        self.setting.chosen.connect(self._choose)
        self.values.returnPressed.connect(self.start.click)
        for signal in (self.sweep.changed, project.setup.changed):
            signal.connect(self._refresh)
        self._choose("max_depth")
        self._refresh()

    def _choose(self, name: str) -> None:
        self._name = name
        names = [each for group in setting_groups().values() for each in group if each in SWEEPABLE]
        self.setting.offer([(each, title_of(each)) for each in names], name)
        values = [spell_setting(name, each) for each in usual_values(name)]
        self.values.setText(", ".join(values))
        self.values.setCursorPosition(0)

    def _refresh(self) -> None:
        done, wanted = len(self.sweep.runs), len(self.sweep.variants)
        self.about.setText(f"Training run {done} of {wanted}. Stop ends the sweep.\n" if wanted else ABOUT)
        self.start.setEnabled(self._project.setup.plan is not None and not wanted)

    def _start(self) -> None:
        try:
            values = [_read(self._name, each) for each in _split(self.values.text())]
        except ValueError as error:
            return self._project.problem.emit(str(error))
        self._project.opener.once_read(partial(self.sweep.start, self._name, values))


def _split(typed: str) -> list[str]:
    """Divide a typed list. Where a semicolon or a space follows the values, a comma may be within one."""
    between = next((each for each in (";", r",\s", ",") if re.search(each, typed)), r"(?<=\d)\s")
    return [each.strip(" ,") for each in re.split(between, typed) if each.strip(" ,")]


def _read(name: str, typed: str) -> Any:
    """Return the value that is shown as this text. A number's range is left for the setting's own check."""
    setting = SETTINGS[name]
    named = [*setting.choices, *(False, True) * (setting.kind is bool), *[None] * bool(setting.none)]
    for value in named:
        if typed.lower() in (spell_setting(name, value).lower(), str(value).lower()):
            return value
    if setting.kind not in (int, float):
        choices = ", ".join(spell_setting(name, each) for each in named)
        raise ValueError(f"{setting.label} must be one of {choices}, not “{typed}”.")
    number = text.read_number(typed, setting.label, setting.kind is int)
    return int(number) if number.is_integer() else number
