"""The Pairs tab of the Explain page."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from glassboost_app import text
from glassboost_app.panels.explain.view import ExplanationView, LatestExplanation
from glassboost_app.plots.grid import ChartGrid
from glassboost_app.plots.pairs import PairsChart
from glassboost_app.plots.two_way import TwoWayChart
from glassboost_app.state.explanations import ExplanationRequest
from glassboost_app.state.pairs import PairRequest, Pairs, pairs
from glassboost_app.state.project import OpenProject
from glassboost_app.widgets.basics import Choice, describe, frame, row, whole_label


class PairsView(ExplanationView):
    """Ranks the pairs of columns by their interaction, and plots the predictions for any pair."""

    title = "Pairs"

    def __init__(self, project: OpenProject) -> None:
        super().__init__(project)
        self.ranking, self.two_way = PairsChart(), TwoWayChart()
        self.placeholders = {
            self.ranking: "Press Train to see which columns change each other's effect.",
            self.two_way: "What the model predicts as two columns change together appears here.",
        }
        self.choices = [
            Choice(name, f"The column {where}")
            for name, where in (("Across", "along the bottom"), ("Up", "up the side"))
        ]
        self.alone = QCheckBox("Interaction alone")
        describe(self.alone, "Interaction alone", "Take out each column's own effect, and show what is left")
        across, up = self.choices
        self._controls = frame(
            row(
                whole_label("Across", "caption"),
                across,
                6,
                whole_label("Up", "caption"),
                up,
                None,
                self.alone,
                margins=(0, 6, 4, 2),
            )
        )
        self.two_way.add_footer(self._controls)
        self.setLayout(row(ChartGrid([self.ranking, self.two_way], shares=(2, 3))))
        self._pair: tuple[str, ...] = ()
        self.answer = LatestExplanation(project, pairs, self, slow=True)
        self.answer.changed.connect(self._draw)
        self.ranking.pair_picked.connect(self._select_pair)
        self.alone.toggled.connect(self._draw)
        for side, choice in enumerate(self.choices):
            choice.prefer_width(180)
            choice.chosen.connect(partial(self._select_column, side))

    def ask(self, request: ExplanationRequest, is_live: bool) -> None:
        self._asked = request, is_live
        wanted = PairRequest(request.name, request.model, request.round, request.output, pair=self._pair)
        self.answer.ask(self.rows, wanted, is_live)

    def show_message(self, message: str) -> None:
        super().show_message(message)
        self._controls.hide()

    def _draw(self) -> None:
        found: Pairs | None = self.answer.result
        if found is None:
            return self.show_message(self.answer.problem)
        request, names = found.request, [column.name for column in found.dependence.columns]
        self.ranking.pair = names
        self.ranking.show_pairs(found.ranking, text.count(found.ranking.attrs["rows"], found.noun))
        self.ranking.retitle(f"{request.name} · pairs {request.extent}")
        self.two_way.show_pair(
            found.dependence, request.scale.is_probability, found.noun, self.alone.isChecked()
        )
        for choice, name in zip(self.choices, names, strict=True):
            choice.offer(zip(request.read, request.read, strict=True), name)
        self._controls.show()

    def _select_column(self, side: int, name: str) -> None:
        """Put a column on one side. If it is on the other, the two change places."""
        pair = list(self.ranking.pair)
        pair[1 - side] = pair[side] if pair[1 - side] == name else pair[1 - side]
        pair[side] = name
        self._select_pair(*pair)

    def _select_pair(self, *pair: str) -> None:
        self._pair = pair
        self.ask(*self._asked)
