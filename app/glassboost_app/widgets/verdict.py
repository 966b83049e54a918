"""A verdict as the pages show it."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QSizePolicy, QWidget

from glassboost_app import comparison_words
from glassboost_app.widgets.basics import Label, column, restyle

if TYPE_CHECKING:
    from glassboost.evaluation import Verdict


class VerdictLabel(QWidget):
    """A plain sentence, over a line with the numbers behind it."""

    def __init__(self) -> None:
        super().__init__()
        self.sentence, self.evidence = Label(role="title"), Label(role="caption")
        self.setLayout(column(self.sentence, self.evidence, spacing=1))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def show_verdict(self, verdict: "Verdict", warns: bool = True, more: str = "") -> None:
        """Show a verdict. If it `warns`, any but "better" has the colour of a warning."""
        self.show_words(verdict.sentence, f"{comparison_words.evidence(verdict)} {more}".rstrip())
        restyle(self.sentence, state="warning" * (warns and verdict.outcome != "better"))

    def show_words(self, sentence: str, detail: str = "") -> None:
        self.sentence.setText(sentence)
        self.evidence.setText(detail)
        restyle(self.sentence, state="")
