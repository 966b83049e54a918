"""The compiled kernels that the bundle holds, so that its first run need not compile any.

They are compiled for the levels of x86-64 below. A processor that meets no level compiles its own. A kernel's
file is named for its level, and numba is told a level only if the processor has all of that level's features.
"""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from llvmlite.binding import get_host_cpu_features  # it leaves out those that the system has turned off

from glassboost.kernels import cache

FOLDER = "compiled-kernels"  # in the bundle

# LLVM's names for what each level includes.
_V2 = "cmov cx16 cx8 fxsr mmx popcnt sahf sse sse2 sse3 sse4.1 sse4.2 ssse3"
_V3 = f"{_V2} avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"
_V4 = f"{_V3} avx512bw avx512cd avx512dq avx512f avx512vl"
LEVELS = {"x86-64-v4": _V4.split(), "x86-64-v3": _V3.split()}  # the fastest first
_COMPILE = "import glassboost as gb, glassboost.kernels.cache as cache; gb.warm_up(); assert cache.is_warm()"


def variables(level: str) -> dict[str, str]:
    """Return the environment variables that make numba compile and load kernels for a level."""
    return {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ",".join(f"+{each}" for each in LEVELS[level])}


def best_level(features: Mapping[str, bool]) -> str | None:
    """Return the fastest level that a processor with these features can run, if there is one."""
    return next((level for level, needed in LEVELS.items() if all(map(features.get, needed))), None)


def use(bundle: Path) -> None:
    """Have the engine load the bundle's kernels, if this processor can run them. Call it before numba loads.

    A processor that the user has named for numba is left as it is.
    """
    if not (bundle / FOLDER).is_dir() or not (level := best_level(get_host_cpu_features())):
        return
    chosen = variables(level)
    if all(os.environ.get(name, value) == value for name, value in chosen.items()):
        os.environ.update(chosen)
        cache.shipped_folder = bundle / FOLDER / level


def compile_all(work: Path) -> Iterator[tuple[str, str]]:
    """Compile every kernel for each level, and yield each file with its folder in the bundle.

    No kernel is run, so the computer that builds need not meet the levels.
    """
    for level in LEVELS if platform.machine().lower() in ("x86_64", "amd64") else ():
        print(f"Compiling the kernels for {level}.", flush=True)
        shutil.rmtree(work / level, ignore_errors=True)  # an earlier build may have had other sources
        environment = os.environ | variables(level) | {"NUMBA_CACHE_DIR": str(work / level)}
        subprocess.run([sys.executable, "-c", _COMPILE], env=environment, check=True)
        yield from ((str(file), f"{FOLDER}/{level}") for file in (work / level).glob("*/*"))
