"""Numbers the distinct rows of an array, so that a column of labels costs Python work only per distinct label."""

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Ints
from voronoid.kernels.codebook import NONE
from voronoid.kernels.jit import fixed_entry

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@fixed_entry
def number_rows(words: NDArray[np.uint32], table: Ints, codes: Ints, firsts: Ints) -> int:
    """Give equal rows equal codes, counting up as they first appear, at the rows noted in `firsts`.

    `table` is room for a hash table, whose length is a power of two. Returns the number of distinct rows, or NONE if
    they would fill half of it.
    """
    for place in range(len(table)):
        table[place] = NONE
    count, mask = 0, np.uint64(len(table) - 1)
    for row in range(len(words)):
        digest = np.uint64(0)
        for j in range(words.shape[1]):
            digest = (digest + np.uint64(words[row, j])) * _GOLDEN
        at = (digest >> np.uint64(40)) & mask
        while table[at] != NONE:
            first, differences = np.uint64(firsts[table[at]]), np.uint32(0)
            for j in range(words.shape[1]):
                differences |= words[row, j] ^ words[first, j]
            if differences == 0:
                break
            at = (at + np.uint64(1)) & mask
        if table[at] == NONE:
            if 2 * count >= len(table):
                return NONE
            table[at], firsts[count] = count, row
            count += 1
        codes[row] = table[at]
    return count
