"""Trees that are each grown on a bootstrap sample: as many rows as the table has, drawn with replacement.

The engine's own row sampling draws without replacement, so each tree here is a run of one round.
"""

from dataclasses import replace

import numpy as np

from glassboost.data.dataset import Dataset, Roles, Subset
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.settings import Settings
from glassboost.training.bagging.bag import TrainedMember
from glassboost.training.bagging.joining import Share, join
from glassboost.training.run import Run

_SEEDS = 2**31


class BootstrapTrees:
    """Grows the tree of any bootstrap sample of some rows. The same index always gives the same tree."""

    def __init__(self, rows: Subset, settings: Settings) -> None:
        self._rows, self._settings = rows, settings

    def _draw(self, index: int) -> tuple[np.ndarray, int]:
        """Return a sample's rows, and the seed of its tree's column sampling."""
        random, size = np.random.default_rng([self._settings.random_state, index]), len(self._rows)
        return np.sort(random.integers(size, size=size)), int(random.integers(_SEEDS))

    def counts(self, index: int) -> np.ndarray:
        """Return how many times each row is in a sample."""
        return np.bincount(self._draw(index)[0], minlength=len(self._rows)).astype(float)

    def run(self, index: int) -> Run:
        """Return the finished run whose only tree is that of a sample."""
        drawn, seed = self._draw(index)
        y = self._rows.target
        start = np.full((len(y), 1), y.mean())  # every tree fits y less the mean of all the rows
        sample = Subset(self._rows.features[drawn], y[drawn], np.arange(len(y)), init_score=start)
        settings = replace(self._settings, loss="squared_error", n_estimators=1, random_state=seed)
        try:
            return next(Run(Dataset(Roles("y"), sample), settings, interactive=False))
        except DataError as error:
            raise DataError(f"Bootstrap sample {index + 1} has too few different rows. {error}") from None

    def model(self, like: Model, trees: int) -> Model:
        """Return the model `like`, with the trees of the first samples in place of its own."""
        members = [Share(TrainedMember(self.run(index).model(), 0), 0, 1.0) for index in range(trees)]
        features, forest, _ = join(members)
        return replace(like, features=features, forest=forest.take(np.arange(trees)))
