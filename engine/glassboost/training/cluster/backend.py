"""The backend for rows on Dask workers. The trees and curves stay on the client, and outlast any worker."""

import numpy as np

from glassboost.training.cluster.worker_state import WorkerSetup, means
from glassboost.training.cluster.workers import Workers
from glassboost.training.store import TreeStore


class ClusterBackend:
    """A `training.backend.Backend` that passes each request on to the workers, which first bin their rows."""

    def __init__(self, workers: Workers, setup: WorkerSetup) -> None:
        self._workers, self.setup, self.settings = workers, setup.training, setup.settings
        # After the loss of a worker, the others replay the trees so far. Those are kept in a list, so that
        # the callback does not keep this backend alive.
        self._so_far = so_far = [self.setup.first_forest]
        workers.establish("begin", lambda: (setup, so_far[0]))

    def evaluate(self) -> tuple[float, float]:
        """Compute the gradients and Hessians, and return the training loss and the validation loss."""
        sums = self._workers.ask("worker_state.evaluate")
        train_loss, validation_loss, self._score = means(sums, self.settings.eval_metric)
        return train_loss, validation_loss

    def train(self, store: TreeStore, rounds: int) -> np.ndarray:
        """Train `rounds` rounds, add their trees to the store, and return both losses after each round."""
        grown, curves = self._workers.train(rounds)
        store.append(grown, self.setup.first_feature)
        self._so_far[0], self._score = store.forest(store.rounds), curves[-1, 2]
        return curves[:, :2]

    def score(self, metric: str) -> float:
        """Return the latest value of `eval_metric`, which the workers compute along with the losses."""
        return self._score
