"""The challenger: a regularised linear model of the same rows and columns, which a model should beat."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Subset
from glassboost.data.entities import by_entity
from glassboost.errors import DataError
from glassboost.evaluation.linear_fit import Coefficients, LinearFit, method_of
from glassboost.evaluation.linear_terms import LinearTerms
from glassboost.evaluation.origin import KnownRows, split_rows
from glassboost.explain.encoded import PreparedRows
from glassboost.explain.importance import sample_rows
from glassboost.extras import optional_imports
from glassboost.losses import Loss, Targets
from glassboost.losses.objective import mean_loss
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.defaults import without_zero_weights
from glassboost.training.inner_splits import inner_folds, inner_hold_out

MOST_ROWS, _MOST_VALUES = 200_000, 10_000_000  # a linear model gains little from more, so it gets a sample
PENALTIES = tuple(10 ** np.arange(5, -2.5, -0.5))
_FOLDS, _FEWEST_FOR_ONE_SPLIT = 5, 5000  # rows
_PATIENCE, _LEAST_GAIN = 2, 1e-4  # penalties; and a share of what the loss has fallen
_STRONG = 100  # the search goes at least this far down, since above it the loss may hardly move
_AT_ONCE = 50_000  # rows that are predicted
_Split = tuple[LinearFit, Any, Targets]  # a fit, and the terms and the targets of rows that it has not seen


@dataclass(frozen=True, eq=False, repr=False)
class Challenger:
    """A linear or logistic model with an L2 penalty, as `train_challenger` returns it.

    Attributes
    ----------
    model : Model
        The model that it challenges, whose columns, classes and loss it has.
    method : str
        What it is, such as "logistic regression".
    penalty : float
        The weight of half the squared coefficients, beside the loss summed over the rows.
    rows : int
        The number of rows that it learned from.
    is_sampled : bool
        Whether those are only a sample of the training rows.
    """

    model: Model
    method: str
    penalty: float
    rows: int
    is_sampled: bool
    _terms: LinearTerms = field(kw_only=True)
    _coefficients: Coefficients = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Challenger for {self.model.target!r}: {self.method}, penalty {self.penalty:.3g}>"

    @property
    def about(self) -> str:
        """A sentence that says what the challenger is."""
        rows = f"{'a sample of' if self.is_sampled else 'the same'} {self.rows:,} training rows"
        return f"The challenger is a regularised {self.method} of the same columns, on {rows}."

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row's target value or, where there are classes, their probabilities.

        Parameters
        ----------
        X : DataFrame or Subset
            The rows, with the model's columns.

        Returns
        -------
        ndarray of shape (rows,) or (rows, classes)
        """
        return _single(self.model.task).estimates(self.raw_scores(X))

    def raw_scores(self, X: Any) -> np.ndarray:
        """Return the raw scores, as (outputs, rows)."""
        self.model.table_and_offset(X, None, needs_exposure=True)  # refuses rows that lack theirs
        rows, found = PreparedRows.of(self.model, X), []
        for start in range(0, rows.rows, _AT_ONCE):
            some = rows.take(np.arange(start, min(start + _AT_ONCE, rows.rows)))
            offsets = Targets(np.zeros(some.rows), offset=some.offset)
            found.append(self._coefficients.raw(self._terms.matrix(some.columns, some.rows), offsets))
        return np.hstack(found)


