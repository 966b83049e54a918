"""The engine's settings as options."""

import argparse
import shlex
from typing import Any

import glassboost as gb
from glassboost.settings import SETTINGS, Setting, check_settings, setting_groups
from glassboost_app.cli.output import flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for heading, names in setting_groups().items():
        group = parser.add_argument_group(f"settings: {heading.lower()}")
        for name in names:
            setting = SETTINGS[name]
            group.add_argument(flag(name), default=argparse.SUPPRESS, help=_help(setting), **_form(setting))


def given(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that were given as options, checked."""
    typed = {name: value for name, value in vars(arguments).items() if name in SETTINGS}
    typed |= {name: _mapping(name, value) for name, value in typed.items() if SETTINGS[name].kind is dict}
    typed |= {name: _groups(name, value) for name, value in typed.items() if SETTINGS[name].kind is list}
    return check_settings(typed)


def as_options(settings: dict[str, Any]) -> str:
    """Return the options to type in order to give exactly these settings."""
    words = []
    for name, value in settings.items():
        if isinstance(value, bool):
            words += [flag(name if value else f"no_{name}")]
        elif isinstance(value, tuple):
            words += [flag(name), ",".join(map(str, value))]
        elif isinstance(value, dict):
            words += [flag(name), *(f"{key}={each}" for key, each in value.items())]
        elif SETTINGS[name].kind is list and isinstance(value, list):
            words += [word for group in value for word in (flag(name), *map(str, group))]
        else:
            words += [flag(name), str(value).lower()]
    return shlex.join(words)


def _form(setting: Setting) -> dict[str, Any]:
    """Return the arguments for `add_argument` that suit a setting's type."""
    if setting.kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if setting.kind is dict:
        return {"action": "extend", "nargs": "+", "metavar": "NAME=VALUE"}
    if setting.kind is list:
        return {"action": "append", "nargs": "*", "metavar": "COLUMN"}
    if setting.choices:
        return {"metavar": "NAME"}
    return {"type": read_value, "metavar": "N" if setting.kind is int else "X"}


def _help(setting: Setting) -> str:
    leads: dict[type, str] = {dict: "Or", list: "Repeat it for each group, or give one of"}
    lead = leads.get(setting.kind, "One of")
    allowed = f" {lead} {', '.join(setting.choices)}." if setting.choices else ""
    none = f" 'none' means {setting.none}." if setting.none else ""
    default = "chosen for the table" if setting.follows_data else as_typed(setting.default)
    return f"{setting.help}{allowed}{none} Default: {default}.".replace("%", "%%")


def read_value(text: str) -> Any:
    """Parse a number or 'none'. Other text is returned as it is, for the setting's own check to judge."""
    for read in (int, float):
        try:
            return read(text)
        except ValueError:
            pass
    return None if text.lower() == "none" else text


def read_values(entry: str) -> tuple[str, list[Any] | None]:
    """Parse NAME=VALUE,VALUE into a setting's name and its values, which are None for a bare NAME."""
    name, _, typed = entry.partition("=")
    flags = {"true": True, "false": False}
    values = [flags.get(each.lower(), read_value(each)) for each in typed.split(",")]
    return name.replace("-", "_"), values if typed else None


def _mapping(name: str, entries: list[str]) -> Any:
    """Parse a setting's NAME=VALUE entries into a dict."""
    if len(entries) == 1 and "=" not in entries[0]:
        return read_value(entries[0])  # "balanced" or "none"
    pairs = [entry.rpartition("=") for entry in entries]
    if not all(equals for _, equals, _ in pairs):
        raise gb.SettingError(f"{name} takes NAME=VALUE pairs, not {' '.join(entries)!r}.")
    return {key: read_value(value) for key, _, value in pairs}


def _groups(name: str, groups: list[list[str]]) -> Any:
    """Return the groups of columns that a repeated option gave, or else the one word that it gave."""
    match groups:
        case [[word]] if word in SETTINGS[name].choices or word.lower() == "none":
            return read_value(word)
    return groups


def as_typed(value: Any) -> str:
    """Return a setting's value as an option takes it."""
    if not isinstance(value, float):
        return str(value).lower()
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"
