"""Target statistics of a category, with and without the row's own target in them."""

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


def compared(train: pd.DataFrame, order: np.ndarray) -> pd.DataFrame:
    """Return the rows in `order`, with their leaky statistic and the engine's ordered one."""
    codes, names = pd.factorize(train[CATEGORY])
    mean = train["y"].mean()
    derivatives = np.stack([mean - train["y"].to_numpy(), np.ones(len(train))], axis=1)
    [(steps, _)] = ordered_statistics(codes.astype(float), len(names), derivatives[None], order)
    table = train[[CATEGORY, "y"]].assign(leaky=leaky(train, train)[CATEGORY], ordered=mean + steps)
    return table.iloc[order].reset_index(drop=True)
