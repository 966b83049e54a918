"""The search skips features by an upper bound on their gains. It must never skip the best one."""

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

import glassboost as gb


@settings(max_examples=25, deadline=None, derandomize=True)
@example(seed=0, rows=30_000, outlier=1, weight_spread=0, reg_lambda=1, min_child_weight=1)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([40, 900, 30_000]),
    outlier=st.sampled_from([1, 1e4, 1e9]),
    weight_spread=st.sampled_from([0, 3, 9]),
    reg_lambda=st.sampled_from([0, 1e-3, 1, 1e4]),
    min_child_weight=st.sampled_from([0, 1, 15]),
)
def test_no_feature_gains_more_than_its_upper_bound_and_the_best_wins(
    seed, rows, outlier, weight_spread, reg_lambda, min_child_weight
):
    rng = np.random.default_rng(seed)
    # Near copies of one column have nearly equal gains, so a bound that is a little low would show.
    X = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 8)) * 0.01
    X[:, 4:][rng.random((rows, 4)) < 0.02] = np.nan
    y = rng.normal(size=rows)  # beside small gains, the dropped halves count most
    y[0] *= outlier
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, w=np.exp(rng.normal(size=rows) * weight_spread))
    for column, levels in ((6, 2), (7, 9)):
        frame[f"x{column}"] = pd.qcut(frame[f"x{column}"], levels, labels=list("abcdefghi"[:levels]))
    dataset = gb.prepare(frame, gb.Roles("y", weight="w"))
    chosen = {"n_estimators": 1, "reg_lambda": reg_lambda, "min_child_weight": min_child_weight, "n_jobs": 1}
    chosen["preset"] = "xgboost"

    stump = next(gb.Run(dataset, max_depth=1, **chosen))  # only its root is scanned
    grower = stump._backend.booster.builders[0].grower
    upper_bounds = grower.scratches[0].upper_bounds * grower.hessian_scale / grower.gradient_scale**2 / 2
    for option in stump.inspect(1, 0).options:
        assert not option.allowed or option.gain <= upper_bounds[int(option.column[1:])]

    run = next(gb.Run(dataset, max_depth=4, **chosen))
    for node in run.model().tree(1).nodes:
        if not node.is_leaf:
            seen = run.inspect(1, node.index)  # scans each feature by itself
            assert seen.chosen.gain == max(each.gain for each in seen.options if each.allowed)
