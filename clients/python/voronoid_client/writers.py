"""The names under which batches are numbered, so that a server can tell a repeat.

A model remembers a limited number of writers. So a process uses only as many as it has calls under way at once.
"""

import contextlib
import os
import uuid

from voronoid_proto.v1.vectors_pb2 import RequestId

_idle: dict[str, list[Writer]] = {}  # by address, so that no server learns the names that another is given


class Writer:
    """One call has it at a time."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._name = uuid.uuid4().hex
        self._process = os.getpid()
        self._sequence = 0
        self.acknowledged = 0

    @classmethod
    def take(cls, address: str) -> Writer:
        with contextlib.suppress(LookupError):
            while True:
                if (writer := _idle[address].pop())._process == os.getpid():  # a parent goes on using its own
                    return writer
        return cls(address)

    def number(self, request_id: RequestId) -> None:
        self._sequence += 1
        request_id.writer, request_id.sequence, request_id.acknowledged = self._name, self._sequence, self.acknowledged

    def release(self) -> None:
        """Only if the fate of all its batches is known. One still on its way could be overtaken by the next call's."""
        self.acknowledged = self._sequence
        _idle.setdefault(self._address, []).append(self)
