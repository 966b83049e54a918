"""The two kinds of compiled function.

A kernel is `f(state, task, worker)`, with `state` a Struct. Each is compiled on first use and cached by
itself, and is called by address: from Python without the GIL, or from another kernel. A helper is compiled
into the kernels that call it. Neither allocates memory or checks bounds.
"""

import ctypes
import gc
import hashlib
import inspect
import os
import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any

import llvmlite
import numba
from numba import types
from numba.core import cgutils, serialize
from numba.core.ccallback import CFunc
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from glassboost.kernels import cache
from glassboost.signals import interrupts_deferred

_FLAGS = {"error_model": "numpy", "_nrt": False, "no_rewrites": True}
_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)

if hasattr(os, "register_at_fork"):  # a child must not inherit a compiler that another thread holds
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


class _CacheEntry:
    """One kernel's place in our cache, with the two methods that numba calls on a cache of its own."""

    def __init__(self, function: Callable[..., Any]) -> None:
        with global_compiler_lock:
            processor = cpu_target.target_context.codegen().magic_tuple()
        build = hashlib.sha256(repr((numba.__version__, llvmlite.__version__, processor)).encode())
        module = function.__module__.rpartition(".")[2]
        self.name = f"{module}.{function.__name__}-{build.hexdigest()[:16]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if (content := cache.read(self.name)) is None:
            return None
        try:
            return CompileResult._rebuild(context, *pickle.loads(content))
        except Exception:  # whole, but pickled with other versions of the libraries: any error can come
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses that hold only in this process
            cache.write(self.name, serialize.dumps(result._reduce()))


class Kernel:
    def __init__(self, function: Callable[[Any, int, int], None]) -> None:
        self.function = function

    @property
    def is_cached(self) -> bool:
        """Whether the cache holds this kernel, undamaged and for this processor."""
        return cache.read(_CacheEntry(self.function).name) is not None

    @cached_property
    def _compiled(self) -> Any:
        state = next(iter(inspect.get_annotations(self.function).values()))
        signature = (state.numba_type, types.int64, types.int64), types.void
        # LLVM calls back into Python, where a KeyboardInterrupt would be lost and leave the kernel half made.
        with global_compiler_lock, interrupts_deferred():
            collects = gc.isenabled()
            gc.disable()  # compiling makes so many objects that collecting them would slow it down
            try:
                compiled: Any = CFunc(self.function, signature, locals={}, options=_FLAGS)
                # The cache knows a kernel by its name and by this package's sources, and by nothing else.
                if self.function.__module__.startswith(__package__) and not self.function.__closure__:
                    compiled._cache = _CacheEntry(self.function)
                compiled.compile()
                return compiled
            finally:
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
