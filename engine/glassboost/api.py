"""The public `train`, which sends a Dask DataFrame to a cluster and any other table to this process."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

from glassboost.data.steps import Formulas, Where
from glassboost.data.values import is_dask
from glassboost.errors import SettingError
from glassboost.model.model import Model
from glassboost.project.plan import Plan
from glassboost.setting_keywords import SettingKeywords
from glassboost.settings import AUTO
from glassboost.training.cluster.connection import require_dask
from glassboost.training.monitor import Monitor, RoundReport
from glassboost.training.train import train_locally


def train(
    data: Any,
    target: str | None = None,
    *,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    exposure: str | None = None,
    event: str | None = None,
    ignored: str | Sequence[str] | None = None,
    positive_class: Any = None,
    same_entities: bool | None = None,
    keep: str | Sequence[str] | None = None,
    formulas: Formulas = None,
    where: Where = None,
    categorical_features: Any = None,
    init_score: Any = None,
    validation: Any = None,
    validation_init_score: Any = None,
    start: Model | None = None,
    refit: bool | None = None,
    verbose: int = 0,
    callbacks: Sequence[Callable[[RoundReport], object]] | None = None,
    progress: Callable[[Any], object] | None = None,
    client: Any = None,
    resume: Model | None = None,
    drop_missing_target: bool = False,
    **settings: Unpack[SettingKeywords],
) -> Model:
    """Train gradient-boosted trees on a table, and return the model.

    Text, dates and missing values need no encoding, and the loss is chosen to suit the target. Each round
    of boosting adds one tree, or one for each class if there are more than two. Early stopping chooses the
    number of rounds on the validation rows. If there are none, it holds out some training rows to do so, and
    the model is then trained on all the rows. Give `n_estimators` alone to fix the number instead.

    For more accuracy, `n_bags` averages several sequences of trees, and ``preset="best"`` blends unlike kinds
    of them. Those choose their rounds on folds, and `model.bag` has their out-of-fold scores.

    The arguments from `target` to `keep` are the roles: they give some columns a special job.

    Parameters
    ----------
    data : DataFrame, Dataset, Plan or Dask DataFrame
        The rows. A `Dataset` (from `prepare`) or a `Plan` brings its own roles and held-out rows.
    target : str
        The column to predict.
    weight : str, optional
        The column that says how much each row counts.
    group : str, optional
        Rows with the same value in this column are held out together. For ranking, it names the query.
    time : str, optional
        The column that orders the rows, so that the latest are the ones held out.
    exposure : str, optional
        For counts, the column that says how long or how much each row was at risk.
    event : str, optional
        For survival, the column that is 1 where the event happened and 0 where the time is censored.
    ignored : str or list of str, optional
        Columns to leave out.
    positive_class : optional
        Of two classes, the one to detect. By default it is the last in sorted order.
    same_entities : bool, optional
        True if the model will score the same customers, or other entities, again. Otherwise the rows
        of one entity, as shown by a repeated ID or by being nearly equal, are held out together.
    keep : str or list of str, optional
        Where the target is a formula, the columns that it reads are ignored, apart from these.
    formulas : dict of str to str, optional
        Columns to compute, by name, as in ``{"dti": "Debt / Income"}``. The model saves them, so it scores a
        table that has only the raw columns. A formula can have any role.
    where : str or list of str, optional
        Conditions that a row must meet to be trained on, such as "Age >= 21".
    categorical_features : list, optional
        Columns of numbers to treat as categories: their names, their positions among the features, or a
        boolean for each feature.
    init_score, validation_init_score : array of shape (rows,) or (rows, classes), optional
        For each row of `data` and of `validation`, a raw score from elsewhere, to which the trees add. The
        model holds only the trees, so give it the rows' init scores again to predict.
    validation : DataFrame, optional
        Rows for early stopping, with the same columns. On a cluster it may also be a `Split`.
    start : Model, optional
        A model to add rounds to. Its loss, roles, formulas, filters and settings carry over.
    refit : bool, optional
        Whether to go on to `refit` the model on all the rows, the held-out ones too. By default that is done
        for a `Plan` with a time role, as in the window. Rows that you hold out yourself, in a `Dataset` or as
        `validation`, stay held out.
    verbose : int, default 0
        Print the scores every so many rounds: those of the validation rows, or else of the training rows.
    callbacks : list of callable, optional
        Each is called with a `RoundReport` after each round, and can return True to stop training.
    progress : callable, optional
        It is called with the `Run` about ten times a second, or with the `BaggedRun` if there are several
        bags. Raise from it to cancel.
    client : distributed.Client, optional
        The Dask cluster to train on. The rows stay on its workers.
    resume : Model, optional
        On a cluster, the `model` of a `ClusterError`. The same call then finishes that training.
    drop_missing_target : bool, default False
        On a cluster, whether to leave out rows that have no target. Elsewhere, give it to `prepare`.
    **settings
        Any setting, such as `loss`, `n_estimators`, `learning_rate`, `max_depth` or `preset`.

    Returns
    -------
    Model
        The trained model. With early stopping, it ends at the best round.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> penguins = gb.read_table(SAMPLES[2].path)
    >>> model = gb.train(penguins, "species", max_depth=3)
    >>> model.predict(penguins[:2]).tolist()
    ['Adelie', 'Adelie']
    """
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
        "keep": keep,
    }
    given: dict[str, Any] = dict(settings)
    if refit is None and not isinstance(data, Plan):
        refit = False
    if refit and start is not None:
        raise SettingError("A model that goes on from start cannot be refitted: its first rows are not here.")
    if isinstance(data, Plan):
        data, given = data.dataset(), {"loss": data.loss or AUTO} | given
    how = {
        "categorical_features": categorical_features,
        "init_score": init_score,
        "validation_init_score": validation_init_score,
    }
    if client is not None or is_dask(data):
        for name, value in (how | {"verbose": verbose or None, "callbacks": callbacks or None}).items():
            if value is not None:
                raise SettingError(f"A cluster takes no {name}.")
        if refit:
            raise SettingError("A cluster takes no refit. Without validation rows, it trains on all of them.")
        if formulas or where or (isinstance(start, Model) and start.schema.shaping):
            raise SettingError(
                "A cluster takes no formulas or filters. Add the columns and filter with Dask."
            )
        require_dask()
        from glassboost.training.cluster.train import train_on_cluster

        return train_on_cluster(
            data, client, roles, given, validation, start, resume, progress, drop_missing_target
        )
    if resume is not None:
        raise SettingError("resume is for training on a cluster. To add rounds to a model, use start.")
    if drop_missing_target:
        raise SettingError("drop_missing_target is for training on a cluster. Elsewhere, give it to prepare.")
    monitor = Monitor(given.get("eval_metric", AUTO), verbose, callbacks) if verbose or callbacks else None
    how |= {"formulas": formulas, "where": where}
    return train_locally(data, roles, given, validation, start, progress, monitor, refit, **how)
