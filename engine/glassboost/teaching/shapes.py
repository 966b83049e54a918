"""The generators of the lessons' tables. Each draws any number of rows from one distribution."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

Columns = dict[str, np.ndarray]
Random = np.random.Generator
Knobs = Mapping[str, Any]
WIDTH = 10.0  # x runs from 0 to this


@dataclass(frozen=True)
class Shape:
    """One kind of generated table."""

    label: str
    traits: frozenset[str]  # see `view_kinds.TRAITS`
    draw: Callable[[Random, int, Knobs], Columns]
    truth: Callable[[np.ndarray], np.ndarray] | None = None  # of a curve, without noise


def _curve(label: str, truth: Callable[[np.ndarray], np.ndarray]) -> Shape:
    """Return the generator of noisy points along a curve."""

    def draw(random: Random, rows: int, knobs: Knobs) -> Columns:
        x = np.sort(random.uniform(0, knobs["train_until"], rows))
        return {"x": x, "y": truth(x) + knobs["noise"] * random.standard_normal(rows)}

    return Shape(label, frozenset({"points", "line", "numbers", "generated"}), draw, truth)


def _threshold(random: Random, rows: int, knobs: Knobs) -> Columns:
    x = np.sort(random.uniform(0, knobs["train_until"], rows))
    return {"x": x, "y": 1.0 * (x + 3 * knobs["noise"] * random.logistic(size=rows) > WIDTH / 2)}


def _plane(label: str, place: Callable[[Random, np.ndarray], np.ndarray], share: float = 0.5) -> Shape:
    """Return the generator of two classes on a plane.

    `place` gives each row of a known class its point as a complex number, before noise, and `share` of the
    rows are of class 1.
    """

    def draw(random: Random, rows: int, knobs: Knobs) -> Columns:
        y = 1.0 * (np.arange(rows) < max(share * rows, 1))
        points = place(random, y)
        across, up = knobs["noise"] * random.standard_normal((2, rows))
        points = (points + across + 1j * up) * np.exp(1j * np.radians(knobs["angle"]))
        return {"x1": points.real, "x2": points.imag, "y": y}

    return Shape(label, frozenset({"points", "plane", "classes", "generated"}), draw)


def _turn(random: Random, y: np.ndarray, turns: float = 1) -> np.ndarray:
    return np.exp(2j * np.pi * random.uniform(0, turns, len(y)))


def _moons(random: Random, y: np.ndarray) -> np.ndarray:
    return (2 * y - 1) * (1.6 * _turn(random, y, 0.5) - 0.8 - 0.4j)


def _rings(random: Random, y: np.ndarray) -> np.ndarray:
    return (2 - 1.2 * y) * _turn(random, y)


def _quarters(random: Random, y: np.ndarray) -> np.ndarray:
    across, up = random.uniform(0.1, 2, (2, len(y)))
    return random.choice([-1, 1], len(y)) * (across + 1j * up * (2 * y - 1))


def _halves(random: Random, y: np.ndarray) -> np.ndarray:
    """Return points in a disc, with class 1 in its upper half."""
    return (2 * y - 1) * 2.2 * np.sqrt(random.random(len(y))) * _turn(random, y, 0.5)


def _spirals(random: Random, y: np.ndarray) -> np.ndarray:
    reach = np.sqrt(random.uniform(0.02, 1, len(y)))
    return (2 * y - 1) * 2.4 * reach * np.exp(2.5j * np.pi * reach)


def _island(random: Random, y: np.ndarray, radius: float) -> np.ndarray:
    """Return points of class 1 in a disc, and points of class 0 all around it."""
    sea = 2 * (random.uniform(-1, 1, 8 * len(y) + 50) + 1j * random.uniform(-1, 1, 8 * len(y) + 50))
    land = 0.9 + 0.8j + radius * np.sqrt(random.random(len(y))) * _turn(random, y)
    return np.where(y > 0, land, sea[np.abs(sea - 0.9 - 0.8j) > radius][: len(y)])


def _shops(random: Random, rows: int, knobs: Knobs) -> Columns:
    """Return rows in which y falls with the price, and the shop has no bearing on it."""
    shop, price = random.integers(knobs["levels"], size=rows), random.uniform(0, WIDTH, rows).round(1)
    y = 6 - 0.2 * price + knobs["noise"] * random.standard_normal(rows)
    return {"shop": np.char.add("shop ", (shop + 1).astype(str)), "price": price, "y": y.round(1)}


def _planted(random: Random, rows: int, knobs: Knobs) -> Columns:
    """Return rows in which three flags add to y, beside a noise column of two values and one of many."""
    flags = 1.0 * (random.random((4, rows)) < 0.5)
    y = np.array([1, 0.7, 0.45, 0]) @ flags + knobs["noise"] * random.standard_normal(rows)
    ticket = (np.floor(random.random(rows) * knobs["levels"]) + 0.5) / knobs["levels"]
    return dict(zip(("strong", "medium", "weak", "coin", "lottery", "y"), (*flags, ticket, y), strict=True))


def _one_hot(random: Random, rows: int, knobs: Knobs) -> Columns:
    colours = ("red", "green", "blue", "grey", "pink", "teal")
    colour, size = random.integers(len(colours), size=rows), random.uniform(0, WIDTH, rows).round(2)
    y = 0.5 * colour + np.sin(size) + knobs["noise"] * random.standard_normal(rows)
    return {**{name: 1.0 * (colour == at) for at, name in enumerate(colours)}, "size": size, "y": y}


def _friedman(random: Random, rows: int, knobs: Knobs) -> Columns:
    """Return the test function of Friedman (1991), divided by 5. Five of its ten columns bear on y."""
    x = random.random((10, rows)).round(3)
    y = 2 * np.sin(np.pi * x[0] * x[1]) + 4 * (x[2] - 0.5) ** 2 + 2 * x[3] + x[4]
    y += knobs["noise"] * random.standard_normal(rows)
    return {**{f"v{at}": values for at, values in enumerate(x, 1)}, "y": y}


def _sensors(random: Random, rows: int, knobs: Knobs) -> Columns:
    """Return ten noisy readings of one hidden level, which is also what y follows."""
    level = random.standard_normal(rows)
    readings = level + np.linspace(0.5, 0.8, 10)[:, None] * random.standard_normal((10, rows))
    y = level + knobs["noise"] * random.standard_normal(rows)
    return {**{f"sensor {at}": values.round(2) for at, values in enumerate(readings, 1)}, "y": y}


def _flats(random: Random, rows: int, knobs: Knobs) -> Columns:
    """Return every combination of three yes-or-no columns in turn, and a rent in which they interact."""
    big, new, lift = 1.0 * (np.arange(rows) >> np.array([[2], [1], [0]]) & 1)
    y = 4 + 2 * big + new + 4 * big * new + 2 * big * lift + knobs["noise"] * random.standard_normal(rows)
    return {"big": big, "new": new, "lift": lift, "y": y}


def _drift(x: np.ndarray) -> np.ndarray:
    """Return a level that wanders without a trend, and whose waves share no period."""
    return 0.6 * np.sin(1.7 * x + 2) + 0.5 * np.sin(2.9 * x + 0.5) + 0.3 * np.sin(5.3 * x)


_TABLE = frozenset({"numbers", "generated"})
SHAPES = {
    "wave": _curve("Wave", lambda x: np.sin(0.9 * x) + 0.15 * x),
    "stairs": _curve("Stairs", lambda x: np.array([0, 1.5, 0.7, 2.4])[np.searchsorted([2.5, 5, 7], x)]),
    "peak": _curve("Peak", lambda x: 2.5 * np.exp(-2 * (x - 6.5) ** 2) + 0.05 * x),
    "slope": _curve("Slope", lambda x: 0.25 * x),
    "drift": _curve("Drift", _drift),
    "threshold": Shape("Threshold", frozenset({"points", "line", "classes", "generated"}), _threshold),
    "moons": _plane("Moons", _moons),
    "rings": _plane("Rings", _rings),
    "quarters": _plane("Quarters", _quarters),
    "halves": _plane("Halves", _halves),
    "spirals": _plane("Spirals", _spirals),
    "island": _plane("Rare class", partial(_island, radius=0.45), share=0.04),
    "shops": Shape("Shops", _TABLE | {"category"}, _shops),
    "planted": Shape("Planted noise", _TABLE, _planted),
    "one_hot": Shape("One-hot colours", _TABLE | {"sparse"}, _one_hot),
    "friedman": Shape("Friedman's function", _TABLE, _friedman),
    "sensors": Shape("Sensors", _TABLE, _sensors),
    "flats": Shape("Flats", _TABLE | {"three"}, _flats),
}
