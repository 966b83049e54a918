"""The steps from a Python function to machine code, which are fewer than numba's usual ones.

numba optimises every function and makes machine code for it, even one that will only be inlined. Here a
function is only translated to LLVM's intermediate representation (IR). A kernel is then optimised once, with
all that it calls. The passes for features that kernels do not use, such as closures, are left out.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, Flags, compile_extra
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Pipeline(CompilerBase):
    """The passes that translate one function."""

    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("kernel")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class _KernelLibrary(JITCodeLibrary):
    """A kernel's code, which is optimised as a whole and not first function by function."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _InlinedLibrary(_KernelLibrary):
    """A function's IR, which is neither optimised nor made into machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def translate(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Return numba's result for a function with arguments of these types, as IR to be inlined."""
    flags, context = Flags(), cpu_target.target_context
    flags.forceinline = flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    library = _InlinedLibrary(context.codegen(), function.__name__)
    return compile_extra(
        context.typing_context, context, function, arguments, None, flags, {}, library, _Pipeline
    )


def emit_call(context: Any, builder: Any, translated: Any, values: Any) -> Any:
    """Emit a call of a translated function, and return its result. No kernel raises an exception."""
    context.add_linking_libs([translated.library])
    return context.call_internal_no_propagate(builder, translated.fndesc, translated.signature, values)[1]


def compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, Any]:
    """Return the name of a C function that calls `function`, and numba's library with its machine code."""
    translated, context = translate(function, arguments), cpu_target.target_context
    symbol = f"kernel.{translated.fndesc.mangled_name}"
    library = _KernelLibrary(context.codegen(), symbol)
    library.enable_object_caching()
    module = library.create_ir_module(symbol)
    shape = ir.FunctionType(ir.VoidType(), [context.get_value_type(each) for each in arguments])
    entry = ir.Function(module, shape, symbol)
    builder = ir.IRBuilder(entry.append_basic_block())
    with context.push_code_library(library):
        emit_call(context, builder, translated, entry.args)
    builder.ret_void()
    library.add_ir_module(module)
    library.finalize()
    return symbol, library
