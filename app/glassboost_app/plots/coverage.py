"""The chart of how often prediction intervals hold, by period or by segment."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from PySide6.QtCore import QPointF

from glassboost_app import text
from glassboost_app.plots.segments import SegmentChart


class CoverageChart(SegmentChart):
    """The percentage of targets inside their intervals in each segment, beside the coverage asked for."""

    def __init__(self) -> None:
        super().__init__("Coverage")

    def show_coverage(self, table: pd.DataFrame, rows: str) -> None:
        """Show a table from `interval_coverage`. `rows` says how many rows it is of, and which."""
        self._coverage, asked = table, table.attrs["coverage"]
        shown = table[["rows"]].join(100 * table[["value", "low", "high"]]).assign(baseline=np.nan)
        shown.attrs = table.attrs
        legend = [("accent",), "inside", ("validation",), f"asked for: {text.percent(asked)}"]
        self.show_segments(shown, "Coverage (%)", 100 * asked, rows, legend)

    def format(self, value: float) -> str:
        return text.percent(value / 100)

    def tip(self, position: QPointF) -> Sequence[str]:
        if (at := self.segment_at(position)) is None:
            return ()
        row, share = self._coverage.iloc[at], text.percent
        return [
            f"{row.name}: {text.count(int(row['rows']), 'row')}",
            f"Inside: {share(row['value'])} (95% interval: {share(row['low'])} to {share(row['high'])})",
            f"Below: {share(row['below'])}, above: {share(row['above'])}",
            f"Mean width: {text.number(row['width'])}",
        ]

    def table(self) -> pd.DataFrame:
        return self._coverage.reset_index()
