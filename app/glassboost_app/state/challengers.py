"""The runs' linear challengers, each of which is trained once, when a page first needs it."""

import threading
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import glassboost as gb
from glassboost.project import Plan
from glassboost_app.state.evaluation_rows import EvaluationRows
from glassboost_app.state.run import RunState

if TYPE_CHECKING:
    from glassboost.evaluation import Challenger

_KEPT: "WeakKeyDictionary[RunState, tuple[Plan, object, Challenger]]" = WeakKeyDictionary()
_LOCK = threading.Lock()  # two pages may ask at once


def challenger_of(run: RunState, model: "gb.Model", plan: Plan) -> "Challenger":
    """Return the challenger of a run's model, on the training rows of this plan. Call it in a job."""
    version = run.revision, model.loss.parameter  # which, of several quantiles, is the one in view
    with _LOCK:
        if (kept := _KEPT.get(run)) is None or kept[0] is not plan or kept[1] != version:
            rows = EvaluationRows(plan, run.plan is not None).rows(model)
            kept = _KEPT[run] = plan, version, gb.train_challenger(model, rows)
        return kept[2]
