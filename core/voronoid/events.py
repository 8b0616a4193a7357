"""Reads the journal."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels import signals
from voronoid.kernels.arrays import Records
from voronoid.kernels.journal import CANDIDATE_READY, ENTRY, KEPT, NEURON_ADDED, NEURON_REMOVED, ROUTINE, Journal
from voronoid.results import Event, EventKind, EventPage

KINDS = tuple(EventKind)
CAUSES = ("learning", "upkeep", "promotion", "user", "traffic", "rebaseline", *signals.NAMES)
_NEURON_KINDS = (NEURON_ADDED, NEURON_REMOVED)


def new_journal(counts: Records) -> Journal:
    written, forgotten = np.zeros((2, 2), np.int64)
    return Journal(np.zeros((2, KEPT), ENTRY), written, forgotten, np.zeros(len(KINDS), np.int64), counts)


def totals(journal: Journal) -> dict[EventKind, int]:
    return dict(zip(KINDS, journal.totals.tolist(), strict=True))


def latest(journal: Journal) -> int:
    return int(sum(journal.written.tolist()))


def read_page(
    journal: Journal, after: int, limit: int, kinds: Collection[EventKind], label_table: NDArray[np.object_]
) -> EventPage:
    codes = [KINDS.index(kind) for kind in kinds]
    entries = journal.entries[(journal.entries["sequence"] > after) & np.isin(journal.entries["kind"], codes)]
    page = entries[np.argsort(entries["sequence"])[:limit]]
    events = [_event(label_table, *values) for values in page.tolist()]
    forgotten = journal.forgotten if set(codes) & set(_NEURON_KINDS) else journal.forgotten[:ROUTINE]
    return EventPage(
        events=events,
        after=events[-1].sequence if len(entries) > limit else latest(journal),
        missed=bool(forgotten.max() > after),
    )


def _event(label_table: Any, sequence: int, time: int, kind: int, cause: int, label: int, subject: int) -> Event:
    return Event(
        sequence=sequence,
        kind=KINDS[kind],
        observed=time,
        cause=CAUSES[cause],
        neuron_id=subject if kind in _NEURON_KINDS else None,
        candidate_id=subject if kind == CANDIDATE_READY else None,
        label=label_table[label],
    )
