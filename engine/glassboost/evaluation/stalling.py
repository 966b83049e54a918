"""Why a run's trees fit the training rows and do nothing for the validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.names import listed
from glassboost.model.history import History
from glassboost.training.run import Run

_CARRIED_OVER = 0.05  # a run has stalled if its validation loss falls by less than this share of the other
_WORTH_A_COLUMN = 0.1  # of the training loss's fall
_LEAST_ROUNDS = 10  # without a better one
_TREES, _SUSPECTS, _TRIAL_ROWS, _TRIAL_ROUNDS = 10, 3, 100_000, 40


@dataclass(frozen=True, eq=False)
class Stall:
    text: str
    columns: tuple[str, ...]  # a short trial did clearly better without these
    gains: pd.DataFrame  # of each column's splits in the first trees: "train" and "validation", worst first


def find_stall(run: Run, progress: Callable[[float], object] = lambda _: None) -> Stall | None:
    """None unless the training loss has fallen and the validation loss has hardly followed."""
    history = run.model(run.rounds).history
    if not _has_stalled(history):
        return None
    gains = _gains(run)
    columns = _misleading(run, history, list(gains.index[gains.validation < 0]), progress)
    cause = (
        f"The splits on {listed(columns)} do not hold on the validation rows, and a short trial did better "
        f"without {'them' if len(columns) > 1 else 'it'}."
        if columns
        else "The columns may say little about the target, or the validation rows may be too few or unlike "
        "the training rows. Shallower trees or a larger min_child_weight may help."
    )
    return Stall(f"What the trees learn does not carry over to the validation rows. {cause}", columns, gains)


def _has_stalled(history: History) -> bool:
    train, validation = history.train_loss, history.validation_loss
    if validation is None or len(train) - 1 - history.best_round < _LEAST_ROUNDS:
        return False
    # False for a continued model too, whose curves begin with NaN.
    return bool(validation[0] - validation.min() < _CARRIED_OVER * (train[0] - train[-1]))


def _gains(run: Run) -> pd.DataFrame:
    model = run.model(run.rounds)
    splits = []
    for round, output in islice(product(range(1, run.rounds + 1), range(model.outputs)), _TREES):
        held = run.validation_gains(round, output)
        assert held is not None
        nodes = model.tree(round, output).nodes
        splits += [(node.column, node.gain, held[node.index]) for node in nodes if not node.is_leaf]
    frame = pd.DataFrame(splits, columns=["column", "train", "validation"])
    return frame.groupby("column").sum().sort_values("validation")


def _misleading(
    run: Run, history: History, suspects: list[str], progress: Callable[[float], object]
) -> tuple[str, ...]:
    """One misleading column drags down the gains of sound ones, so each suspect is put to the test."""
    assert history.validation_loss is not None and run.dataset.validation
    train, names = run.dataset.train, run.data.schema.names
    train = train.take(np.arange(0, len(train), -(-len(train) // _TRIAL_ROWS)))
    settings = replace(run.settings, n_estimators=_TRIAL_ROUNDS, monotone_constraints=None)
    margin = _WORTH_A_COLUMN * (history.train_loss[0] - history.train_loss[-1])
    best, found = history.validation_loss.min(), 0
    for count in range(1, min(len(suspects), len(run.data.schema.inputs) - 1, _SUSPECTS) + 1):
        progress((count - 1) / _SUSPECTS)
        kept = [place for place, name in enumerate(names) if name not in suspects[:count]]
        data = Dataset(run.dataset.roles, _narrowed(train, kept), _narrowed(run.dataset.validation, kept))
        trial = Run(data, settings, interactive=False)
        trial.advance(np.inf)
        losses = trial.model(trial.rounds).history.validation_loss
        if losses is not None and losses.min() < best - margin:
            best, found = losses.min(), count
    return tuple(suspects[:found])


def _narrowed(part: Subset, columns: list[int]) -> Subset:
    cells = part.features.iloc if isinstance(part.features, pd.DataFrame) else part.features
    return replace(part, features=cells[:, columns])
