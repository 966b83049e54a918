"""The two kinds of compiled function.

A kernel is `f(state, task, worker)`, with `state` a Struct. Each is compiled on first use and cached by
itself, and is called by address: from Python without the GIL, or from another kernel. A helper is compiled
into the kernels that call it. Neither allocates memory or checks bounds.
"""

import ctypes
import gc
import inspect
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from glassboost.kernels.cache import cache_folder, can_cache

_FLAGS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)

if hasattr(os, "register_at_fork"):  # a child must not inherit a compiler that another thread holds
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


class Kernel:
    def __init__(self, function: Callable[[Any, int, int], None]) -> None:
        self.function = function

    @cached_property
    def _compiled(self) -> Any:
        state = next(iter(inspect.get_annotations(self.function).values()))
        signature = types.void(state.numba_type, types.int64, types.int64)
        with global_compiler_lock:
            theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
            collects = gc.isenabled()
            gc.disable()  # compiling makes so many objects that collecting them would slow it down
            try:
                return numba.cfunc(signature, cache=can_cache(), **_FLAGS)(self.function)
            finally:
                numba.config.CACHE_DIR = theirs
                if collects:
                    gc.enable()

    @cached_property
    def address(self) -> int:
        return self._compiled.address

    @cached_property
    def _entry(self) -> Any:
        return _PROTOTYPE(self.address)

    def __call__(self, state: Any, task: int = 0, worker: int = 0) -> None:
        self._entry(state.address, task, worker)


def helper(function: Callable[..., Any]) -> Any:
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_FLAGS)(
        function
    )
    resolve = compiled.get_call_template
    # Left alone, numba compiles a copy for each constant that a caller passes.
    compiled.get_call_template = lambda args, named: resolve(tuple(map(types.unliteral, args)), named)
    return compiled


@intrinsic(prefer_literal=True)
def unrolled(typing: Any, function: Any, width: Any, most: Any, rest: Any) -> Any:
    """`function(width, *rest)` for a width of 1 to `most`, through a copy in which it is a constant."""
    callee = function.get_call_type(typing, (types.int64, *rest), {})

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        call, after = context.get_function(function, callee), builder.append_basic_block()
        switch = builder.switch(args[1], after)
        for constant in map(args[1].type, range(1, most.literal_value + 1)):
            builder.position_at_end(builder.append_basic_block())
            switch.add_case(constant, builder.block)
            call(builder, [constant, *cgutils.unpack_tuple(builder, args[3])])
            builder.branch(after)
        builder.position_at_end(after)

    return types.void(function, types.int64, most, rest), build
