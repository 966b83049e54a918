"""A table with a model's answers beside it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.finding import Finding
from glassboost.data.names import counted, distinct_names, label, listed, match
from glassboost.errors import SettingError
from glassboost.model.model import Model

_CELLS_AT_ONCE = 2**18


def with_predictions(model: Model, frame: pd.DataFrame, shown: pd.DataFrame | None = None) -> pd.DataFrame:
    """The columns of `shown` (by default the frame's own), the prediction, and each class's probability."""
    answers = {"prediction": model.predict(frame)}
    if model.classes is not None:
        names = [f"probability_{label(each)}" for each in model.classes]
        answers |= dict(zip(names, model.predict_proba(frame).T, strict=True))
    return _beside(frame if shown is None else shown, answers)


def with_shap(
    model: Model,
    frame: pd.DataFrame,
    shown: pd.DataFrame | None = None,
    only_class: Any = None,
    progress: Callable[[float], object] = lambda share: None,
) -> pd.DataFrame:
    """As `with_predictions`, then `base_value` and a SHAP value for each column that the model reads.

    With many classes each has its own, as in `shap_age_CLASS`, unless `only_class` picks one.
    """
    names = [label(each) for each in model.classes] if model.classes is not None and model.outputs > 1 else []
    endings = {output: f"_{name}" for output, name in enumerate(names)} or {0: ""}
    if only_class is not None:
        if not names:
            raise SettingError("Only a model of three or more classes has SHAP values for each class.")
        if (output := match([label(only_class)], names)[0]) < 0:
            raise SettingError(f"The model has no class {only_class!r}. Its classes are {listed(names)}.")
        endings = {output: ""}
    table, outputs = with_predictions(model, frame, shown), list(endings)
    read = [index for index, column in enumerate(model.schema.columns) if column.kind != "unused"]
    found = np.empty((len(outputs), 1 + len(read), len(frame)))
    step = max(_CELLS_AT_ONCE // (len(model.schema.columns) * model.outputs), 4096)
    for start in range(0, len(frame), step):
        shap = model.shap(frame.iloc[start : start + step])
        found[:, 0, start : start + step] = np.atleast_2d(shap.base_values.T)[outputs]
        found[:, 1:, start : start + step] = np.atleast_3d(shap.values).T[np.ix_(outputs, read)]
        progress(min((start + step) / len(frame), 1))
    stems = ["base_value", *(f"shap_{model.schema.columns[index].name}" for index in read)]
    headings = distinct_names(stem + ending for ending in endings.values() for stem in stems)
    return _beside(table, dict(zip(headings, found.reshape(len(headings), len(frame)), strict=True)))


def _beside(shown: pd.DataFrame, answers: dict[str, Any]) -> pd.DataFrame:
    joined = pd.concat([shown, pd.DataFrame(answers, index=shown.index, copy=False)], axis=1)
    return joined.set_axis(distinct_names(joined.columns), axis=1)


def unseen_findings(model: Model, frame: pd.DataFrame) -> Iterator[Finding]:
    for name, counts in model.schema.unseen(frame).items():
        rows = counted(sum(counts.values()), "row")
        yield Finding(
            f"{name!r} has categories that training never saw, in {rows}: {listed(list(counts))}.",
            name,
            "warning",
        )
