"""The dot products of a block of int16 rows with panels of neurons."""

from voronoid.kernels.arrays import Ints
from voronoid.kernels.cpu import PANEL, TILE_ROWS
from voronoid.kernels.jit import inline
from voronoid.kernels.tile import add_products, empty_tile, store_tile

REACH = 1e15
"""Coordinates are clamped here on their way to int16, so that no sum of squares overflows float32."""

ROUNDER = 1.5 * 2**23
"""Adding this leaves the nearest whole number in the low bits of a float32."""


@inline
def multiply(pairs: Ints, panels: Ints, products: Ints, panel_count: int, first_row: int, rows: int) -> None:
    """For one row, or for several from row 0."""
    for panel in range(panel_count):
        if rows == 1:
            line = empty_tile(1)
            for pair in range(panels.shape[1]):
                line = add_products(line, pairs, (first_row, pair), panels, (panel, pair, 0))
            store_tile(line, products, (first_row, panel * PANEL))
            continue
        for row in range(0, rows, TILE_ROWS):
            tile = empty_tile(TILE_ROWS)
            for pair in range(panels.shape[1]):
                tile = add_products(tile, pairs, (row, pair), panels, (panel, pair, 0))
            store_tile(tile, products, (row, panel * PANEL))
