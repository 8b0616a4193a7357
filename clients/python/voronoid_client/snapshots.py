"""What the server tells of a snapshot."""

from dataclasses import dataclass
from datetime import UTC, datetime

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


def read_snapshot(message: pb.Snapshot) -> Snapshot:
    return Snapshot(message.name, message.automatic, message.time.ToDatetime(UTC), message.revision, message.learned)
