"""The sliders and lists with which the user changes a step's settings."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QWidget

from glassboost import SettingError
from glassboost.losses import LOSSES
from glassboost.settings import AUTO
from glassboost.teaching import KNOBS, SHAPES, losses_for
from glassboost_app.setting_words import SPELLINGS
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.widgets.basics import column, restyle
from glassboost_app.widgets.keys import REDO, UNDO, sequences
from glassboost_app.widgets.setting_fields import ChoiceField, NumberField

NUDGES = 25  # presses of a key from one end of a slider to the other


class Controls(QWidget):
    """Shows a field for each control that the current step names."""

    refused = Signal(str)

    def __init__(self, player: LessonPlayer, is_projected: bool) -> None:
        super().__init__()
        self._is_projected = is_projected
        self.fields: dict[str, ChoiceField | NumberField] = {}
        self._player, self._shown, self._problem = player, tuple[str, ...](), ""
        self._seen: tuple[Any, ...] = ()
        self._typing: tuple[Any, ...] = ()  # a box is left alone while its value is what typing made it
        self._gestures = 0  # how many drags and typed numbers have ended; each is undone as a whole
        self._lines = column(spacing=3)
        self.setLayout(self._lines)

    def make_ahead(self, names: Iterable[str]) -> Iterator[None]:
        """Make these controls' fields one at a time, for a step that has too many to make at once."""
        for name in (name for name in names if name not in self.fields):
            self._lines.addWidget(field := self._field(name))
            field.hide()
            field.ensurePolished()
            yield

    def refresh(self) -> None:
        step_state = self._player.step_state
        if self._seen == (step_state.step, step_state.changes):
            return
        self._seen = (step_state.step, step_state.changes)
        if step_state.step.controls != self._shown:
            self._shown = step_state.step.controls
            for place, name in enumerate(self._shown):
                self._lines.insertWidget(place, self.fields.get(name) or self._field(name))
            for name, field in self.fields.items():
                field.setVisible(name in self._shown)
            for earlier, later in pairwise(map(self._input, self._shown)):
                self.setTabOrder(earlier, later)
        for name in self._shown:
            field = self.fields[name]
            if isinstance(field, ChoiceField):
                field.options = self._options(name)
            value = self._player.value(name)
            if self._typing != (step_state.step, name, value):
                field.show_value(value, "given")
                self._typing = () if self._typing[1:2] == (name,) else self._typing  # it has been undone
            field.reset.setVisible(name in step_state.changes)

    def nudge(self, direction: int) -> None:
        """Move the control that has the keyboard, or else the first slider."""
        fields = [self.fields[name] for name in self._shown]
        fields.sort(
            key=lambda each: (
                not each.isAncestorOf(self.focusWidget() or self),
                not isinstance(each, NumberField),
            )
        )
        for field in fields[:1]:
            if isinstance(field, NumberField):
                field.slider.setValue(
                    field.slider.value() + direction * max(field.slider.maximum() // NUDGES, 1)
                )
            else:
                options = list(field.options)
                field.edited.emit(options[(field.choice.currentIndex() - direction) % len(options)])

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keep a box from taking the keys of undo and redo, which are for the whole step."""
        return (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and QKeySequence(event.keyCombination()) in sequences(f"{UNDO} {REDO}")
        )

    def _input(self, name: str) -> QWidget:
        field = self.fields[name]
        if isinstance(field, ChoiceField):
            return field.choice
        return field.slider if self._is_projected else field.box

    def _field(self, name: str) -> ChoiceField | NumberField:
        knob = KNOBS[name]
        field = self.fields[name] = (
            ChoiceField(knob) if knob.choices or knob.kind is bool else NumberField(knob)
        )
        field.reset.relabel("", "Back to the lesson's value", "reset")
        field.reset.clicked.connect(partial(self._reset_control, name))
        field.edited.connect(partial(self._edit, name))
        if isinstance(field, NumberField):
            for signal in (field.finished, field.slider.valueChanged, field.reset.clicked):
                signal.connect(self._finish)
            for signal in (field.finished, field.slider.sliderReleased):
                signal.connect(self._end_gesture)
            field.box.installEventFilter(self)
            if self._is_projected:  # a box would keep the presentation's keys for itself
                field.box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
                field.slider.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
                field.box.returnPressed.connect(field.slider.setFocus)
        return field

    def _options(self, name: str) -> dict[Any, str]:
        """Return a list's choices. Only data of the step's own kind is offered, to suit its views."""
        step = self._player.step_state.step
        traits = (step.points or SHAPES[next(iter(step.models.values()))["data"]]).traits
        if name == "data":
            return {key: shape.label for key, shape in SHAPES.items() if shape.traits == traits}
        if name == "loss":
            return {key: LOSSES[key].label for key in losses_for(traits)}
        labels = {key: SPELLINGS.get(key, key.capitalize()) for key in KNOBS[name].choices}
        return labels or {True: "On", False: "Off"}

    def _edit(self, name: str, value: Any) -> None:
        player, field, self._problem = self._player, self.fields[name], ""
        if name not in player.step_state.step.controls:
            return  # the player has moved to another step
        try:
            value = player.value(name) if value == AUTO else KNOBS[name].check(value)  # AUTO is an empty box
        except SettingError as error:
            value, self._problem = player.value(name), str(error)
        if isinstance(field, NumberField):
            self._typing = (player.step_state.step, name, value)
            restyle(field.box, state="wrong" if self._problem else "given")
        player.change(name, value, (name, self._gestures) if isinstance(field, NumberField) else None)

    def _end_gesture(self) -> None:
        self._gestures += 1

    def _reset_control(self, name: str) -> None:
        if name in self._player.step_state.changes:
            self._player.change(name, self._player.lesson_value(name))

    def _finish(self) -> None:
        """Report a wrong value once editing has ended, since a half-typed number is not a mistake."""
        problem, self._problem = self._problem, ""
        self._typing = self._seen = ()
        self.refresh()
        if problem:
            self.refused.emit(problem)
