"""The command line. Each command is a module with `add_arguments(parser)` and `run(arguments)`.

Those modules import the engine's heavy parts inside `run`, so that `--help` and mistakes answer at once.
"""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from glassboost import FormulaError, GlassboostError, __version__
from glassboost.signals import graceful_termination
from glassboost_app.cli import (
    compare,
    cross_validate,
    describe,
    eliminate,
    evaluate,
    explain,
    export,
    handout,
    import_model,
    interactions,
    intervals,
    predict,
    report,
    serve,
    shaping,
    sweep,
    train,
    tune,
    wording,
)
from glassboost_app.cli.output import plain, say

COMMANDS = {
    "describe": describe,
    "train": train,
    "cross-validate": cross_validate,
    "tune": tune,
    "eliminate": eliminate,
    "sweep": sweep,
    "evaluate": evaluate,
    "intervals": intervals,
    "compare": compare,
    "report": report,
    "predict": predict,
    "explain": explain,
    "interactions": interactions,
    "wording": wording,
    "import": import_model,
    "export": export,
    "serve": serve,
    "handout": handout,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="glassboost", description="Gradient boosting that you can see through."
    )
    parser.add_argument("--version", action="version", version=f"glassboost {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=_Command)
    for name, command in COMMANDS.items():
        text = command.__doc__
        command.add_arguments(commands.add_parser(name, help=text, description=text, allow_abbrev=False))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    # On Windows, Python would write to a file or a pipe in a code page, which lacks most alphabets.
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a console that cannot show a column's name must not end the job
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        with graceful_termination(_unwind), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(str(message), "warning")
            COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except GlassboostError as error:
        say(str(error), "error")
        for line in shaping.point_at(error, arguments) if isinstance(error, FormulaError) else ():
            say(line)
        return 1
    except MemoryError:
        say("There is not enough memory for this table. Use fewer rows or columns.", "error")
        return 1
    except KeyboardInterrupt:
        say("Interrupted.")
        return 130
    except BrokenPipeError:  # as in `glassboost describe FILE | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0


def _unwind() -> NoReturn:
    """Answer SIGTERM as Ctrl-C is answered, so that child processes end and `tune` prints what it found."""
    raise KeyboardInterrupt


class _Command(argparse.ArgumentParser):
    """A command's parser. It answers a mistake with one line and a hint, since its usage is very long."""

    def parse_known_args(self, *args: Any, **named: Any) -> Any:
        arguments, unknown = super().parse_known_args(*args, **named)
        if unknown:
            typed = unknown[0].partition("=")[0].replace("_", "-")
            near = get_close_matches(typed, re.findall(r"--[\w-]+", self.format_usage()), n=1)
            hint = f" Did you mean {near[0]}?" if near and typed.startswith("-") else ""
            self.error(f"unrecognized arguments: {' '.join(unknown)}.{hint}")
        return arguments, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {plain(message)}\n`{self.prog} --help` lists the options.\n")
