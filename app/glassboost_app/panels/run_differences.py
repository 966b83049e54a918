"""How runs differ apart from their settings: in their table, formulas, filters, columns, roles and split."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import glassboost as gb
from glassboost.data import ROLES, label, listed
from glassboost.project import Plan
from glassboost_app.state.imported_run import ImportedRunState
from glassboost_app.state.model_steps import definition
from glassboost_app.state.run import RunState

MOST_NAMES = 30  # of columns in a cell and its tooltip
UNKNOWN = "–"  # the cell of a run that has no model yet, or that the fact does not apply to


@dataclass(frozen=True)
class Difference:
    """One respect in which the runs are not all alike."""

    heading: str
    phrase: str  # completes "They differ in"
    cells: list[str]  # for each run


def differences(runs: Sequence[RunState]) -> list[Difference]:
    """Return each respect in which some of the runs differ."""
    models = [run.model if run.model and run.model.record else None for run in runs]  # or how is not known
    unshared = _unshared_columns([model for model in models if model])
    found = [Difference("Data", "the data", list(map(_data, runs))), _formulas(models)]
    filters = ["; ".join(model.where) or "none" if model else UNKNOWN for model in models]
    found.append(Difference("Filters", "the filters", filters))
    if names := list(dict.fromkeys(name for each in unshared.values() for name in each)):
        columns = [_columns(model, unshared[model.target]) if model else UNKNOWN for model in models]
        found.append(Difference("Columns", f"the column{'s' * (len(names) > 1)} {listed(names)}", columns))
    for role in ROLES[1:]:
        cells = [getattr(model.task.roles, role) or "none" if model else UNKNOWN for model in models]
        found.append(Difference(role.capitalize(), f"the {role} column", cells))
    found.append(Difference("Positive class", "the positive class", list(map(_positive_class, models))))
    found.append(Difference("Split", "the split", _splits(models)))
    return [each for each in found if len(set(each.cells) - {UNKNOWN}) > 1]


def are_scored_alike(first: RunState, second: RunState) -> bool:
    """Return whether two runs' scores are of the same target and weights, on the same rows."""

    def traits(run: RunState) -> object:
        assert run.model
        source: gb.Model | Plan = run.model
        subsets, roles = run.model.provenance.subsets, run.model.task.roles
        if isinstance(run, ImportedRunState) and run.fit and (dataset := run.fit.dataset):
            source, subsets, roles = run.fit.plan, dataset.provenance.subsets, dataset.roles
        roles = replace(roles, ignored=(), keep=(), positive_class=run.model.positive_class)
        return subsets, roles, definition(source, *(getattr(roles, role) for role in ROLES))

    names = {plan.table.name for run in (first, second) if (plan := _scored_on(run))}
    return bool(first.model and second.model and len(names) < 2 and traits(first) == traits(second))


def _scored_on(run: RunState) -> Plan | None:
    """Return the plan whose split a run is scored on, if it has one."""
    return run.fit.plan if isinstance(run, ImportedRunState) and run.fit and run.fit.dataset else run.plan


def _formulas(models: Sequence["gb.Model | None"]) -> Difference:
    """Return the formulas that the models do not all define alike."""
    known = [model.formulas for model in models if model]
    every = dict.fromkeys(name for each in known for name in each)
    names = [name for name in every if len({each.get(name) for each in known}) > 1]

    def cell(formulas: dict[str, str]) -> str:
        return "; ".join(
            f"{name} = {formulas[name]}" if name in formulas else f"without {name}" for name in names
        )

    cells = [cell(model.formulas) if model else UNKNOWN for model in models]
    return Difference("Formulas", f"the formula{'s' * (len(names) > 1)} {listed(names)}", cells)


def _data(run: RunState) -> str:
    """Name the run's target and table."""
    if plan := _scored_on(run):
        return f"{plan.target} in {plan.table.name}"
    is_known = run.model and (run.model.source is None or run.model.source.knows_target)
    return run.model.target if run.model and is_known else UNKNOWN


def _kinds(model: "gb.Model") -> dict[str, str]:
    return {column.name: column.kind for column in model.schema.inputs.values()}


def _unshared_columns(models: Sequence["gb.Model"]) -> dict[str, dict[str, set[str | None]]]:
    """Return, for each target, the columns that its models do not all read as one kind, with those kinds.

    The kind is None for a model that does not read the column. A formula is left out if the models that
    have it all read it, since the formulas' own difference tells that.
    """
    found = {}
    for target in dict.fromkeys(model.target for model in models):
        rivals = [model for model in models if model.target == target]
        kinds, formulas = list(map(_kinds, rivals)), [model.formulas for model in rivals]
        # Comparing with the first model finds them quickly, even among thousands of columns.
        unlike = {name for each in kinds for name, _ in each.items() ^ kinds[0].items()}
        pairs = list(zip(kinds, formulas, strict=True))
        unlike = {name for name in unlike if any((name in read) != (name in own) for read, own in pairs)}
        names = dict.fromkeys(name for each in kinds if unlike for name in each if name in unlike)
        found[target] = {name: {each.get(name) for each in kinds} for name in names}
    return found


def _columns(model: "gb.Model", unshared: dict[str, set[str | None]]) -> str:
    """Say how the model reads the columns in question, as in "without age; with zip as a number"."""
    kinds = _kinds(model)
    left_out = _joined(name for name in unshared if name not in kinds)
    read = _joined(
        name + f" as a {kinds[name]}" * (len(read_as - {None}) > 1)
        for name, read_as in unshared.items()
        if name in kinds
    )
    return "; ".join(filter(None, [left_out and f"without {left_out}", read and f"with {read}"])) or UNKNOWN


def _joined(names: Iterable[str]) -> str:
    every = list(names)
    shown, left_out = ", ".join(every[:MOST_NAMES]), len(every) - MOST_NAMES
    return f"{shown} and {left_out:,} more" if left_out > 0 else shown


def _positive_class(model: "gb.Model | None") -> str:
    return UNKNOWN if model is None or model.positive_class is None else label(model.positive_class)


def _splits(models: Sequence["gb.Model | None"]) -> list[str]:
    """Describe each model's split. Splits that read alike but hold other rows are numbered.

    That happens where leaving out a column makes some rows copies, since copies stay on one side.
    """
    splits = [(_split(model), model and str(model.provenance.subsets)) for model in models]
    cells = []
    for words, rows in splits:
        draws = list(dict.fromkeys(other_rows for other, other_rows in splits if other == words))
        cells.append(f"draw {draws.index(rows) + 1}: " * (len(draws) > 1) + words)
    return cells


def _split(model: "gb.Model | None") -> str:
    if model is None:
        return UNKNOWN
    history, provenance = model.history, model.provenance
    words = f"{history.train_rows:,} training, {history.validation_rows:,} validation"
    if table := provenance.tables.get("validation"):
        words += f" from {table.file or 'a second table'}"
    words += ", by entity" * bool(provenance.entities)
    return words + (f", seed {provenance.split.seed}" if provenance.split else "")
