"""A bounded history of what happened to a model."""

from typing import NamedTuple

from voronoid.kernels.arrays import Longs, Records, record_type
from voronoid.kernels.jit import inline

CANDIDATE_READY, NEURON_ADDED, NEURON_REMOVED, DRIFT_BEGAN, DRIFT_ENDED = range(5)
LEARNING, UPKEEP, PROMOTION, USER, TRAFFIC, REBASELINE, FIRST_SIGNAL = range(7)

KEPT = 1024
NOTABLE, ROUTINE = range(2)
"""A rule may replace a neuron with every third row. That has a ring of its own, so that it pushes out nothing else."""

ENTRY = record_type(sequence="i8", time="i8", kind="i1", cause="i1", label="i4", subject="i8")


class Journal(NamedTuple):
    entries: Records  # (ring, place)
    written: Longs  # by ring
    forgotten: Longs  # by ring: the sequence number of the last entry that was overwritten
    totals: Longs  # by kind
    counts: Records  # the model's, for the time


@inline
def log(journal: Journal, kind: int, cause: int, subject: int, label: int) -> None:
    """`subject` is the id of a neuron or a candidate."""
    ring = ROUTINE if cause <= UPKEEP else NOTABLE
    entry = journal.entries[ring, journal.written[ring] % KEPT]
    journal.written[ring] += 1
    journal.totals[kind] += 1
    journal.forgotten[ring] = max(journal.forgotten[ring], entry.sequence)
    entry.sequence, entry.time = journal.written[NOTABLE] + journal.written[ROUTINE], journal.counts[0].observed
    entry.kind, entry.cause, entry.subject, entry.label = kind, cause, subject, label