@memory.guarded("Training the challenger", "Ignore some columns.")
def train_challenger(model: Model, rows: Any, progress: Callable[[float], Any] | None = None) -> Challenger:
    """Train a regularised linear or logistic model on a model's own training rows and columns.

    It has the model's loss, weights and exposure. Its penalty is chosen on folds of the training rows or,
    under a time split, on the validation rows, as the model's rounds are. It needs scikit-learn.

    Parameters
    ----------
    model : Model
        The model to challenge.
    rows : DataFrame, Subset or the result of `split_rows`
        The model's training table, or its training rows themselves.
    progress : callable, optional
        Called with the share that is done. It may raise to cancel.

    Returns
    -------
    Challenger
        Give it to `compare` or `judge`.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[3].path)
    >>> model = gb.train(gb.prepare(frame, gb.Roles("diagnosis"), gb.Split(0.2)), n_estimators=20)
    >>> challenger = gb.train_challenger(model, frame)
    >>> challenger.method, challenger.predict(frame).shape
    ('logistic regression', (569, 2))
    """
    with optional_imports("The linear challenger"):
        import sklearn.linear_model  # noqa: F401 (it loads the OpenMP library that is limited below)
        from threadpoolctl import threadpool_limits
    model = model.judged  # a final model's challenger has the same split as its held-out scores
    given, later = (
        each and model.task.without_unseen_classes(without_zero_weights(each))
        for each in _training_and_later_rows(model, rows)
    )
    assert given is not None
    most_rows = min(MOST_ROWS, max(_MOST_VALUES // (len(model.schema.inputs) + model.outputs), 1000))
    train = sample_rows(given, most_rows, model.loss.needs == "group", 0)
    task = _single(model.task)
    columns, targets = PreparedRows.of(model, train).columns, task.targets(train)
    terms = LinearTerms(model.schema, columns)
    matrix = terms.matrix(columns, len(train))
    if later:  # the earliest periods are a poor guide to a trend or a season that the latest ones show
        later = sample_rows(later, most_rows, model.loss.needs == "group", 0)
        held = terms.matrix(PreparedRows.of(model, later).columns, len(later))
        splits = [(LinearFit(task.loss, matrix, targets), held, task.targets(later))]
    else:
        splits = _inner_splits(task.loss, by_entity(train, model.task.roles)[0], matrix, targets)
    with threadpool_limits(1, "openmp"):  # on a busy machine, its threads spin for longer than they work
        penalty = _choose_penalty(task.loss, splits, train.time is not None, progress or (lambda share: None))
        found = LinearFit(task.loss, matrix, targets).at(penalty, is_final=True)
    facts = method_of(model.loss), penalty, len(train), len(train) < len(given)
    return Challenger(model, *facts, _terms=terms, _coefficients=found)


def _single(task: Task) -> Task:
    """Return the task with, of several quantiles, only the one that scores are of."""
    return replace(task, loss=task.loss.of_output(task.loss.main_output))


def _training_and_later_rows(model: Model, rows: Any) -> tuple[Subset, Subset | None]:
    """Return the training rows and, under a time role, any validation rows."""
    if model.task.has_init_score:
        raise DataError("The model adds to an init_score, which a linear challenger cannot do.")
    if isinstance(rows, Subset | KnownRows):
        return rows if isinstance(rows, Subset) else rows.part, None
    if "train" in (found := rows if isinstance(rows, Mapping) else split_rows(model, rows)):
        later = found.get("validation") if model.task.roles.time else None
        return found["train"].part, later.part if later and later.is_held_out else None
    if model.source:
        raise DataError("An imported model does not say which rows it learned from, so it has no challenger.")
    raise DataError("A linear challenger needs the table that the model was trained on.")


def _inner_splits(loss: Loss, train: Subset, matrix: Any, targets: Targets) -> list[_Split]:
    settings = Settings(loss=loss.name)
    is_large = len(train) >= _FEWEST_FOR_ONE_SPLIT
    splits = inner_hold_out(train, settings, 0.25) if is_large else inner_folds(train, settings, _FOLDS)
    return [
        (LinearFit(loss, matrix[inner], targets.take(inner)), matrix[held], targets.take(held))
        for inner, held in splits
    ]


def _choose_penalty(
    loss: Loss, fits: list[_Split], is_by_time: bool, progress: Callable[[float], Any]
) -> float:
    """Return the penalty with the least held-out loss, trying them from the strongest down.

    On later rows the loss may rise and then fall again, so under a time role every penalty is tried.
    """
    losses: list[float] = []
    for penalty in PENALTIES if fits else ():
        progress(len(losses) / len(PENALTIES))
        by_split = [mean_loss(loss, held, fit.at(penalty).raw(rows, held)) for fit, rows, held in fits]
        losses.append(
            np.nan_to_num(np.average(by_split, weights=[each.weights.sum() for *_, each in fits]), nan=np.inf)
        )
        if penalty <= _STRONG and not is_by_time:
            earlier, lately = min(losses[:-_PATIENCE]), min(losses[-_PATIENCE:])
            if earlier - lately <= _LEAST_GAIN * (losses[0] - lately):
                break
    return float(PENALTIES[int(np.argmin(losses))]) if losses else 1.0
