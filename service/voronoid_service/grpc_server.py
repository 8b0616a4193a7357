"""The gRPC port: its services and its options."""

from collections.abc import AsyncIterator
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection, reflection_pb2

from voronoid_proto import inference
from voronoid_proto.limits import MAX_MESSAGE_BYTES
from voronoid_proto.v1 import live_pb2, models_pb2, monitoring_pb2, snapshots_pb2, vectors_pb2
from voronoid_service.addresses import Address, StartError, listening_socket
from voronoid_service.health import Health
from voronoid_service.registry import Registry
from voronoid_service.rpc import Shared, bind
from voronoid_service.servicers.inference import InferenceServicer
from voronoid_service.servicers.live import LiveServicer
from voronoid_service.servicers.models import ModelServicer
from voronoid_service.servicers.monitoring import MonitoringServicer
from voronoid_service.servicers.snapshots import SnapshotServicer
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.tls import Tls

_SERVICERS = {
    models_pb2.DESCRIPTOR.services_by_name["ModelService"]: ModelServicer,
    vectors_pb2.DESCRIPTOR.services_by_name["VectorService"]: VectorServicer,
    monitoring_pb2.DESCRIPTOR.services_by_name["MonitoringService"]: MonitoringServicer,
    snapshots_pb2.DESCRIPTOR.services_by_name["SnapshotService"]: SnapshotServicer,
    live_pb2.DESCRIPTOR.services_by_name["LiveService"]: LiveServicer,
}
SERVICE_NAMES = [service.full_name for service in _SERVICERS]
_OPTIONS = [
    ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 60_000),  # frees the streams of callers that vanished
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
    # A burst of new streams should meet --max-streams and its message, not gRPC's silent shedding at 1,000.
    ("grpc.server.max_pending_requests", 100_000),
    ("grpc.server.max_pending_requests_hard_limit", 100_000),
]


class _Reflection:
    """The stock servicer in the shape that `bind` takes, so that it is guarded like any other."""

    def __init__(self) -> None:
        self._stock: Any = reflection.aio.ReflectionServicer(
            [*SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME]
        )

    def ServerReflectionInfo(self, requests: AsyncIterator[Any]) -> Any:
        return self._stock.ServerReflectionInfo(requests, None)


def make_servicers(registry: Registry, checks: Health) -> dict[Any, object]:
    """By the descriptors of their services."""
    servicers: dict[Any, object] = {service: servicer(registry) for service, servicer in _SERVICERS.items()}
    servicers[inference.SERVICE] = InferenceServicer(registry, checks)
    servicers[reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"]] = _Reflection()
    return servicers


def build(servicers: dict[Any, object], shared: Shared, checks: Health) -> grpc.aio.Server:
    server = grpc.aio.server(options=_OPTIONS)
    server.add_generic_rpc_handlers([bind(service, servicer, shared) for service, servicer in servicers.items()])
    server.add_generic_rpc_handlers([checks.handler()])  # the one service that is open to all
    return server


def listen(server: grpc.aio.Server, address: Address, tls: Tls | None) -> Address:
    listening_socket(address, "--listen").close()  # gRPC's own error does not give the cause
    try:
        port = server.add_secure_port(str(address), tls.for_grpc()) if tls else server.add_insecure_port(str(address))
    except RuntimeError:
        raise StartError(f"gRPC cannot listen on {address}. Choose another address with --listen.") from None
    return address._replace(port=port)
