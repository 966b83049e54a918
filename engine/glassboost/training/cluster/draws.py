"""Random numbers that are the same for a row on whichever worker it lies."""

import numpy as np
import pandas as pd

from glassboost.features.edges import ROWS_A_BIN
from glassboost.kernels.records import MOST_IN_SET

SAMPLE_ROWS = MOST_IN_SET * ROWS_A_BIN  # as many as place the bins' edges in local training


def uniform_draws(keys: np.ndarray, seed: int, purpose: str) -> np.ndarray:
    """Return a random number in [0, 1) for each integer key. Each seed and purpose gives other numbers."""
    salt = pd.util.hash_array(np.array([f"{purpose} {seed}"], object))
    return (pd.util.hash_array(keys.astype(np.uint64) + salt) >> np.uint64(11)) / 2.0**53
