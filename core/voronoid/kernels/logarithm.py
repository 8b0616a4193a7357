"""A quick logarithm for scores that a learned weight multiplies anyway."""

import numpy as np

from voronoid.kernels.jit import inline
from voronoid.kernels.simd import Vector, bits_of, first_lane, splat, to_float


@inline
def rough_logs(values: Vector) -> Vector:
    """Within 0.01, from the bits of a float32: its exponent, and a parabola through its fraction."""
    bits = bits_of(values)
    fraction = to_float(bits & 0x7FFFFF) * 2.0**-23
    return (to_float(bits + -0x3F800000) * 2.0**-23 + (fraction - fraction * fraction) * 0.346) * np.log(2.0)


@inline
def rough_log(value: float) -> float:
    return first_lane(rough_logs(splat(np.float32(value))))
