"""The form for the engine's settings, made from their declaration."""

from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from glassboost.losses import LOSSES
from glassboost.metrics import EVAL_METRICS, METRICS
from glassboost.project import LEARNED
from glassboost.settings import AUTO, SETTINGS, Setting, setting_groups
from glassboost.training import RECIPES
from glassboost_app.setting_words import SPELLINGS
from glassboost_app.state.setup import BAG_SETTINGS, Setup
from glassboost_app.state.typed import LOSS_OF_SETTING
from glassboost_app.widgets.basics import NAME_WIDTH, Button, Label, column, extend, frame, row
from glassboost_app.widgets.groups_field import GroupsField
from glassboost_app.widgets.setting_fields import ChoiceField, MappingField, NumberField, SettingField

ALWAYS_SHOWN = ("n_bags", "time_limit", *LOSS_OF_SETTING)  # besides the basic ones, wherever they apply
METHOD_NOTES = {
    "best": "Blends several kinds of model. Settings left alone vary by candidate.",
    "random_forest": "Averages one deep tree from each bag, and scores them out of bag.",
}
VARIED = {name for recipe in RECIPES for name in (*recipe.changes, *recipe.factors)}  # by the method Best


class SettingsForm(QWidget):
    """A field for each setting except those in `without`. At first it shows only the main ones."""

    def __init__(self, setup: Setup, complain: Callable[[str], None], without: Container[str] = ()) -> None:
        super().__init__()
        self._setup, self._complain, self._without = setup, complain, without
        self.fields: dict[str, SettingField] = {}
        self.more = Button("", "", self._toggle, role="link")
        self.methods = {
            name: Button(SPELLINGS[name], note, partial(self._edit, "preset", name), role="link")
            for name, note in METHOD_NOTES.items()
        }
        for button in self.methods.values():
            button.setProperty("state", "small")
        self._methods = frame(row(NAME_WIDTH + 14, *self.methods.values(), None, spacing=14))
        self.note = Label(role="caption", wrap=True)
        self.headings: dict[str, Label] = {}
        self.shows_all = False
        self._fields = column(spacing=5)
        self.setLayout(layout := column(self._fields, self.more, spacing=5))
        self._layout = layout

    def build(self) -> Iterator[None]:
        """Make the fields, a few at a time. A loss's own setting is a main one, shown only with that loss."""
        for heading, names in setting_groups().items():
            self.headings[heading] = Label(heading, "group")
            extend(self._fields, self.headings[heading])
            self.headings[heading].hide()
            for setting in (SETTINGS[name] for name in names if name not in self._without):
                extend(self._fields, field := self._field(setting))
                field.setVisible(_is_main(setting))
                if setting.name == "preset":
                    extend(self._fields, self._methods, self.note)
                if len(self.fields) % 4 == 0:
                    yield

    def refresh(self) -> None:
        setup, given = self._setup, self._setup.given
        if "preset" in self.fields:
            self.note.setText(METHOD_NOTES.get(given.get("preset", ""), ""))
            self.note.setVisible(bool(self.note.text()))
            self._methods.setVisible(not self.note.text())
        for name, field in self.fields.items():
            is_wanted = self.shows_all or _is_main(field.setting)
            field.setVisible(is_wanted and (name in given or self._applies(field.setting)))
            if not is_wanted:
                continue
            if isinstance(field, ChoiceField):
                field.options = self._options(field.setting)
            if isinstance(field, MappingField):
                field.keys, field.subject = self._keys(field.setting), setup.constrained_quantity
            if isinstance(field, GroupsField):
                field.keys = [each.name for each in setup.columns() if each.role in LEARNED]
            if name in given:
                field.show_value(given[name], "wrong" if setup.problem_with(name) else "given")
            else:
                default = AUTO if field.setting.follows_data else field.setting.default
                field.show_value(self._default(name) if setup.chosen else default, "automatic")
        for heading, names in setting_groups().items():
            has_field = any(name in self.fields and not self.fields[name].isHidden() for name in names)
            if heading in self.headings:
                self.headings[heading].setVisible(self.shows_all and has_field)
        if not self.shows_all:
            hidden = sum(not _is_main(SETTINGS[name]) for name in given)
            self.more.relabel(
                "More settings" + f" ({hidden} set)" * bool(hidden), "Show every setting", "right"
            )
        else:
            self.more.relabel("Fewer settings", "Show only the main settings", "up")

    def _default(self, name: str) -> Any:
        """Return the default to show. Typing it must change nothing."""
        chosen = self._setup.chosen
        assert chosen
        if name == "n_estimators" and chosen.early_stopping_rounds:  # any number here means exactly that many
            return AUTO
        return AUTO if chosen.preset == "best" and name in VARIED else getattr(chosen, name)

    def _field(self, setting: Setting) -> SettingField:
        field: SettingField
        if setting.kind is dict:
            field = MappingField(setting)
        elif setting.kind is list:
            field = GroupsField(setting)
        elif setting.choices or setting.kind is bool:
            field = ChoiceField(setting)
        else:
            field = NumberField(setting)
            field.finished.connect(partial(self._check, setting.name))
        field.edited.connect(partial(self._edit, setting.name))
        self.fields[setting.name] = field
        return field

    def _applies(self, setting: Setting) -> bool:
        """Return whether the setting has any effect with the other settings, the task and the columns."""
        if setting.name in BAG_SETTINGS:
            return self._setup.is_bagged
        if setting.name in LOSS_OF_SETTING:
            return self._setup.loss is not None and LOSSES[self._setup.loss].setting == setting.name
        if setting.needs:
            return self._current(setting.needs[0]) == setting.needs[1]
        if setting.name in ("categories", "cat_smooth"):
            learned = [each.summary for each in self._setup.columns() if each.role in LEARNED]
            has_categories = any(each is None or each.kind == "category" for each in learned)
            is_unused = setting.name == "cat_smooth" and self._current("categories") == "statistics"
            return has_categories and not is_unused
        return setting.keys != "classes" or self._setup.task in ("binary", "multiclass")

    def _current(self, name: str) -> Any:
        """Return the value that a setting would have in the next run, as far as it is known yet."""
        return self._setup.given.get(name, getattr(self._setup.chosen, name, SETTINGS[name].default))

    def _options(self, setting: Setting) -> dict[Any, str]:
        task = self._setup.task
        if setting.kind is bool:
            return {True: "On", False: "Off"}
        labels = {name: SPELLINGS.get(name, name.replace("_", " ")) for name in setting.choices}
        if setting.name == "loss":
            labels = {name: loss.label for name, loss in LOSSES.items() if loss.task == task}
        elif setting.name == "eval_metric":
            labels = {"loss": "loss"} | {
                name: METRICS[name].label for name in EVAL_METRICS if task in METRICS[name].tasks
            }
        return {name: label[:1].upper() + label[1:] for name, label in labels.items()}

    def _keys(self, setting: Setting) -> list[str]:
        """Return the classes or the columns that a mapping setting can have entries for."""
        if setting.keys == "classes":
            target = self._setup.summary and self._setup.summary.description.target
            return list(map(str, target.classes)) if target else []
        ordered = (each for each in self._setup.columns() if each.summary and each.summary.has_order)
        return [each.name for each in ordered if each.role in LEARNED]

    def _toggle(self) -> None:
        self.shows_all = not self.shows_all
        self._layout.removeWidget(self.more)
        self._layout.insertWidget(0 if self.shows_all else -1, self.more)  # so that it stays in sight
        self.refresh()

    def _edit(self, name: str, value: Any) -> None:
        self._setup.withdraw(name) if value == AUTO else self._setup.give(name, value)

    def _check(self, name: str) -> None:
        if problem := self._setup.problem_with(name):
            self._complain(problem)


def _is_main(setting: Setting) -> bool:
    return setting.basic or setting.name in ALWAYS_SHOWN
