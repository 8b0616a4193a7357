"""What the client and a cluster's workers both need in order to make calls."""

from typing import Any

import grpc

OWNER, WORKERS = "voronoid-owner", "voronoid-workers"
"""Trailing metadata from a cluster: the address of the model's owner, and those of some workers, between spaces."""

OPTIONS: dict[str, Any] = {
    "grpc.max_receive_message_length": -1,  # the size of a reply follows from what was asked
    "grpc.keepalive_time_ms": 10_000,  # so that a call on a server that vanished ends
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.http2.ping_timeout_ms": 20_000,
    "grpc.http2.max_pings_without_data": 0,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.enable_http_proxy": 0,  # a proxy set for the web should not be handed the vectors
    "grpc.use_local_subchannel_pool": 1,  # a new client does not inherit an old one's failures
}
WITHIN_A_CLUSTER: dict[str, Any] = {  # a silent worker is given up on about when its lease runs out
    "grpc.keepalive_time_ms": 6_000,
    "grpc.keepalive_timeout_ms": 8_000,
    "grpc.http2.ping_timeout_ms": 8_000,
}
BREAKS = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.UNKNOWN)
"""A call that is cut off may end with any of these, depending on the moment."""


def was_never_sent(error: grpc.RpcError) -> bool:
    """gRPC says so only in words."""
    unconnected = (error.details() or "").startswith("failed to connect to all addresses")
    return unconnected and error.code() is grpc.StatusCode.UNAVAILABLE


class _KeepsStatus:
    def __init__(self, call: Any) -> None:
        self._call = call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._call, name)

    def set_internal_error(self, _: str) -> None:
        pass


def keep_status(call: Any) -> None:
    """When a write meets the end of its call, grpc.aio replaces the call's status with INTERNAL. This stops that.

    The status is what tells a refusal from a break: https://github.com/grpc/grpc/issues/36066.
    """
    call._cython_call = _KeepsStatus(call._cython_call)
