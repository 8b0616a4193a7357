"""Limits of the protocol, as the .proto files state them."""

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_BATCH_ROWS = 2**20
MAX_PLAIN_ROWS = 2**16  # sent as `values`; their answers spell out each label, which may take 1 KiB
MAX_BATCHES = 1024  # in one message of a stream
MAX_NAME_LENGTH = 128
MAX_NAMED_SNAPSHOTS = 64  # of one model

CHUNK_BYTES = 2**20
"""What large things are cut into: well under gRPC's default limit of 4 MiB, which other clients may keep."""
