"""Live test-then-train accuracy, and how far rows lie from their winners."""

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


def recent(tallies: Records) -> tuple[float | None, float | None]:
    """The mean and the largest. In plain Python, since a server asks after every call."""
    _, now, before = tallies.tolist()
    count = now[0] + before[0]
    return ((now[1] + before[1]) / count, max(now[2], before[2])) if count else (None, None)
