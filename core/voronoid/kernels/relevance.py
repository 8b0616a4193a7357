"""Learns which features matter, as in Hammer and Villmann, Generalized Relevance LVQ (Neural Networks, 2002)."""

from voronoid.kernels.arrays import Doubles
from voronoid.kernels.codebook import Codebook
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.simd import Vector, load, maximum, minimum, splat, starts, store, total, widen

LEAST_RELEVANCE = 0.01
_RATE = 0.03
_LARGEST_STEP = 0.2
# The metric is refreshed every `dim` rows, and until then a step has no effect on the next. With more features the
# steps shrink in proportion, or they would add up to an overshoot.
_WIDEST = 320


@inline
def _terms(book: Codebook, slot: int, points: Doubles, row: int, j: int) -> Vector:
    gap = load(points, (row, j)) - widen(load(book.vectors, (slot, j)))
    return maximum(gap * gap, 0.0) * load(book.metric, j)


@inner
def train_relevance(
    relevance: Doubles, book: Codebook, points: Doubles, row: int, right: int, near: float, wrong: int, far: float
) -> None:
    """Raise the features in which the wrong neuron is further off than the right one. Their mean stays 1."""
    dim, both = book.status[0].dim, near + far
    near, far = near / both, far / both
    rate = _RATE * min(dim, _WIDEST) * 4 * near * far
    sums = splat(0.0)
    for j in starts(points.shape[1]):
        pull = _terms(book, wrong, points, row, j) * near - _terms(book, right, points, row, j) * far
        step = maximum(minimum(pull * (rate / both), _LARGEST_STEP), -_LARGEST_STEP)
        values = load(relevance, j) * (step * step * 0.5 + step + 1.0)  # exp(step), near enough
        store(relevance, j, values)
        sums += values
    padding = len(relevance) - dim
    factor = dim / (total(sums) - padding)
    for j in starts(points.shape[1]):
        store(relevance, j, maximum(load(relevance, j) * factor, LEAST_RELEVANCE))
    for j in range(dim, dim + padding):
        relevance[j] = 1.0
