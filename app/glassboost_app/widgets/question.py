"""A dialog that asks a question, with a button for each answer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from glassboost_app.widgets.basics import Button, Label, column, row
from glassboost_app.widgets.dialog import Dialog


class Answer(NamedTuple):
    """One button of a question: its text, its tooltip and what it does."""

    words: str
    tip: str
    action: Callable[[], object] = lambda: None


class QuestionDialog(Dialog):
    """A question with two or more answers. Enter gives the last answer, and Escape gives none.

    The first button stands apart on the left, which suits an answer that cannot be undone.
    """

    def __init__(self, parent: QWidget, heading: str, about: str, *answers: Answer) -> None:
        super().__init__(parent)
        self.setFixedWidth(480)
        self.heading = Label(heading, "heading", wrap=True)
        self.buttons = {
            each.words: Button(
                each.words, each.tip, partial(self._answer, each), role="primary" * (each is answers[-1])
            )
            for each in answers
        }
        first, *others = self.buttons.values()
        buttons = row(first, None, *others)
        self.setLayout(column(self.heading, Label(about, "muted", wrap=True), 12, buttons, margins=20))
        others[-1].setDefault(True)
        others[-1].setFocus()

    def _answer(self, answer: Answer) -> None:
        self.accept()
        answer.action()
