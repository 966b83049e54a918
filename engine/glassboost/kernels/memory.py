"""How kernels see memory: a Struct of named numbers and arrays, reached through one address.

In Python a Struct's array field is a numpy array. In a kernel it is a bare pointer: `p[i]` reads or writes,
`p + i` moves, and `if p` asks whether the field was set. With no shapes to carry, kernels compile quickly.
"""

import inspect
import math
import operator
from typing import Annotated, Any, ClassVar, Self, get_args, get_origin

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_model, type_callable

from glassboost.kernels.compiler import Kernel

Bytes = Annotated[Any, np.uint8]
Indices = Annotated[Any, np.int32]
Ints = Annotated[Any, np.int64]
Floats = Annotated[Any, np.float64]

LINE = 64  # bytes in a cache line
_HUGE_PAGE = 2**21
_BYTE, _INT32, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def aligned(shape: int | tuple[int, ...], dtype: Any, make: Any = np.zeros) -> np.ndarray:
    """Return an array that starts on a cache line and is followed by padding.

    The padding lets a vector load run past the array's end. `make` is `np.zeros` or `np.empty`.
    """
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    # numpy asks for huge pages from 4 MB up. They spare page faults, and misses in the address cache.
    boundary, slack = (_HUGE_PAGE, 2 * _HUGE_PAGE) if size >= _HUGE_PAGE // 4 else (LINE, 6 * LINE)
    room = make(size + slack, np.uint8)
    start = -room.ctypes.data % boundary
    return room[start : start + size].view(dtype).reshape(shape)


class Pointer(types.Type):
    """The numba type of an array field within a kernel: an address with an item type, and no shape."""

    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Pointer({item})")


class StructType(types.Type):
    """The numba type of one subclass of Struct."""

    def __init__(self, owner: type["Struct"]) -> None:
        self.owner = owner
        super().__init__(owner.__name__)


class _Field:
    """One field of a Struct. It stores a number, or the address of an object, in one 64-bit word."""

    def __init__(self, name: str, index: int, annotation: Any) -> None:
        self.name, self.index, self.annotation = name, index, annotation
        self.dtype = np.dtype(get_args(annotation)[1]) if get_origin(annotation) is Annotated else None
        self._is_float, self._is_whole = annotation is float, annotation is int or annotation is bool

    @property
    def numba_type(self) -> Any:
        if self.dtype is not None:
            return Pointer(from_dtype(self.dtype))
        if get_origin(self.annotation) is list:
            return Pointer(get_args(self.annotation)[0].numba_type)
        return getattr(
            self.annotation, "numba_type", types.float64 if self.annotation is float else types.int64
        )

    def __get__(self, struct: Any, owner: type) -> Any:
        if self._is_float or self._is_whole:
            return (struct._floats if self._is_float else struct._words)[self.index]
        return struct._objects.get(self.name)

    def __set__(self, struct: "Struct", value: Any) -> None:
        if self._is_float:
            struct._floats[self.index] = float(value)
        elif self._is_whole:
            struct._words[self.index] = int(value)
        else:
            struct._objects[self.name] = value
            struct._words[self.index] = 0 if value is None else self._address(struct, value)

    def _address(self, struct: "Struct", value: Any) -> int:
        if isinstance(value, Struct | Kernel):
            return value.address
        if isinstance(value, list):
            value = struct._objects[self.name + " addresses"] = np.array(
                [each.address for each in value], np.int64
            )
        elif value.dtype != self.dtype or not value.flags.c_contiguous:
            raise TypeError(f"{self.name} must be a contiguous array of {self.dtype}")
        return value.ctypes.data


