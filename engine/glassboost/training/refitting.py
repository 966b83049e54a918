"""The final model: a judged model trained again on all its rows, the validation and test rows too.

Nothing is chosen anew, since no rows are left to choose on. The settings, the generated features and a bag's
weights are the judged model's, and the rounds are its rounds, scaled to the added rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral

import numpy as np

from glassboost import memory
from glassboost.data.dataset import Dataset, Subset
from glassboost.data.learning import ID, grain_of
from glassboost.data.schema import Schema
from glassboost.errors import DataError, SettingError
from glassboost.features.base import Feature
from glassboost.model.history import History
from glassboost.model.model import Model
from glassboost.model.record import TrainingRecord
from glassboost.model.task import Task
from glassboost.settings import Settings
from glassboost.training.bagging.bag import Bag, TrainedMember
from glassboost.training.bagging.folds import Folds
from glassboost.training.bagging.joining import Share, join, mean_training_curve
from glassboost.training.defaults import without_zero_weights
from glassboost.training.inner_choices import run_through_schedule
from glassboost.training.inner_splits import encode_training_rows
from glassboost.training.memory_needs import ADVICE
from glassboost.training.rounds import run_to_end, with_fixed_rounds
from glassboost.training.run import Run
from glassboost.training.timeline import ScheduleEntry

_MOST_GROWTH = 2  # times the rounds; the best number grows more slowly than the rows do
Progress = Callable[[float], object]


@memory.guarded("Refitting", ADVICE)
def refit(
    model: Model, data: Dataset, *, rounds: int | None = None, progress: Progress | None = None
) -> Model:
    """Train a model again on all its rows, the validation and test rows too, and return the final model.

    Under a time split the held-out rows are the latest, so the model that was judged on them knows nothing of
    the present. The final model predicts new rows. It keeps the other as `judged`, which `evaluate` and
    `score` use for the rows of `data`, so that the held-out scores stay its record.

    The settings, the generated features and whatever was set after training, such as the cut-off, carry over.

    Parameters
    ----------
    model : Model
        The model as it was judged, at the round that you want.
    data : Dataset
        The dataset that it was trained on.
    rounds : int, optional
        The number of rounds. By default, the model's rounds grow in proportion to the rows, up to twice as
        many, and never past `n_estimators`.
    progress : callable, optional
        It is called with the share that is done, from 0 to 1. Raise from it to cancel.

    Returns
    -------
    Model
        The final model. One that has learned from all the rows already is returned as it is.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> data = gb.prepare(gb.read_table(SAMPLES[2].path), gb.Roles("species"), gb.Split(0.2, 0.1))
    >>> model = gb.train(data, n_estimators=5)
    >>> final = gb.refit(model, data)
    >>> final.history.train_rows > model.history.train_rows
    True
    >>> final.score(data.test) == model.score(data.test)
    True
    """
    if obstacle := refit_obstacle(model):
        raise SettingError(obstacle)
    _check_dataset(model, data)
    if rounds is not None and not (isinstance(rounds, Integral) and rounds > 0):
        raise SettingError(f"rounds must be a whole number above 0, not {rounds!r}.")
    if len(data.subsets) == 1 or (model.is_refitted and rounds is None):
        return model
    judged = model.judged
    rounds, progress = int(rounds or final_rounds(judged)), progress or (lambda share: None)
    rows, task = _rows_and_task(judged, data)
    whole = Dataset(data.roles, rows, shaping=data.shaping)
    schema = _schema_of(judged, rows)
    if judged.bag:
        trained = _refit_bag(
            judged.with_recalibration(None), Folds(whole, judged.settings, task, schema), rounds, progress
        )
    else:
        whole = replace(whole, train=encode_training_rows(whole, schema))
        trained = _refit_sequence(judged, whole, task, rounds, progress)
    return judged.with_final(trained)


def refit_obstacle(model: Model) -> str:
    """Return why a model cannot be refitted, or "" if it can be, given its dataset."""
    if model.source:
        return f"This model was trained in {model.source.library}, so it can only be refitted there."
    if model.provenance.cluster:
        return (
            "A model from a cluster cannot be refitted, since it does not record which rows it held out. "
            "Train without validation rows, and it learns from all of them."
        )
    if not model.provenance.tables:
        return "This model keeps no record of its rows, so it cannot be refitted."
    if np.isnan(model.history.train_loss[0]):
        return "Training went on from an earlier model, whose rows are not here, so it cannot be refitted."
    if model.has_custom_loss and not callable(model.settings.loss):
        return "A saved model no longer has your loss function, so it cannot be refitted."
    return ""


def can_gain_rows(model: Model) -> bool:
    """Return whether a model can be refitted, and held out rows that it would then learn from."""
    return len(model.provenance.subsets) > 1 and not refit_obstacle(model)


def refits_by_default(model: Model) -> bool:
    """Return whether a model held out rows under a time role, and so lacks the latest."""
    return model.task.roles.time is not None and can_gain_rows(model)


def final_rounds(model: Model) -> int:
    """Return the rounds that `refit` gives a judged model by default."""
    sizes = model.provenance.subsets
    rows = sum(sizes[name].rows for name in _distinct_subsets(model))
    growth = min(rows / sizes["train"].rows, _MOST_GROWTH)
    return max(min(round(model.rounds * growth), model.settings.n_estimators), model.rounds, 1)


def _check_dataset(model: Model, data: Dataset) -> None:
    """Raise a DataError unless these are the rows that trained and judged the model."""
    if not isinstance(data, Dataset):
        raise DataError(f"To refit a model, give the Dataset that trained it, not a {type(data).__name__}.")
    ours, theirs = model.provenance, data.provenance
    hashes = [{name: table.sha256 for name, table in each.tables.items()} for each in (ours, theirs)]
    may_hash_otherwise = any(column.reason == ID for column in model.schema.columns)  # as in format 1
    is_same_table = hashes[0] == hashes[1] or (may_hash_otherwise and hashes[0].keys() == hashes[1].keys())
    is_same_plan = (model.target, model.formulas) == (data.roles.target, data.shaping.texts)
    if not (is_same_table and is_same_plan and ours.subsets == theirs.subsets):
        raise DataError("To refit a model, give the Dataset that trained it. This one has other rows.")


def _distinct_subsets(model: Model) -> list[str]:
    """Return the names of the model's subsets, without a second table that repeats an earlier one."""
    provenance, firsts = model.provenance, dict[str, str]()
    for name in provenance.subsets:
        if name in provenance.tables:
            firsts.setdefault(provenance.tables[name].sha256, name)
    return [name for name in provenance.subsets if name in provenance.drawn or name in firsts.values()]


