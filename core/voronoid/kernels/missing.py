"""A neuron or a candidate cannot have gaps, so a row with missing components is completed before it becomes one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import Layer
from voronoid.kernels.simd import load, or_else, splat, starts, store, widen


class Gaps(NamedTuple):
    completed: Doubles  # scratch: one point
    unseen: NDArray[np.bool_]  # by feature: no row has had it yet, so the neurons hold a placeholder


@inline
def complete(layer: Layer, gaps: Gaps, winner: int, points: Doubles, row: int) -> None:
    """Fill `completed`, from the winner where the row has gaps. Under the cosine metric, zeros keep its length."""
    borrow = winner != NONE and not layer.config[0].cosine
    for j in starts(points.shape[1]):
        fallback = widen(load(layer.book.vectors, (winner, j))) if borrow else splat(0.0)
        store(gaps.completed, (0, j), or_else(load(points, (row, j)), fallback))


@inner
def adopt_new_features(layer: Layer, gaps: Gaps, points: Doubles, row: int) -> None:
    """The first value of a feature takes the place of every neuron's placeholder."""
    status = layer.book.status[0]
    for j in range(status.dim):
        if gaps.unseen[j] and not np.isnan(points[row, j]):
            gaps.unseen[j], status.indexed = False, 0
            for slot in range(status.span):
                layer.book.vectors[slot, j] = points[row, j]
