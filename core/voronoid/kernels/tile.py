"""The register tile: running int16 dot products of a few inputs with one panel of neurons.

Features go in pairs, two int16 to an int32 lane, which doubles the products per instruction over float32. A tile is
a tuple of int32 vectors, row by row. Its shape depends on the CPU, and Numba cannot unroll a loop over a tuple, so
these intrinsics write the unrolled steps.
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from voronoid.kernels.cpu import LANES, PANEL, TARGET
from voronoid.kernels.simd import VectorType, emit_address, emit_call, emit_pick, emit_vector

_INTS = VectorType(types.int32)
_ACROSS = PANEL // LANES


def _emit_add_pairs(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """sums + a.low * b.low + a.high * b.high, in each lane."""
    a, b = (builder.bitcast(pairs, ir.VectorType(ir.IntType(16), 2 * LANES)) for pairs in (a, b))
    if TARGET.pair_instruction is None:
        for half in range(2):
            factors = (builder.sext(emit_pick(builder, v, range(half, 2 * LANES, 2)), sums.type) for v in (a, b))
            sums = builder.add(sums, builder.mul(*factors))
        return sums
    step, parts = 2 * TARGET.pair_lanes, []
    for at in range(0, 2 * LANES, step):
        operands = [emit_pick(builder, v, range(at, at + step)) for v in (a, b)]
        parts.append(emit_call(builder, TARGET.pair_instruction, ir.VectorType(ir.IntType(32), step // 2), operands))
    while len(parts) > 1:
        joined = range(2 * parts[0].type.count)
        parts = [emit_pick(builder, low, joined, high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return builder.add(sums, parts[0])  # LLVM fuses this into one VNNI instruction where there is one


@intrinsic
def add_pairs(_: Any, sums: Any, a: Any, b: Any) -> Any:
    return _INTS(_INTS, _INTS, _INTS), lambda _, builder, __, args: _emit_add_pairs(builder, *args)


def _cells(tile: Any) -> Iterator[tuple[int, int, int]]:
    """Each vector's place in the tuple, its row, and its first column."""
    for cell in range(tile.count):
        yield cell, cell // _ACROSS, cell % _ACROSS * LANES


class _View:
    """Emits accesses to an array, relative to the element array[at]."""

    def __init__(self, context: Any, builder: Any, arg_types: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self._vector = VectorType(arg_types[0].dtype)
        self._origin = emit_address(context, builder, arg_types, args)
        shape = cgutils.unpack_tuple(builder, context.make_array(arg_types[0])(context, builder, args[0]).shape)
        self._width = shape[-1]

    def _address(self, row: int, column: int) -> Any:
        builder, index = self._builder, self._width.type
        return builder.gep(self._origin, [builder.add(builder.mul(self._width, index(row)), index(column))])

    def _vector_address(self, row: int, column: int) -> Any:
        pointer = self._context.get_value_type(self._vector).as_pointer()
        return self._builder.bitcast(self._address(row, column), pointer)

    def splat(self, row: int, column: int) -> Any:
        scalar = self._builder.load(self._address(row, column))
        return emit_vector(self._context, self._builder, scalar, self._vector.element, self._vector)

    def load(self, row: int, column: int) -> Any:
        return self._builder.load(self._vector_address(row, column), align=4)

    def store(self, row: int, column: int, vector: Any) -> None:
        self._builder.store(vector, self._vector_address(row, column), align=4)


def _views(context: Any, builder: Any, signature: Any, args: Any) -> list[_View]:
    """A view for each (array, at) pair of arguments after the tile."""
    return [_View(context, builder, signature.args[at:], args[at:]) for at in range(1, len(args), 2)]


@intrinsic(prefer_literal=True)
def empty_tile(_: Any, rows: Any) -> Any:
    """`rows` must be a constant."""
    tile = types.UniTuple(_INTS, rows.literal_value * _ACROSS)
    return tile(rows), lambda context, *_: context.get_constant_null(tile)


@intrinsic
def add_products(_: Any, tile: Any, inputs: Any, inputs_at: Any, panel: Any, panel_at: Any) -> Any:
    """Add the products of one pair of features: a column of `inputs` times a row of `panel`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, weights = _views(context, builder, signature, args)
        sums = [
            _emit_add_pairs(
                builder, builder.extract_value(args[0], cell), weights.load(0, column), values.splat(row, 0)
            )
            for cell, row, column in _cells(tile)
        ]
        return context.make_tuple(builder, tile, sums)

    return tile(tile, inputs, inputs_at, panel, panel_at), emit


@intrinsic
def store_tile(_: Any, tile: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (target,) = _views(context, builder, signature, args)
        for cell, row, column in _cells(tile):
            target.store(row, column, builder.extract_value(args[0], cell))

    return types.none(tile, array, at), emit
