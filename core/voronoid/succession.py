"""Lets an earlier state of a model take over from a later one, with no id or event number given twice."""

from typing import NamedTuple

from voronoid import events
from voronoid.kernels.journal import ROUTINE
from voronoid.model import Model


class Issued(NamedTuple):
    """The lowest numbers that a model has not used."""

    neuron_id: int = 0
    candidate_id: int = 1
    event: int = 1

    def together_with(self, other: Issued) -> Issued:
        return Issued(*map(max, self, other, strict=True))


def issued(model: Model) -> Issued:
    state = model._state
    neuron_id, candidate_id = state.layer.status["next_id"][0], state.groups.status["next_id"][0]
    return Issued(int(neuron_id), int(candidate_id), events.latest(state.layer.journal) + 1)


def skip(model: Model, used: Issued) -> None:
    """One event number goes unused too, so that every reader of events is told that it has missed something."""
    state, journal = model._state, model._state.layer.journal
    with model._lock:
        state.layer.status["next_id"], state.groups.status["next_id"], event = used.together_with(issued(model))
        journal.written[ROUTINE] += event - events.latest(journal)
        journal.forgotten[:] = event
