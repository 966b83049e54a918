"""The generated files are current. Run as a script, this writes them anew."""

import inspect
import re
import subprocess
import sys
import textwrap
from functools import cached_property
from pathlib import Path

import pytest

import glassboost as gb
from glassboost.settings import AUTO, SETTINGS

ROOT = Path(__file__).parents[2]
SPECIAL_TYPES = {
    "loss": ["Callable[..., Any]"],
    "eval_metric": ["Callable[..., Any]", "Sequence[Any]"],
    "random_state": ["np.random.RandomState", "np.random.Generator"],
}
# The reference's sections: a title, and the packages and modules whose public names it holds.
SECTIONS = {
    "Training": ("api", "training"),
    "scikit-learn estimators": ("estimators",),
    "Tables": ("data",),
    "Models and exports": ("model", "server"),
    "Scoring new rows": ("scoring",),
    "Evaluation": ("evaluation",),
    "Explanations": ("explain",),
    "Tuning": ("tuning",),
    "Projects": ("project",),
    "Errors": ("errors",),
}


def keyword_type(setting):
    """Return the annotation of a setting as a keyword. Choices are not literals, so that a variable fits."""
    if setting.kind in (dict, list) or setting.several:
        return "Any"
    kinds = ["str"] if setting.choices else [setting.kind.__name__, f'Literal["{AUTO}"]']
    return " | ".join([*kinds, *SPECIAL_TYPES.get(setting.name, []), *["None"] * bool(setting.none)])


def setting_keywords():
    lines = [
        '"""The settings as typed keywords, so that editors complete them and mypy refuses a misspelt one.',
        "",
        "Generated from `settings.py` by `python tests/engine/test_generated.py`. Do not edit it.",
        '"""',
        "",
        "from collections.abc import Callable, Sequence",
        "from typing import Any, Literal, TypedDict",
        "",
        "import numpy as np",
        "",
        "",
        "class SettingKeywords(TypedDict, total=False):",
        '    """Every setting that `train` and the estimators take."""',
        "",
        *(f"    {name}: {keyword_type(setting)}" for name, setting in SETTINGS.items()),
    ]
    return "\n".join(lines) + "\n"


def as_markdown(docstring):
    """Return a numpydoc docstring as Markdown."""
    summary, *sections = re.split(r"(?m)^([A-Z][\w ]+)\n-{3,}\n", docstring)
    blocks = [summary.strip()]
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            blocks.append(re.sub(r"(?m)^>>>.*(\n.+)*", r"```pycon\n\g<0>\n```", text.strip()))
        elif title == "Notes":
            blocks.append(text.strip())
        else:
            items = []
            for entry in re.split(r"\n+(?=\S)", text.strip()):
                head, _, description = entry.partition("\n")
                name, _, kind = head.partition(" : ")
                line = f"- `{name}`" + f" ({kind})" * bool(kind) + ": " * bool(description)
                items.append(line + " ".join(description.split()))
            blocks.append(f"**{title}**\n\n" + "\n".join(items))
    return "\n\n".join(blocks)


def call(name, function):
    """Return how a function or class is called, without the annotations."""
    signature = inspect.signature(function)
    shown = [each for each in signature.parameters.values() if each.name != "self"]
    named = [each.replace(annotation=each.empty) for each in shown if each.name not in SETTINGS]
    if len(named) < len(shown):
        named.append(inspect.Parameter("settings", inspect.Parameter.VAR_KEYWORD))
    text = name + re.sub(r"<factory>|<function .*? at \w+>", "...", str(inspect.Signature(named)))
    return "```\n" + textwrap.fill(text, 110, subsequent_indent="    ") + "\n```"


def members(kind):
    """Yield the name and the value of each public method and property that a class has from this package."""
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("glassboost.") else ():
            value = getattr(member, "__func__", member)
            is_ours = inspect.isfunction(value) and value.__module__.startswith("glassboost.")
            is_shown = is_ours or isinstance(value, property | cached_property)
            if is_shown and not name.startswith("_") and inspect.getattr_static(kind, name) is member:
                yield name, getattr(kind, name)


