"""The register tile: running dot products of a few inputs with one panel of neurons.

A tile is a tuple of float32 vectors, row by row. Its shape depends on the CPU, and Numba cannot unroll a loop over
a tuple, so these intrinsics write the unrolled steps.
"""

from collections.abc import Iterator
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from voronoid.kernels.cpu import LANES, PANEL
from voronoid.kernels.simd import FLOATS, emit_address, emit_multiply_add, emit_vector

_ACROSS = PANEL // LANES


def _cells(tile: Any) -> Iterator[tuple[int, int, int]]:
    """Each vector's place in the tuple, its row, and its first column."""
    for cell in range(tile.count):
        yield cell, cell // _ACROSS, cell % _ACROSS * LANES


class _View:
    """Emits accesses to a float32 array, relative to the element array[at]."""

    def __init__(self, context: Any, builder: Any, arg_types: Any, args: Any) -> None:
        self._context, self._builder = context, builder
        self._origin = emit_address(context, builder, arg_types, args)
        shape = cgutils.unpack_tuple(builder, context.make_array(arg_types[0])(context, builder, args[0]).shape)
        self._width = shape[-1]

    def _address(self, row: int, column: int) -> Any:
        builder, index = self._builder, self._width.type
        return builder.gep(self._origin, [builder.add(builder.mul(self._width, index(row)), index(column))])

    def _vector_address(self, row: int, column: int) -> Any:
        return self._builder.bitcast(self._address(row, column), self._context.get_value_type(FLOATS).as_pointer())

    def splat(self, row: int, column: int) -> Any:
        scalar = self._builder.load(self._address(row, column))
        return emit_vector(self._context, self._builder, scalar, types.float32, FLOATS)

    def load(self, column: int) -> Any:
        return self._builder.load(self._vector_address(0, column), align=4)

    def store(self, row: int, column: int, vector: Any) -> None:
        self._builder.store(vector, self._vector_address(row, column), align=4)


def _views(context: Any, builder: Any, arg_types: Any, args: Any) -> list[_View]:
    """A view for each (array, at) pair of arguments."""
    return [_View(context, builder, arg_types[at:], args[at:]) for at in range(0, len(args), 2)]


@intrinsic(prefer_literal=True)
def start_tile(_: Any, rows: Any, row_terms: Any, row_at: Any, column_terms: Any, column_at: Any) -> Any:
    """A tile that holds row_terms[row] + column_terms[column]. `rows` must be a constant."""
    tile = types.UniTuple(FLOATS, rows.literal_value * _ACROSS)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        by_row, by_column = _views(context, builder, signature.args[1:], args[1:])
        sums = [builder.fadd(by_row.splat(0, row), by_column.load(column)) for _, row, column in _cells(tile)]
        return context.make_tuple(builder, tile, sums)

    return tile(rows, row_terms, row_at, column_terms, column_at), emit


@intrinsic
def add_products(_: Any, tile: Any, inputs: Any, inputs_at: Any, panel: Any, panel_at: Any) -> Any:
    """Add one feature's products: a column of `inputs` times a row of `panel`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, weights = _views(context, builder, signature.args[1:], args[1:])
        sums = [
            emit_multiply_add(builder, values.splat(row, 0), weights.load(column), builder.extract_value(args[0], cell))
            for cell, row, column in _cells(tile)
        ]
        return context.make_tuple(builder, tile, sums)

    return tile(tile, inputs, inputs_at, panel, panel_at), emit


@intrinsic
def store_tile(_: Any, tile: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (target,) = _views(context, builder, signature.args[1:], args[1:])
        for cell, row, column in _cells(tile):
            target.store(row, column, builder.extract_value(args[0], cell))

    return types.none(tile, array, at), emit
