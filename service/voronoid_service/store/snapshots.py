"""Copies of a stored model, and how many are kept."""

import time
from dataclasses import dataclass

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid_proto.errors import ModelNotFound
from voronoid_proto.limits import MAX_NAMED_SNAPSHOTS
from voronoid_service.store import tables
from voronoid_service.store.tables import AUTOMATIC, LIVE, State, Transaction


@dataclass(frozen=True)
class Retention:
    """Of automatic snapshots."""

    every: float = 3600  # seconds
    kept: int = 24


def _live(transaction: Transaction, model: str) -> tuple[State, list[State]]:
    states = tables.states(transaction, model)
    live = next((state for state in states if state.snapshot == LIVE), None)
    if live is None:
        raise ModelNotFound(f"no model is named {quoted(model)}")
    return live, [state for state in states if state is not live]


def list_all(transaction: Transaction, model: str) -> list[State]:
    return _live(transaction, model)[1]


def find(transaction: Transaction, model: str, name: str) -> State:
    for snapshot in list_all(transaction, model):
        if snapshot.snapshot == name:
            return snapshot
    raise InvalidInput(f"the model {quoted(model)} has no snapshot named {quoted(name)}")


def _copy(transaction: Transaction, live: State, name: str) -> State:
    snapshot = live._replace(id=tables.new_id(), snapshot=name, taken=time.time())
    tables.copy(transaction, live.id, snapshot)
    return snapshot


def take_named(transaction: Transaction, model: str, name: str) -> State:
    live, snapshots = _live(transaction, model)
    if name.startswith(AUTOMATIC):
        raise InvalidInput(f"names that begin with {AUTOMATIC!r} are kept for automatic snapshots")
    if any(snapshot.snapshot == name for snapshot in snapshots):
        raise InvalidInput(f"the model {quoted(model)} already has a snapshot named {quoted(name)}")
    if sum(not snapshot.automatic for snapshot in snapshots) >= MAX_NAMED_SNAPSHOTS:
        raise InvalidInput(f"the model {quoted(model)} is at the limit of {MAX_NAMED_SNAPSHOTS} named snapshots")
    return _copy(transaction, live, name)


def take_automatic(transaction: Transaction, model: str, kept: int) -> None:
    live, snapshots = _live(transaction, model)
    automatic = sorted((snapshot for snapshot in snapshots if snapshot.automatic), key=lambda state: state.revision)
    name = f"{AUTOMATIC}{live.revision}"
    if kept and all(snapshot.snapshot != name for snapshot in automatic):
        tables.delete(transaction, automatic[: max(0, len(automatic) + 1 - kept)])  # first, to make room
        _copy(transaction, live, name)


def set_aside(transaction: Transaction, model: str) -> None:
    """Turn a damaged model into a snapshot that stays until someone deletes it."""
    live, _ = _live(transaction, model)
    tables.rename(transaction, live, f"damaged-{live.id:016x}")
