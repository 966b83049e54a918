"""Fixed-width vectors for kernels, in portable LLVM IR: the compiler maps them onto whatever the CPU has.

Arithmetic, comparisons, `min`, `max` and `abs` work lane by lane. A plain number stands for every lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.imputils import lower_builtin
from numba.extending import intrinsic, models, register_model, type_callable

CAN_COMPRESS = "+avx512f" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
_BIT, _INT32, _WORD = ir.IntType(1), ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    """The numba type of a SIMD vector of `lanes` items. A vector of booleans is a mask."""

    def __init__(self, item: Any, lanes: int) -> None:
        self.item, self.lanes = item, lanes
        super().__init__(f"Vector({item}, {lanes})")

    @property
    def family(self) -> int:
        """The kind of item: 0 for floats, 1 for signed integers and 2 for unsigned ones."""
        return 0 if isinstance(self.item, types.Float) else 1 if getattr(self.item, "signed", False) else 2


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    """Tells numba to hold a Vector as an LLVM vector."""

    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.item].get_value_type(), vector.lanes))


def _shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(picks))(picks))


def _repeat(builder: Any, number: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, _INT32(0))
    return _shuffle(builder, one, one, [0] * lanes)


def _widen(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    """Return the values as vectors, with each plain number repeated in every lane."""
    return [
        value
        if isinstance(kind, Vector)
        else _repeat(builder, context.cast(builder, value, kind, vector.item), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _shared(*kinds: Any) -> Any:
    """Return the one Vector type among these types, or None."""
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _llvm(builder: Any, name: str, args: list[Any]) -> Any:
    """Call an LLVM intrinsic that is named after its first argument's type."""
    kind = args[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if hasattr(kind, "count") else kind.intrinsic_name
    shape = ir.FunctionType(kind, [each.type for each in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}"), args)


def _compare(builder: Any, family: int, symbol: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered, builder.icmp_signed, builder.icmp_unsigned)[family](symbol, left, right)


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Make a binary operator or function work on vectors."""

    def typer(left: Any, right: Any) -> Any:
        vector = _shared(left, right)
        return Vector(types.boolean, vector.lanes) if vector and gives_mask else vector

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _shared(*signature.args)
        return emit(builder, vector.family, *_widen(context, builder, vector, signature.args, args))

    type_callable(function)(lambda _: typer)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(build)


def _define_operators() -> None:
    def instruction(names: list[str]) -> Any:
        return lambda builder, family, a, b: getattr(builder, names[family])(a, b)

    def comparison(symbol: str) -> Any:
        return lambda builder, family, a, b: _compare(builder, family, symbol, a, b)

    def extreme(symbol: str) -> Any:
        return lambda builder, family, a, b: builder.select(_compare(builder, family, symbol, a, b), a, b)

    for name, instructions in {
        "add": "fadd add add",
        "sub": "fsub sub sub",
        "mul": "fmul mul mul",
        "truediv": "fdiv - -",
        "and": "- and_ and_",
        "or": "- or_ or_",
        "xor": "- xor xor",
        "lshift": "- shl shl",
        "rshift": "- ashr lshr",
    }.items():
        for spelling in (f"__{name}__", f"__i{name}__"):
            _define(getattr(operator, spelling), instruction(instructions.split()))
    for name, symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        _define(getattr(operator, name), comparison(symbol), gives_mask=True)
    for chooser, symbol in ((min, "<"), (max, ">"), (np.minimum, "<"), (np.maximum, ">")):
        _define(chooser, extreme(symbol))
    for function, emit in (
        (abs, lambda builder, value: _llvm(builder, "fabs", [value])),
        (operator.neg, lambda builder, value: builder.fneg(value)),
        (operator.invert, lambda builder, value: builder.not_(value)),
    ):
        type_callable(function)(lambda _: lambda value: _shared(value))
        lower_builtin(function, Vector)(lambda _, builder, __, args, emit=emit: emit(builder, args[0]))


_define_operators()


def _operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """Define an intrinsic by `emit(builder, result type, *arguments)`; numbers in `emit` are LLVM values."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return emit(builder, context.get_value_type(signature.return_type), *args)

    return signature, build


def _read(builder: Any, kind: Any, pointer: Any, *_: Any) -> Any:
    return builder.load(builder.bitcast(pointer, kind.as_pointer()), align=1)


@intrinsic(prefer_literal=True)
def load(_: Any, pointer: Any, lanes: Any) -> Any:
    """Return a vector of the `lanes` items from `pointer` on."""
    return _operation(Vector(pointer.item, lanes.literal_value)(pointer, lanes), _read)


@intrinsic(prefer_literal=True)
def pick(_: Any, pointer: Any, indices: Any, lanes: Any) -> Any:
    """Return a vector of `pointer[indices[i]]` for the first `lanes` of the int32 `indices`.

    It uses separate loads, which are as quick as a gather instruction and work on more CPUs.
    """

    def emit(builder: Any, kind: Any, base: Any, places: Any, _: Any) -> Any:
        base = builder.bitcast(base, kind.element.as_pointer())
        places = builder.bitcast(places, _INT32.as_pointer())
        picked = kind(None)
        for lane in map(_INT32, range(kind.count)):
            item = builder.load(builder.gep(base, [builder.load(builder.gep(places, [lane]))]))
            picked = builder.insert_element(picked, item, lane)
        return picked

    return _operation(Vector(pointer.item, lanes.literal_value)(pointer, indices, lanes), emit)


@intrinsic
def store(_: Any, pointer: Any, vector: Any) -> Any:
    """Write a vector's items from `pointer` on."""

    def emit(builder: Any, _: Any, place: Any, value: Any) -> None:
        builder.store(value, builder.bitcast(place, value.type.as_pointer()), align=1)

    return _operation(types.void(pointer, Vector(pointer.item, vector.lanes)), emit)


@intrinsic(prefer_literal=True)
def splat(_: Any, number: Any, dtype: Any, lanes: Any) -> Any:
    """Return a vector that has `number` in every lane."""
    signature = Vector(dtype.dtype, lanes.literal_value)(dtype.dtype, dtype, lanes)
    return _operation(signature, lambda builder, kind, value, *_: _repeat(builder, value, kind.count))


@intrinsic(prefer_literal=True)
def lane_numbers(_: Any, dtype: Any, lanes: Any) -> Any:
    """Return the vector 0, 1, 2 and so on."""
    signature = Vector(dtype.dtype, lanes.literal_value)(dtype, lanes)
    return _operation(signature, lambda builder, kind, *_: kind(list(range(kind.count))))


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Return `yes` in the lanes where the mask is true, and `no` in the others."""
    vector = _shared(yes, no) or Vector(types.unliteral(yes), mask.lanes)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_widen(context, builder, vector, signature.args[1:], args[1:]))

    return vector(mask, yes, no), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a·b + c, in one instruction where the CPU has one."""
    vector = _shared(a, b, c)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _llvm(builder, "fmuladd", _widen(context, builder, vector, signature.args, args))

    return vector(a, b, c), build


@intrinsic
def polynomial(_: Any, vector: Any, coefficients: Any) -> Any:
    """Evaluate a polynomial in each lane. The coefficients are a tuple, lowest power first."""

    def emit(builder: Any, kind: Any, x: Any, terms: Any) -> Any:
        *lower, value = (_repeat(builder, term, kind.count) for term in cgutils.unpack_tuple(builder, terms))
        for term in reversed(lower):
            value = _llvm(builder, "fmuladd", [value, x, term])
        return value

    return _operation(vector(vector, coefficients), emit)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Convert integers to floats, floats to the nearest integers, or unsigned integers to wider ones."""
    result = Vector(dtype.dtype, vector.lanes)

    def emit(builder: Any, kind: Any, value: Any, _: Any) -> Any:
        if vector.family == 0:
            return builder.fptosi(_llvm(builder, "rint", [value]), kind)
        return builder.sitofp(value, kind) if result.family == 0 else builder.zext(value, kind)

    return _operation(result(vector, dtype), emit)


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """Return the same bits as another type of the same width."""
    signature = Vector(dtype.dtype, vector.lanes)(vector, dtype)
    return _operation(signature, lambda builder, kind, value, _: builder.bitcast(value, kind))


def _pack(builder: Any, _: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), _WORD)


@intrinsic
def to_bits(_: Any, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""
    return _operation(types.int64(mask), _pack)


@intrinsic(prefer_literal=True)
def from_bits(_: Any, bits: Any, lanes: Any) -> Any:
    """Return the lowest `lanes` bits of an integer as a mask."""

    def emit(builder: Any, kind: Any, value: Any, _: Any) -> Any:
        return builder.bitcast(builder.trunc(value, ir.IntType(kind.count)), kind)

    return _operation(Vector(types.boolean, lanes.literal_value)(types.int64, lanes), emit)


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    """Return the number of true lanes."""
    return _operation(
        types.int64(mask), lambda builder, kind, value: builder.ctpop(_pack(builder, kind, value))
    )


@intrinsic
def first_true(_: Any, mask: Any) -> Any:
    """Return the lowest true lane, or 64 if there is none."""
    return _operation(
        types.int64(mask), lambda builder, kind, value: builder.cttz(_pack(builder, kind, value), _BIT(0))
    )


@intrinsic
def unzip(_: Any, vector: Any) -> Any:
    """Return the even lanes and the odd lanes. This separates (gradient, Hessian) pairs."""

    def emit(builder: Any, kind: Any, value: Any) -> Any:
        halves = [_shuffle(builder, value, value, range(start, vector.lanes, 2)) for start in (0, 1)]
        return cgutils.pack_array(builder, halves)

    return _operation(types.UniTuple(Vector(vector.item, vector.lanes // 2), 2)(vector), emit)


@intrinsic
def interleave(_: Any, evens: Any, odds: Any) -> Any:
    """Return the lanes of two vectors in turn. It is the inverse of `unzip`."""
    picks = [lane // 2 + lane % 2 * evens.lanes for lane in range(2 * evens.lanes)]
    signature = Vector(evens.item, 2 * evens.lanes)(evens, evens)
    return _operation(signature, lambda builder, kind, a, b: _shuffle(builder, a, b, picks))


@intrinsic
def compress(_: Any, vector: Any, mask: Any) -> Any:
    """Move the lanes where the mask is true to the front. This is quick only with CAN_COMPRESS."""

    def emit(builder: Any, kind: Any, value: Any, kept: Any) -> Any:
        return _llvm(builder, "experimental.vector.compress", [value, kept, kind(ir.Undefined)])

    return _operation(vector(vector, mask), emit)


@intrinsic
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """Return the table's lane for each index. The compiler makes this one or two shuffles."""

    def emit(builder: Any, kind: Any, items: Any, places: Any) -> Any:
        found = kind(None)
        for lane in map(_INT32, range(kind.count)):
            item = builder.extract_element(items, builder.zext(builder.extract_element(places, lane), _WORD))
            found = builder.insert_element(found, item, lane)
        return found

    return _operation(Vector(table.item, indices.lanes)(table, indices), emit)


@intrinsic
def running_pairs(_: Any, before: Any, vector: Any) -> Any:
    """Return running sums of the even lanes and of the odd lanes, continued from the last two of `before`."""
    lanes = vector.lanes

    def emit(builder: Any, kind: Any, carried: Any, value: Any) -> Any:
        for step in (1 << power for power in range(1, lanes.bit_length() - 1)):
            value = builder.add(
                value, _shuffle(builder, kind(None), value, range(lanes - step, 2 * lanes - step))
            )
        return builder.add(value, _shuffle(builder, carried, carried, [lanes - 2, lanes - 1] * (lanes // 2)))

    return _operation(vector(vector, vector), emit)


def _fold(vector: Vector, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(builder: Any, _: Any, value: Any) -> Any:
        while (half := value.type.count // 2) > 0:
            halves = (_shuffle(builder, value, value, range(start, start + half)) for start in (0, half))
            value = combine(builder, *halves)
        return builder.extract_element(value, _INT32(0))

    return _operation(vector.item(vector), emit)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""
    return _fold(vector, lambda builder, a, b: builder.add(a, b) if vector.family else builder.fadd(a, b))


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    """Return the largest of the lanes."""
    return _fold(
        vector, lambda builder, a, b: builder.select(_compare(builder, vector.family, ">", a, b), a, b)
    )
