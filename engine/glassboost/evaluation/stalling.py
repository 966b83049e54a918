"""Diagnosing a stall: the trees fit the training rows and do nothing for the validation rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np
import pandas as pd

from glassboost.data.dataset import Dataset, Subset
from glassboost.data.names import listed
from glassboost.errors import SettingError
from glassboost.model.history import History
from glassboost.training.run import Run

_CARRIED_OVER = 0.05  # a run has stalled if its validation loss falls by less than this share of the other
_WORTH_A_COLUMN = 0.1  # leaving a column out must gain this share of the training loss's fall
_LEAST_ROUNDS = 10  # since the best round, before a run can count as stalled
_TREES, _SUSPECTS, _TRIAL_ROWS, _TRIAL_ROUNDS = 10, 3, 100_000, 40


@dataclass(frozen=True, eq=False)
class Stall:
    """The diagnosis of a run whose validation loss does not follow its training loss.

    Attributes
    ----------
    text : str
        What happened and what may help, in a few sentences.
    columns : tuple of str
        The columns without which a short trial did clearly better. There may be none.
    gains : DataFrame
        The summed gain of each column's splits in the first ten trees, on the `train` rows and on the
        `validation` rows, with the worst column first.
    """

    text: str
    columns: tuple[str, ...]
    gains: pd.DataFrame


def find_stall(run: Run, progress: Callable[[float], object] = lambda _: None) -> Stall | None:
    """Explain why a run's training loss has fallen while its validation loss has hardly moved.

    It trains up to three short trial runs, without the columns whose splits fail on the validation rows.

    Parameters
    ----------
    run : Run
        A run that has validation rows.
    progress : callable, optional
        Called with the share of the work that is done, from 0 to 1.

    Returns
    -------
    Stall or None
        The diagnosis, or None if the run has not stalled.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> run = gb.Run(gb.prepare(frame, gb.Roles("diagnosis"), gb.Split()))
    >>> _ = run.advance(float("inf"))
    >>> gb.find_stall(run) is None
    True
    """
    if not isinstance(run, Run):
        raise SettingError("find_stall takes the Run of one sequence of trees, such as a bag's `member_run`.")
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
    """Return each column's gain in the first trees, on the training and on the validation rows.

    The columns of one split share its gain equally.
    """
    model = run.model(run.rounds)
    splits = []
    for round, output in islice(product(range(1, run.rounds + 1), range(model.outputs)), _TREES):
        on_validation = run.validation_gains(round, output)
        assert on_validation is not None
        for node in model.tree(round, output).nodes:
            sources = node.rule.sources if node.rule else ()
            gains = np.array([node.gain, on_validation[node.index]])
            splits += [(source.name, *gains / len(sources)) for source in sources]
    frame = pd.DataFrame(splits, columns=["column", "train", "validation"])
    return frame.groupby("column").sum().sort_values("validation")


def _misleading(
    run: Run, history: History, suspects: list[str], progress: Callable[[float], object]
) -> tuple[str, ...]:
    """Return the first few suspect columns, if a trial without them does clearly better.

    One misleading column drags down the gains of sound ones, so a negative gain alone proves nothing.
    """
    assert history.validation_loss is not None and run.dataset.validation
    train, names = run.dataset.train, run.rows.schema.names
    train = train.take(np.arange(0, len(train), -(-len(train) // _TRIAL_ROWS)))
    settings = replace(run.settings, n_estimators=_TRIAL_ROUNDS, monotone_constraints=None)
    margin = _WORTH_A_COLUMN * (history.train_loss[0] - history.train_loss[-1])
    best, found = history.validation_loss.min(), 0
    for count in range(1, min(len(suspects), len(run.rows.schema.inputs) - 1, _SUSPECTS) + 1):
        progress((count - 1) / _SUSPECTS)
        kept = [place for place, name in enumerate(names) if name not in suspects[:count]]
        data = Dataset(run.dataset.roles, _narrowed(train, kept), _narrowed(run.dataset.validation, kept))
        trial = Run(data, settings, interactive=False)
        trial.advance(np.inf)
        losses = trial.model(trial.rounds).history.validation_loss
        if losses is not None and losses.min() < best - margin:
            best, found = losses.min(), count
    return tuple(suspects[:found])


def _narrowed(subset: Subset, columns: list[int]) -> Subset:
    """Return the same rows with only the columns at these positions."""
    table = subset.features.iloc if isinstance(subset.features, pd.DataFrame) else subset.features
    return replace(subset, features=table[:, columns])
