"""A run whose rows are on a cluster. The trees and curves are the client's, and outlast any worker."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from glassboost.data.dataset import Dataset
from glassboost.data.provenance import ClusterRecord, Provenance, Unfinished
from glassboost.errors import SettingError
from glassboost.model.forest import Forest
from glassboost.model.history import CURVES
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.booster_state import BoosterState
from glassboost.training.cluster.plan import ClusterRows
from glassboost.training.cluster.worker_state import means
from glassboost.training.run import Run
from glassboost.training.store import TreeStore


class _RemoteBoosterState(BoosterState):
    data: ClusterRows

    def __init__(self, data: ClusterRows, settings: Settings) -> None:
        self.data, self.settings = data, settings
        # A list, so that the workers can ask for the trees so far without keeping this machine alive.
        self._so_far = so_far = [data.start.forest if data.start else Forest.empty(data.task.outputs)]
        data.workers.establish("begin", lambda: (data.layout, data.start, so_far[0]))

    def evaluate(self) -> tuple[float, float]:
        *losses, self._score = means(
            self.data.workers.ask("worker_state.evaluate"), self.settings.eval_metric
        )
        return losses[0], losses[1]

    def score(self, metric: str) -> float:
        return self._score

    def train(self, store: TreeStore, rounds: int) -> np.ndarray:
        grown, curves = self.data.workers.train(rounds)
        store.append(grown, self.data.first_feature)
        self._so_far[0], self._score = store.forest(store.rounds), curves[-1, 2]
        return curves[:, :2]


class ClusterRun(Run):
    """With `planned`, the rows' start is an unfinished model: its curves carry on, up to that round."""

    state_type = _RemoteBoosterState
    data: ClusterRows

    def __init__(
        self, rows: ClusterRows, settings: Settings, record: ClusterRecord, planned: int | None = None
    ) -> None:
        self._cluster_record, self._resumes = record, planned is not None
        dataset = Dataset(rows.task.roles, rows.part, rows.held)
        super().__init__(dataset, settings, start=rows.start, interactive=False, rows=rows)
        self.planned_rounds = planned or self.planned_rounds

    def _begin(
        self, state: BoosterState, forest: Forest, curves: list[list[float]], before: Any = None
    ) -> None:
        if self._resumes and self.data.start:
            saved = [getattr(self.data.start.history, name) for name in CURVES]
            curves = [
                blank if curve is None else curve[: forest.rounds].tolist()
                for curve, blank in zip(saved, curves, strict=True)
            ]
        super()._begin(state, forest, curves, before)

    def model(self, rounds: int | None = None, unfinished: Unfinished | None = None) -> Model:
        """Return the model as `Run.model` does. With `unfinished`, training can be resumed from it."""
        record = replace(self._cluster_record, recoveries=self.data.workers.recoveries, unfinished=unfinished)
        return super().model(rounds).with_record(provenance=Provenance(cluster=record))

    def _needs_rows(self, *_: Any, **__: Any) -> NoReturn:
        raise SettingError("A run on a cluster cannot be forked or inspected: its rows are not here.")

    fork = inspect = validation_gains = row_factors = _needs_rows
