"""Training a model in this process, in one call.

`train_locally` turns a table into a Dataset, fills in the settings (`defaults.py`), and takes a `Run` to its
end. The calls that lead to one round of boosting are::

    Run.__init__            bins the rows (`rows.py`), and makes the BoosterState that holds their raw scores
    rounds.run_to_end       calls `Run.advance` until the run is finished
      BoosterState.train    is asked for one or more rounds
        boosting.boost      grows their trees, in compiled code: see `kernels/__init__.py`
    Run.model               puts the trees together with what was learned before the first round
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from glassboost import memory
from glassboost.data.dataset import Dataset, Roles
from glassboost.data.prepare import prepare
from glassboost.errors import DataError, SettingError
from glassboost.model.model import Model
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training import refitting
from glassboost.training.bagging.bagged_run import BaggedRun
from glassboost.training.defaults import choose_settings_and_task
from glassboost.training.memory_needs import ADVICE
from glassboost.training.monitor import Monitor
from glassboost.training.rounds import STEP_SECONDS, run_to_end
from glassboost.training.run import Progress, Run

BESIDE_THE_TABLE = ("categorical_features", "init_score", "validation_init_score")  # keywords of `prepare`


@memory.guarded("Training", ADVICE)
def train_locally(
    data: Any,
    named_roles: dict[str, Any],
    given: dict[str, Any],
    validation: Any = None,
    start: Model | None = None,
    progress: Progress | None = None,
    monitor: Monitor | None = None,
    refit: bool | None = False,
    **how: Any,
) -> Model:
    """Train a model on a table or a Dataset in this process.

    `given` are the caller's settings. `glassboost.train` describes the roles and the other arguments.
    `how` goes to `prepare`. With `refit` None, a model is refitted if it held out the latest rows.
    """
    if start is not None and not isinstance(start, Model):
        raise SettingError(f"start must be a Model, as from `load`, not {type(start).__name__}.")
    if start and not isinstance(data, Dataset):
        how |= {name: getattr(start, name) for name in ("formulas", "where") if how.get(name) is None}
    earlier = start.task.roles if start else None
    dataset = as_dataset(data, named_roles, earlier, validation=validation, **how)
    settings, task = choose_settings_and_task(dataset, start, given)
    if monitor:
        monitor.prepare(dataset, settings, task)
    run: Any
    if settings.n_bags > 1:
        run = finished_bags(dataset, settings, task, start, progress)
        model = run.model()
        if monitor:
            monitor.follow_bag(model)
    else:
        run = Run(
            dataset, settings, task=task, start=start, interactive=False, calibrates=True, progress=progress
        )
        if monitor:
            monitor.follow_run(run, progress)
        model = finish(run, progress)
    if refit or (refit is None and refitting.refits_by_default(model)):
        return refitting.refit(model, dataset, progress=lambda _: progress and progress(run))
    return model


def finished_bags(
    dataset: Dataset,
    settings: Settings,
    task: Task,
    start: Model | None,
    progress: Callable[[Any], object] | None,
) -> BaggedRun:
    """Return a BaggedRun that has been taken to its end, with `progress` called about ten times a second."""
    if start is not None:
        raise SettingError("Only one sequence of trees can be added to a model, so n_bags must be 1.")
    run = BaggedRun(dataset, settings, task=task)
    while not run.finished:
        run.advance(STEP_SECONDS)
        if progress:
            progress(run)
    return run


def finish(run: Run, progress: Progress | None) -> Model:
    """Train a run to its end, free its working memory, and return its model."""
    run_to_end(run, progress)
    run.close()
    model = run.model()
    return replace(model, forest=model.forest.compact())


def as_dataset(data: Any, named: dict[str, Any], earlier: Roles | None = None, **how: Any) -> Dataset:
    """Return a Dataset as it is, or prepare one from a table.

    `named` are the roles that the caller gave, which override any `earlier` ones. `how` goes to `prepare`.
    """
    if isinstance(data, Dataset):
        if how.get("validation") is not None or chosen_roles(named, data.roles) != data.roles:
            raise DataError("A Dataset already has its roles and validation rows: give them to `prepare`.")
        if how.get("formulas") or how.get("where"):
            raise DataError("A Dataset or a Plan already has its formulas and filters: give them to that.")
        for name in BESIDE_THE_TABLE:
            if how.get(name) is not None:
                raise DataError(f"A Dataset or a Plan is prepared already, so give {name} to `prepare`.")
        return data
    return prepare(data, chosen_roles(named, earlier), **how)


def chosen_roles(named: dict[str, Any], earlier: Roles | None) -> Roles:
    """Return the roles in `named` that are not None, with the others taken from `earlier`."""
    for role in ("ignored", "keep"):
        if not isinstance(columns := named.get(role), str | None):
            named = named | {role: tuple(columns) or None}
    roles = {role: value for role, value in named.items() if value is not None}
    if "target" not in roles and earlier is None:
        raise DataError("Name the column to predict, with target=...")
    return replace(earlier, **roles) if earlier else Roles(**roles)
