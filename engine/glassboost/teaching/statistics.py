"""Target statistics of a category: from all its rows, from all but the row itself, and from earlier rows."""

import numpy as np
import pandas as pd

from glassboost.training.statistics import ordered_statistics

CATEGORY = "shop"


def leaky(train: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with each category replaced by its mean y in `train`.

    A new one gets the overall mean.
    """
    means = rows[CATEGORY].map(train.groupby(CATEGORY)["y"].mean())
    return rows.assign(**{CATEGORY: means.astype(float).fillna(train["y"].mean())})


def leave_one_out(train: pd.DataFrame) -> pd.DataFrame:
    """Return the training rows with each category replaced by the mean y of its other rows.

    A row that is alone in its category gets the overall mean.
    """
    groups = train.groupby(CATEGORY)["y"]
    others = groups.transform("count") - 1
    means = (groups.transform("sum") - train["y"]) / others.where(others > 0)
    return train.assign(**{CATEGORY: means.fillna(train["y"].mean())})


def compared(train: pd.DataFrame, order: np.ndarray) -> pd.DataFrame:
    """Return the rows in `order`, with their three statistics. The ordered one is the engine's."""
    codes, names = pd.factorize(train[CATEGORY])
    mean = train["y"].mean()
    derivatives = np.stack([mean - train["y"].to_numpy(), np.ones(len(train))], axis=1)
    [(steps, _)] = ordered_statistics(codes.astype(float), len(names), derivatives[None], order)
    table = train[[CATEGORY, "y"]].assign(
        leaky=leaky(train, train)[CATEGORY],
        leave_one_out=leave_one_out(train)[CATEGORY],
        ordered=mean + steps,
    )
    return table.iloc[order].reset_index(drop=True)
