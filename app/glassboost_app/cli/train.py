"""Train a model on a table and save it."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import glassboost as gb
from glassboost.settings import PRESETS, SETTINGS, Setting, check_settings
from glassboost_app.cli import tables
from glassboost_app.cli.first_run import help_to_compile
from glassboost_app.cli.output import check_output, flag, plain, progress_bar, report, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    tables.add_roles(parser, target_required=True)
    group = parser.add_argument_group("settings")
    for name, setting in SETTINGS.items():
        group.add_argument(flag(name), default=argparse.SUPPRESS, help=_help(setting), **_form(setting))
    tables.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
    given |= {name: _mapping(name, value) for name, value in given.items() if SETTINGS[name].kind is dict}
    given = check_settings(given)
    others = [each for each in (arguments.validation, arguments.test) if isinstance(each, Path)]
    check_output(arguments.output, arguments.file, *others)
    reading = tables.read_file(arguments.file, tables.read_options(arguments))
    report(reading.notes)
    # A fixed number of rounds needs no validation rows, so all rows train unless a split is asked for.
    asked = PRESETS.get(given.get("preset", ""), {}) | given
    stops_early = asked.get("early_stopping_rounds", "n_estimators" not in asked)
    share = 0.2 if stops_early or arguments.time or arguments.group else 0.0
    dataset = tables.dataset_of(arguments, reading.frame, given.get("loss"), share)
    description = gb.describe(reading.frame, dataset=dataset, loss=given.get("loss"))
    report(description.findings)
    if description.date_columns and not arguments.time and dataset.validation is not None:
        date = description.date_columns[0]
        say(f"If the model will predict later dates, use --time {date!r} for an honest score.", "note")

    model = _train(dataset, given)
    model.save(arguments.output)
    chosen = {name: getattr(model.settings, name) for name, each in SETTINGS.items() if each.basic}
    print("Settings:", *(f"{flag(name)} {_shown(value)}" for name, value in chosen.items()))
    if model.positive_class is not None:
        print(plain(f"Positive class: {model.positive_class}"))
    if model.probability_note:
        say(model.probability_note, "warning")
    for name in ("validation", "test"):
        if (part := getattr(dataset, name)) is not None:
            scores = ", ".join(f"{metric} {value:.4g}" for metric, value in model.score(part).items())
            print(f"{name.capitalize()} ({len(part):,} rows): {scores}")
    print(plain(f"Saved {arguments.output}: {model.rounds:,} rounds"))


def _train(dataset: "gb.Dataset", given: dict[str, Any]) -> "gb.Model":
    with help_to_compile(), ExitStack() as stack:
        current, bar = None, None

        def show(run: "gb.Run") -> None:
            nonlocal current, bar
            if bar is None or run is not current:  # a refit on all rows is a run of its own
                stack.close()
                label = "Training" if current is None else "Refitting"
                current, bar = run, stack.enter_context(progress_bar(label, run.planned_rounds, "round {n} "))
            bar.total = run.rounds if run.finished else run.planned_rounds
            bar.update(run.rounds - bar.n)

        return gb.train(dataset, progress=show, **given)


def _form(setting: Setting) -> dict[str, Any]:
    if setting.kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if setting.kind is dict:
        return {"action": "extend", "nargs": "+", "metavar": "NAME=VALUE"}
    if setting.choices:
        return {"metavar": "NAME"}
    return {"type": _value, "metavar": "N" if setting.kind is int else "X"}


def _help(setting: Setting) -> str:
    lead = "Or" if setting.kind is dict else "One of"
    allowed = f" {lead} {', '.join(setting.choices)}." if setting.choices else ""
    none = f" 'none' means {setting.none}." if setting.none else ""
    default = "chosen for the table" if setting.follows_data else _shown(setting.default)
    return f"{setting.help}{allowed}{none} Default: {default}.".replace("%", "%%")


def _value(text: str) -> Any:
    """What cannot be read is passed on, so that the settings' own check names the fault."""
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            pass
    return None if text.lower() == "none" else text


def _mapping(name: str, entries: list[str]) -> Any:
    if len(entries) == 1 and "=" not in entries[0]:
        return _value(entries[0])  # "balanced" or "none"
    pairs = [entry.rpartition("=") for entry in entries]
    if not all(equals for _, equals, _ in pairs):
        raise gb.SettingError(f"{name} takes NAME=VALUE pairs, not {' '.join(entries)!r}.")
    return {key: _value(value) for key, _, value in pairs}


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower()
