"""Ordered target statistics, which encode a category as a number without any row seeing its own target.

The number is the category's Newton step from the initial score, −G/(H + prior), which every loss has. For
squared error and log loss, that is the smoothed mean target, shifted and scaled.
"""

import numpy as np

PRIOR_ROWS = 1.0  # of average rows, mixed into every category


def ordered_statistics(
    codes: np.ndarray,
    levels: int,
    derivatives: np.ndarray,
    order: np.ndarray,
    rows: int | None = None,
    prior_rows: float = PRIOR_ROWS,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return, for each output, each row's statistic and a table of each category's.

    A row's statistic comes from the rows before it in `order`. The table comes from all rows, and has an
    entry for each of the `levels` categories, then for missing values, then for unseen categories.
    `derivatives` is (outputs, rows, 2). If each of its rows is a sum over several, `rows` is their true
    number.
    """
    codes = np.where(np.isnan(codes), levels, np.where(codes < 0, levels + 1, codes))
    codes = codes.astype(np.min_scalar_type(levels + 1))
    order = order[np.argsort(codes[order], kind="stable")]
    counts = np.bincount(codes, minlength=levels + 2)
    ends, found = np.cumsum(counts), []
    for pairs in derivatives:
        g, h = (np.append(0, np.cumsum(pairs[:, side][order])) for side in (0, 1))
        prior, firsts = prior_rows * h[-1] / (rows or len(order)), ends - counts
        values = np.empty(len(order))
        values[order] = (np.repeat(g[firsts], counts) - g[:-1]) / (
            h[:-1] - np.repeat(h[firsts], counts) + prior
        )
        found.append((values, (g[firsts] - g[ends]) / (h[ends] - h[firsts] + prior)))
    return found
