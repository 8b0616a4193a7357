"""All that is stored under a model's name: the model, and what the service knows about it."""

import time
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from voronoid import InvalidInput, Model, pages, succession
from voronoid.pages import Changes, Ledger, Page
from voronoid.succession import Issued
from voronoid_service.timeline import Timeline
from voronoid_service.writers import Writers


@dataclass
class Contents:
    """Use it only in the model's turn."""

    model: Model
    timeline: Timeline
    revision: int = 1
    writers: Writers = field(default_factory=Writers)
    issued: Issued = field(default_factory=Issued)
    """By the earlier models under this name."""

    def changes(self, ledger: Ledger) -> Changes:
        extras = {
            "service.revision": np.array([self.revision], np.int64),
            "service.writers": self.writers.table,
            "service.issued": np.array(self.issued, np.int64),
            **self.timeline.arrays(),
        }
        return pages.changes(self.model, extras, ledger)

    @classmethod
    def assemble(cls, head: bytes, stored: list[Page]) -> tuple[Self, Ledger]:
        try:
            model, arrays, ledger = pages.assemble(head, stored)
            revision, issued = int(arrays["service.revision"][0]), Issued(*arrays["service.issued"].tolist())
            timeline, writers = Timeline.from_arrays(arrays), Writers(arrays["service.writers"])
        except InvalidInput:
            raise
        except (LookupError, TypeError, ValueError) as error:  # with a right checksum, so another program wrote it
            raise InvalidInput("it does not hold the arrays that this release reads") from error
        return cls(model, timeline, revision, writers, issued), ledger

    def replace(self, model: Model) -> None:
        self.issued = self.issued.together_with(succession.issued(self.model))
        self.model, self.timeline = model, Timeline(start=model.info().latest_event)

    def roll_back(self, earlier: Contents) -> None:
        """The writers' numbers stay, so that a retry cannot bring back what was undone."""
        self.issued = self.issued.together_with(succession.issued(self.model))
        succession.skip(earlier.model, self.issued)
        earlier.timeline.history = self.timeline.history  # event numbers go on
        self.model, self.timeline = earlier.model, earlier.timeline

    def skip_unknown_numbers(self) -> None:
        """To take over from a model that cannot be read. No model uses a number every microsecond."""
        now = time.time_ns() // 1000
        succession.skip(self.model, self.issued.together_with(Issued(now, now, now)))
        self.revision = max(self.revision + 1, now)
