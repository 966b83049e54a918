"""Words for where a model misses, which the window, the commands and the report share."""

from typing import TYPE_CHECKING

from glassboost_app import text

if TYPE_CHECKING:
    import pandas as pd

    import glassboost as gb

NO_PAIRS = "No two columns interact: the model adds up one effect for each column."


def compared(model: "gb.Model", output: int = 0) -> str:
    """Return what the actual and predicted means are of, such as "Mean rent" or "Share of yes"."""
    from glassboost.explain import Scale

    towards = Scale(model, output).towards
    return f"Mean {model.target}" if towards is None else f"Share of {towards}"


def mean(value: float, is_share: bool) -> str:
    """Format an actual or predicted mean."""
    return text.percent(value) if is_share else text.number(value)


def by_period(table: "pd.DataFrame") -> str:
    """Return how a table from `Evaluation.over_time` is divided, such as "by week of arrival"."""
    period = table.attrs["period"]
    return f"by {period and period + ' of '}{table.attrs['column']}"


def undated(table: "pd.DataFrame") -> str:
    """Return a remark on the rows that a table from `Evaluation.over_time` leaves out, or ""."""
    count = table.attrs["undated"]
    return f"{text.count(count, 'row')} without {table.attrs['column']} left out" * bool(count)


def segment_lines(table: "pd.DataFrame", has_classes: bool) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the cells of a table from `Evaluation.worst_segments`."""
    means = ["actual", "predicted"] * bool(table["actual"].notna().any())
    headings = ["Segment", "Rows", "Mean error", "× the rest", "Of all error", *map(str.capitalize, means)]
    lines = [
        [
            str(name),
            f"{int(found['rows']):,}",
            mean(found["error"], has_classes),
            f"{text.number(found['ratio'], 3)}×",
            text.percent(found["share"]),
            *(mean(found[side], has_classes) for side in means),
        ]
        for name, found in table.iterrows()
    ]
    return headings, lines


def segment_verdict(table: "pd.DataFrame", has_classes: bool) -> str:
    """Return what the search for the worst segments found, and what its error measures."""
    about, count = table.attrs, len(table)
    tried = f"{about['tried']:,} segments of {text.count(about['columns'], 'column')} and their pairs"
    found = (
        f"Of {tried}, {count} stand{'s' * (count == 1)} out beyond chance."
        if count
        else f"None stands out: of {tried}, none has larger errors than chance would give."
    )
    return f"{found} The error is {about['error']}: {mean(about['overall'], has_classes)} over all rows."


def pair_names(table: "pd.DataFrame") -> list[str]:
    """Return a name for each row of a table from `gb.interactions`."""
    return [f"{first} × {second}" for first, second in zip(table["first"], table["second"], strict=True)]
