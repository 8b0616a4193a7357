"""A self-organizing map's neighbourhood and schedule. Kohonen, Self-Organizing Maps (3rd edition, 2001), chapter 3."""

from typing import NamedTuple

import numpy as np

from voronoid.kernels.arrays import Doubles, Records, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import PLACED, Layer, plan_step

LEAST_SHARE = 1e-3
"""A Gaussian neighbourhood ends where it falls below this."""

COLD = 1e-3
_SWEPT_PER_INDEXED = 12  # units, at equal cost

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
    across: Doubles  # and by half columns apart
    shape: Records
    status: Records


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
def _tabulate(table: Doubles, count: int, squared_step: float, radius: float, bubble: bool) -> None:
    table[0] = 1.0
    for apart in range(1, min(count, len(table))):
        table[apart] = 1.0 if bubble else np.exp(-apart * apart * squared_step / (2 * radius * radius))


@inner
def plan_neighbourhood(layer: Layer, grid: Grid, winner: int) -> int:
    shape, radius, limit = grid.shape[0], _radius(grid), _squared_reach(grid)
    rows, columns, toroidal = shape.rows, shape.columns, shape.toroidal
    pitch = 0.75 if shape.hexagonal else 1.0  # between two rows, squared
    reach = int(np.sqrt(limit / pitch)) + 1
    if radius != shape.tabled_radius:
        _tabulate(grid.down, reach + 1, pitch, radius, shape.bubble)
        _tabulate(grid.across, 2 * reach + 2, 0.25, radius, shape.bubble)
        shape.tabled_radius = radius

    centre_row, centre_column = divmod(winner, columns)
    top, bottom = _stretch(centre_row, reach, rows, toroidal)
    left, right = _stretch(centre_column, reach, columns, toroidal)
    steps, longest = 0, columns if toroidal else 2 * columns  # in half columns, as are the next two
    for down in range(top, bottom):
        if down * down * pitch > limit:
            continue
        row, widest = _wrap(centre_row + down, rows), int(np.sqrt(4 * (limit - down * down * pitch)))
        shift = (row & 1) - (centre_row & 1) if shape.hexagonal else 0
        first, last = max(left, -((widest + shift) >> 1)), min(right - 1, (widest - shift) >> 1)
        if widest >= longest - 1:  # on a torus the far end may be nearer the other way round
            first, last = left, right - 1
        height = grid.down[abs(down)]
        for across in range(first, last + 1):
            slot, halves = row * columns + _wrap(centre_column + across, columns), abs(2 * across + shift)
            halves = min(halves, 2 * longest - halves)
            # A promoted unit lies far from its neighbours, whose rows would soon drag it away from its own.
            if halves <= widest and (layer.neurons[slot].origin != PLACED or slot == winner):
                steps = plan_step(layer, steps, slot, height * grid.across[halves])
    return steps
