"""Receives a model file, and works out what loading it will take before anything is unpacked."""

import io
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from zipfile import ZipFile

from voronoid import InvalidInput, footprint, model_file
from voronoid_proto.v1.models_pb2 import UploadModelRequest
from voronoid_service.memory import Memory

UNPACKING = "unpacking the upload"

_ENTRY_MARK, _ENTRY_BYTES = b"PK\x01\x02", 1024  # of each member that a zip file lists, once the list is read
_COPIES = 3  # of each array: as it is read, in the model, and on its way to the store


async def receive(requests: AsyncIterator[UploadModelRequest], size: int, grow_to: Callable[[int], None]) -> io.BytesIO:
    """Only what has arrived is counted, so a header alone holds nothing."""
    file = io.BytesIO()
    async for request in requests:
        if request.HasField("header"):
            raise InvalidInput("an upload has only one header")
        if (received := file.tell() + len(chunk := request.chunk)) > size:
            raise InvalidInput(f"the upload is longer than the {size:,} bytes that its header gave")
        grow_to(received)
        file.write(chunk)
    if file.tell() < size:
        raise InvalidInput(f"the upload ended after {file.tell():,} of {size:,} bytes")
    return file


def loading_bytes(file: io.BytesIO, memory: Memory) -> int:
    """Each look at the file is dearer than the last, and is taken only if there is room so far."""

    @contextmanager
    def opened(size: int) -> Iterator[ZipFile]:
        with memory.claim(UNPACKING, kept=size), model_file.opened(file, "the model") as archive:
            yield archive

    with opened(_ENTRY_BYTES * file.getvalue().count(_ENTRY_MARK)) as archive:
        size = _COPIES * model_file.unpacked_size(archive)
    with opened(size) as archive:
        size += footprint.TEXT * model_file.count_values(archive)
    with opened(size) as archive:
        settings = model_file.settings_in(archive)
    memory.check_fits("once full, a model with the upload's settings", footprint.full(settings))
    return size + footprint.blank(settings)
