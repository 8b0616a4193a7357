"""A client for the Voronoid service, with the library's verbs, results and errors. It does not load Numba."""

from voronoid import InvalidInput
from voronoid_client.client import AsyncClient, Client
from voronoid_client.exchange import Acknowledged
from voronoid_client.remote import AsyncRemoteModel, RemoteModel
from voronoid_client.snapshots import Snapshot
from voronoid_client.streaming import AnswerStream, AsyncAnswerStream
from voronoid_client.watching import AsyncEventStream, EventStream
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
    "AsyncAnswerStream",
    "AsyncClient",
    "AsyncEventStream",
    "AsyncRemoteModel",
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
