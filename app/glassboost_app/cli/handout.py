"""Write a lesson as a PDF handout, or as blank worksheets with a key. It needs no display."""

import argparse
from pathlib import Path

from glassboost import FileError
from glassboost_app.cli.output import plain, progress, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "lesson", metavar="LESSON", help="a lesson file, or the number of a lesson of the course"
    )
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help="the .pdf file to write"
    )
    words = "leave the numbers blank, and write the answers to a second file whose name ends in -key"
    parser.add_argument("--worksheet", action="store_true", help=words)
    words = "one copy for each seed, with numbers of its own, as in 1-30 or 3,5,8"
    parser.add_argument("--seeds", "--seed", nargs="+", default=[], metavar="SEEDS", help=words)
    parser.add_argument("--separate", action="store_true", help="write one file for each seed")


def run(arguments: argparse.Namespace) -> None:
    from glassboost.teaching import follows_seed, read_lesson
    from glassboost_app.panels.learn.handouts import read_seeds, write_handouts

    seeds, lesson = read_seeds(" ".join(arguments.seeds)), read_lesson(_lesson_file(arguments.lesson))
    if any(seeds) and not any(map(follows_seed, lesson.steps)):
        say("No step of this lesson has numbers that a seed changes, so the copies are alike.", "warning")
    with progress("Writing") as show:
        files = write_handouts(
            lesson, arguments.output, arguments.worksheet, seeds, arguments.separate, progress=show
        )
    for file in files:
        print(plain(f"Saved {file}"))


def _lesson_file(name: str) -> Path:
    from glassboost_resources.lessons import COURSE

    numbered = {str(number): path for number, path in enumerate(COURSE, 1)}
    if name.isdigit() and name not in numbered and not Path(name).exists():
        raise FileError(f"The course has lessons 1 to {len(COURSE)}.")
    return numbered.get(name, Path(name))
