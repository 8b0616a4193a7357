"""Live test-then-train accuracy, and how far rows lie from their winners."""

import numpy as np

from voronoid.kernels.arrays import Record, Records, record_type
from voronoid.kernels.jit import inline

PERIOD = 1000
"""Recent figures cover the period in progress and the one before it."""

OUTCOMES = 2 * PERIOD
"""Judged answers that are kept for the live confusion matrix."""

EVER, NOW, BEFORE = range(3)

TALLY = record_type(count="i8", sum="f8", largest="f8")
"""An array of these has one record for each of EVER, NOW and BEFORE."""


@inline
def _add(tally: Record, value: float) -> None:
    tally.count, tally.sum, tally.largest = tally.count + 1, tally.sum + value, max(tally.largest, value)


@inline
def record(tallies: Records, value: float) -> None:
    now, before = tallies[NOW], tallies[BEFORE]
    if now.count == PERIOD:
        before.count, before.sum, before.largest = now.count, now.sum, now.largest
        now.count, now.sum, now.largest = 0, 0.0, 0.0
    _add(now, value)
    _add(tallies[EVER], value)


def recent_mean(tallies: Records) -> float | None:
    count = int(tallies["count"][NOW:].sum())
    return float(tallies["sum"][NOW:].sum()) / count if count else None


def recent_largest(tallies: Records) -> float | None:
    return float(np.max(tallies["largest"][NOW:])) if tallies["count"][EVER] else None
