"""How many distances Friedman's search computes along each axis. No public call can force one, so this uses kernels."""

import numba
import numpy as np

from benchmarks.harness import print_header, print_row
from voronoid.kernels.arrays import Doubles, aligned_zeros
from voronoid.kernels.codebook import PROJECTED, Codebook, new_codebook, new_metric
from voronoid.kernels.projection import reach, sort_slots
from voronoid.kernels.search import begin_row, nearest
from voronoid.kernels.ways import prepare_index

NEURONS, ROWS = 4096, 500
SPREADS = np.array([1, 4, 0.5, 8, 2, 0.25, 6, 3])  # data of a lower dimension takes the first few
DIMS = range(2, len(SPREADS) + 1)


@numba.njit(_nrt=False)
def search(book: Codebook, points: Doubles, axis: int, found: np.ndarray) -> float:
    """Return the mean count of distances."""
    status, count = book.status[0], 0
    sort_slots(book, axis)
    for row in range(len(points)):
        block = points[row : row + 1]
        begin_row(book, block, 0)
        best = nearest(book, block, 0)
        reach(book, best.second_distance, block, 0)
        found[row, 0], found[row, 1] = best.slot, best.second_slot
        count += status.last - status.first
    return count / len(points)


@numba.njit(_nrt=False)
def chosen_axis(book: Codebook, points: Doubles) -> int:
    book.status[0].way = PROJECTED
    prepare_index(book, points)
    return book.status[0].axis


def counts(dim: int) -> tuple[list[float], int]:
    rng, book = np.random.default_rng(dim), new_codebook(NEURONS, dim, new_metric(dim), unit=False, depth=2)
    points, found = aligned_zeros((ROWS, len(book.metric)), np.float64), np.zeros((ROWS, 2), np.int64)
    for vectors in (book.vectors, points):
        vectors[:, :dim] = (SPREADS[:dim] * rng.normal(size=(len(vectors), dim))).astype(np.float32)
    book.ids[:], book.status["span"] = np.arange(NEURONS), NEURONS
    best_two = [np.argsort(((book.vectors - point) ** 2).sum(axis=1))[:2] for point in points]
    chosen, means = chosen_axis(book, points), []
    for axis in range(dim):
        means.append(search(book, points, axis, found))
        assert np.array_equal(found, best_two)
    return means, chosen


def main() -> None:
    heading = (
        f"Distances a row to find the best two of {NEURONS:,} Gaussian neurons, by the axis's standard deviation. "
        "Bold is the axis that the search chooses. The answers equal the full search's on every axis."
    )
    print_header(heading, "dim", *(f"sd {spread:g}" for spread in SPREADS), "full search")
    for dim in DIMS:
        means, chosen = counts(dim)
        cells = [f"**{mean:,.0f}**" if axis == chosen else f"{mean:,.0f}" for axis, mean in enumerate(means)]
        print_row(dim, *cells, *[""] * (len(SPREADS) - dim), f"{NEURONS:,}")
