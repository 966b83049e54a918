"""The verdicts that `evaluate` and `compare` print."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import glassboost as gb
from glassboost_app import comparison_words
from glassboost_app.cli.output import plain, progress, say, with_hyphens

if TYPE_CHECKING:
    from glassboost.evaluation import Challenger, KnownRows, Verdict


def challenger_for(model: "gb.Model", found: dict[str, "KnownRows"]) -> "Challenger":
    """Train a model's linear challenger, with a progress bar."""
    with progress("Training the challenger") as show:
        return gb.train_challenger(model, found, show)


def verdicts(
    model: "gb.Model", found: dict[str, "KnownRows"], chosen: list["KnownRows"], wants_challenger: bool
) -> list[dict[str, "Verdict"]]:
    """Return the verdicts on each of the `chosen` rows. Training rows get none."""
    challenger = None
    if wants_challenger and any(rows.name != "train" for rows in chosen):
        try:
            challenger = challenger_for(model, found)
        except gb.DataError as error:
            say(str(error), "note")
    return [{} if rows.name == "train" else gb.judge(model, rows, challenger) for rows in chosen]


def print_verdicts(found: Iterable["Verdict"], indent: str = "") -> None:
    """Print each verdict with its numbers, after an empty line."""
    if lines := [plain(f"{indent}{each} {comparison_words.evidence(each)}") for each in found]:
        print("", *map(with_hyphens, lines), sep="\n")
