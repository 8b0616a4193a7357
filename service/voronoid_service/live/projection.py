"""A plane to look at the neurons in, which keeps still while they move."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

_MOST_VALUES = 2**18  # that the plane is fitted to
_SPARE_AXES, _ROUNDS = 4, 3
_WORTH_A_TURN = 1.1


class Projection(NamedTuple):
    positions: Doubles
    axes: Doubles
    """Two orthonormal rows."""
    variance_shown: float


def project(weights: NDArray[np.float32], feature_weights: Doubles, axes: Doubles | None = None) -> Projection:
    """`axes` are those of the projection before."""
    points: Doubles = np.sqrt(feature_weights) * weights
    if points.shape[1] == 1:
        points = np.pad(points, ((0, 0), (0, 1)))
    count, dim = points.shape
    if count == 0:
        return Projection(np.empty((0, 2)), np.eye(2, dim), 1)
    points -= points.mean(axis=0)
    points /= max(points.max(), -points.min()) or 1  # so that squares neither overflow nor vanish
    rng = np.random.default_rng(0)
    sample = points[rng.permutation(count)[: _MOST_VALUES // dim]]
    if dim == 2:
        axes = np.eye(2)
    elif axes is None:
        axes = _principal_axes(sample, rng.normal(size=(2 + _SPARE_AXES, dim)))
    else:
        best = _principal_axes(sample, np.vstack((axes, rng.normal(size=(_SPARE_AXES, dim)))))
        if _squares(_inner(sample, best)) > _WORTH_A_TURN * _squares(_inner(sample, axes)):
            axes = _turned_toward(best, axes)
    positions, whole = _inner(points, axes), _squares(points)
    return Projection(positions, axes, _squares(positions) / whole if whole else 1)


def _inner(first: Doubles, second: Doubles) -> Doubles:
    """Of each row with each row. `@` would wake BLAS's threads, which then spin on the cores that models need."""
    products: Doubles = np.einsum("ij,kj->ik", first, second)
    return products


def _squares(values: Doubles) -> float:
    return float(np.einsum("ij,ij->", values, values))


def _principal_axes(points: Doubles, basis: Doubles) -> Doubles:
    """The first two, by subspace iteration from the rows of `basis`."""
    basis = np.linalg.qr(basis.T).Q.T.copy()
    for _ in range(_ROUNDS):
        basis = np.linalg.qr(np.einsum("ik,ij->kj", _inner(points, basis), points).T).Q.T.copy()
    scores = _inner(points, basis).T
    axes: Doubles = np.linalg.eigh(_inner(scores, scores)).eigenvectors.T[:-3:-1] @ basis
    return axes


def _turned_toward(axes: Doubles, earlier: Doubles) -> Doubles:
    """The same plane, turned or mirrored to look most like the earlier one (orthogonal Procrustes)."""
    left, _, right = np.linalg.svd(_inner(earlier, axes))
    turned: Doubles = left @ right @ axes
    return turned
