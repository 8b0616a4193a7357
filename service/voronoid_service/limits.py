"""The server's own limits. `docs/operations.md` lists them with those of the protocol and the library."""

from dataclasses import dataclass

from voronoid_proto.limits import MAX_BATCH_ROWS

MIB = 2**20

MAX_FIELDS = 2 * MAX_BATCH_ROWS + 2**17  # in a request: an id and a label for each row, and the rest
MAX_NESTED = 16_384  # messages within a request
MAX_PLAIN_BYTES = 65_536  # of a request that has no place for vectors, labels or a file
MAX_HEALTH_WATCHES = 256
MAX_HTTP_CONNECTIONS = 512
STALL_SECONDS = 60


@dataclass(frozen=True)
class Limits:
    """Those that flags set."""

    streams: int
    models: int
    queued: int  # bytes
    memory: int  # bytes


def in_mib(size: float) -> str:
    return f"{size / MIB:,.1f} MiB"
