"""Waits out a break in the connection, for calls that are safe to make again."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import Any

from voronoid_client.connection import Connection
from voronoid_proto.errors import DeadlineExceeded, LimitReached, Unavailable
from voronoid_proto.v1.models_pb2 import GetModelRequest

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_LONGEST_PROBE = 2.0


class Retries:
    """For one use of a verb. Patience runs from a break, and is renewed only by an answer."""

    def __init__(self, connection: Connection, model: str, patience: float, deadline: float = math.inf) -> None:
        self.connection = connection
        self.deadline = deadline
        self.patience = patience
        self.model = model
        self.answered()

    def answered(self) -> None:
        self.in_doubt = False
        """Whether a call was cut off, with no answer since."""
        self._pause = _FIRST_PAUSE
        self._broke_at: float | None = None

    def owe_nothing(self) -> None:
        """The server is back, and no answer is due that could renew the patience."""
        self._broke_at = None

    async def call(self, request: Any) -> Any:
        while True:
            try:
                response = await self.connection.call(request, self.deadline)
            except (Unavailable, LimitReached) as error:
                await self.wait_out(error)
            else:
                self.answered()
                return response

    async def wait_out(self, error: Exception, needless: Callable[[], bool] = lambda: False) -> None:
        """Return once the server answers again, or that has become needless. Raise if the error is there to stay."""
        # After a break, the broken call may still count against a limit.
        if not (isinstance(error, Unavailable) or (isinstance(error, LimitReached) and self.in_doubt)):
            raise error
        self.in_doubt = True
        self._broke_at = self._broke_at or time.monotonic()
        end = min(self._broke_at + self.patience, self.deadline)
        while (left := end - time.monotonic()) > 0:
            await self.connection.sleep(min(self._pause, left))
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            if needless():
                return
            # The call itself could hang on a server that does not answer, so a short one goes first.
            with contextlib.suppress(Unavailable, DeadlineExceeded, LimitReached):
                probe = GetModelRequest(name=self.model)
                await self.connection.call(probe, min(end, time.monotonic() + _LONGEST_PROBE))
                return
        if end == self.deadline:
            raise DeadlineExceeded(f"the timeout passed; {error}") from None
        if self.patience:
            raise Unavailable(f"{error}; gave up after {self.patience:g} s") from None
        raise error
