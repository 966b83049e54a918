"""A table with a model's answers beside it."""

from collections.abc import Iterator

import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.names import counted, distinct_names, label, listed
from glassboost.model.model import Model


def with_predictions(model: Model, frame: pd.DataFrame, shown: pd.DataFrame | None = None) -> pd.DataFrame:
    """The columns of `shown` (by default the frame's own), the prediction, and each class's probability."""
    answers = {"prediction": model.predict(frame)}
    if model.classes is not None:
        names = [f"probability_{label(each)}" for each in model.classes]
        answers |= dict(zip(names, model.predict_proba(frame).T, strict=True))
    shown = frame if shown is None else shown
    joined = pd.concat([shown, pd.DataFrame(answers, index=shown.index)], axis=1)
    return joined.set_axis(distinct_names(joined.columns), axis=1)


def unseen_findings(model: Model, frame: pd.DataFrame) -> Iterator[Finding]:
    for name, counts in model.schema.unseen(frame).items():
        rows = counted(sum(counts.values()), "row")
        yield Finding(
            f"{name!r} has categories that training never saw, in {rows}: {listed(list(counts))}.",
            name,
            "warning",
        )
