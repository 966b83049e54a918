"""What a formula or a filter would do to a table, for showing while it is typed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glassboost.data.dataset import Roles
from glassboost.data.formulas.checking import find_names
from glassboost.data.formulas.sources import as_series
from glassboost.data.formulas.syntax import parse
from glassboost.data.names import distinct_names
from glassboost.data.shaping import Shaping, Step
from glassboost.data.steps import Formula, RowFilter
from glassboost.data.summary.describe import ColumnSummary, describe
from glassboost.data.summary.findings import about_leaking_formula

FIRST_ROWS = 100


@dataclass(frozen=True, eq=False)
class StepPreview:
    """The result of `preview_step`.

    Attributes
    ----------
    first_rows : DataFrame
        The step's first values, and then the columns that it names. The index has the rows' positions.
    rows : int
        The number of rows that the other filters keep. All else here is about those rows.
    kept : int
        How many of them the step keeps.
    missing : int
        For how many of them its value is missing. A filter leaves those out.
    summary : ColumnSummary or None
        A formula's distribution. It is None for a filter, and where there are no rows.
    leaks : bool
        Whether it is a formula that reads the outcome, so that training would refuse it as a feature.
    """

    first_rows: pd.DataFrame
    rows: int
    kept: int
    missing: int
    summary: ColumnSummary | None
    leaks: bool


def preview_step(
    frame: pd.DataFrame, steps: Sequence[Step], step: Step, roles: Roles | None = None
) -> StepPreview:
    """Compute one of a table's steps on every row, and check the others too.

    `steps` are the formulas and filters that are on, with `step` among them. A mistake in any of them is a
    FormulaError.
    """
    formulas = [each for each in steps if isinstance(each, Formula)]
    filters = [each for each in steps if isinstance(each, RowFilter)]
    shaping = Shaping.learn(frame, formulas, filters)
    values = shaping.values(frame)
    shaped = shaping.add_to(frame, (), values)
    if isinstance(step, RowFilter):
        filters.remove(step)
    rows = np.flatnonzero(shaping.filtered(values, len(frame), filters)[0])
    summary, leaks = None, False
    if isinstance(step, Formula):
        result, kept = shaped[step.name].iloc[rows], len(rows)
        missing = int(result.isna().sum())
        summary = describe(result.to_frame()).columns[0] if len(rows) else None
        leaks = roles is not None and any(about_leaking_formula(step.name, roles, shaping))
    else:
        with np.errstate(all="ignore"):
            truths = shaping.expressions[step].evaluate(values, len(frame))[rows]
        result = as_series("kept", "truth", (truths == 1).astype(float))
        kept, missing = int(result.sum()), int(np.isnan(truths).sum())
    names = list(dict.fromkeys(find_names(parse(step.text), list(shaped.columns)).values()))
    first = rows[:FIRST_ROWS]
    parts = [result.iloc[:FIRST_ROWS].set_axis(first), shaped[names].iloc[first].set_axis(first)]
    first_rows = pd.concat(parts, axis=1).set_axis(distinct_names([result.name, *names]), axis=1)
    return StepPreview(first_rows, len(rows), kept, missing, summary, leaks)