def documented():
    """Return the public names, and the classes of their results, which are those that list attributes."""
    found = {name: getattr(gb, name) for name in sorted(gb.__all__, key=str.lower)}
    classes = {}
    for module in (module for name, module in sorted(sys.modules.items()) if name.startswith("glassboost.")):
        classes |= {name: each for name, each in vars(module).items() if inspect.isclass(each)}
    waiting = list(found.values())
    while waiting:
        value = waiting.pop(0)
        parts = [value, *(member for _, member in members(value))] if inspect.isclass(value) else [value]
        texts = (part.__doc__ or "" for part in parts)
        types = re.findall(r"(?m)(?:^ *Returns\n *-+\n *| : )(.*)", "\n".join(texts))
        for name in re.findall(r"\w+", " ".join(types)):
            kind = classes.get(name)
            if (
                kind
                and name not in found
                and kind.__module__.startswith("glassboost.")
                and "Attributes\n" in kind.__doc__
            ):
                found[name] = kind
                waiting.append(kind)
    return found


def entry(name, value):
    blocks = [f"### {name}"]
    if name in gb.__all__ and (not inspect.isclass(value) or "\nParameters\n" in inspect.getdoc(value)):
        blocks.append(call(f"gb.{name}", value))
    blocks.append(as_markdown(inspect.getdoc(value)))
    properties, methods = [], []
    for title, member in members(value) if inspect.isclass(value) else ():
        if callable(member):
            text = as_markdown(inspect.getdoc(member) or "")
            methods += [f"#### {name}.{title}", call(title, member), text]
        elif member.__doc__:
            summary = inspect.getdoc(member).split("\n\n")[0]
            properties.append(f"- `{title}`: {' '.join(summary.split())}")
    return [*blocks, *["**Properties**\n\n" + "\n".join(properties)] * bool(properties), *methods]


def reference():
    blocks = [
        "# Python reference",
        "These are the names in `import glassboost as gb` and their results. [Settings](settings.md) lists\n"
        "the keywords that `**settings` stands for. This page is generated from the docstrings.",
    ]
    values = documented()
    homes = {name: value.__module__.split(".")[1] for name, value in values.items()}
    assert set(homes.values()) <= {home for each in SECTIONS.values() for home in each}
    sections = {
        title: [name for home in each for name in homes if homes[name] == home]
        for title, each in SECTIONS.items()
    }
    rows = [
        f"| {title} | {', '.join(f'[{name}](#{name.lower()})' for name in names)} |"
        for title, names in sections.items()
    ]
    blocks.append("\n".join(["| Topic | Names |", "|---|---|", *rows]))
    for title, names in sections.items():
        blocks += [f"## {title}", *(block for name in names for block in entry(name, values[name]))]
    return "\n\n".join(filter(None, blocks)) + "\n"


GENERATED = {"engine/glassboost/setting_keywords.py": setting_keywords, "docs/reference.md": reference}


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_current(path):
    assert (ROOT / path).read_text("utf-8") == GENERATED[path]()


@pytest.mark.parametrize("name", gb.__all__)
def test_every_public_name_explains_itself(name):
    value = getattr(gb, name)
    text = inspect.cleandoc(value.__doc__)
    assert ">>> " in text
    if inspect.isclass(value):
        assert [title for title, member in members(value) if callable(member) and not member.__doc__] == []
    else:
        described = " ".join(re.findall(r"(?m)^[\w*, ]+(?= :|$)", text))
        assert set(inspect.signature(value).parameters) <= {*re.findall(r"\w+", described), *SETTINGS}


def test_a_type_checker_refuses_a_misspelt_setting(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import glassboost as gb\n"
        "gb.train([], 'y', max_depth=3, learning_rate='auto')\n"
        "gb.GlassboostClassifier(max_depth=None)\n"
        "gb.train([], 'y', max_dept=3)\n"
        "gb.GlassboostClassifier(max_dept=3)\n"
    )
    pytest.importorskip("mypy")
    checked = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True)
    faults = re.findall(r"script\.py:(\d): error: (Unexpected keyword|.*)", checked.stdout)
    assert faults == [("4", "Unexpected keyword"), ("5", "Unexpected keyword")]


if __name__ == "__main__":
    for path, make in GENERATED.items():
        (ROOT / path).write_text(make(), "utf-8")
