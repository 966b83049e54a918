"""The card with the scores of a scored file that holds the actual values."""

from PySide6.QtWidgets import QFrame

from glassboost.scoring import Actuals
from glassboost_app import text
from glassboost_app.panels.evaluate.scores import ScoresTable
from glassboost_app.widgets.basics import Label, column, restyle

WIDTH = 330  # pixels


class ActualsCard(QFrame):
    """Lists the scores against the file's actual values, and says how far to trust them."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setFixedWidth(WIDTH)
        self.title, self.note = Label(role="title"), Label(role="caption", wrap=True)
        self.scores = ScoresTable(self)
        heading = column(self.title, self.note, spacing=3, margins=(10, 0, 10, 0))
        self.setLayout(column(heading, self.scores, spacing=2, margins=(4, 8, 4, 6), grow=self.scores))

    def show_actuals(self, actuals: Actuals | None) -> None:
        self.setVisible(actuals is not None)
        if actuals:
            self.title.setText(f"Scores on {text.count(actuals.rows, 'row')}")
            self.note.setText(actuals.note)
            restyle(self.note, state="warning" * bool(actuals.trained_on))
            self.scores.show_scores(actuals.scores)
