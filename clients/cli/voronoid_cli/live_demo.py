"""Endless traffic from a simulated pump, for the page and the dashboards.

A round begins with labelled readings of four ordinary states. Then faults that no one has labelled join in, one after
another, and stay until the round ends. Every fault is new, so a person's promoting or dismissing spoils no later round.
"""

import contextlib
import itertools
import signal
import time
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from voronoid_cli.exits import fail
from voronoid_cli.local_server import local_server
from voronoid_cli.terminal import say
from voronoid_client import (
    Client,
    InvalidInput,
    LimitReached,
    ModelExists,
    ModelNotFound,
    RemoteModel,
    ServiceError,
    StoreFailing,
    Unavailable,
)

MODEL = "demo-pump"
BATCH_ROWS = 50
CALM_BATCHES, BATCHES_A_FAULT, FAULTS_A_ROUND = 120, 360, 5

_SENSORS = {  # the usual value, and the noise
    "speed": (1450, 40),
    "flow": (60, 3),
    "inlet pressure": (2, 0.1),
    "outlet pressure": (7, 0.3),
    "current": (30, 1),
    "motor heat": (65, 2),
    "bearing heat": (50, 1.5),
    "vibration": (4, 0.2),
}
_STATES = {  # in units of the noise
    "idle": (-5, -5, 2, -4, -4, -3, -2, -2),
    "normal": (0, 0, 0, 0, 0, 0, 0, 0),
    "high load": (2, 2, -1, 1, 2, 1, 1, 1),
    "throttled": (0, -4, 1, 3, -1, 1, 0, 1),
}
_SETTINGS: dict[str, Any] = {"baseline_size": 4000, "max_pending": 10_000}
_FAULT_SHARE, _FAULT_SPREAD = 0.04, 0.5
_WARM_UP_ROWS = 6000  # enough for drift to be ready
_Fault = NDArray[np.float64]


class _Pump:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def new_fault(self) -> _Fault:
        """Three sensors are far off."""
        fault = np.zeros(len(_SENSORS))
        fault[self._rng.choice(len(fault), 3, replace=False)] = self._rng.uniform(7, 14, 3)
        fault *= self._rng.choice([-1, 1], len(fault))
        return fault

    def readings(self, rows: int, faults: list[_Fault]) -> tuple[NDArray[np.float64], list[str | None]]:
        centres, labels = np.array([*_STATES.values(), *faults]), [*_STATES, *[None] * len(faults)]
        ordinary = (1 - _FAULT_SHARE * len(faults)) / len(_STATES)
        picked = self._rng.choice(len(centres), rows, p=[ordinary] * len(_STATES) + [_FAULT_SHARE] * len(faults))
        usual, noise = np.array(list(_SENSORS.values())).T
        spread = np.where(picked < len(_STATES), 1, _FAULT_SPREAD)[:, None]
        x = usual + noise * self._rng.normal(centres[picked], spread)
        return x, [labels[pick] for pick in picked]


class Rounds:
    """People may do anything to the model meanwhile, and a step that fails can be taken again."""

    def __init__(self, client: Client, rng: np.random.Generator) -> None:
        self._client, self._pump = client, _Pump(rng)
        self._faults: list[_Fault] = []
        self._model: RemoteModel | None = None
        self._batch = 0
        self._ids = map("reading-{}".format, itertools.count(time.time_ns() // 1000))  # also unique across restarts

    def step(self) -> None:
        """Send one batch."""
        try:
            self._model = self._model or self._open()
            self._follow_script(self._model)
            self._send(self._model, BATCH_ROWS)
            self._batch = (self._batch + 1) % (CALM_BATCHES + FAULTS_A_ROUND * BATCHES_A_FAULT)
        except ModelNotFound, ModelExists:  # a person deleted it, or another demo made it first
            self._model, self._batch = None, 0

    def _open(self) -> RemoteModel:
        try:
            model = self._client.model(MODEL)
        except ModelNotFound:
            return self._client.create(MODEL, "lvq", feature_names=list(_SENSORS), **_SETTINGS)
        if list(model.info().settings.feature_names or ()) != list(_SENSORS):
            raise InvalidInput(f"the server has a model named {MODEL} that the demo did not make")
        return model

    def _follow_script(self, model: RemoteModel) -> None:
        if self._batch == 0:
            self._faults = []
            self._warm_up(model)
            say("The pump runs normally.")
        elif self._batch >= CALM_BATCHES and (self._batch - CALM_BATCHES) % BATCHES_A_FAULT == 0:
            earlier = (self._batch - CALM_BATCHES) // BATCHES_A_FAULT
            if not earlier:
                self._clear_last_round(model)
            fault = self._pump.new_fault()
            self._faults[earlier:] = [fault]
            ways = (f"{'high' if off > 0 else 'low'} {name}" for name, off in zip(_SENSORS, fault, strict=True) if off)
            say(f"A new fault begins: {', '.join(ways)}. Look for a candidate, and for drift.")

    def _clear_last_round(self, model: RemoteModel) -> None:
        for candidate in model.candidates():
            with contextlib.suppress(InvalidInput):  # a person was quicker
                model.dismiss(candidate.id)
        if model.drift().drifting:  # someone took the faults as the new normal
            model.rebaseline()
        self._warm_up(model)

    def _warm_up(self, model: RemoteModel) -> None:
        if not model.drift().ready:
            self._send(model, _WARM_UP_ROWS)

    def _send(self, model: RemoteModel, rows: int) -> None:
        x, labels = self._pump.readings(rows, self._faults)
        model.learn(x, labels=labels, ids=list(itertools.islice(self._ids, rows)))


def _feed(client: Client, rate: float, may_return: Callable[[], bool]) -> NoReturn:
    rounds, waiting = Rounds(client, np.random.default_rng()), False
    while True:
        due = time.monotonic() + BATCH_ROWS / rate
        try:
            rounds.step()
        except (Unavailable, StoreFailing, LimitReached) as error:
            if not may_return():
                raise
            if not waiting:
                say(f"Waiting for the server: {error}")
            waiting, due = True, time.monotonic() + 0.5
        else:
            if waiting:
                say("The server is back.")
            waiting = False
        time.sleep(max(0, due - time.monotonic()))


@contextlib.contextmanager
def _until_stopped() -> Iterator[None]:
    signals = []

    def interrupt(number: int, _: object) -> NoReturn:
        signals.append(number)
        raise KeyboardInterrupt

    usual = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except (KeyboardInterrupt, InvalidInput, ServiceError) as error:
        if not signals:  # Python drops an interrupt that strikes in a finalizer, and then the server's stop comes first
            fail(error)
        say("Stopped.")
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def run_live_demo(address: str | None, rate: float) -> None:
    """With no address, a temporary server is started."""
    with _until_stopped():
        if address:
            with Client(address, patience=0) as client:
                say(f"Feeding the model {MODEL} on {address}. Ctrl-C stops.")
                _feed(client, rate, may_return=lambda: True)
        say("Starting a server. The first start on a machine compiles the kernels, which takes a while.")
        with local_server() as server, Client(server.address, token="", patience=0) as client:
            print(f"The page is at {server.metrics_url.removesuffix('metrics')}", flush=True)
            say(f"Feeding the model {MODEL} on {server.address}. Ctrl-C stops.")
            _feed(client, rate, may_return=lambda: server.process.poll() is None)
