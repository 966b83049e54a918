"""Training a model in this process, in one call.

`train` turns a table into a Dataset, fills in the settings (`defaults`), and takes a `Run` to its end. The
run bins the rows (`rows`) and asks its `backend`, here a `BoosterState`, for one round after another.
"""

from dataclasses import replace
from typing import Any

from glassboost import memory
from glassboost.data.dataset import Dataset, Roles
from glassboost.data.prepare import prepare
from glassboost.errors import DataError, SettingError
from glassboost.model.model import Model
from glassboost.training.defaults import choose_settings_and_task
from glassboost.training.memory_needs import ADVICE
from glassboost.training.rounds import run_to_end
from glassboost.training.run import Progress, Run


@memory.guarded("Training", ADVICE)
def train(
    data: Any,
    target: str | None = None,
    *,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    exposure: str | None = None,
    event: str | None = None,
    ignored: Any = None,
    positive_class: Any = None,
    same_entities: bool | None = None,
    validation: Any = None,
    start: Model | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Model:
    """Train a model on a table or a Dataset in this process. `glassboost.train` describes the arguments."""
    if start is not None and not isinstance(start, Model):
        raise SettingError(f"start must be a Model, as from `load`, not {type(start).__name__}.")
    roles = {
        "target": target,
        "weight": weight,
        "group": group,
        "time": time,
        "exposure": exposure,
        "event": event,
        "ignored": ignored,
        "positive_class": positive_class,
        "same_entities": same_entities,
    }
    data = as_dataset(data, roles, start.task.roles if start else None, validation=validation)
    chosen, task = choose_settings_and_task(data, start, settings)
    run = Run(data, chosen, task=task, start=start, interactive=False, progress=progress)
    return finish(run, progress)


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
        return data
    return prepare(data, chosen_roles(named, earlier), **how)


def chosen_roles(named: dict[str, Any], earlier: Roles | None) -> Roles:
    """Return the roles in `named` that are not None, with the others taken from `earlier`."""
    ignored = named.get("ignored")
    named = named | {"ignored": ignored if isinstance(ignored, str | None) else tuple(ignored) or None}
    roles = {role: value for role, value in named.items() if value is not None}
    if "target" not in roles and earlier is None:
        raise DataError("Name the column to predict, with target=...")
    return replace(earlier, **roles) if earlier else Roles(**roles)
