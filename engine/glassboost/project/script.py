"""Writes a Python script that trains a run again. The user's text enters it only through `repr`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassboost.data.provenance import given_options
from glassboost.errors import FileError, GlassboostError, SettingError
from glassboost.project.entries import SavedRun
from glassboost.project.plan import Plan
from glassboost.project.table import Table
from glassboost.project.writing import plain
from glassboost.training.refitting import final_rounds

_WIDTH = 88
_IMPORTS = {
    "Pasted(": "from glassboost.data.read_options import Pasted",
    "schema_for_second_table(": "from glassboost.data.prepare import schema_for_second_table",
}


def as_python(
    run: SavedRun,
    round: int | None = None,
    project: str | os.PathLike[str] | None = None,
    refit: bool = False,
) -> str:
    """Write a Python script that trains a run again, to the same model.

    Parameters
    ----------
    run : SavedRun
        The run. It must have a plan.
    round : int, optional
        The round to take the model from. By default, the best. A bag is whole by default.
    project : str or path, optional
        A project file that holds the run under its name. The script takes the rows from there if the run's
        own files have changed or moved.
    refit : bool, default False
        Whether the script goes on to refit the model on all the rows.

    Returns
    -------
    str
        The script. It leaves the run in `run`, and its model in `model`. If a time limit or Stop may have
        cut a bag short, a comment says that the model can differ.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> plan = gb.Plan(gb.Table.read(SAMPLES[2].path), {"species": "target"})
    >>> run = gb.Run(plan.dataset(), n_estimators=3)
    >>> for _ in run:
    ...     pass
    >>> print(gb.as_python(gb.SavedRun.of(run, plan, "Run 1")).splitlines()[0])
    import glassboost as gb
    """
    model = run.model
    if run.plan is None or not model.rounds:
        raise SettingError(f"{run.name} was not trained here, so there is no script for it.")
    if _can_be_read_again(run.plan):
        preparing = _preparing(run.plan)
    elif project is not None:
        preparing = [
            "# The table's file has changed or moved, so the rows come from the project.",
            f"project = gb.load_project({str(Path(project).absolute())!r})",
            f"data = next(each for each in project.runs if each.name == {run.name!r}).plan.dataset()",
        ]
    else:
        raise FileError(
            f"{run.plan.table.name} has changed or moved since {run.name} read it. "
            "Save the project, and the script will take the rows from there."
        )
    round = model.checked_rounds(model.history.best_round if round is None and not model.bag else round)
    if model.bag:
        training, ending = (
            [_bagging(run)],
            ["model = run.model()" + f".up_to({round})" * (round < model.rounds)],
        )
    else:
        training, ending = _training(run), [f"model = run.model({round})"]
    if model.recalibration:
        ending.append(_call("recalibration = gb.Recalibration", **vars(model.recalibration)))
        ending.append("model = model.with_recalibration(recalibration)")
    if model.wording:
        phrases = "".join(f"    gb.{each!r},\n" for each in model.wording)
        ending.append(f"wording = [\n{phrases}]\nmodel = model.with_wording(wording)")
    if model.recalibration or (model.cutoff, model.costs) != (0.5, None):
        ending.append(_call("model = model.with_cutoff", cutoff=model.cutoff, costs=model.costs))
    if refit:
        ending.append("# The final model learns from the held-out rows too. model.judged is the one above.")
        ending.append(_call("model = gb.refit", "model", "data", rounds=final_rounds(model.up_to(round))))
    imports = [line for use, line in _IMPORTS.items() if any(use in each for each in preparing)]
    blocks = [["import glassboost as gb", *imports], preparing, *training, ending]
    return "\n\n".join("\n".join(lines) for lines in blocks) + "\n"


def _can_be_read_again(plan: Plan) -> bool:
    """Return whether the plan's files still give the same rows and the same split."""
    try:
        fresh = replace(plan, table=Table.read(plan.table.source))
        seconds: dict[str, Any] = {
            name: fresh.read_beside(table.source) for name, table in plan.second_tables.items()
        }
        fresh = replace(fresh, **seconds)
        before, now = ([each.table, *each.second_tables.values()] for each in (plan, fresh))
        is_same = all(old.frame.equals(new.frame) for old, new in zip(before, now, strict=True))
        return is_same and bool((fresh.split_assignment() == plan.split_assignment()).all())
    except GlassboostError:
        return False


