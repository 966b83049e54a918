"""A model judged on some rows."""

import copy
import warnings
from collections.abc import Callable
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from glassboost import memory
from glassboost.data.dataset import Subset
from glassboost.data.names import label
from glassboost.data.prepare import named
from glassboost.errors import DataError, SettingError
from glassboost.evaluation import classes, quantities, ranking, survival
from glassboost.evaluation.classes import EVEN_COSTS
from glassboost.evaluation.origin import NOUNS, KnownRows, drawn_as, known_as, split_rows, whole
from glassboost.evaluation.scores import Estimate, estimates, reported_metrics
from glassboost.evaluation.segments import segment
from glassboost.explain.encoded import values_of
from glassboost.explain.scale import Scale
from glassboost.metrics import METRICS
from glassboost.metrics.raw_scores import RawScores
from glassboost.metrics.resamples import Resamples
from glassboost.model.model import Model
from glassboost.training.defaults import weighted_rows

RESAMPLES, SEGMENT_RESAMPLES, MOST_RESAMPLES = 1000, 300, 10_000

View = Callable[[RawScores, int], pd.DataFrame]
_CLASS_VIEWS = (
    *(classes.roc, classes.precision_recall, classes.calibration),
    *(classes.gains, classes.lift, classes.ks, classes.probabilities),
)
_VIEWS: dict[str, tuple[View, ...]] = {
    "binary": _CLASS_VIEWS,
    "multiclass": _CLASS_VIEWS,
    "regression": (quantities.predictions, quantities.residuals, quantities.calibration, quantities.spread),
    "count": (quantities.calibration, quantities.lorenz, quantities.predictions, quantities.residuals),
    "ranking": (ranking.ndcg, ranking.relevance, ranking.queries, ranking.grades),
    "survival": (survival.survival, survival.auc_by_time, survival.calibration, quantities.lorenz),
}
_FEWER = "Evaluate a sample of the rows."
# A score that the rows leave undefined, such as the AUC of one class, is NaN.
_quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore")


def evaluate(model: Model, rows: Any) -> "Evaluation":
    """Judge a model on an item of `split_rows`, a `Subset`, or a table that has the target."""
    if isinstance(rows, KnownRows):
        return Evaluation(model, rows.part, rows.table)
    if isinstance(rows, Subset):
        return Evaluation(model, rows, None)
    table = named(rows)
    if "train" in known_as(model, table):
        warnings.warn(
            "The model learned from this table. For its held-out rows, use split_rows.", stacklevel=2
        )
    return Evaluation(model, whole(model, table), table)


def choose_cutoff(model: Model, rows: Any, costs: tuple[float, float] = EVEN_COSTS) -> Model:
    """The model with the cut-off that costs least on these rows. `costs` are a false alarm's and a miss's.

    Of the training table, only the validation rows are used.
    """
    if not isinstance(rows, KnownRows | Subset):
        found = split_rows(model, rows)
        rows = found.get("validation") or next(iter(found.values()))
    name = rows.name if isinstance(rows, KnownRows) else drawn_as(model, rows)
    if name in ("test", "train"):
        raise DataError(f"Choose the cut-off on validation rows, not on the {NOUNS[name]}s.")
    return model.with_cutoff(evaluate(model, rows).cheapest_cutoff(costs), costs)


