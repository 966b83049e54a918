"""Compare the engine's core between platforms: `python same_results.py FOLDER [OTHER_FOLDER]`.

This trains, predicts and explains, and leaves the models and results in FOLDER. Given the folder of another
platform, it checks that its own results agree with those, and that those models give them here too.
"""

import platform
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import glassboost as gb

TOLERANCE = 1e-9  # the platforms' exp and log may differ in the last bit
JOBS = {
    "regression": ("amount", {}),
    "two classes": ("is_high", {"grow_policy": "depthwise", "subsample": 0.8}),
    "three classes": ("band", {"grow_policy": "leafwise"}),
}


def table(rows: int = 3000) -> pd.DataFrame:
    """Return numbers, gaps, categories and dates, with a target for each job."""
    rng = np.random.default_rng(0)
    size, town, day = (rng.integers(0, most, rows) for most in (1000, 40, 700))
    amount = size / 100 + 2 * (town % 3) + day % 7 + rng.integers(0, 30, rows) / 10
    return pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, size / 8),
            "town": [f"town {each}" for each in town],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "amount": amount,
            "is_high": amount > 11,
            "band": np.array(["low", "middle", "high"])[np.digitize(amount, [9, 14])],
        }
    )


def results(folder: Path, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return what the models that are saved in a folder say of these rows."""
    found = {}
    for name in JOBS:
        model = gb.load(folder / f"{name}.gbm")
        found[f"{name}, raw scores"] = model.predict_raw(rows)
        found[f"{name}, SHAP"] = model.shap(rows[:300]).values
    return found


def main(own: Path, other: Path | None = None) -> None:
    own.mkdir(exist_ok=True)
    frame = table()
    rows = frame[["size", "town", "day"]]
    for name, (target, settings) in JOBS.items():
        gb.train(rows.assign(y=frame[target]), "y", n_estimators=20, **settings).save(own / f"{name}.gbm")
    np.savez(own / "results.npz", **results(own, rows))
    if other:
        expected = np.load(other / "results.npz")
        for origin, folder in {"Trained": own, "Loaded": other}.items():
            for name, found in results(folder, rows).items():
                gap = np.abs(found - expected[name]).max()
                print(f"{origin} on {platform.system()} {platform.machine()}: {name} differ by {gap:.2g}")
                np.testing.assert_allclose(found, expected[name], rtol=0, atol=TOLERANCE, err_msg=name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
