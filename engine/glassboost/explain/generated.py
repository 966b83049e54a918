"""The features that training generated, and how much each gained."""

import numpy as np
import pandas as pd

from glassboost.features.generated import Generated
from glassboost.model.model import Model


def generated_features(model: Model) -> pd.DataFrame:
    """List the generated features that a model's splits read, the most useful first.

    Parameters
    ----------
    model : Model
        A trained model.

    Returns
    -------
    DataFrame
        It is indexed by the features' names, such as "Debt ÷ Income". `gain` is the feature's share of the
        gain of all splits, and `splits` is their number. `formula` is the text that computes the feature as a
        formula column, and is missing for one that needs what training learned, such as a count.

    Examples
    --------
    >>> import glassboost as gb
    >>> import numpy as np
    >>> import pandas as pd
    >>> frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (2000, 2)), columns=["Debt", "Income"])
    >>> model = gb.train(frame.assign(late=frame["Debt"] > 0.8 * frame["Income"]), "late")
    >>> gb.generated_features(model)["formula"].iloc[0] in ("Debt / Income", "Income / Debt")
    True
    """
    forest, count = model.forest, len(model.features)
    splits = np.flatnonzero(forest.nodes["left"])
    used = forest.nodes["feature"][splits]
    gains, counts = np.bincount(used, forest.gains[splits], count), np.bincount(used, minlength=count)
    rows = []
    for feature, gain, splits_on_it in zip(model.features, gains / (gains.sum() or 1), counts, strict=True):
        if isinstance(feature, Generated) and splits_on_it:
            sources = feature.sources(model.schema.columns)
            rows.append((feature.name(sources), gain, splits_on_it, feature.formula(sources)))
    table = pd.DataFrame(rows, columns=["feature", "gain", "splits", "formula"])
    # A model that was continued has a feature once for each training.
    table = table.groupby("feature").agg({"gain": "sum", "splits": "sum", "formula": "first"})
    return table.sort_values("gain", ascending=False, kind="stable")
