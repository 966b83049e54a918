"""Print the tables of docs/performance.md: python tests/benchmarks/run.py [SECTION ...] [--tables FOLDER]."""

import argparse
import os
import platform
import warnings
from importlib import import_module

SECTIONS = (
    "fitting",
    "corners",
    "predicting",
    "batches",
    "serial",
    "memory",
    "starting",
    "defaults",
    "methods",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument(
        "--tables", help="a folder of NAME.parquet, with an index.json of name, task, target and extra"
    )
    parser.add_argument("--only", default="", help="run just the rows whose name contains this")
    parser.add_argument("--turns", type=int, default=1, help="the least number of runs for each library")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["NUMBA_NUM_THREADS"] = "2"
    warnings.simplefilter("ignore")
    peers = ("numba", "xgboost", "lightgbm", "catboost", "sklearn", "chimeraboost")
    print(
        f"Python {platform.python_version()}",
        *(f"{name} {import_module(name).__version__}" for name in peers),
        sep=", ",
    )
    import_module("measuring").LEAST_TURNS = arguments.turns
    import_module("glassboost").warm_up()
    for section in arguments.sections or SECTIONS:
        import_module(section).main(arguments.tables, arguments.only)
