"""The channel to a server, and its errors as ours."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc

from voronoid_proto.errors import error_for
from voronoid_proto.v1 import models_pb2_grpc, monitoring_pb2_grpc, snapshots_pb2_grpc, vectors_pb2_grpc

_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # the size of a reply follows from what was asked
    ("grpc.keepalive_time_ms", 30_000),  # so that a call on a server that vanished ends
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.enable_http_proxy", 0),  # a proxy set for the web should not be handed the vectors
    ("grpc.use_local_subchannel_pool", 1),  # a new client does not inherit an old one's failures
]


class Connection:
    def __init__(self, address: str, timeout: float | None, patience: float, metadata: Any, tls: Any) -> None:
        self.address = address
        self.timeout = timeout
        self.patience = patience
        self.metadata = metadata
        self.channel = grpc.secure_channel(address, tls, _OPTIONS) if tls else grpc.insecure_channel(address, _OPTIONS)
        self.snapshots = snapshots_pb2_grpc.SnapshotServiceStub(self.channel)
        self.models = models_pb2_grpc.ModelServiceStub(self.channel)
        self.vectors = vectors_pb2_grpc.VectorServiceStub(self.channel)
        self.monitoring = monitoring_pb2_grpc.MonitoringServiceStub(self.channel)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            message = error.details() or ""
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                message = f"the server at {self.address} is unavailable: {message}"
            raise error_for(error.code(), message) from None

    def call(self, method: Any, request: Any) -> Any:
        with self.translating_errors():
            return method(request, metadata=self.metadata, timeout=self.timeout)

    def call_each(self, method: Any, requests: Iterable[Any]) -> list[Any]:
        """The parts of one call, in turn. They share its timeout."""
        deadline = None if self.timeout is None else time.monotonic() + self.timeout
        with self.translating_errors():
            return [
                method(request, metadata=self.metadata, timeout=deadline and deadline - time.monotonic())
                for request in requests
            ]

    def receive(self, method: Any, request: Any) -> Iterator[Any]:
        with self.translating_errors():
            yield from method(request, metadata=self.metadata, timeout=self.timeout)
