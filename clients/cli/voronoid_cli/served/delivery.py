"""Keeps count of a file's rows on their way to a server, so that any ending can say how far they got."""

import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from voronoid_cli.files.reader import Reader, Rows
from voronoid_cli.terminal import counted, say
from voronoid_client import InvalidInput, LimitReached, PermissionDenied, Unauthenticated

_GRACE = 5.0  # seconds that the rows on their way get after an interruption
_REFUSALS = (InvalidInput, LimitReached, PermissionDenied, Unauthenticated)


class Delivery:
    """If its block ends early, it says how many rows were acknowledged."""

    def __init__(self, model: str, skip: int) -> None:
        self.acknowledged = 0
        self._model, self._skip = model, skip
        self._under_way: deque[Rows] = deque()
        self._reader: Reader | None = None
        self._stopped = False
        self._last_place = 0

    def batches(self, reader: Reader, blocks: Iterable[Rows], most_rows: int) -> Iterator[Rows]:
        """`most_rows` must fit one request, which the server takes whole or not at all."""
        self._reader, to_skip = reader, self._skip
        for rows in () if self._stopped else blocks:
            for start in range(to_skip, len(rows.x), most_rows):
                if self._stopped:
                    return
                self._under_way.append(batch := rows[start : start + most_rows])
                yield batch
            to_skip = max(0, to_skip - len(rows.x))
        if to_skip and not self._stopped:
            raise reader.table.source.fault(f"it has {counted(self._skip - to_skip, 'row')}, fewer than --skip")

    def acknowledge(self) -> Rows:
        """The oldest batch that was under way."""
        rows = self._under_way.popleft()
        self.acknowledged, self._last_place = self.acknowledged + len(rows.x), rows.places[-1]
        return rows

    def stop(self) -> None:
        """End the batches, even while they wait on a pipe."""
        self._stopped = True
        if self._reader:
            self._reader.stop()

    @contextmanager
    def putting_off_signals(self) -> Iterator[None]:
        """Ctrl-C and SIGTERM end the batches, and act once those under way are answered, so that none is in doubt.

        A second signal acts at once, and one is sent after `_GRACE`.
        """
        heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if callable(signal.getsignal(number))]
        received: list[int] = []
        timer = threading.Timer(_GRACE, lambda: os.kill(os.getpid(), received[0]))

        def restore() -> None:
            for number, handler in usual.items():
                signal.signal(number, handler)

        def put_off(number: int, _: object) -> None:
            restore()
            received.append(number)
            self.stop()
            timer.start()

        usual = {number: signal.getsignal(number) for number in heeded}
        try:
            for number in heeded:
                signal.signal(number, put_off)
            yield
        finally:
            restore()
            timer.cancel()
        if received:
            signal.raise_signal(received[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None or (isinstance(error, Exception) and not self._reader):
            return
        last = f"; the last was {self._reader.where(self._last_place)}" if self._reader and self.acknowledged else ""
        say(f"{self._model}: stopped with {counted(self.acknowledged, 'row')} acknowledged{last}")
        # The server takes nothing after a refused batch. But a refused call may follow one that a break cut off.
        refused = type(error) is InvalidInput or (isinstance(error, _REFUSALS) and not self.acknowledged)
        if self._under_way and not refused:
            doubtful = sum(len(rows.x) for rows in self._under_way.copy())
            say(f"  the server may also have taken up to {counted(doubtful, 'row')} after those")
        if self.acknowledged:
            say(f"  to go on with the same input, give --skip {self._skip + self.acknowledged}")
