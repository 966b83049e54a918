"""Rebuilding the run of one member of a bag, so that its nodes can be inspected."""

from glassboost.data.dataset import Dataset
from glassboost.errors import DataError
from glassboost.model.model import Model
from glassboost.training.bagging.folds import Folds
from glassboost.training.reopening import reopen
from glassboost.training.run import Run
from glassboost.training.timeline import ScheduleEntry


def member_run(model: Model, dataset: Dataset, index: int) -> Run:
    """Return the run that trained one member of a model, by replaying its trees on its own rows.

    Parameters
    ----------
    model : Model
        A model with a `bag`.
    dataset : Dataset
        The dataset that it was trained on.
    index : int
        The member's position in ``model.bag.members``.

    Returns
    -------
    Run
        The member's run after its last round. Its validation rows are the fold that the member held out.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> data = gb.prepare(gb.read_table(SAMPLES[3].path), gb.Roles("diagnosis"))
    >>> model = gb.train(data, n_bags=3, n_estimators=5)
    >>> type(gb.member_run(model, data, 1).inspect(round=2, node=0)).__name__
    'Inspection'
    """
    member = model.member(index)
    assert model.bag is not None
    folds, fold = Folds(dataset, model.settings, model.task, model.schema), model.bag.members[index].fold
    if fold is not None and fold >= len(folds.splits):
        raise DataError(f"The member's trees do not fit these rows, which have no fold {fold + 1}.")
    return reopen(folds.dataset_of(fold), member, (ScheduleEntry(0, member.settings),))
