"""Peak memory beyond the input, each library in a process of its own. Linux only."""

import subprocess
import sys
from pathlib import Path

from measuring import heading, row
from peers import PEERS, Recipe, glassboost
from problems import generate

LIBRARIES = {"Glassboost": glassboost, **{name: PEERS[name] for name in ("XGBoost", "LightGBM")}}


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(field + ":")[1].split()[0]) / 1024


def measure(name):
    LIBRARIES[name](generate(3000, 28), Recipe(rounds=2))()
    fit = LIBRARIES[name](generate(5_000_000, 28), Recipe(rounds=10))
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    fit()
    return megabytes("VmHWM") - before


def main(_folder, _only=""):
    heading("Peak memory beyond the input", *LIBRARIES)
    peaks = (float(subprocess.check_output([sys.executable, __file__, name])) for name in LIBRARIES)
    row("5,000,000 × 28", *(f"{peak:.0f} MB" for peak in peaks))


if __name__ == "__main__":
    print(measure(sys.argv[1]))
