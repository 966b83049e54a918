"""Compile ahead of need."""

import pkgutil
from importlib import import_module

from glassboost import kernels
from glassboost.kernels.cache import mark_warm
from glassboost.kernels.compiler import Kernel


def warm_up() -> None:
    """Compile every kernel into the user's cache. It holds the GIL, so a window uses a child process."""
    for kernel in all_kernels():
        _ = kernel.address
    mark_warm()


def all_kernels() -> list[Kernel]:
    names = [f"{kernels.__name__}.{module.name}" for module in pkgutil.iter_modules(kernels.__path__)]
    found = [
        each for name in names for each in vars(import_module(name)).values() if isinstance(each, Kernel)
    ]
    return list(dict.fromkeys(found))
