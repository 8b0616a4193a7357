"""A self-organizing map's neighbourhood and schedule. Kohonen, Self-Organizing Maps (3rd edition, 2001), chapter 3."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Longs, Records, record_type
from voronoid.kernels.cpu import LANES
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import PLACED, Layer, plan_step
from voronoid.kernels.simd import load, starts, store

LEAST_SHARE = 1e-3
"""A Gaussian neighbourhood ends where it falls below this."""

COLD = 1e-3
_SWEPT_PER_INDEXED = 16  # units, at equal cost

SHAPE = record_type(
    rows="i8",
    columns="i8",
    hexagonal="?",
    toroidal="?",
    bubble="?",
    radius="f8",
    least_radius="f8",
    tabled_radius="f8",
)

STATUS = record_type(
    heat="f8",  # falls from 1 to 0, and takes rate and radius from their starts to their floors
    unarranged="?",  # the map is still taking its units from the stream
)


class Grid(NamedTuple):
    down: Doubles  # the Gaussian is a product of two tables: by rows apart,
    across: Doubles  # and by half columns apart, at `_across`
    wrapped: Longs  # the column that each from -columns on stands for on a torus
    shape: Records
    status: Records


def new_grid(shape: Records, status: Records) -> Grid:
    rows, columns = int(shape["rows"][0]), int(shape["columns"][0])
    wrapped = np.arange(-columns, 2 * columns + LANES) % max(columns, 1)
    return Grid(np.zeros(rows), np.zeros((2, 2 * columns + LANES)), wrapped, shape, status)


@inline
def map_rate(layer: Layer, grid: Grid) -> float:
    config = layer.config[0]
    return config.least_rate + (config.rate - config.least_rate) * grid.status[0].heat


@inline
def cool(layer: Layer, grid: Grid) -> None:
    status = grid.status[0]
    status.heat = status.heat * layer.config[0].cooling if status.heat > COLD else 0.0


@inline
def _radius(grid: Grid) -> float:
    shape = grid.shape[0]
    return shape.least_radius + (shape.radius - shape.least_radius) * grid.status[0].heat


@inline
def _squared_reach(grid: Grid) -> float:
    return _radius(grid) ** 2 * (1.0 if grid.shape[0].bubble else -2 * np.log(LEAST_SHARE))


@inline
def moves_many(layer: Layer, grid: Grid) -> bool:
    """Whether indexing the units that one row moves would cost more than a search without the index."""
    span = layer.book.status[0].span
    return bool(span > 1 and np.pi * _squared_reach(grid) * _SWEPT_PER_INDEXED > span)


@inline
def _stretch(centre: int, reach: int, size: int, toroidal: bool) -> tuple[int, int]:
    """The offsets from `centre` that are in reach. On a torus, each place comes once."""
    if toroidal:
        return -min(reach, (size - 1) // 2), min(reach, size // 2) + 1
    return -min(reach, centre), min(reach, size - 1 - centre) + 1


@inline
def _wrap(place: int, size: int) -> int:
    return place + size if place < 0 else place - size if place >= size else place


@inline
def _across(grid: Grid, halves: int) -> tuple[int, int]:
    """A place in the table, in which the units of one row lie side by side."""
    return halves & 1, grid.shape[0].columns + (halves >> 1)


@inline
def _height(grid: Grid, squared_gap: float, radius: float) -> float:
    return 1.0 if grid.shape[0].bubble or squared_gap == 0 else np.exp(-squared_gap / (2 * radius * radius))


@inline
def _tabulate(grid: Grid, reach: int, pitch: float, radius: float) -> None:
    shape = grid.shape[0]
    for down in range(min(reach + 1, shape.rows)):
        grid.down[down] = _height(grid, down * down * pitch, radius)
    for halves in range(min(2 * reach + 2, 2 * shape.columns)):
        apart = min(halves, 2 * shape.columns - halves) if shape.toroidal else halves
        grid.across[_across(grid, halves)] = grid.across[_across(grid, -halves)] = _height(grid, apart**2 / 4, radius)
    shape.tabled_radius = radius


@inline
def _spare_placed(layer: Layer, steps: int, winner: int) -> int:
    """A promoted unit lies far from its neighbours, whose rows would soon drag it away from its own."""
    kept = 0
    for step in range(steps):
        slot = layer.plan.slots[step]
        if layer.neurons[np.uint64(slot)].origin != PLACED or slot == winner:
            kept = plan_step(layer, kept, slot, layer.plan.shares[step]) if kept < step else kept + 1
    return kept


@inner
def plan_neighbourhood(layer: Layer, grid: Grid, winner: int) -> int:
    shape, radius, limit = grid.shape[0], _radius(grid), _squared_reach(grid)
    rows, columns, toroidal = shape.rows, shape.columns, shape.toroidal
    pitch = 0.75 if shape.hexagonal else 1.0  # between two rows, squared
    reach = int(np.sqrt(limit / pitch)) + 1
    if radius != shape.tabled_radius:
        _tabulate(grid, reach, pitch, radius)

    centre_row, centre_column = divmod(winner, columns)
    top, bottom = _stretch(centre_row, reach, rows, toroidal)
    left, right = _stretch(centre_column, reach, columns, toroidal)
    steps = 0
    for down in range(top, bottom):
        if down * down * pitch > limit:
            continue
        row = _wrap(centre_row + down, rows)
        widest = int(np.sqrt(4 * (limit - down * down * pitch)))  # in half columns, as is the shift
        shift = (row & 1) - (centre_row & 1) if shape.hexagonal else 0
        first, last = max(left, -((widest + shift) >> 1)), min(right - 1, (widest - shift) >> 1)
        if toroidal and 2 * columns - (2 * (right - 1) + shift) <= widest:  # the far end is near the other way round
            last = right - 1
        (parity, place), column = _across(grid, 2 * first + shift), centre_column + first
        for at in starts(last + 1 - first):
            store(layer.plan.slots, steps + at, load(grid.wrapped, columns + column + at) + row * columns)
            store(layer.plan.shares, steps + at, load(grid.across, (parity, place + at)) * grid.down[abs(down)])
        steps += max(last + 1 - first, 0)
    return _spare_placed(layer, steps, winner)
