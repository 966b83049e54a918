"""Peak memory beyond the input, each library in a process of its own. Linux only."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from measuring import heading, row
from peers import PEERS, Recipe, glassboost
from problems import generate

LIBRARIES = {"Glassboost": glassboost, **{name: PEERS[name] for name in ("XGBoost", "LightGBM")}}


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1024


def measure(name, kind):
    LIBRARIES[name](generate(3000, 28), Recipe(rounds=2))()
    problem = generate(5_000_000, 28)
    if kind == "with weights":
        problem.roles["weight"] = np.random.default_rng(0).uniform(0.5, 2, len(problem.y)), None
    fit = LIBRARIES[name](problem, Recipe(rounds=10))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    fit()
    return megabytes("VmHWM") - before


def main(_folder, _only=""):
    heading("Peak memory beyond the input", *LIBRARIES)
    for kind in ("without weights", "with weights"):
        peaks = (float(subprocess.check_output([sys.executable, __file__, name, kind])) for name in LIBRARIES)
        row(f"5,000,000 × 28, {kind}", *(f"{peak:.0f} MB" for peak in peaks))


if __name__ == "__main__":
    print(measure(*sys.argv[1:]))
