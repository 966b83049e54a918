"""The Train page's board of a bag: its progress, candidates, members, scores, size and cost."""

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.model import Candidate
from glassboost.settings import Settings
from glassboost_app import bag_words, text
from glassboost_app.panels.generated_features import GeneratedFeaturesCard
from glassboost_app.state.bagged_run import BaggedRunState
from glassboost_app.state.model_facts import ModelFacts
from glassboost_app.state.project import OpenProject
from glassboost_app.state.run import Status
from glassboost_app.widgets.basics import Label, column, frame, row, table_card
from glassboost_app.widgets.share_table import ShareRow, ShareTable

LATER = "once there is a model"
HEADING, UNLIMITED = 38, 2**24 - 1  # pixels: what a card adds to its table, and no limit to Qt


class Tile(QFrame):
    """A card with one figure, its name above it and a detail below."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.name, self.value, self.detail = Label(role="caption"), Label(role="step"), Label(role="faint")
        self.setLayout(column(self.name, self.value, self.detail, spacing=1, margins=(14, 9, 10, 10)))

    def show_figure(self, name: str, value: str = "–", detail: str = LATER) -> None:
        for label, words in ((self.name, name), (self.value, value), (self.detail, detail)):
            label.setText(words)


class Board(QWidget):
    """Shows a bagged run as it trains, and then what its model is made of."""

    member_picked = Signal(int)

    def __init__(self, project: OpenProject) -> None:
        super().__init__()
        self.activity, self.clock = Label(role="title"), Label(role="caption")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedHeight(4)
        heading = row(self.activity, self.clock, grow=self.activity)
        self._status = frame(column(heading, self.progress, margins=(14, 10, 14, 12)), "card")
        self.score, self.validation, self.bulk, self.cost = tiles = [Tile() for _ in range(4)]
        figures = row(spacing=12)
        for tile in tiles:
            figures.addWidget(tile, 1)
        self.candidates, self.about_candidates = ShareTable(self, "Candidates"), Label(role="caption")
        self.members, self.about_members = ShareTable(self, "Members"), Label(role="caption")
        self.members.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.features = GeneratedFeaturesCard(project)
        self._candidates = table_card("Candidates", self.about_candidates, self.candidates)
        self._members = table_card("Members", self.about_members, self.members)
        kinds, tables = column(spacing=12), row(spacing=12)
        kinds.addWidget(self._candidates, 7)
        kinds.addWidget(self._members, 2)
        tables.addLayout(kinds, 11)
        tables.addWidget(self.features, 9)
        self._figures = frame(figures)
        self.setLayout(column(self._status, self._figures, tables, spacing=12, margins=12, grow=tables))
        self.members.clicked.connect(self._pick_member)

    def show_run(self, run: BaggedRunState, facts: ModelFacts | None, problem: str = "") -> None:
        """Show the run as it stands. Without `facts` about its model, `problem` may say why."""
        model, progress = run.model, run.progress
        settings = model.settings if model else progress.settings if progress else None
        is_best = (settings.preset if settings else run.typed.values.get("preset")) == "best"
        candidates = (
            progress.candidates if progress else list(model.bag.candidates) if model and model.bag else []
        )
        self._candidates.setVisible(is_best)
        has_details = model is not None or not is_best  # until then, the candidates have the room
        for part in (self._figures, self._members):
            part.setVisible(has_details)
        self.features.setVisible(model is not None and model.settings.generated_features > 0)
        self._show_status(run, is_best)
        self._show_candidates(candidates, settings)
        self._show_scores(run, settings)
        self._show_members(model)
        self._show_facts(facts, problem or ("counting…" if model else LATER))
        self._candidates.setMaximumHeight(self.candidates.full_height + HEADING if has_details else UNLIMITED)

    def _show_status(self, run: BaggedRunState, is_best: bool) -> None:
        progress, is_running = run.progress, run.status is Status.RUNNING
        self._status.setVisible(run.is_open or run.is_stopping)
        if run.is_stopping:
            doing = "Stopping, with the best model so far"
        elif progress is None:
            doing = "Getting ready"
        elif is_best or progress.candidates:
            doing = progress.activity or "Joining the members"
        else:
            doing = f"Training {progress.settings.n_bags:,} members"
        self.activity.setText(f"Paused · {doing}" if run.status is Status.PAUSED else f"{doing}…")
        limit, share = (progress.settings.time_limit, progress.share) if progress else (None, 0)
        self.clock.setText(
            f"{progress.seconds:,.0f} s" + f" of at most {limit or 0:g}" * bool(limit) if progress else ""
        )
        self.progress.setMaximum(0 if is_running and not share else 1000)  # at 0, it shows that it is busy
        self.progress.setValue(round(1000 * share))

    def _show_candidates(self, candidates: list[Candidate], settings: Settings | None) -> None:
        if settings is None:
            self.about_candidates.clear()
            return self.candidates.show_rows([], [])
        metric = LOSSES[settings.loss_name].metric if settings.eval_metric == "loss" else settings.eval_metric
        headings, cells = bag_words.candidate_table(candidates, metric, settings)
        tip = "Its weight is its share of the blend that scored best out of fold."
        lines = [ShareRow(line, each.weight, tip) for line, each in zip(cells, candidates, strict=True)]
        self.candidates.show_rows(headings, lines)
        chosen, how = sum(each.weight > 0 for each in candidates), bag_words.held_out_words(settings)
        about = f"{len(candidates):,} tried and scored {how}, {chosen:,} in the blend"
        self.about_candidates.setText(about if candidates else "Each kind of model appears as it finishes")

    def _show_scores(self, run: BaggedRunState, settings: Settings | None) -> None:
        model = run.model
        how = bag_words.held_out_words(settings) if settings else "out of fold"
        if not (model and model.bag):
            self.score.show_figure(f"Score {how}")
            return self.validation.show_figure("Score in validation")
        name, value = bag_words.held_out_score(model.bag, model.settings)
        self.score.show_figure(f"{name} {how}", value, f"on {text.count(model.bag.rows, 'training row')}")
        if score := run.validation_score:
            rows = f"on {text.count(model.history.validation_rows, 'row')}, which decided nothing"
            self.validation.show_figure(f"{score[0]} in validation", text.fine_score(score[1]), rows)
        else:
            self.validation.show_figure("Score in validation", detail="no validation rows")

    def _show_members(self, model: "gb.Model | None") -> None:
        if not (model and model.bag):
            self.about_members.setText("They appear when the run pauses or ends")
            return self.members.show_rows([], [])
        headings, cells = bag_words.member_table(model)
        tip = "Click to see its rounds and trees."
        lines = [
            ShareRow(line, each.weight, tip) for line, each in zip(cells, model.bag.members, strict=True)
        ]
        self.members.show_rows(headings, lines)
        self.about_members.setText("Click one to see its rounds and trees")

    def _show_facts(self, facts: ModelFacts | None, waiting: str) -> None:
        if facts is None:
            self.bulk.show_figure("Trees", detail=waiting)
            self.cost.show_figure("Rows predicted a second", detail=waiting)
            return self.features.show_message("Ratios, crosses and counts that the model reads appear here.")
        members, trees, nodes, features = facts.size
        detail = f"{text.count(nodes, 'node')} · {text.count(features, 'feature')}"
        self.bulk.show_figure(f"Trees in {text.count(members, 'member')}", f"{trees:,}", detail)
        if isinstance(facts.cost, str):
            self.cost.show_figure("Rows predicted a second", detail=facts.cost)
        else:
            speed, single = bag_words.cost_words(facts.cost)
            self.cost.show_figure("Rows predicted a second", speed, single)
        self.features.show_features(facts.features)

    def _pick_member(self, index: QModelIndex) -> None:
        self.member_picked.emit(index.row())
