"""How training went, round by round."""

from dataclasses import dataclass, replace

import numpy as np

CURVES = ("train_loss", "validation_loss", "validation_score")


@dataclass(frozen=True, eq=False)
class History:
    """Index 0 of each curve is F_0. Curves run on past the best round, where training did."""

    train_loss: np.ndarray
    validation_loss: np.ndarray | None
    validation_score: np.ndarray | None  # of `metric`
    metric: str
    best_round: int
    train_rows: int
    validation_rows: int

    def up_to(self, rounds: int) -> "History":
        curves = {name: curve[: rounds + 1] for name in CURVES if (curve := getattr(self, name)) is not None}
        return replace(self, **curves, best_round=min(self.best_round, rounds))
