"""Numba types that make a large state cheap to pass and to index.

Numba passes a tuple of arrays word by word, into a kernel and from each kernel to the next, and tests every index
for a negative value. For a model's hundred arrays, that costs more than a small search.
"""

import operator
from collections.abc import Iterator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

_WORD = ir.IntType(64)


class Pinned:
    """Stands for nested named tuples of arrays. Kernels get the address of a table that describes those."""

    def __init__(self, arrays: tuple[Any, ...]) -> None:
        self.arrays = arrays
        self._table = np.fromiter(_describe(arrays), np.int64)
        self.address = self._table.ctypes.data


def _describe(value: Any) -> Iterator[int]:
    if isinstance(value, np.ndarray):
        yield from (value.ctypes.data, *value.shape)
    else:
        for part in value:
            yield from _describe(part)


class ForwardArray(types.Array):
    """A contiguous array whose indices are never negative."""

    def __init__(self, array: types.Array) -> None:
        assert array.layout == "C"
        super().__init__(array.dtype, array.ndim, "C", readonly=not array.mutable, name=f"forward {array.name}")


class PinnedType(types.Type):
    def __init__(self, arrays: tuple[Any, ...]) -> None:
        self.fields: dict[str, tuple[types.Type, int]] = {}  # with each one's place in the table
        self.words = 0
        for name, value in arrays._asdict().items():  # type: ignore[attr-defined]
            field = ForwardArray(numba.typeof(value)) if isinstance(value, np.ndarray) else PinnedType(value)
            self.fields[name] = field, self.words
            self.words += field.words if isinstance(field, PinnedType) else 1 + value.ndim
        super().__init__(f"pinned {type(arrays).__name__}")

    @property
    def key(self) -> Any:
        return self.name, tuple(self.fields.items())

    @property
    def mangling_args(self) -> Any:
        return self.name, [field for field, _ in self.fields.values()]


def type_of(value: Any) -> types.Type:
    if isinstance(value, Pinned):
        return PinnedType(value.arrays)
    if isinstance(value, np.ndarray):
        return ForwardArray(numba.typeof(value))
    if isinstance(value, tuple):
        return types.NamedTuple([type_of(part) for part in value], type(value))
    return numba.typeof(value)


register_model(ForwardArray)(models.ArrayModel)


@register_model(PinnedType)
class _PinnedModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pinned: PinnedType) -> None:
        super().__init__(manager, pinned, _WORD.as_pointer())


@unbox(PinnedType)
def _unbox(_: PinnedType, pinned: Any, c: Any) -> NativeValue:
    number = c.pyapi.object_getattr_string(pinned, "address")
    address = c.pyapi.long_as_voidptr(number)
    c.pyapi.decref(number)
    return NativeValue(c.builder.bitcast(address, _WORD.as_pointer()))


@infer_getattr
class _Fields(AttributeTemplate):
    key = PinnedType

    def generic_resolve(self, pinned: PinnedType, name: str) -> Any:
        return pinned.fields[name][0] if name in pinned.fields else None


@lower_getattr_generic(PinnedType)
def _get_field(context: Any, builder: Any, pinned: PinnedType, table: Any, name: str) -> Any:
    field, place = pinned.fields[name]
    if isinstance(field, PinnedType):
        return builder.gep(table, [_WORD(place)])
    data, *shape = words = [builder.load(builder.gep(table, [_WORD(place + at)])) for at in range(1 + field.ndim)]
    for word in words:
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))
    strides = [itemsize]
    for size in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], size))
    array = context.make_array(field)(context, builder)
    data = builder.inttoptr(data, array.data.type)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None)
    return array._getvalue()


def _index_forward(operation: Any, *rest: Any) -> None:
    """Numba's own indexing does not test an unsigned index."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, given, *others = signature.args
        if isinstance(given, types.Integer):
            wanted, index = types.uintp, context.cast(builder, args[1], given, types.uintp)
        else:
            wanted = types.UniTuple(types.uintp, len(given))
            parts = zip(cgutils.unpack_tuple(builder, args[1]), given, strict=True)
            index = context.make_tuple(builder, wanted, [context.cast(builder, *part, types.uintp) for part in parts])
        plain = signature.replace(args=(array.copy(), wanted, *others))
        return context.get_function(operation, plain)(builder, (args[0], index, *args[2:]))

    for index in (types.Integer, types.BaseTuple):
        lower_builtin(operation, ForwardArray, index, *rest)(lower)


_index_forward(operator.getitem)
_index_forward(operator.setitem, types.Any)
