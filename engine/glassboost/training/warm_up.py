"""Compile ahead of need."""

import pkgutil
from importlib import import_module

from glassboost import kernels
from glassboost.kernels.cache import mark_warm
from glassboost.kernels.compiler import Kernel


def warm_up() -> None:
    """Compile every kernel into the user's cache. It holds the GIL, so a window uses a child process."""
    for module in pkgutil.iter_modules(kernels.__path__):
        for each in vars(import_module(f"{kernels.__name__}.{module.name}")).values():
            if isinstance(each, Kernel):
                _ = each.address
    mark_warm()