class Struct:
    """The state of a kernel: named fields that both Python and compiled code can read and write.

    Subclasses annotate their fields, which may be numbers, arrays, Kernels, Structs or lists of Structs. A
    field that was not set is 0 or a null pointer. When a kernel moves a pointer field, Python still sees the
    array that it set itself.
    """

    numba_type: ClassVar[Any]
    fields: ClassVar[dict[str, _Field]]

    def __init_subclass__(cls) -> None:
        annotations = inspect.get_annotations(cls).items()
        cls.fields = {name: _Field(name, index, kind) for index, (name, kind) in enumerate(annotations)}
        cls.numba_type = StructType(cls)
        for name, field in cls.fields.items():
            setattr(cls, name, field)

    def __init__(self, **values: Any) -> None:
        # A line of slack keeps two threads' Structs from sharing one.
        memory = np.zeros(len(self.fields) + LINE // 8, np.int64)
        self.address: int = memory.ctypes.data
        self._words: Any = memory.data
        self._floats: Any = memory.view(np.float64).data
        self._objects: dict[str, Any] = {}
        self.set(**values)

    def copy(self, **changes: Any) -> Self:
        """Return a shallow copy, which shares this Struct's arrays, with some fields changed."""
        other = type(self)()
        other._words[:], other._objects = self._words, dict(self._objects)
        other.set(**changes)
        return other

    def set(self, **values: Any) -> None:
        """Set several fields at once."""
        for name, value in values.items():
            self.fields[name].__set__(self, value)


@register_model(Pointer)
@register_model(StructType)
class _AddressModel(models.PrimitiveModel):
    """Tells numba that Pointers and Structs are passed as plain addresses."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _BYTE.as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    """Tells numba the type of each field of a Struct."""

    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.owner.fields[name].numba_type


def _locate(context: Any, builder: Any, item: Any, base: Any, index: Any) -> Any:
    return builder.gep(
        builder.bitcast(base, context.get_data_type(item).as_pointer()), [index], inbounds=True
    )


def _field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> tuple[Any, Any]:
    field = struct.owner.fields[name]
    return field.numba_type, _locate(context, builder, field.numba_type, base, _WORD(field.index))


@lower_getattr_generic(StructType)
def _read_field(context: Any, builder: Any, struct: StructType, base: Any, name: str) -> Any:
    return builder.load(_field(context, builder, struct, base, name)[1])


@lower_setattr_generic(StructType)
def _write_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, place = _field(context, builder, signature.args[0], args[0], name)
    builder.store(context.cast(builder, args[1], signature.args[1], kind), place)


def _item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.int64)
    return _locate(context, builder, signature.args[0].item, args[0], index)


def _indexes(pointer: Any, index: Any) -> bool:
    return isinstance(pointer, Pointer) and isinstance(index, types.Integer)


type_callable(operator.getitem)(lambda _: lambda p, i: p.item if _indexes(p, i) else None)
type_callable(operator.setitem)(lambda _: lambda p, i, value: types.none if _indexes(p, i) else None)
type_callable(operator.add)(lambda _: lambda p, i: p if _indexes(p, i) else None)
type_callable(bool)(lambda _: lambda p: types.boolean if isinstance(p, Pointer | StructType) else None)


@lower_builtin(operator.getitem, Pointer, types.Integer)
def _read_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.unpack_value(builder, signature.return_type, _item(context, builder, signature, args))


@lower_builtin(operator.setitem, Pointer, types.Integer, types.Any)
def _write_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0].item
    value = context.cast(builder, args[2], signature.args[2], kind)
    context.pack_value(builder, kind, value, _item(context, builder, signature, args))
    return context.get_dummy_value()


@lower_builtin(operator.add, Pointer, types.Integer)
def _move(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(_item(context, builder, signature, args), _BYTE.as_pointer())


@lower_builtin(bool, Pointer)
@lower_builtin(bool, StructType)
def _is_set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.is_not_null(builder, args[0])


@intrinsic
def address_of(_: Any, thing: Any) -> Any:
    """Return the address of a pointer or a Struct, as an integer."""
    return types.int64(thing), lambda context, builder, signature, args: builder.ptrtoint(args[0], _WORD)


@intrinsic
def pointer_to(_: Any, place: Any, dtype: Any) -> Any:
    """Return a pointer to items of `dtype`, at an address or at another pointer's memory."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return args[0] if isinstance(place, Pointer) else builder.inttoptr(args[0], _BYTE.as_pointer())

    return Pointer(dtype.dtype)(place, dtype), build


@intrinsic(prefer_literal=True)
def stack_array(_: Any, dtype: Any, count: Any) -> Any:
    """Return a small array on the stack, not cleared. `count` must be a constant."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        room = cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size=count.literal_value)
        room.align = LINE
        return builder.bitcast(room, _BYTE.as_pointer())

    return Pointer(dtype.dtype)(dtype, count), build


def _size(context: Any, builder: Any, pointer: Pointer, count: Any) -> Any:
    return builder.mul(count, _WORD(context.get_abi_sizeof(context.get_data_type(pointer.item))))


@intrinsic
def clear(_: Any, pointer: Any, count: Any) -> Any:
    """Set `count` items to zero."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, args[0], _size(context, builder, pointer, args[1]), 0)

    return types.void(pointer, types.int64), build


@intrinsic
def copy(_: Any, target: Any, source: Any, count: Any) -> Any:
    """Copy `count` items from `source` to `target`, which must not overlap."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memcpy(builder, args[0], args[1], _size(context, builder, target, args[2]), 1)

    return types.void(target, target, types.int64), build


def _prefetcher(locality: int) -> Any:
    """Return an intrinsic that asks the CPU to load an address into its cache, without waiting for it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [args[0].type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [args[0], _INT32(0), _INT32(locality), _INT32(1)])

    return intrinsic(lambda _, pointer: (types.void(pointer), build))


prefetch, prefetch_to_l2 = _prefetcher(3), _prefetcher(2)


@intrinsic
def call(_: Any, kernel: Any, state: Any, task: Any, worker: Any) -> Any:
    """Run a kernel, given its address, on a Struct or the address of one."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [each.type for each in args[1:]])
        builder.call(builder.inttoptr(args[0], shape.as_pointer()), args[1:])

    return types.void(types.int64, state, types.int64, types.int64), build
