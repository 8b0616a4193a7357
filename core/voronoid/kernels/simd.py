"""A SIMD vector type for Numba, over generic LLVM vectors, so that one source serves every CPU.

Vectors have `LANES` components and support + - * / & | with each other and with scalars. An `at` argument is an
index, or a tuple of indices, of the first component. Nothing is bounds-checked.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from voronoid.kernels.cpu import LANES

Vector = Any
_I32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(name=f"Vector({element})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), LANES))


_FLOATS = VectorType(types.float32)


def _lanes(values: Any) -> ir.Constant:
    constants = [_I32(value) for value in values]
    return ir.Constant(ir.VectorType(_I32, len(constants)), constants)


def emit_vector(context: Any, builder: Any, value: Any, given: Any, wanted: VectorType) -> Any:
    """The value itself if it is a vector, or else the scalar in every lane."""
    if isinstance(given, VectorType):
        return value
    blank = context.get_value_type(wanted)(ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.element), _I32(0))
    return builder.shuffle_vector(first, blank, _lanes([0] * LANES))


def _operands(context: Any, builder: Any, signature: Any, args: Any, wanted: VectorType) -> list[Any]:
    return [emit_vector(context, builder, *pair, wanted) for pair in zip(args, signature.args, strict=True)]


def emit_address(context: Any, builder: Any, arg_types: Any, args: Any) -> Any:
    """The address of array[at], from arguments that begin with those two."""
    array_type, at_type = arg_types[:2]
    if isinstance(at_type, types.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, args[1]), at_type, strict=True))
    else:
        pairs = [(args[1], at_type)]
    indices = [context.cast(builder, index, given, types.intp) for index, given in pairs]
    array = context.make_array(array_type)(context, builder, args[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


def _vector_address(context: Any, builder: Any, arg_types: Any, args: Any) -> Any:
    vector = context.get_value_type(VectorType(arg_types[0].dtype))
    return builder.bitcast(emit_address(context, builder, arg_types, args), vector.as_pointer())


def emit_call(builder: Any, name: str, result: Any, args: list[Any]) -> Any:
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), args)


def emit_pick(builder: Any, vector: Any, lanes: Iterable[int], more: Any = None) -> Any:
    """Some lanes of a vector, or of it and `more` laid end to end."""
    return builder.shuffle_vector(vector, vector if more is None else more, _lanes(lanes))


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if _is_whole(a) else builder.fadd(a, b)


def _compare(builder: Any, sign: str, a: Any, b: Any) -> Any:
    return builder.icmp_signed(sign, a, b) if _is_whole(a) else builder.fcmp_ordered(sign, a, b)


def _define_operator(operators: list[Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    def typer(a: Any, b: Any) -> Any:
        return a if isinstance(a, VectorType) and (b == a or isinstance(b, types.Number)) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, args, signature.return_type))

    for function in operators:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, VectorType, types.Any)(lower)


_define_operator([operator.add, operator.iadd], _add)
_define_operator([operator.sub], lambda builder, a, b: builder.fsub(a, b))
_define_operator([operator.mul], lambda builder, a, b: builder.fmul(a, b))
_define_operator([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_define_operator([operator.and_], lambda builder, a, b: builder.and_(a, b))
_define_operator([operator.or_], lambda builder, a, b: builder.or_(a, b))


class _StartsType(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("VectorStarts", types.intp)


@register_model(_StartsType)
class _StartsModel(models.StructModel):
    def __init__(self, manager: Any, starts: _StartsType) -> None:
        super().__init__(manager, starts, [("next", types.EphemeralPointer(types.intp)), ("stop", types.intp)])


@intrinsic
def starts(_: Any, stop: Any) -> Any:
    """range(0, stop, LANES), but with a count that LLVM cannot see.

    It would unroll such loops, and most of ours are so short that the unrolled form only adds a preamble.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        state = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        state.next, state.stop = cgutils.alloca_once_value(builder, args[0].type(0)), args[0]
        return state._getvalue()

    return _StartsType()(types.intp), emit


