"""Gradient boosting that you can see through.

Start with `read_table` and `train`, or with the scikit-learn estimators `GlassboostClassifier`,
`GlassboostRegressor` and `GlassboostRanker`.
"""

import lazy_loader

__version__ = "0.1.0.dev0"

# The stub beside this file lists the public names. Each loads on first use, so that a window or `--help` need
# not wait for pandas and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
