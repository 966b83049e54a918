"""Time and peak memory of `glassboost predict` on files of growing length, beside doing it all in pandas."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

PREPARE = """
import sys, numpy as np, pandas as pd, glassboost as gb
from glassboost.data.writing import write_table
random, rows = np.random.default_rng(0), 100_000
frame = pd.DataFrame(random.normal(50, 20, (rows, 12)).round(2)).add_prefix("x")
for index, levels in enumerate((3, 8, 50, 2000)):
    frame[f"kind{index}"] = pd.Series(random.integers(0, levels, rows)).map("type {}".format)
frame["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(0, 1000, rows), "D")
frame["y"] = frame.x0 + frame.x1 * (frame.kind0 == "type 1") + random.normal(0, 20, rows) > 70
gb.train(frame, "y", n_estimators=200, preset="xgboost", learning_rate=0.1).save("model.gbm")
write_table(frame.drop(columns="y").assign(day=frame.day.dt.strftime("%Y-%m-%d")), "part.csv")
header, body = open("part.csv", "rb").read().split(b"\\n", 1)
for count in map(int, sys.argv[1:]):
    with open(f"{count}.csv", "wb") as file:
        file.writelines([header, b"\\n", *[body] * (count // rows)])
"""
IN_PANDAS = """
import sys, pandas as pd, glassboost as gb
frame, model = pd.read_csv(sys.argv[1]), gb.load("model.gbm")
frame.assign(probability=model.predict_proba(frame)[:, 1]).to_csv("out.csv", index=False)
"""


def measure(label, folder, *arguments):
    """This process imports nothing large, since a child's peak starts from its parent's."""
    began = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, label
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    seconds, busy = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    print(f"{label:42} {seconds:6.1f} s {busy:6.1f} s of CPU {megabytes:6,.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, nargs="+", default=[100_000, 1_000_000, 4_000_000], help="multiples of 100,000"
    )
    counts = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", PREPARE, *map(str, counts)], cwd=folder, check=True)

        def predict(rows, output, *more):
            command = ["-m", "glassboost_app.cli", "predict", "model.gbm", f"{rows}.csv", "-o", output, *more]
            measure(f"{rows:,} rows to {output} {' '.join(more)}", folder, *command)

        for rows in counts:
            predict(rows, "out.csv")
        predict(counts[0], "out.csv", "--reasons", "3")
        predict(counts[0], "out.xlsx")
        for rows in counts[1:2]:
            predict(rows, "out.parquet")
            measure(f"{rows:,} rows through pandas", folder, "-c", IN_PANDAS, f"{rows}.csv")


if __name__ == "__main__":
    main()
