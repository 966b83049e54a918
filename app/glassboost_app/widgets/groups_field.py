"""The editor of the interaction constraints."""

from typing import Any

from glassboost.settings import Setting
from glassboost_app.widgets.basics import NAME_WIDTH, Choice, Label, column, frame, restyle, row
from glassboost_app.widgets.setting_fields import ChoiceField, SettingField

_ALONE = -1
_KINDS = {None: "Any", "no_interactions": "None (additive)", "pairwise": "In pairs"}
_NOTES = {
    "no_interactions": "Each column's effect is the same in every row, so its partial dependence is exact.",
    "pairwise": "Each branch of a tree reads at most two columns.",
}


class GroupsField(ChoiceField):
    """The user picks a kind of constraint or puts columns into groups, and a sentence says what follows."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.keys: list[str] = []
        self._groups: list[list[Any]] = [[]]
        self.key = Choice(f"{setting.label}: which", "Choose a column, then its group")
        self.key.setFixedWidth(NAME_WIDTH - 12)
        self.group = Choice(f"{setting.label}: group", setting.help)
        self.entries = Label(role="caption", wrap=True)
        self._entry = frame(row(self.key, self.group, spacing=6))
        self._details = frame(column(self._entry, self.entries, spacing=4, margins=(12, 0, 0, 4)))
        self.lines.addWidget(self._details)
        self.key.chosen.connect(lambda _: self._show_entry())
        self.group.chosen.connect(self._enter)

    def show_value(self, value: Any, state: str) -> None:
        is_listed = isinstance(value, list)
        self._groups = value if is_listed else [[]]
        SettingField.show_value(self, value, state)
        self.choice.offer([*_KINDS.items(), (self._groups, "In groups")], value)
        restyle(self.choice, state=state)
        self.entries.setText(self._in_words() if is_listed else _NOTES.get(value, ""))
        self._details.setVisible(bool(self.entries.text()))
        self._entry.setVisible(is_listed)
        if is_listed:
            picked = self.key.currentText()
            current = picked if picked in self.keys else next(iter(self.keys), None)
            self.key.offer([(key, key) for key in self.keys], current)
            self._show_entry()

    def _in_words(self) -> str:
        groups = [
            f"Group {number}: {', '.join(map(str, group))}."
            for number, group in enumerate(self._groups, 1)
            if group
        ]
        return " ".join([*groups, f"Every {'other ' * bool(groups)}column stands alone."])

    def _show_entry(self) -> None:
        """Show the picked column's group, and offer one more group than are in use."""
        key, count = self.key.currentText(), len(self._groups) + bool(self._groups[-1])
        own = next((index for index, group in enumerate(self._groups) if key in group), _ALONE)
        self.group.offer([(_ALONE, "alone"), *((each, f"group {each + 1}") for each in range(count))], own)

    def _enter(self, chosen: int) -> None:
        """Emit the groups with the picked column in the chosen one alone."""
        key = self.key.currentText()
        groups = [[name for name in group if name != key] for group in (*self._groups, [])]
        if chosen != _ALONE:
            groups[chosen].append(key)
        while len(groups) > 1 and not groups[-1]:
            groups.pop()
        self.edited.emit(groups)
