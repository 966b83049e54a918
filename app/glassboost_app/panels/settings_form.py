"""The form for the engine's settings, made from their declaration."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from glassboost.losses import LOSSES, METRICS
from glassboost.settings import AUTO, SETTINGS, Setting
from glassboost_app.state.setup import Setup
from glassboost_app.widgets.basics import Button, column
from glassboost_app.widgets.setting_fields import ChoiceField, NumberField, SettingField


class SettingsForm(QWidget):
    def __init__(self, setup: Setup, complain: Callable[[str], None]) -> None:
        super().__init__()
        self._setup, self._complain = setup, complain
        self.fields: dict[str, SettingField] = {}
        self.more = Button("", "", self._toggle, role="link")
        self._rest = QWidget()
        self._rest_layout = column(spacing=5)
        self._rest.setLayout(self._rest_layout)
        self._rest.hide()
        basic = [self._field(setting) for setting in SETTINGS.values() if setting.basic]
        self.setLayout(column(*basic, self.more, self._rest, spacing=5))

    def refresh(self) -> None:
        setup, given = self._setup, self._setup.given
        for name, field in self.fields.items():
            if isinstance(field, ChoiceField):
                field.options = self._options(field.setting)
            if name in given:
                field.show_value(given[name], "wrong" if setup.problem_with(name) else "given")
            else:
                default = AUTO if field.setting.follows_data else field.setting.default
                field.show_value(getattr(setup.chosen, name) if setup.chosen else default, "automatic")
        hidden = sum(not SETTINGS[name].basic for name in given)
        if self._rest.isHidden():
            self.more.relabel(
                "More settings" + f" ({hidden} set)" * bool(hidden), "Show every setting", "right"
            )
        else:
            self.more.relabel("Fewer settings", "Show only the main settings", "up")

    def _field(self, setting: Setting) -> SettingField:
        field: SettingField
        if setting.choices or setting.kind is bool:
            field = ChoiceField(setting)
        else:
            field = NumberField(setting)
            field.finished.connect(partial(self._check, setting.name))
        field.edited.connect(partial(self._edit, setting.name))
        self.fields[setting.name] = field
        return field

    def _options(self, setting: Setting) -> dict[Any, str]:
        task = self._setup.task
        if setting.kind is bool:
            return {True: "On", False: "Off"}
        if setting.name == "loss":
            return {name: _capital(loss.label) for name, loss in LOSSES.items() if loss.task == task}
        labels = {name: each.label for name, each in METRICS.items()} if setting.name == "eval_metric" else {}
        return {name: _capital(labels.get(name, name.replace("_", " "))) for name in setting.choices}

    def _toggle(self) -> None:
        for setting in SETTINGS.values():
            if setting.name not in self.fields:
                self._rest_layout.addWidget(self._field(setting))
        self._rest.setVisible(self._rest.isHidden())
        self.refresh()

    def _edit(self, name: str, value: Any) -> None:
        self._setup.withdraw(name) if value == AUTO else self._setup.give(name, value)

    def _check(self, name: str) -> None:
        if problem := self._setup.problem_with(name):
            self._complain(problem)


def _capital(words: str) -> str:
    return words[:1].upper() + words[1:]
