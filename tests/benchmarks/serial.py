"""The share of a fit that runs on one thread, from reading a CSV file of a million rows to the last round.

On two idle cores, twice the wall time minus the CPU time is the time in which one of them had no work.
"""

import tempfile
import time
from pathlib import Path

from measuring import duration, heading, row
from problems import generate

import glassboost as gb
from glassboost.data.writing import write_table

TABLES = {"28 numbers": (28, "frame"), "10 numbers and 8 categories": (10, "categories")}
SETTINGS = {"100 rounds": {"preset": "xgboost", "n_estimators": 100, "learning_rate": 0.1}, "defaults": {}}


def measure(work, *arguments, **settings):
    """Return the result, the time on one thread alone, and the CPU time."""
    wall, busy = time.perf_counter(), time.process_time()
    result = work(*arguments, **settings)
    wall, busy = time.perf_counter() - wall, time.process_time() - busy
    return result, max(2 * wall - busy, 0), busy


def main(_folder, only=""):
    heading("1,000,000 rows", "Reading, on one thread", "Training, on one thread", "CPU time", "Share")
    for name, (columns, form) in TABLES.items():
        problem = generate(1_000_000, columns, form=form)
        frame = problem.X.round(4)
        for column in frame.select_dtypes("category"):
            frame[column] = frame[column].cat.rename_categories("kind {}".format)
        with tempfile.TemporaryDirectory() as folder:
            write_table(frame.assign(y=problem.y), path := Path(folder, "rows.csv"))
            table, reading, read_busy = min(
                (measure(gb.read_table, path) for _ in range(3)), key=lambda each: each[1]
            )
        for label, settings in SETTINGS.items():
            if only in label:
                _, training, busy = measure(gb.train, table, "y", **settings)
                share = (reading + training) / (read_busy + busy)
                row(f"{name}, {label}", *map(duration, (reading, training, read_busy + busy)), f"{share:.1%}")