def _rows_and_task(model: Model, data: Dataset) -> tuple[Subset, Task]:
    """Return all the rows and their task. Of many classes, one that training lacked is learned too."""
    names = _distinct_subsets(model)
    if model.task.has_init_score and any(data.subsets[name].init_score is None for name in names):
        raise DataError(
            "The model adds to an init score, and the test table has none, so it cannot be refitted."
        )
    rows, task = without_zero_weights(data.pooled(names)), model.task
    if task.loss.task == "multiclass":
        return rows, Task.learn(rows, task.roles, model.settings)
    return task.without_unseen_classes(rows), task


def _schema_of(model: Model, rows: Subset) -> Schema:
    """Return the model's schema with what all the rows add, such as later dates and new categories.

    It is not learned anew, since generated features rely on each column's kind and each category's code.
    """
    schema = model.schema.extended(rows.features)
    columns = list(schema.columns)
    for index, values in schema.used(rows.features).items():
        if (column := columns[index]).span or column.grain:
            numbers = column.encode(values)
            span = column.span and (float(np.nanmin(numbers)), float(np.nanmax(numbers)))
            columns[index] = replace(column, span=span, grain=grain_of(column, numbers))
    return replace(schema, columns=tuple(columns))


def _fixed(settings: Settings, rounds: int) -> Settings:
    """Return the settings with so many rounds, and nothing to watch."""
    return replace(with_fixed_rounds(settings, rounds), eval_metric="loss")


def _generated(model: Model) -> Sequence[Feature]:
    return [feature for feature in model.features if feature.is_generated]


def _refit_sequence(model: Model, data: Dataset, task: Task, rounds: int, progress: Progress) -> Model:
    """Train one sequence of trees. Each of a fork's settings gets the same share of the rounds as before."""
    assert model.record
    schedule, after = list[ScheduleEntry](), 0
    for last, settings in (*model.record.earlier_settings, (model.rounds, model.settings)):
        end = rounds if last >= model.rounds else round(last * rounds / model.rounds)
        if end > after:
            schedule.append(ScheduleEntry(after, _fixed(settings, end)))
            after = end

    def report(run: Run) -> None:
        progress(run.rounds / rounds)

    run = run_through_schedule(Run, schedule, _generated(model), report, data, schedule[-1].settings, task)
    run_to_end(run, report)
    run.close()
    final = run.model()
    return replace(final, forest=final.forest.compact())


def _refit_bag(model: Model, folds: Folds, rounds: int, progress: Progress) -> Model:
    """Train each member of a bag on all the rows, and join them with the weights that they had."""
    assert model.bag
    before = model.bag.members
    trained: dict[int, TrainedMember] = {}
    for candidate in dict.fromkeys(each.candidate for each in before):
        places = [place for place, each in enumerate(before) if each.candidate == candidate]
        first = before[places[0]]
        own_rounds = max(round(min(first.rounds, model.rounds) * rounds / max(model.rounds, 1)), 1)
        settings = _fixed(first.settings, own_rounds)
        settings = replace(settings, n_bags=model.settings.n_bags, bagging=model.settings.bagging)
        generated = [each for at in first.features if (each := model.features[at]).is_generated]
        bag = Bag(folds, [None] * len(places), settings, generated, (candidate, 2))
        for _ in bag.train():
            progress((len(trained) + bag.share_done * len(places)) / len(before))
        trained |= dict(zip(places, bag.members, strict=True))
    shares = [Share(trained[place], each.candidate, each.weight) for place, each in enumerate(before)]
    features, forest, members = join(shares)
    weights = [each.weight for each in members]
    base = np.average([each.base for each in members], axis=0, weights=weights)
    if base.shape == model.base.shape:  # a random forest's calibration shifted it
        base += model.base - np.average([each.base for each in before], 0, [each.weight for each in before])
    curve, setup = mean_training_curve(members), bag.setup
    history = History(curve, None, None, model.history.metric, forest.rounds, setup.train_rows, 0)
    record = TrainingRecord(
        model.settings, history, profile=setup.profile, bag=replace(model.bag, members=members)
    )
    return Model(folds.task, setup.schema, features, base, forest, record)
