"""Estimating how far the best trial's score is flattered by its being the best of many on the same rows.

The method is the bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018), with blocks of
rows in place of single rows: choose the best trial on a resample of the blocks, and score it on the others.
"""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 500


def optimism(errors: Sequence[Sequence[float]]) -> float | None:
    """Return how much worse the best trial should do on new rows, relative to the other trials.

    `errors` has each trial's score on each block, with the sign for which lower is better. The result is None
    if fewer than two blocks have a score.
    """
    table = np.array(errors, float, ndmin=2)
    table = table[:, np.isfinite(table).all(axis=0)]
    if (blocks := table.shape[1]) < 2:
        return None
    table -= table[table.mean(axis=1).argmin()]  # so that a hard block moves nothing
    drawn = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), _RESAMPLES)
    drawn = drawn[(drawn == 0).any(axis=1)]
    chosen = table[(drawn @ table.T).argmin(axis=1)]
    return max(float(np.average(chosen, axis=1, weights=drawn == 0).mean()), 0.0)
