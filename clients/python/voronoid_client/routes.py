"""Where to send a call, if the server turns out to be a worker of a cluster."""

import math
import time

_SHUNNED_SECONDS = 30


def _lately(times: dict[str, float], address: str) -> bool:
    return time.monotonic() - times.get(address, -math.inf) < _SHUNNED_SECONDS


class Routes:
    """Only a short cut: any worker passes a call on. Threads share it, and a lost update costs one such detour."""

    def __init__(self, address: str) -> None:
        self.reached = {address}
        """Those that this client is known to be able to reach."""
        self._given = address
        self._owners: dict[str, str] = {}
        self._workers: list[str] = []
        self._failed_at: dict[str, float] = {}
        self._tried_at: dict[str, float] = {}

    def may_try(self, address: str) -> bool:
        """One that is out of reach is tried only now and then."""
        if due := not _lately(self._tried_at, address):
            self._tried_at[address] = time.monotonic()
        return due

    def address_for(self, model: str) -> str:
        """The owner, the given address or another worker. If all have failed lately, the one that failed first."""
        if not self._workers:
            return self._given
        choices = [self._owners.get(model, self._given), self._given, *self._workers]
        sound = (address for address in choices if not _lately(self._failed_at, address))
        return next(sound, None) or min(choices, key=lambda address: self._failed_at.get(address, 0))

    def learn(self, model: str, owner: str, workers: list[str]) -> None:
        """From a worker that has just answered for it."""
        self._owners[model], self._workers = owner, workers
        self._failed_at.pop(owner, None)
        self._tried_at.pop(owner, None)
        self.reached.add(owner)

    def fail(self, address: str) -> None:
        self._failed_at[address] = time.monotonic()
        if address != self._given:
            self.reached.discard(address)
