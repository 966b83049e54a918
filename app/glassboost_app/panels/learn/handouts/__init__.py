"""A lesson as a PDF: a handout, or a blank worksheet with a separate key. This module loads no Qt."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from glassboost import SettingError
from glassboost.files import atomic_write, check_output
from glassboost.teaching import LARGEST_SEED, Lesson, Step, StepState, edited_source
from glassboost_app.plots.chart_process import ChartProcess

Paper = Literal["handout", "worksheet", "key"]
MOST_SEEDS = 300


def read_seeds(words: str) -> list[int]:
    """Return the seeds in text such as "1-30, 42", or the seed 0 if it is empty."""
    seeds: dict[int, None] = {}
    for part in words.replace("–", "-").replace(",", " ").split():
        ends = part.split("-")
        if len(ends) > 2 or not all(each.isascii() and each.isdigit() and len(each) < 20 for each in ends):
            raise SettingError(
                f"Write the seeds as in 7, or 1-30, or 3, 5, 8. “{part[:30]}” is none of these."
            )
        first, last = int(ends[0]), int(ends[-1])
        if not first <= last <= LARGEST_SEED:
            raise SettingError("A seed may have at most 12 digits, and a range of seeds must rise.")
        seeds |= dict.fromkeys(range(first, min(last, first + MOST_SEEDS) + 1))
        if len(seeds) > MOST_SEEDS:
            raise SettingError(f"There may be at most {MOST_SEEDS} seeds at a time.")
    return list(seeds) or [0]


def planned_files(
    path: Path, is_worksheet: bool, seeds: Sequence[int], is_separate: bool
) -> dict[Path, tuple[Paper, Sequence[int]]]:
    """Return the files that `write_handouts` would write, each with what it holds and for which seeds."""
    if path.suffix.lower() != ".pdf":
        raise SettingError(f"A handout is a PDF, so its name must end in .pdf, unlike {path.name}.")
    paper: Paper = "worksheet" if is_worksheet else "handout"
    parts = (
        {path.with_stem(f"{path.stem}-{seed}"): [seed] for seed in seeds} if is_separate else {path: seeds}
    )
    files: dict[Path, tuple[Paper, Sequence[int]]] = {file: (paper, each) for file, each in parts.items()}
    return files | ({path.with_stem(f"{path.stem}-key"): ("key", seeds)} if is_worksheet else {})


def write_handouts(
    lesson: Lesson,
    path: Path,
    is_worksheet: bool = False,
    seeds: Sequence[int] = (0,),
    is_separate: bool = False,
    wishes: Mapping[Step, StepState] | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> list[Path]:
    """Write a lesson as PDF, once for each seed, and return the files. A worksheet's key goes beside it.

    With `is_separate`, each seed gets a file of its own. `wishes` are the changes that were made on screen.
    `progress` is called with the share that is done, and may raise to cancel. Then nothing is written.
    """
    files = planned_files(path, is_worksheet, seeds, is_separate)
    for file in files:
        check_output(file, kind="handout")
    source, contents = edited_source(lesson, wishes or {}), {}
    done, total = 0, len(lesson.steps) * sum(len(each) for _, each in files.values())
    with ChartProcess() as charts:
        for file, (paper, its_seeds) in files.items():
            for seed in its_seeds:
                for place in range(len(lesson.steps)):
                    progress(done / total)
                    charts.call(_in_child, "add_step", source, lesson.path, paper, seed, place)
                    done += 1
            contents[file] = charts.call(_in_child, "finish", lesson.title)
    for file, content in contents.items():
        with atomic_write(file, "handout") as temporary:
            temporary.write_bytes(content)
    return list(contents)


def _in_child(method: str, *arguments: object) -> object:
    from glassboost_app.panels.learn.handouts.pages import printer  # only the chart process loads Qt

    return getattr(printer(), method)(*arguments)
