"""Run a built bundle's commands as a new user would: `python try_bundle.py [EMULATOR] PROGRAM`."""

import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TOWNS = {"Łódź": 30, "東京": 0, "Zürich": -30}  # the first two are outside Windows-1252
COMMANDS = [
    "train rows.csv --target high -o model.gbm",
    "describe rows.csv",
    "evaluate model.gbm rows.csv",  # it reaches the BLAS of both numpy and SciPy
    "predict model.gbm rows.csv -o scored.csv",
    "predict model.gbm rows.csv -o scored.xlsx",
    "tune scored.xlsx --target age --trials 2 -o tuned.gbm",
    "report model.gbm rows.csv -o report.html",
    "report model.gbm rows.csv -o report.pdf",
    "handout 1 -o handout.pdf",
]


def write_rows(path: Path) -> None:
    draw = random.Random(0)
    rows = [(draw.choice(list(TOWNS)), draw.randrange(100)) for _ in range(1000)]
    lines = [f"{town},{age},{'yes' if TOWNS[town] + draw.gauss(age, 9) > 50 else 'no'}" for town, age in rows]
    path.write_text("\n".join(["miasto_東京,age,high", *lines]), "utf-8")


def main(program: list[str]) -> None:
    program[-1] = str(Path(program[-1]).resolve())
    with tempfile.TemporaryDirectory() as scratch:
        folder, output = Path(scratch), ""
        write_rows(folder / "rows.csv")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        for command in COMMANDS:
            print("+ glassboost", command, end="", flush=True)
            words, start = [*program, *command.split()], time.perf_counter()
            done = subprocess.run(
                words, cwd=folder, env=environment, input="", capture_output=True, encoding="utf-8"
            )
            print(f" ({time.perf_counter() - start:.1f} s)")
            if done.returncode:
                sys.exit(f"{done.stderr}\nThat command failed with the status {done.returncode}.")
            output += done.stdout
        with (folder / "scored.csv").open(encoding="utf-8-sig") as scored:
            right = [row["prediction"] == row["high"] for row in csv.DictReader(scored)]
        assert len(right) == 1000 and sum(right) > 850, "The predictions are wrong."
        assert "miasto_東京" in output, "A column's name was garbled."
        assert "linear challenger" in output, "The challenger was not trained."
        assert "<img" in (folder / "report.html").read_text("utf-8"), "The report has no charts."
        for name in ("report.pdf", "handout.pdf"):
            assert (folder / name).read_bytes().startswith(b"%PDF"), f"{name} is no PDF."
        print(f"The commands work. They compiled {len(list(folder.rglob('*.nbc')))} kernels.")


if __name__ == "__main__":
    main(sys.argv[1:])
