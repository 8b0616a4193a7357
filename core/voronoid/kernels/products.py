"""The dot products of a block of integer rows with panels of neurons."""

from voronoid.kernels.arrays import Ints
from voronoid.kernels.cpu import PANEL, RUN_WORDS, TILE_ROWS
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.tile import add_byte_products, add_byte_tile, add_products, empty_tile, repeated_tile, store_tile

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


@inner
def multiply_bytes(
    quads: Ints, panels: Ints, products: Ints, words: int, panel_count: int, first_row: int, rows: int
) -> None:
    """`multiply` for `words` of four bytes. They go in runs, since the sums may be as short as int16.

    After its words, a panel has the sums that each run starts from, which cancel the rows' BYTE_ZERO.
    """
    for panel in range(panel_count):
        for row in range(first_row, first_row + rows, TILE_ROWS):
            if rows == 1:
                store_tile(empty_tile(1), products, (row, panel * PANEL))
            else:
                store_tile(empty_tile(TILE_ROWS), products, (row, panel * PANEL))
            for first in range(0, words, RUN_WORDS):
                opening, last = (panel, words + first // RUN_WORDS, 0), min(first + RUN_WORDS, words)
                if rows == 1:
                    line = repeated_tile(1, panels, opening)
                    for word in range(first, last):
                        line = add_byte_products(line, quads, (row, word), panels, (panel, word, 0))
                    add_byte_tile(line, products, (row, panel * PANEL))
                    continue
                tile = repeated_tile(TILE_ROWS, panels, opening)
                for word in range(first, last):
                    tile = add_byte_products(tile, quads, (row, word), panels, (panel, word, 0))
                add_byte_tile(tile, products, (row, panel * PANEL))