def _preparing(plan: Plan) -> list[str]:
    """Return the lines that read the plan's tables and leave its dataset in `data`."""
    roles = {name: value for name, value in vars(plan.engine_roles()).items() if value not in (None, ())}
    if not plan.same_entities:
        del roles["same_entities"]
    lines = [_reading("frame", plan.table), _call("roles = gb.Roles", **roles)]
    steps = {
        "formulas": {each.name: each.text for each in plan.formulas if each.is_on},
        "where": [each.text for each in plan.where if each.is_on],
    }
    lines += [_assignment(name, value) for name, value in steps.items() if value]
    shaping = [f"{name}={name}" for name, value in steps.items() if value]
    if plan.second_tables:
        lines.append(_call("schema = schema_for_second_table", "frame", "roles", *shaping))
    lines += [_reading(name, table, "schema=schema") for name, table in plan.second_tables.items()]
    arguments = ("frame", "roles", "split", *(f"{name}={name}" for name in plan.second_tables), *shaping)
    return [
        *lines,
        _call("split = gb.Split", **plan.shares, seed=plan.seed),
        _call("data = gb.prepare", *arguments, loss=plan.loss, drop_missing_target=True),
    ]


def _reading(variable: str, table: Table, *more: str) -> str:
    """Return the line that reads a table into `variable`, with `more` arguments."""
    origin = table.source.origin
    source = repr(str(origin.absolute())) if isinstance(origin, Path) else f"Pasted({origin.text!r})"
    return _call(f"{variable} = gb.read_table", source, *more, **given_options(table.source.options))


def _training(run: SavedRun) -> list[list[str]]:
    """Return a block of lines for each entry of the schedule, which trains the rounds that it had."""
    blocks, before = [], None
    ends = [*(stage.after for stage in run.stages[1:]), run.model.rounds]
    for (after, settings), end in zip(run.stages, ends, strict=True):
        now = vars(settings) | {"n_estimators": end, "early_stopping_rounds": None}
        if before is None:
            start = "# Every setting is given, so that no default can change the result.\n"
            start += _call("run = gb.Run", "data", **now)
        elif now["preset"] != before["preset"]:  # a new preset would fill in whatever is left out
            start = _call("run = run.fork", str(after), **now)
        else:
            changes = {name: value for name, value in now.items() if value != before[name]}
            start = _call("run = run.fork", str(after), **changes)
        if end > after:
            blocks.append([start, "for _ in run:", "    pass"])
        before = now
    return blocks


def _bagging(run: SavedRun) -> list[str]:
    """Return the lines that train a bag to its end."""
    if run.is_repeatable:
        comment = "# Every setting is given, so that no default can change the result."
    elif run.status == "finished":
        comment = "# With a time limit, the model depends on the computer's speed, so it can differ."
    else:
        comment = "# The run was stopped early. This script trains to the end, so its model will differ."
    start = _call("run = gb.BaggedRun", "data", **vars(run.model.settings))
    return [comment, start, "while not run.finished:", "    run.advance(1)"]


def _call(function: str, /, *code: str, **values: Any) -> str:
    """Return the source of a call. `code` is written as it is, and `values` as literal keyword arguments."""
    arguments = [*code, *(f"{name}={_literal(value)}" for name, value in values.items())]
    return _enclosed(f"{function}(", arguments, ")")


def _assignment(variable: str, value: Any) -> str:
    """Return the source that puts a dict or a list in a variable."""
    if isinstance(value, dict):
        return _enclosed(
            f"{variable} = {{", [f"{_literal(key)}: {_literal(each)}" for key, each in value.items()], "}"
        )
    return _enclosed(f"{variable} = [", [*map(_literal, value)], "]")


def _enclosed(start: str, items: list[str], end: str) -> str:
    """Return items between brackets: on one line if they fit, and otherwise on a line each."""
    line = f"{start}{', '.join(items)}{end}"
    return (
        line if len(line) <= _WIDTH else "\n    ".join([start, *(f"{each}," for each in items)]) + f"\n{end}"
    )


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_literal, value))
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    text = repr(plain(value))
    return f"float({text!r})" if text in ("inf", "-inf", "nan") else text