@lower_builtin("iternext", _StartsType)
@iternext_impl(RefType.UNTRACKED)
def _next_start(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    state = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=args[0])
    start = builder.load(state.next)
    result.set_valid(builder.icmp_signed("<", start, state.stop))
    result.yield_(start)
    same = ir.FunctionType(start.type, [start.type])
    hidden = builder.asm(same, "", "=r,0", [builder.add(start, start.type(LANES))], side_effect=False)
    hidden.attributes.add("readnone")
    hidden.attributes.add("nounwind")
    builder.store(hidden, state.next)


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    result = VectorType(types.unliteral(scalar))
    return result(scalar), lambda context, builder, _, args: emit_vector(context, builder, args[0], scalar, result)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2 and so on, as int32."""
    return VectorType(types.int32)(), lambda *_: _lanes(range(LANES))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_vector_address(context, builder, signature.args, args), align=4)

    return VectorType(array.dtype)(array, at), emit


@intrinsic
def load_first(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Read only `count` float32 components, and fill the other lanes with zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limit = emit_vector(context, builder, args[2], count, VectorType(types.int32))
        mask = _compare(builder, "<", _lanes(range(LANES)), limit)
        zeros = context.get_value_type(_FLOATS)(None)
        operands = [_vector_address(context, builder, signature.args, args), _I32(4), mask, zeros]
        return emit_call(builder, f"llvm.masked.load.v{LANES}f32.p0", zeros.type, operands)

    return _FLOATS(array, at, count), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start fetching a cache line. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = [emit_address(context, builder, signature.args, args), _I32(0), _I32(2), _I32(1)]
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    return types.none(array, at), emit


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _vector_address(context, builder, signature.args, args), align=4)

    return types.none(array, at, VectorType(array.dtype)), emit


def _conversion(source: types.Type, target: types.Type, instruction: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], context.get_value_type(signature.return_type))

    return intrinsic(lambda _, vector: (VectorType(target)(VectorType(source)), emit))


widen = _conversion(types.float32, types.float64, "fpext")
narrow = _conversion(types.float64, types.float32, "fptrunc")
bits_of = _conversion(types.float32, types.int32, "bitcast")
to_float = _conversion(types.int32, types.float32, "sitofp")
low_half = _conversion(types.int32, types.int16, "trunc")
low_byte = _conversion(types.int32, types.int8, "trunc")


def _extreme(sign: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = _operands(context, builder, signature, args, signature.return_type)
        return builder.select(_compare(builder, sign, a, b), a, b)

    return intrinsic(lambda _, a, b: (a(a, b), emit))


# Both give their second argument where either is NaN.
minimum = _extreme("<")
maximum = _extreme(">")


@intrinsic
def or_else(_: Any, vector: Any, fallback: Any) -> Any:
    """The vector, with `fallback` in the lanes that are NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, others = _operands(context, builder, signature, args, vector)
        return builder.select(builder.fcmp_ordered("ord", values, values), values, others)

    return vector(vector, fallback), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in float32, fused where the CPU can. Its rounding differs between CPUs, so only bounds use it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", args[0].type, list(args))

    return _FLOATS(_FLOATS, _FLOATS, _FLOATS), emit


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, f"llvm.sqrt.v{LANES}f32", args[0].type, list(args))

    return _FLOATS(_FLOATS), emit


@intrinsic
def first_lane(_: Any, vector: Any) -> Any:
    return vector.element(vector), lambda _, builder, __, args: builder.extract_element(args[0], _I32(0))


@intrinsic
def replace(_: Any, vector: Any, old: Any, new: Any) -> Any:
    """Take the lane of `new` wherever `vector` equals `old`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, olds, news = _operands(context, builder, signature, args, vector)
        return builder.select(_compare(builder, "==", values, olds), news, values)

    return vector(vector, old, new), emit


@intrinsic
def lanes_at_most(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that is at most `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = _compare(builder, "<=", *_operands(context, builder, signature, args, vector))
        return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(vector, limit), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic(prefer_literal=True)
def exchange(_: Any, vector: Any, apart: Any) -> Any:
    """Swap each lane with the one that is `apart` away, a constant power of two."""
    lanes = _lanes(lane ^ apart.literal_value for lane in range(LANES))
    return vector(vector, apart), lambda _, builder, __, args: builder.shuffle_vector(args[0], args[0], lanes)


def _pairwise_sum(firsts: list[int], apart: int) -> Any:
    """Adds to each of `firsts`, in two vectors laid end to end, the lane that is `apart` further on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*(emit_pick(builder, args[0], [at + on for at in firsts], args[1]) for on in (0, apart)))

    return intrinsic(lambda _, a, b: (_FLOATS(_FLOATS, _FLOATS), emit))


# a0 + a1, a2 + a3, b0 + b1, b2 + b3: within each four lanes, which is the cheapest shuffle; and between such fours.
add_neighbours = _pairwise_sum([four + at for four in range(0, LANES, 4) for at in (0, 2, LANES, LANES + 2)], 1)
add_fours = _pairwise_sum([four + at for four in range(0, 2 * LANES, 8) for at in range(4)], 4)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, half = args[0], LANES // 2
        while half:
            low, high = (emit_pick(builder, value, range(at, at + half)) for at in (0, half))
            value, half = combine(builder, low, high), half // 2
        return builder.extract_element(value, _I32(0))

    return intrinsic(lambda _, vector: (vector.element(vector), emit))


# These fold the upper half onto the lower, so a sum has the same bits on every CPU.
total = _reduction(_add)
smallest = _reduction(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
largest = _reduction(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))
