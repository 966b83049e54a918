import numpy as np
import pandas as pd
import pytest

import glassboost as gb

FORMULAS = {
    "dti": "Debt / Income",
    "stretched": "dti > 0.5 and Home = 'rent'",
    "area": "'Z' || left(Zip, 2)",
    "wait": "Closed - Opened",
    "due": "Opened + (Closed - Opened) * 2",
    "late": "days_late > 30",
}


@pytest.fixture(scope="module")
def loans():
    rng, rows = np.random.default_rng(0), 600
    opened = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D")
    frame = pd.DataFrame(
        {
            "Age": rng.integers(17, 70, rows),
            "Debt": rng.integers(0, 60, rows) * 100,
            "Income": rng.integers(0, 80, rows) * 100,
            "Home": rng.choice(["rent", "own", "other"], rows),
            "Zip": rng.choice(["02134", "02139", "10001", "94110"], rows),
            "Opened": opened,
            "Closed": opened + pd.to_timedelta(rng.integers(1, 90, rows), "D"),
        }
    )
    ratio = (frame.Debt / frame.Income.clip(lower=100)).clip(upper=2)
    return frame.assign(days_late=(30 * ratio + 9 * (frame.Zip < "1") + rng.normal(0, 5, rows)).round())


@pytest.fixture(scope="module")
def model(loans):
    where, ignored = ["Age >= 21", "Income > 300", "days_late < 70"], ["Age", "Debt", "Zip", "Opened"]
    return gb.train(loans, "late", formulas=FORMULAS, where=where, ignored=ignored, n_estimators=20)


@pytest.fixture(scope="module")
def notes():
    rng = np.random.default_rng(0)
    words, is_upset = ["the", "parcel", "came", "with", "my", "order", "on", "monday"], rng.random(300) < 0.5
    texts = [
        "well\nthen " + " ".join(rng.choice(words, rng.integers(4, 40))) + " refund" * int(upset)
        for upset in is_upset
    ]
    return pd.DataFrame({"note": texts, "left": is_upset})
