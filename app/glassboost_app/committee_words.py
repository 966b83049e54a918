"""The tables of deciles, calibration and fairness as text, for the window, the commands and the report."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from glassboost_app import text

if TYPE_CHECKING:
    import pandas as pd

    import glassboost as gb
    from glassboost.evaluation import Evaluation

MEASURES = {
    "flagged": "Flagged",
    "false_positive_rate": "False positive rate",
    "false_negative_rate": "False negative rate",
    "calibration": "Actual ÷ predicted",
}
FEW_ROWS = 30
RATIOS = (
    "Under each rate is its ratio to the reference group, with a 95% interval. It is marked where that "
    "leaves out 1, as one in twenty does by chance."
)


class Cell(NamedTuple):
    """A table cell: its words, a smaller second line, and whether that line stands out."""

    words: str
    detail: str = ""
    is_marked: bool = False


class TextTable(NamedTuple):
    """A table whose cells are formatted. The first column names the rows, and the others hold numbers."""

    headings: list[str]
    lines: list[list[Cell]]


def _percent(share: float) -> str:
    """Format a share with its decimal always there, so that a column of them lines up."""
    if math.isnan(share):
        return "–"
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def ratio(value: float) -> str:
    """Format a ratio to two decimals. One that is undefined is a dash."""
    return "∞" if math.isinf(value) else f"{value:.2f}" if value < 100 else text.number(value, 3)


def _rates(band: Any) -> list[str]:
    """Return the cells that a band of the decile table and a bin of the calibration have in common."""
    interval = f"{_percent(band.low)} to {_percent(band.high)}"
    return [
        f"{band.rows:,}",
        f"{band.positives:,}",
        _percent(band.predicted),
        _percent(band.actual),
        interval,
    ]


_RATES = ["Rows", "Positives", "Predicted", "Actual", "95% interval"]


def decile_table(table: "pd.DataFrame") -> TextTable:
    """Format a table from `Evaluation.deciles`. The largest KS is marked."""
    lines = []
    for band in table.itertuples():
        words = [str(band.Index), f"{_percent(band.lowest)} to {_percent(band.highest)}", *_rates(band)]
        words += [ratio(band.lift), _percent(band.recall), ratio(band.cumulative_lift)]
        ks = Cell(
            "–" if math.isnan(band.ks) else f"{band.ks:.3f}", "", bool(0 < band.ks == table["ks"].max())
        )
        lines.append([*map(Cell, words), ks])
    return TextTable(["Band", "Probability", *_RATES, "Lift", "Found", "Cum. lift", "KS"], lines)


def deciles_note(table: "pd.DataFrame", positive: Any) -> str:
    """Say how to read a decile table, whose class is `positive`."""
    ties = " Rows of one probability stay together." * bool(
        table["weight"].max() > 1.2 * table["weight"].min()
    )
    return f"Positives are {positive}. Found, cumulative lift and KS count down to each band.{ties}"


def calibration_table(table: "pd.DataFrame") -> TextTable:
    """Format the view "calibration" of a classifier. A prediction outside its bin's interval is marked."""
    lines = []
    for at, band in enumerate(table.itertuples(), 1):
        cells = list(map(Cell, [str(at), *_rates(band)]))
        cells[3] = cells[3]._replace(is_marked=not band.low <= band.predicted <= band.high)
        lines.append(cells)
    return TextTable(["Bin", *_RATES], lines)


def fairness_table(table: "pd.DataFrame") -> TextTable:
    """Format a table from `Evaluation.fairness`, with each ratio and its interval under the rate."""
    lines = []
    for name, group in table.iterrows():
        is_reference, rows = name == table.attrs["reference"], int(group["rows"])
        about = "reference" if is_reference else "too few rows to say much" * (rows < FEW_ROWS)
        line = [Cell(str(name), about), Cell(f"{rows:,}", f"{int(group['positives']):,} positive")]
        for measure in MEASURES:
            value, low, high = (group[f"{measure}_ratio{end}"] for end in ("", "_low", "_high"))
            detail = "" if math.isnan(low) else f"{ratio(value)}× ({ratio(low)} to {ratio(high)})"
            words = (ratio if measure == "calibration" else _percent)(group[measure])
            line.append(Cell(words, detail, bool(low > 1 or high < 1)))
        lines.append(line)
    return TextTable([str(table.attrs["column"]), "Rows", *MEASURES.values()], lines)


def fairness_note(model: "gb.Model") -> str:
    """Say which rows count as flagged, and how to read a fairness table."""
    return f"Rows above the cut-off {text.number(model.cutoff)} are flagged. {RATIOS}"


def recalibration_note(model: "gb.Model") -> str:
    """Say how a recalibrated model's probabilities were changed, and on which rows."""
    done = model.recalibration
    assert done
    rows = text.count(done.rows, "validation row" if done.subset == "validation" else "row")
    moved = f" at round {done.rounds:,}, not at this one" * (0 < done.rounds != model.judged.rounds)
    shift = f"{'−' if done.shift < 0 else '+'} {text.number(abs(done.shift), 3)}"
    return (
        f"Recalibrated on {rows}{moved}: the log-odds became {text.number(done.scale, 3)} × log-odds "
        f"{shift}. The cut-off moved with them, so the same rows are flagged."
    )


def recalibration_table(before: "Evaluation", after: "Evaluation") -> TextTable:
    """Format the scores that a recalibration changes, on the same rows without it and with it."""
    scores = [each.scores(0) for each in (before, after)]
    lines = [
        [scores[0]["label"][name], *(text.fine_score(each["value"][name]) for each in scores)]
        for name in ("log_loss", "brier")
    ]
    lines.append(["Cut-off", *(text.number(each.model.cutoff) for each in (before, after))])
    return TextTable(["Score", "Before", "After"], [list(map(Cell, line)) for line in lines])
