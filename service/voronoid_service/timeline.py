"""The clock times of a served model's events. The model itself counts only vectors."""

import time
import uuid
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from voronoid import EventPage, Model
from voronoid.event_queries import MAX_PAGE
from voronoid.kernels.journal import KEPT

MOST_MARKS = 4 * KEPT  # twice the events that a model keeps, so pruning frees at least half


class Mark(NamedTuple):
    """The time of this event, and of those since the mark before it."""

    sequence: int
    seconds: float  # since the Unix epoch


@dataclass
class Timeline:
    """Use it only in the model's turn."""

    start: int
    """The model's latest event when it came here. Those up to it have no time."""
    history: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells this model's sequence numbers from those of another under the same name."""
    marks: list[Mark] = field(default_factory=list)

    @property
    def latest(self) -> int:
        return self.marks[-1].sequence if self.marks else self.start

    def mark(self, model: Model, latest: int) -> None:
        """The events up to `latest` have just happened."""
        self.marks.append(Mark(latest, time.time()))
        if len(self.marks) > MOST_MARKS:
            # Not simply the oldest: a drift event outlives any number of routine ones.
            self.marks = sorted(set(map(self._mark_of, _kept_sequences(model, self.start))))

    def with_times(self, page: EventPage) -> EventPage:
        return replace(page, events=[replace(event, time=self._time_of(event.sequence)) for event in page.events])

    def _time_of(self, sequence: int) -> datetime | None:
        return datetime.fromtimestamp(self._mark_of(sequence).seconds, UTC) if sequence > self.start else None

    def _mark_of(self, sequence: int) -> Mark:
        return self.marks[bisect_left(self.marks, (sequence,))]


def _kept_sequences(model: Model, after: int) -> Iterator[int]:
    while (page := model.events(after, limit=MAX_PAGE)).events:
        yield from (event.sequence for event in page.events)
        after = page.after
