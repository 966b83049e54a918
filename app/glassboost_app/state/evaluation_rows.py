"""The rows that a run is evaluated on."""

from dataclasses import dataclass, field

import glassboost as gb
from glassboost.evaluation import Evaluation, KnownRows
from glassboost.project import Plan
from glassboost_app.state.imported_run import shares_split
from glassboost_app.state.project_state import tables_of


@dataclass(eq=False)
class EvaluationRows:
    """Caches one run's training, validation and test rows, and the last evaluation of each.

    A model from a file has no plan, so it gets the open table's, and `is_own` is false. Use an instance from
    one job at a time.
    """

    plan: Plan
    is_own: bool
    _rows: dict[str, KnownRows] = field(default_factory=dict, init=False)
    _last: dict[str, tuple[object, Evaluation]] = field(default_factory=dict, init=False)
    _intervals: object = field(default=None, init=False)  # those of the model in `_last`

    def rows(self, model: "gb.Model") -> dict[str, KnownRows]:
        """Return the subsets by name: "train", "validation", "test", or "other" for an unrelated table."""
        if not self._rows:
            frames = [table.frame for table in tables_of(self.plan)]
            has_split = self.is_own or shares_split(model, self.plan)
            self._rows = gb.split_rows(model, *frames, dataset=self.plan.dataset() if has_split else None)
        return self._rows

    def evaluation(self, model: "gb.Model", round: int, name: str) -> Evaluation:
        """Return the evaluation of the named subset at this round, with the model's current cut-off.

        A run's earlier rounds never change, so only another round or recalibration needs new predictions.
        """
        if model.intervals is not self._intervals:
            self._last, self._intervals = {}, model.intervals
        key = round, model.recalibration
        if name not in self._last or self._last[name][0] != key:
            self._last[name] = key, gb.evaluate(model.up_to(round), self.rows(model)[name])
        last = self._last[name][1]
        return last.with_cutoff(model.cutoff, model.costs) if model.loss.task == "binary" else last
