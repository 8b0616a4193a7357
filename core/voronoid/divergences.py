"""Two familiar measures of how far apart two sets of counts lie. Both are None if either set is empty."""

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.float64]


def jensen_shannon(first: Counts, second: Counts) -> float | None:
    """In bits, so from 0 to 1."""
    if not (first.sum() and second.sum()):
        return None
    shares = np.array([first / first.sum(), second / second.sum()])
    ratios = np.divide(shares, shares.mean(axis=0), out=np.ones_like(shares), where=shares > 0)
    return float(np.clip((shares * np.log2(ratios)).sum() / 2, 0, 1))


def stability_index(first: Counts, second: Counts) -> float | None:
    """The population stability index, less what sampling alone adds to it on average.

    With a hundred cells and a few hundred rows, that alone would pass the customary warning level of 0.1.
    """
    if not (first.sum() and second.sum()):
        return None
    used = first + second > 0
    # Half a row of the smaller set, as a share, keeps the logarithm of an empty cell finite.
    least = 0.5 / min(first.sum(), second.sum())
    before, after = (np.maximum(counts[used] / counts.sum(), least) for counts in (first, second))
    by_chance = (np.count_nonzero(used) - 1) * (1 / first.sum() + 1 / second.sum())
    return max(0.0, float(((after - before) * np.log(after / before)).sum() - by_chance))
