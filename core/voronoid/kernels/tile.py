"""The register tile: running integer dot products of a few inputs with one panel of neurons.

Features go two int16 or four int8 to an int32 lane, which doubles or quadruples the products per instruction over
float32. A tile is a tuple of int32 vectors, row by row. Its shape depends on the CPU, and Numba cannot unroll a loop
over a tuple, so these intrinsics write the unrolled steps.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from voronoid.kernels.cpu import LANES, PANEL, TARGET
from voronoid.kernels.simd import VectorType, emit_address, emit_call, emit_pick, emit_vector

_INTS = VectorType(types.int32)
_ACROSS = PANEL // LANES


def _emit_split(builder: Any, vector: Any, bits: int) -> Any:
    """The same bits, as integers of another size."""
    count = vector.type.count * vector.type.element.width // bits
    return builder.bitcast(vector, ir.VectorType(ir.IntType(bits), count))


def _emit_by_register(builder: Any, name: str, result_bits: int, *operands: Any) -> Any:
    """One instruction for each register that the operands take up."""
    registers, parts = LANES // TARGET.pair_lanes, []
    result = ir.VectorType(ir.IntType(result_bits), TARGET.pair_lanes * 32 // result_bits)
    for register in range(registers):
        sizes = [vector.type.count // registers for vector in operands]
        picked = [
            emit_pick(builder, vector, range(register * size, (register + 1) * size))
            for vector, size in zip(operands, sizes, strict=True)
        ]
        parts.append(emit_call(builder, name, result, picked))
    while len(parts) > 1:
        joined = range(2 * parts[0].type.count)
        parts = [emit_pick(builder, low, joined, high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _emit_add_pairs(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    """sums + a.low * b.low + a.high * b.high, in each lane."""
    a, b = _emit_split(builder, a, 16), _emit_split(builder, b, 16)
    if TARGET.pair_instruction is not None:  # LLVM fuses the two into one VNNI instruction where there is one
        return builder.add(sums, _emit_by_register(builder, TARGET.pair_instruction, 32, a, b))
    for half in range(2):
        factors = (builder.sext(emit_pick(builder, v, range(half, 2 * LANES, 2)), sums.type) for v in (a, b))
        sums = builder.add(sums, builder.mul(*factors))
    return sums


def _emit_byte_sums(builder: Any, sums: Any) -> Any:
    """Running sums of byte products, as the integers that they are kept in. These wrap around."""
    return _emit_split(builder, sums, 16 if TARGET.sums_bytes_in_int16 else 32)


def _emit_add_quads(builder: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    if TARGET.byte_instruction is None:  # nothing calls it there
        return sums
    factors = _emit_split(builder, unsigned, 8), _emit_split(builder, signed, 8)
    if not TARGET.sums_bytes_in_int16:
        return _emit_by_register(builder, TARGET.byte_instruction, 32, sums, *factors)
    products = _emit_by_register(builder, TARGET.byte_instruction, 16, *factors)
    return builder.bitcast(builder.add(_emit_byte_sums(builder, sums), products), sums.type)


def _emit_add_byte_sums(builder: Any, totals: Any, sums: Any) -> Any:
    if not TARGET.sums_bytes_in_int16:
        return builder.add(totals, sums)
    return _emit_add_pairs(builder, totals, sums, sums.type(0x0001_0001))


@intrinsic
def add_pairs(_: Any, sums: Any, a: Any, b: Any) -> Any:
    return _INTS(_INTS, _INTS, _INTS), lambda _, builder, __, args: _emit_add_pairs(builder, *args)


@intrinsic
def add_quads(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """`add_pairs` for four bytes a lane. Two products together must fit an int16."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return _emit_add_byte_sums(builder, args[0], _emit_add_quads(builder, args[0].type(None), *args[1:]))

    return _INTS(_INTS, _INTS, _INTS), emit


@intrinsic
def cancelling_sum(_: Any, unsigned: Any, signed: Any) -> Any:
    """The running sum that comes to zero once it has taken the byte products of every lane."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        sums = _emit_byte_sums(builder, _emit_add_quads(builder, args[0].type(None), *args))
        for _ in range(LANES.bit_length() - 1):
            half = sums.type.count // 2
            sums = builder.add(*(emit_pick(builder, sums, range(at, at + half)) for at in (0, half)))
        return builder.bitcast(builder.sub(sums.type(None), sums), ir.IntType(32))

    return types.int32(_INTS, _INTS), emit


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


@intrinsic(prefer_literal=True)
def repeated_tile(_: Any, rows: Any, panel: Any, panel_at: Any) -> Any:
    """A row of `panel`, in each of a constant number of rows."""
    tile = types.UniTuple(_INTS, rows.literal_value * _ACROSS)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (source,) = _views(context, builder, signature, args)
        return context.make_tuple(builder, tile, [source.load(0, column) for _, _, column in _cells(tile)])

    return tile(rows, panel, panel_at), emit


def _tile_step(emit_add: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """Adds a column of `inputs` times a row of `panel`."""

    def typer(_: Any, tile: Any, inputs: Any, inputs_at: Any, panel: Any, panel_at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values, weights = _views(context, builder, signature, args)
            sums = [
                emit_add(builder, builder.extract_value(args[0], cell), values.splat(row, 0), weights.load(0, column))
                for cell, row, column in _cells(tile)
            ]
            return context.make_tuple(builder, tile, sums)

        return tile(tile, inputs, inputs_at, panel, panel_at), emit

    return intrinsic(typer)


add_products = _tile_step(_emit_add_pairs)
add_byte_products = _tile_step(_emit_add_quads)


def _tile_store(emit_value: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(_: Any, tile: Any, array: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            (target,) = _views(context, builder, signature, args)
            for cell, row, column in _cells(tile):
                sums = builder.extract_value(args[0], cell)
                target.store(row, column, emit_value(builder, target.load(row, column), sums))

        return types.none(tile, array, at), emit

    return intrinsic(typer)


store_tile = _tile_store(lambda _, __, sums: sums)
add_byte_tile = _tile_store(_emit_add_byte_sums)
