"""The card that lists the features which training generated."""

import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from glassboost.data import Formula
from glassboost_app import text
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Label, column, table_card
from glassboost_app.widgets.share_table import ShareRow, ShareTable

KEEP, KEPT = "Keep", "Kept ›"


class GeneratedFeaturesCard(QWidget):
    """Lists a model's generated features by gain. A click keeps one as a formula of the open table."""

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self._project = project
        self._found: list[tuple[str, float, str]] = []  # each one's name, gain and formula, if it has one
        self.note, self.message = Label(role="caption"), Label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.table = ShareTable(self, "Generated features")
        body = QWidget()
        body.setLayout(column(self.table, self.message))
        body.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setLayout(column(table_card("Generated features", self.note, body)))
        self.table.link_clicked.connect(self._keep)

    def show_message(self, message: str) -> None:
        self.note.clear()
        self.message.setText(message)
        self.message.show()
        self.table.hide()

    def show_features(self, features: pd.DataFrame, source: str = "") -> None:
        """Show a table from `gb.generated_features`. `source` names the model, where nothing else does."""
        if features.empty:
            return self.show_message("No split reads a generated feature.")
        self._found = list(zip(features.index, features["gain"], features["formula"].fillna(""), strict=True))
        share = f"{len(features):,}, with {text.percent(features['gain'].sum())} of the gain of all splits"
        self.note.setText(share + f" in {source}" * bool(source))
        self.table.show_rows(["Feature", "Gain", ""], [self._line(*each) for each in self._found])
        self.message.hide()
        self.table.show()

    def _line(self, name: str, gain: float, formula: str) -> ShareRow:
        if not formula:
            link, tip = "", "It needs what training learned, so it cannot be a formula."
        elif self._project.setup.plan is None:
            link, tip = "", f"Open a table to keep it as the formula {formula}"
        elif self._is_kept(formula):
            link, tip = KEPT, "It is a formula on the Data page. Click “Kept” to go there."
        else:
            link, tip = KEEP, f"“Keep” adds the formula {formula} to the Data page."
        return ShareRow((name, text.percent(gain), link), gain, tip)

    def _is_kept(self, formula: str) -> bool:
        plan = self._project.setup.plan
        return plan is not None and any(each.text == formula for each in plan.formulas)

    def _keep(self, place: int) -> None:
        project, (name, _, formula) = self._project, self._found[place]
        if self._is_kept(formula):
            return project.page_wanted.emit("Data")
        project.steps.put(None, Formula(name, formula))
        if self._is_kept(formula):  # otherwise the steps have said why not
            project.notice.emit(f"{name} is now a formula on the Data page, and a column of the next run.")
