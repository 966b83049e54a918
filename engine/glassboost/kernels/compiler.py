"""The two kinds of compiled function: kernels, and the functions that are inlined into them.

A kernel is `f(state, task, worker)`. `state` is a Struct, `task` says which piece of the work to do, and
`worker` is the index of the calling thread. A kernel that is not run in parallel may use the last two for
other integers. Each kernel is compiled on first use and cached by itself. It is called by address: from
Python without the GIL, or from another kernel. Neither kind allocates memory or checks bounds.
"""

import ctypes
import gc
import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cached_property
from typing import Any

import llvmlite
import numba
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin

from glassboost.kernels import cache
from glassboost.kernels.pipeline import compile_kernel, emit_call, translate
from glassboost.signals import interrupts_deferred

_PROTOTYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)

if hasattr(os, "register_at_fork"):  # a child must not inherit a compiler that another thread holds
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )


class Kernel:
    """A decorator that makes `f(state, task, worker)` a kernel, which is compiled when it is first needed."""

    def __init__(self, function: Callable[[Any, int, int], None]) -> None:
        self.function = function

    @property
    def is_cached(self) -> bool:
        """Whether the cache holds this kernel, undamaged and for this processor."""
        return cache.read(self._file_name) is not None

    @cached_property
    def _file_name(self) -> str:
        """The kernel's name in the cache, which depends on the compiler's version and on the processor."""
        with global_compiler_lock:
            processor = cpu_target.target_context.codegen().magic_tuple()
        build = hashlib.sha256(repr((numba.__version__, llvmlite.__version__, processor)).encode())
        module = self.function.__module__.rpartition(".")[2]
        return f"{module}.{self.function.__name__}-{build.hexdigest()[:16]}.nbc"

    @cached_property
    def address(self) -> int:
        """The address of the kernel's machine code, which is loaded from the cache or else compiled."""
        # The cache knows a kernel by its name and by this package's sources, and by nothing else.
        is_ours = self.function.__module__.startswith(__package__) and not self.function.__closure__
        # LLVM calls back into Python, where a KeyboardInterrupt would be lost and leave the kernel half made.
        with global_compiler_lock, interrupts_deferred():
            if is_ours and (content := cache.read(self._file_name)):
                symbol, self._library = _unpacked(content)
            else:
                symbol, self._library = self._compile()
                if is_ours and not self._library.has_dynamic_globals:  # addresses of this process alone
                    cache.write(self._file_name, _packed(symbol, self._library))
            return self._library.get_pointer_to_function(symbol)

    def _compile(self) -> tuple[str, Any]:
        """Return the name of the entry point, and numba's library that holds it."""
        state = next(iter(inspect.get_annotations(self.function).values()))
        collects = gc.isenabled()
        gc.disable()  # compiling makes so many objects that collecting them would slow it down
        try:
            return compile_kernel(self.function, (state.numba_type, types.int64, types.int64))
        finally:
            if collects:
                gc.enable()

    @cached_property
    def _entry(self) -> Any:
        return _PROTOTYPE(self.address)

    def __call__(self, state: Any, task: int = 0, worker: int = 0) -> None:
        self._entry(state.address, task, worker)


def _packed(symbol: str, library: Any) -> bytes:
    """Return a line with the entry point's name and the machine code's size, then that code and bitcode."""
    _, _, (code, bitcode) = library.serialize_using_object_code()
    return f"{symbol} {len(code)}\n".encode() + code + bitcode


def _unpacked(content: bytes) -> tuple[str, Any]:
    """Return the name of the entry point and numba's library, from the result of `_packed`."""
    line, _, rest = content.partition(b"\n")
    symbol, size = line.decode().rsplit(" ", 1)
    state = symbol, "object", (rest[: int(size)], rest[int(size) :])
    return symbol, cpu_target.target_context.codegen().unserialize_library(state)


def inlined(function: Callable[..., Any]) -> Any:
    """Decorate a function that is compiled into each kernel that calls it. Python can still call it."""

    class Template(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], _: Any) -> Any:
            # Without `unliteral`, there would be a copy for each constant that a caller passes.
            return translate(function, tuple(map(types.unliteral, arguments))).signature

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(context, builder, translate(function, signature.args), values)

    infer_global(function, types.Function(Template))
    lower_builtin(function, types.VarArg(types.Any))(build)
    return function


@intrinsic(prefer_literal=True)
def unrolled(typing: Any, function: Any, width: Any, most: Any, rest: Any) -> Any:
    """Call `function(width, *rest)` through a copy that is compiled with `width` as a constant.

    There is one copy for each width from 1 to `most`, so that loops over the width can be unrolled.
    """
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
