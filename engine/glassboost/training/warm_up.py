"""Compiling the kernels before they are needed."""

import pkgutil
from importlib import import_module

from glassboost import kernels
from glassboost.kernels.cache import mark_warm
from glassboost.kernels.compiler import Kernel


def warm_up() -> None:
    """Compile every kernel into the user's cache, so that no later call has to wait for the compiler.

    Without it, each kernel is compiled when it is first used. It is useful when building a container image,
    or before timing a fit. Kernels that are cached already are only loaded. The environment variable
    `NUMBA_CACHE_DIR` moves the cache. Compiling holds the GIL, so a program with a window should call this in
    a child process.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.warm_up()  # doctest: +SKIP
    """
    for kernel in all_kernels():
        _ = kernel.address
    mark_warm()


def all_kernels() -> list[Kernel]:
    """Return every kernel in `glassboost.kernels`, without compiling any."""
    names = [f"{kernels.__name__}.{module.name}" for module in pkgutil.iter_modules(kernels.__path__)]
    found = [
        each for name in names for each in vars(import_module(name)).values() if isinstance(each, Kernel)
    ]
    return list(dict.fromkeys(found))
