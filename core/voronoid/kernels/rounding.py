"""Takes a vector into the index's frame, and rounds it to int16 or int8."""

import numpy as np

from voronoid.kernels.codebook import BYTE_ZERO, Index
from voronoid.kernels.cpu import LANES, TARGET
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.products import REACH, ROUNDER
from voronoid.kernels.simd import (
    Vector,
    bits_of,
    exchange,
    largest,
    load,
    low_byte,
    low_half,
    maximum,
    minimum,
    multiply_add,
    narrow,
    splat,
    starts,
    store,
    total,
)

STEPS = 32_700
"""The length of a vector in int16, so that no dot product leaves int32."""

UNDERFLOW = 1e-24  # more than all that can be lost to underflow

# Without VNNI, the products of two neighbouring bytes go into one int16: 2 * 255 * 64 < 2^15. So do 16 such pairs in a
# run, whose sum is below 2^15 by Cauchy-Schwarz, even if rounding adds sqrt(32) / 2 to the length of both sides.
_SHORT_SUMS = TARGET.sums_bytes_in_int16
_RUN = 4 * LANES
_MOST_OF_POINT, _LONGEST_OF_POINT = 127.0, 229.0
_MOST_OF_VECTOR, _LONGEST_OF_VECTOR = 64.0 if _SHORT_SUMS else 127.0, 138.0


@inline
def frame(index: Index, values: Vector, row: int, j: int, squares: Vector) -> Vector:
    shifted = narrow((values - load(index.centre, j)) * load(index.stretch, j))
    reach = splat(np.float32(REACH))
    shifted = maximum(reach * -1, minimum(reach, shifted))  # this only shortens distances; NaN stays
    store(index.framed, (row, j), shifted)
    return multiply_add(shifted, shifted, squares)


@inline
def round_to_pairs(index: Index, row: int, squared_length: float) -> float:
    """Return the length of one step."""
    padded = squared_length + np.float32(UNDERFLOW)
    length = np.sqrt(padded)
    factor, rounder = splat(length * (np.float32(STEPS) / padded)), splat(np.float32(ROUNDER))
    for j in starts(len(index.centre)):
        store(index.steps, (row, j), low_half(bits_of(multiply_add(load(index.framed, (row, j)), factor, rounder))))
    return length * np.float32(1 / STEPS)


@inline
def _byte_step(index: Index, row: int, most: float, longest: float) -> float:
    peak = run_peak = splat(np.float32(0))
    for first in range(0, len(index.centre), _RUN):
        sums = splat(np.float32(0))
        for j in starts(min(_RUN, len(index.centre) - first)):
            values = load(index.framed, (row, first + j))
            peak, sums = maximum(peak, values * values), sums + values * values
        if _SHORT_SUMS:
            sums += exchange(sums, 8)
            sums += exchange(sums, 4)
            run_peak = maximum(run_peak, sums + exchange(sums, 1))
    return np.sqrt(largest(maximum(peak * (1 / most**2), run_peak * (1 / longest**2))) + np.float32(UNDERFLOW))


@inner
def round_to_bytes(index: Index, row: int, is_point: bool) -> tuple[float, float]:
    """Return the length of one step, and at least the length of what rounding took away."""
    if is_point:
        step, rounder = _byte_step(index, row, _MOST_OF_POINT, _LONGEST_OF_POINT), ROUNDER + BYTE_ZERO
    else:
        step, rounder = _byte_step(index, row, _MOST_OF_VECTOR, _LONGEST_OF_VECTOR), ROUNDER
    factor, squares = np.float32(1) / step, splat(np.float32(0))
    for j in starts(len(index.centre)):
        exact = load(index.framed, (row, j)) * factor
        rounded = exact + rounder
        store(index.bytes, (row, j), low_byte(bits_of(rounded)))
        lost = exact - (rounded - rounder)
        squares = multiply_add(lost, lost, squares)
    return step, step * np.sqrt(total(squares)) * np.float32(1.01)
