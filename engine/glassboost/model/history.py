"""The learning curves of a training run."""

from dataclasses import dataclass, replace

import numpy as np

from glassboost.model.pictures.curves import history_picture

CURVES = ("train_loss", "validation_loss", "validation_score")


@dataclass(frozen=True, eq=False)
class History:
    """The learning curves of a model. Index r of a curve is after round r, and index 0 before any.

    Where early stopping trained past the best round, the curves go on past it too.

    Attributes
    ----------
    train_loss : ndarray
        The mean loss on the training rows.
    validation_loss : ndarray or None
        The mean loss on the validation rows, if there were any.
    validation_score : ndarray or None
        `metric` on the validation rows, if it was recorded.
    metric : str
        The name of that metric.
    best_round : int
        The round that did best on the validation rows; without them, the last.
    train_rows, validation_rows : int
        The number of rows in each subset.
    """

    train_loss: np.ndarray
    validation_loss: np.ndarray | None
    validation_score: np.ndarray | None
    metric: str
    best_round: int
    train_rows: int
    validation_rows: int

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows: the loss by round."""
        return history_picture(self)

    def up_to(self, rounds: int) -> "History":
        """Return the history as it was after `rounds` rounds."""
        curves = {name: curve[: rounds + 1] for name in CURVES if (curve := getattr(self, name)) is not None}
        return replace(self, **curves, best_round=min(self.best_round, rounds))
