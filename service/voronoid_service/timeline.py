"""The clock times of a served model's events. The model itself counts only vectors."""

import time
import uuid
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

import numpy as np

from voronoid import EventPage, Model
from voronoid.event_queries import MAX_PAGE
from voronoid.kernels.journal import KEPT
from voronoid.stored import Arrays

MOST_MARKS = 4 * KEPT  # twice the events that a model keeps, so pruning frees at least half


@dataclass
class Timeline:
    """A mark is the time of one event, and of those since the mark before it. Use this only in the model's turn."""

    start: int
    """The model's latest event when it came here. Those up to it have no time."""
    history: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells this model's sequence numbers from those of another under the same name."""
    sequences: array[int] = field(default_factory=lambda: array("q"))
    seconds: array[float] = field(default_factory=lambda: array("d"))  # since the Unix epoch

    def arrays(self) -> Arrays:
        return {
            "timeline.start": np.array([self.start], np.int64),
            "timeline.history": np.frombuffer(self.history.encode(), np.uint8),
            "timeline.sequences": np.array(self.sequences),
            "timeline.seconds": np.array(self.seconds),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        start, history = int(arrays["timeline.start"][0]), arrays["timeline.history"].tobytes().decode()
        sequences, seconds = arrays["timeline.sequences"].tolist(), arrays["timeline.seconds"].tolist()
        return cls(start, history, array("q", sequences), array("d", seconds))

    @property
    def latest(self) -> int:
        return self.sequences[-1] if self.sequences else self.start

    def mark(self, model: Model, latest: int) -> None:
        """The events up to `latest` have just happened."""
        self.sequences.append(latest)
        self.seconds.append(time.time())
        if len(self.sequences) > MOST_MARKS:
            # Not simply the oldest go: a drift event outlives any number of routine ones.
            kept = sorted(
                {bisect_left(self.sequences, event) for event in (*_kept_sequences(model, self.start), latest)}
            )
            self.sequences = array("q", map(self.sequences.__getitem__, kept))
            self.seconds = array("d", map(self.seconds.__getitem__, kept))

    def with_times(self, page: EventPage) -> EventPage:
        return replace(page, events=[replace(event, time=self._time_of(event.sequence)) for event in page.events])

    def _time_of(self, sequence: int) -> datetime | None:
        if sequence <= self.start:
            return None
        return datetime.fromtimestamp(self.seconds[bisect_left(self.sequences, sequence)], UTC)


def _kept_sequences(model: Model, after: int) -> Iterator[int]:
    while (page := model.events(after, limit=MAX_PAGE)).events:
        yield from (event.sequence for event in page.events)
        after = page.after
