"""Whole processes that train and predict, against merely importing pandas and XGBoost."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from measuring import duration, heading, in_turn, row

from glassboost_resources.samples import SAMPLES

PREDICT = "import sys, glassboost as gb; gb.load(sys.argv[1]).predict(gb.read_table(sys.argv[2])[:1])"


def main(folder, _only=""):
    with tempfile.TemporaryDirectory() as room:
        table, target = SAMPLES[0].path, SAMPLES[0].target
        if folder and (real := Path(folder, "telco_churn.parquet")).exists():
            table, target = Path(room, "telco_churn.csv"), "Churn"
            pd.read_parquet(real).to_csv(table, index=False)
        train = ["-m", "glassboost_app.cli", "train", table, "--target", target, "-o", Path(room, "m.gbm")]
        predict = ["-c", PREDICT, Path(room, "m.gbm"), table]
        usual = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(room, "python"))}

        def run(arguments, **more):
            subprocess.run([sys.executable, *arguments], env=usual | more, check=True, capture_output=True)

        commands = {
            "import pandas, xgboost": lambda: run(["-c", "import pandas, xgboost"]),
            "train": lambda: run(train),
            "train, first run ever": lambda: run(train, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=room)),
            "load and predict": lambda: run(predict),
            "load and predict, first run ever": lambda: run(
                predict, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=room)
            ),
        }
        for name in ("import pandas, xgboost", "train", "load and predict"):
            commands[name]()
        times, _ = in_turn(commands, seconds=8)
    heading(f"Whole process, {Path(table).name}", "Time", "Ratio")
    for name, seconds in times.items():
        row(name, duration(seconds), f"{seconds / times['import pandas, xgboost']:.2f}×")
