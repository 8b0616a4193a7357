"""A client for the Voronoid service, with the library's verbs, results and errors. It does not load Numba."""

from voronoid import InvalidInput
from voronoid_client.client import Client
from voronoid_client.remote import RemoteModel
from voronoid_client.snapshots import Snapshot
from voronoid_client.streaming import Acknowledged, AnswerStream
from voronoid_client.watching import EventStream
from voronoid_proto.errors import (
    DeadlineExceeded,
    LimitReached,
    ModelDamaged,
    ModelExists,
    ModelNotFound,
    PermissionDenied,
    ServiceError,
    StoreFailing,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "Acknowledged",
    "AnswerStream",
    "Client",
    "DeadlineExceeded",
    "EventStream",
    "InvalidInput",
    "LimitReached",
    "ModelDamaged",
    "ModelExists",
    "ModelNotFound",
    "PermissionDenied",
    "RemoteModel",
    "ServiceError",
    "Snapshot",
    "StoreFailing",
    "Unauthenticated",
    "Unavailable",
]
