"""Lets callers that each send one vector share a call."""

import asyncio
import copy
import itertools
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from voronoid import Answers, InvalidInput
from voronoid.labels import Label, LabelColumn
from voronoid_client.connection import Connection
from voronoid_client.requests import Outgoing, rows_a_part
from voronoid_proto.errors import DeadlineExceeded, ModelDamaged, ModelNotFound

Send = Callable[[Any, Any, Any], Awaitable[Answers]]
"""Checks and sends vectors, labels and ids."""


class _Caller(NamedTuple):
    row: bytes  # a copy: a caller that gives up may reuse its array
    label: Label | None
    id: str | None
    outcome: Any  # a future of its answers or its error


class Batcher:
    """Calls that can share a request are in one lane. A lane has one call under way, and the rest wait for the next.

    A caller that finds its lane empty sends for itself. Those that wait are served beside all callers, so that none
    depends on another that may be cancelled.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lanes: dict[Hashable, deque[_Caller]] = {}  # only those with a call under way
        self._alone: dict[Hashable, object] = {}  # the callers that are sending for themselves
        self._guard = threading.Lock()

    def join(self, lane: Hashable, batch: Outgoing) -> Any:
        """Return what to wait on. None means that the caller is alone: it sends, and then calls `leave`."""
        with self._guard:
            waiting = self._lanes.get(lane)
            # Ctrl-C can strike between here and `leave`. That thread must not then wait for itself.
            if waiting is None or (lane in self._alone and self._alone[lane] == self._connection.caller()):
                self._alone[lane] = self._connection.caller()
                self._lanes.setdefault(lane, deque())
                return None
            outcome = self._connection.future()
            waiting.append(_Caller(*batch.only_row(), outcome))
            return outcome

    async def wait(self, outcome: Any) -> Answers:
        try:
            answers: Answers | Exception = await self._connection.result(outcome)
        except TimeoutError:
            raise DeadlineExceeded("the timeout passed") from None
        if isinstance(answers, Exception):
            raise answers
        return answers

    def leave(self, lane: Hashable, send: Send) -> None:
        if self._stays_open(lane):
            self._connection.spawn(self._serve(lane, send))

    def _stays_open(self, lane: Hashable) -> bool:
        with self._guard:
            if not self._lanes[lane]:
                del self._lanes[lane]
            self._alone.pop(lane, None)
            return lane in self._lanes

    async def _serve(self, lane: Hashable, send: Send) -> None:
        waiting, callers = self._lanes[lane], []
        try:
            while True:
                most = rows_a_part(len(waiting[0].row) // 4)
                callers = [waiting.popleft() for _ in range(min(len(waiting), most))]
                await _send_together(callers, send)
                await self._connection.sleep(0)  # callers that were just answered may have their next vector ready
                if not self._stays_open(lane):
                    return
        except asyncio.CancelledError:
            _settle([*callers, *self._lanes.pop(lane)], itertools.repeat(self._connection.cut_off()))
            raise


async def _send_together(callers: list[_Caller], send: Send) -> None:
    callers = [caller for caller in callers if not caller.outcome.done()]
    if not callers:
        return
    rows, labels, ids, _ = zip(*callers, strict=True)
    x = np.frombuffer(b"".join(rows), np.float32).reshape(len(rows), -1)
    try:
        answers = await send(x, None if labels.count(None) == len(x) else labels, None if ids[0] is None else ids)
    except Exception as error:
        if len(callers) > 1 and isinstance(error, InvalidInput) and not isinstance(error, ModelNotFound | ModelDamaged):
            # A refused batch changed nothing, so halving it finds whose fault that was.
            await _send_together(callers[: len(callers) // 2], send)
            await _send_together(callers[len(callers) // 2 :], send)
        else:
            _settle(callers, map(copy.copy, itertools.repeat(error)))  # a shared one would gather every traceback
    else:
        _settle(callers, _rows_of(answers))


def _rows_of(answers: Answers) -> Iterator[Answers]:
    label, repeated = answers.coded_label, itertools.repeat(answers.repeated)
    arrays = answers.winner, answers.runner_up, answers.activation, answers.novelty, answers.novel, answers.confidence
    labels = map(LabelColumn, itertools.repeat(label.table), label.codes[:, None])
    return map(Answers, *(array[:, None] for array in arrays), labels, repeated, strict=False)


def _settle(callers: list[_Caller], outcomes: Iterator[Answers | Exception]) -> None:
    for caller, outcome in zip(callers, outcomes, strict=False):
        try:
            caller.outcome.set_result(outcome)
        except asyncio.InvalidStateError:  # it has stopped waiting
            continue