class Evaluation:
    """It predicts the rows once, and keeps what it has worked out. Everything uses the rows' weights."""

    def __init__(self, model: Model, part: Subset, table: pd.DataFrame | None) -> None:
        if not len(part):
            raise DataError("There are no rows to score.")
        # Raw scores, predictions and the baseline's predictions; then the rows' order and blocks.
        memory.require(len(part) * (24 * model.outputs + 40), f"Evaluating {len(part):,} rows", _FEWER)
        self.model, self.part, self._table = model, model.task.knowable(weighted_rows(part)), table
        targets = model.task.targets(self.part)
        # Class weights move F_0 away from the classes' true shares, which would make the baseline too easy.
        self._has_class_weights = bool(model.probability_note)
        self._base = model.loss.initial_score(targets) if self._has_class_weights else model.base
        raw = np.atleast_2d(model.predict_raw(self.part).T)
        self._rows = RawScores(model.loss, targets, raw, self._base)
        self._resamples = lru_cache(2)(partial(Resamples, targets))
        # Estimates by metric, resamples and seed. Those that hold at any cut-off are shared with copies.
        self._at_any_cutoff: dict[tuple[str, int, int], Estimate] = {}
        self._at_this_cutoff: dict[tuple[str, int, int], Estimate] = {}

    def __repr__(self) -> str:
        return f"<Evaluation of {self.model!r} on {len(self.part):,} rows>"

    def with_cutoff(self, cutoff: float, costs: tuple[float, float] | None = None) -> "Evaluation":
        """As `Model.with_cutoff`, without predicting again."""
        other = copy.copy(self)
        other.model, other._at_this_cutoff = self.model.with_cutoff(cutoff, costs), {}
        return other

    @property
    def score_names(self) -> list[str]:
        return reported_metrics(self.model)

    @property
    def headline_names(self) -> list[str]:
        """The few scores that sum the model up. Those of a quantile do not judge it as if it were a mean."""
        return ["pinball", "coverage"] if self.model.loss.quantile else self.score_names[:4]

    @property
    def view_names(self) -> list[str]:
        return [view.__name__ for view in _VIEWS[self.model.loss.task]]

    @property
    def groups(self) -> int | None:
        """How many there are, where whole groups are resampled."""
        return None if self.part.group is None else len(pd.unique(self.part.group))

    @property
    def baseline(self) -> str:
        """What the baseline answers, in words."""
        loss, exposure = self.model.loss, self.model.task.roles.exposure
        if loss.task in ("regression", "count"):
            each = f"per unit of {exposure}" if exposure else "for every row"
            return f"The baseline predicts {self._baseline_prediction:,.6g} {each}."
        if loss.task == "binary":
            return self._binary_baseline()
        return {
            "multiclass": "The baseline gives every row the classes' shares, and so the commonest class.",
            "ranking": "The baseline puts each query's rows in random order.",
            "survival": "The baseline gives every row the same risk.",
        }[loss.task]

    @property
    def baseline_flags(self) -> bool:
        """Whether the baseline of two classes flags every row. If not, it flags none."""
        return self._baseline_prediction > classes.break_even(self._costs(self.model.costs))

    @property
    def _baseline_prediction(self) -> float:
        return float(self.model.loss.inverse_link(self._base)[0])

    def _binary_baseline(self) -> str:
        positive = label(self.model.positive_class)
        if self._has_class_weights:  # each set of rows then has a baseline of its own
            return (
                f"The baseline gives every row the share of {positive} among the scored rows, "
                "and flags all rows or none, whichever costs less."
            )
        flags, why = "all" if self.baseline_flags else "none", " at these costs" * bool(self.model.costs)
        probability = f"{100 * self._baseline_prediction:.3g}%"
        return f"The baseline gives every row a {probability} chance of {positive}, so{why} it flags {flags}."

    @_quietly
    @memory.guarded("Evaluating", _FEWER)
    def scores(self, resamples: int = RESAMPLES, seed: int = 0) -> pd.DataFrame:
        """Each score's `label`, its `value`, the 95% interval's `low` and `high`, and the `baseline`."""
        _check(resamples, seed)
        names = self.score_names

        def cache(name: str) -> dict[tuple[str, int, int], Estimate]:
            return self._at_this_cutoff if METRICS[name].uses_cutoff else self._at_any_cutoff

        if missing := [name for name in names if (name, resamples, seed) not in cache(name)]:
            found = estimates(missing, self.model, self._rows, self._resamples(resamples, seed))
            for name, estimate in zip(missing, found, strict=True):
                cache(name)[name, resamples, seed] = estimate
        table = pd.DataFrame(
            [cache(name)[name, resamples, seed] for name in names], pd.Index(names, name="score")
        )
        table.insert(0, "label", [METRICS[name].label for name in names])
        return table

    @_quietly
    def by(
        self,
        column: str,
        score: str | None = None,
        *,
        period: str | None = None,
        resamples: int = SEGMENT_RESAMPLES,
        seed: int = 0,
    ) -> pd.DataFrame:
        """One score in each segment of a column. `attrs["period"]` says how dates were cut."""
        _check(resamples, seed)
        score = score or self.score_names[0]
        if score not in self.score_names:
            raise SettingError(f"The score must be one of {', '.join(self.score_names)}, not {score!r}.")
        if self._table is None:
            values = values_of(pd.DataFrame(self.part.features), column)
        else:
            values = values_of(self._table, column).iloc[self.part.rows]
        codes, names, period = segment(values, period)
        if self.model.loss.needs == "group":  # a query is scored whole, in its first row's segment
            of_row = self._rows.queries.of_row
            codes = codes[np.unique(of_row, return_index=True)[1]][of_row]
        found = []
        for code, positions in sorted(pd.Series(codes).groupby(codes).indices.items()):
            rows = self._rows.take(positions)
            (estimate,) = estimates([score], self.model, rows, Resamples(rows.targets, resamples, seed))
            found.append((names[code], len(positions), *estimate))
        table = pd.DataFrame(found, columns=["segment", "rows", *Estimate._fields]).set_index("segment")
        table.attrs = {"column": values.name, "score": score, "period": period}
        return table

    @_quietly
    def view(self, name: str, output: int = 0) -> pd.DataFrame:
        """The numbers behind one of `view_names`. With many classes, `output` is the one against the rest."""
        if name not in self.view_names:
            raise SettingError(f"The view must be one of {', '.join(self.view_names)}, not {name!r}.")
        view = _VIEWS[self.model.loss.task][self.view_names.index(name)]
        return view(self._rows, Scale(self.model, output).output)

    def confusion(self) -> pd.DataFrame:
        """The rows' weight by actual and predicted class. Of two classes, the positive one is second."""
        if self.model.classes is None:
            raise SettingError(f"A model with the loss {self.model.loss.name} has no classes to confuse.")
        names = [label(each) for each in self.model.task.numbered]
        cells = classes.confusion(self._rows, self.model.cutoff)
        return pd.DataFrame(cells, pd.Index(names, name="actual"), pd.Index(names, name="predicted"))

    @_quietly
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest: its rows, precision, recall, F1 and AUC."""
        cells = self.confusion()
        return classes.by_class(self._rows, cells.to_numpy()).set_axis(cells.index.rename("class"))

    @_quietly
    def cutoffs(self, at: Any = None) -> pd.DataFrame:
        """What each cut-off would flag and cost; by default a thousand of them, evenly spaced."""
        costs = self._costs(self.model.costs)
        return classes.cutoffs(self._rows, costs, at if at is None else np.array(at, float, ndmin=1))

    def cheapest_cutoff(self, costs: tuple[float, float] | None = None) -> float:
        """By default at the model's costs, or else even ones."""
        costs = self._costs(costs or self.model.costs)
        if len(np.unique(self._rows.targets.values)) < 2:
            raise DataError("A cut-off is chosen on rows of both classes, but these are all of one.")
        return classes.cheapest_cutoff(self._rows, costs)

    def _costs(self, costs: tuple[float, float] | None) -> tuple[float, float]:
        return self.model.with_cutoff(self.model.cutoff, costs).costs or EVEN_COSTS


def _check(resamples: int, seed: int) -> None:
    if not (isinstance(resamples, Integral) and (resamples == 0 or 100 <= resamples <= MOST_RESAMPLES)):
        raise SettingError(f"resamples must be 0, or from 100 to {MOST_RESAMPLES:,}, not {resamples!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise SettingError(f"seed must be a whole number of at least 0, not {seed!r}.")
