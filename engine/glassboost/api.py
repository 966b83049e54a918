"""The public `train`, which sends a Dask DataFrame to a cluster and any other table to this process."""

import inspect
from typing import Any

from glassboost.data.values import is_dask
from glassboost.errors import SettingError
from glassboost.model.model import Model
from glassboost.project.plan import Plan
from glassboost.settings import AUTO
from glassboost.training import train as here
from glassboost.training.cluster.connection import require_dask


def train(
    data: Any, target: str | None = None, *, client: Any = None, resume: Model | None = None, **options: Any
) -> Model:
    """With a Dask DataFrame or a `client`, the rows stay on a cluster's workers. If that training stops with
    a `ClusterError`, the same call with `resume=error.model` finishes it.
    """
    if isinstance(data, Plan):
        data, options = data.dataset(), {"loss": data.loss or AUTO} | options
    if client is None and not is_dask(data):
        if resume is not None:
            raise SettingError("resume is for training on a cluster. To add rounds to a model, use start.")
        return here.train(data, target, **options)
    require_dask()
    from glassboost.training.cluster.train import train_on_cluster

    return train_on_cluster(data, client, target=target, resume=resume, **options)


# So that `help` and editors' consoles list the roles too.
_ours, _theirs = (list(inspect.signature(each).parameters.values()) for each in (train, here.train))
train.__signature__ = inspect.Signature([*_theirs[:-1], *_ours[2:-1], _theirs[-1]])  # type: ignore[attr-defined]
train.__doc__ = "\n\n".join(inspect.getdoc(each) or "" for each in (here.train, train))
