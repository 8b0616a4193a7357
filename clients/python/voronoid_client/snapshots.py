"""Snapshots, and the calls on them that work for a damaged model too."""

from dataclasses import dataclass
from datetime import UTC, datetime

from voronoid import Settings
from voronoid_client.connection import Connection
from voronoid_client.requests import as_name
from voronoid_proto import reports
from voronoid_proto.v1 import snapshots_pb2 as pb


@dataclass(frozen=True)
class Snapshot:
    """A copy of a model's whole state, in the server's store."""

    name: str
    automatic: bool
    """Whether the server took it, and will drop it in its turn."""
    time: datetime
    revision: int
    learned: int
    """How many vectors the model had learned by then."""


def read(message: pb.Snapshot) -> Snapshot:
    return Snapshot(message.name, message.automatic, message.time.ToDatetime(UTC), message.revision, message.learned)


async def list_all(connection: Connection, model: str) -> list[Snapshot]:
    response = await connection.call(pb.ListSnapshotsRequest(model=as_name(model)))
    return list(map(read, response.snapshots))


async def roll_back(connection: Connection, model: str, snapshot: str) -> Settings:
    response = await connection.call(pb.RollbackRequest(model=as_name(model), name=as_name(snapshot, "snapshot")))
    return reports.read_settings(response.model.settings)
