"""Time `read_table` beside pandas' pyarrow reader on large, clean CSV files."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.data.writing import write_table

ROWS = 200_000  # written once, and repeated up to the size


def numbers(rng):
    return pd.DataFrame(rng.normal(size=(ROWS, 28)).round(6)).add_prefix("x")


def mixed(rng):
    words = np.array([f"{stem} {n}" for stem in ("north", "south", "east", "west") for n in range(100)])
    columns = {"id": [f"K{n:09}" for n in rng.permutation(ROWS)]}
    columns["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, ROWS), "s")
    columns |= {f"amount{n}": rng.lognormal(3, 1, ROWS).round(2 + n % 4) for n in range(8)}
    columns |= {f"count{n}": rng.poisson(10**n, ROWS) for n in range(5)}
    columns |= {f"place{n}": rng.choice(words[:: 3**n], ROWS) for n in range(5)}
    columns["amount0"][rng.random(ROWS) < 0.1] = np.nan
    return pd.DataFrame(columns)


def write(frame, path, size):
    write_table(frame, path)
    rows = path.read_bytes().split(b"\n", 1)[1]
    with path.open("ab") as file:
        while file.tell() < size:
            file.write(rows)


def seconds(read, path):
    start = time.perf_counter()
    frame = read(path)
    return time.perf_counter() - start, frame.shape


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    readers = (gb.read_table, lambda path: pd.read_csv(path, engine="pyarrow"))
    print("| Table | Rows × columns | Glassboost | pandas with pyarrow | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for make in (numbers, mixed):
            write(make(np.random.default_rng(0)), path, arguments.megabytes * 10**6)
            runs = [[seconds(read, path) for read in readers] for _ in range(arguments.repeats)]
            (ours, shape), (theirs, their_shape) = map(min, zip(*runs, strict=True))
            assert shape == their_shape
            size = f"{shape[0]:,} × {shape[1]}"
            print(f"| {make.__name__} | {size} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
