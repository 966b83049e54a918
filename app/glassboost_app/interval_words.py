"""What the window, the command line and the report say about prediction intervals and several quantiles."""

from typing import TYPE_CHECKING

from glassboost_app import text

if TYPE_CHECKING:
    import pandas as pd

    import glassboost as gb

COVERAGES = (0.5, 0.8, 0.9, 0.95, 0.99)  # those that the window offers
HEADINGS = ("Rows", "Inside", "95% interval", "Below", "Above", "Mean width")
QUANTILE_HEADINGS = ("Quantile", "Share below", "Pinball loss", "Baseline")


def summary(model: "gb.Model", overall: "pd.DataFrame", rows: str) -> str:
    """Return two sentences on a table from `interval_coverage` without segments. `rows` names its rows."""
    assert model.intervals
    _, inside, interval, below, above, width = cells(overall)[0][1:]
    return (
        f"The {text.percent(overall.attrs['coverage'])} intervals hold {inside} of {rows} ({interval}), with "
        f"{below} below and {above} above. They are {width} wide on average, and were calibrated on "
        f"{model.intervals.description}."
    )


def quantile_cells(table: "pd.DataFrame") -> list[tuple[str, ...]]:
    """Return each line of `Evaluation.by_quantile`, under the `QUANTILE_HEADINGS`."""
    return [(name, text.percent(below), *map(text.score, rest)) for name, below, *rest in table.itertuples()]


def cells(table: "pd.DataFrame") -> list[tuple[str, ...]]:
    """Return each line of a table from `interval_coverage`: its segment, and then the `HEADINGS`."""
    share = text.percent
    return [
        (name, f"{rows:,}", share(value), f"{share(low)} to {share(high)}", share(below), share(above), width)
        for name, rows, value, low, high, below, above, width in table.assign(
            width=table["width"].map(text.number)
        ).itertuples()
    ]
