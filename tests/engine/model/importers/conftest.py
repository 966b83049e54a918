import numpy as np
import pandas as pd
import pytest

import glassboost as gb


def _table(rows=900, seed=0, towns=30):
    """Returns numbers with gaps and zeros, two Categoricals, and a number that all of them bear on."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "floor area": rng.normal(size=rows),
            "plan": pd.Categorical(
                rng.choice(["plus", "basic", "max", None], rows), ["plus", "max", "basic"]
            ),
            "rooms": rng.integers(-2, 4, rows).astype(float),
            "town": pd.Categorical.from_codes(rng.integers(0, towns, rows), [f"t{n}" for n in range(towns)]),
            "gappy": np.where(rng.random(rows) < 0.25, np.nan, rng.normal(size=rows)),
        }
    )
    y = X["floor area"] * (1 + (X.rooms == 0)) + X.gappy.fillna(2) + X.plan.cat.codes % 2 + X.rooms / 3
    return X, (y + np.sin(X.town.cat.codes * 2.0) + rng.normal(size=rows) / 5).to_numpy() / 2


@pytest.fixture(scope="session")
def table():
    return _table


@pytest.fixture(scope="session")
def numbers():
    """An array of the numeric columns, and the target."""
    X, y = _table()
    return X.select_dtypes("number").to_numpy(), y


@pytest.fixture(scope="session")
def target_for():
    """Makes a target of the kind that an objective takes."""
    return lambda kind, y: {
        "number": y,
        "amount": np.exp(y),
        "share": 1 / (1 + np.exp(-y)),
        "binary": (y > 0.8).astype(int),
        "classes": np.digitize(y, [0, 0.6, 1.2]),
    }[kind]


@pytest.fixture(scope="session")
def beside():
    """Makes rows whose values lie on and right beside thresholds, in float64 and in float32."""

    def make(X, columns, thresholds):
        rows = []
        for index, (column, threshold) in enumerate(zip(columns, thresholds, strict=True)):
            if abs(threshold) < 1e30:
                single = np.float32(threshold)
                sides = [float(np.nextafter(single, np.float32(way))) for way in (-np.inf, np.inf)]
                marks = np.array([threshold, single, *sides, *((float(single) + each) / 2 for each in sides)])
                values = np.concatenate([marks, np.nextafter(marks, -np.inf), np.nextafter(marks, np.inf)])
                rows.append(X[(index + np.arange(len(values))) % len(X)])
                rows[-1][:, column] = values
        odd = np.repeat([[np.nan], [0.0], [-0.0], [1e-36], [-1e-36], [1e30], [-1e30]], X.shape[1], axis=1)
        return np.vstack([X, odd, *rows])

    return make


@pytest.fixture
def reloaded(tmp_path):
    """Gives a model back from a file of ours."""

    def reload(model):
        model.save(tmp_path / "model.gbm")
        again = gb.load(tmp_path / "model.gbm")
        assert again.source == model.source and again.record is None
        return again

    return reload
