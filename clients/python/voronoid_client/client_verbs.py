"""What can be done with the models of a server. Both clients run these coroutines."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from voronoid import InvalidInput, ModelInfo, Settings
from voronoid.atomic import PathLike
from voronoid.defaults import resolve
from voronoid_client import snapshots
from voronoid_client.batching import Batcher
from voronoid_client.connection import Connection
from voronoid_client.requests import as_name
from voronoid_client.snapshots import Snapshot
from voronoid_proto import codec, reports
from voronoid_proto.limits import CHUNK_BYTES, MAX_MESSAGE_BYTES
from voronoid_proto.v1 import models_pb2 as pb


class ClientVerbs[Handle]:
    def __init__(self, connection: Connection, handle: Callable[[Connection, Batcher, str, Settings], Handle]) -> None:
        self._connection = connection
        self._batcher = Batcher(connection)
        self._handle = handle

    async def close(self) -> None:
        """Calls, streams and watches that are under way end with `ServiceError`."""
        await self._connection.close()

    async def create(self, /, name: str, kind: str, **settings: Any) -> Handle:
        """Make a model, with the arguments of `voronoid.Model`."""
        resolved, start = resolve(kind, settings)
        given = reports.settings_message(resolved, only={"kind": kind, **settings})
        request = pb.CreateModelRequest(name=as_name(name), settings=given)
        if start:
            if start.weights.nbytes >= MAX_MESSAGE_BYTES:
                raise InvalidInput(f"weights must be under {MAX_MESSAGE_BYTES >> 20} MiB; save a Model and upload it")
            codec.put_vectors(request.weights, start.weights)
            if start.labels is not None:
                codec.put_labels(request.weight_labels, start.labels)
        return self._described(await self._connection.call(request))

    async def model(self, name: str) -> Handle:
        """An existing model."""
        return self._described(await self._connection.call(pb.GetModelRequest(name=as_name(name))))

    async def models(self) -> dict[str, ModelInfo]:
        """Every model that is served, by name."""
        found: dict[str, ModelInfo] = {}
        request = pb.ListModelsRequest()
        while True:
            page = await self._connection.call(request)
            found.update((model.name, reports.read_info(model)) for model in page.models)
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    async def damaged(self) -> list[str]:
        """The names of stored models that the server cannot read. Roll them back or delete them."""
        return list((await self._connection.call(pb.ListModelsRequest(page_size=1))).damaged)

    async def snapshots(self, name: str) -> list[Snapshot]:
        """The snapshots of a model, damaged or not, oldest first."""
        return await snapshots.list_all(self._connection, name)

    async def rollback(self, name: str, snapshot: str) -> Handle:
        """Put a model, damaged or not, back to a snapshot."""
        settings = await snapshots.roll_back(self._connection, name, snapshot)
        return self._handle(self._connection, self._batcher, name, settings)

    async def delete(self, name: str) -> None:
        """Delete a model, damaged or not, with its snapshots."""
        await self._connection.call(pb.DeleteModelRequest(name=as_name(name)))

    async def upload(self, name: str, source: PathLike | BinaryIO, *, replace: bool = False) -> Handle:
        """Serve a model file. With `replace`, it takes the place of any model of that name."""
        # Read first: gRPC would hide an error raised while it sends.
        read = Path(source).read_bytes if isinstance(source, str | os.PathLike) else source.read
        data = await self._connection.use_disk(read)
        header = pb.UploadModelRequest.Header(name=as_name(name), size=len(data), replace=replace)

        def requests() -> Iterator[pb.UploadModelRequest]:
            yield pb.UploadModelRequest(header=header)
            for start in range(0, len(data), CHUNK_BYTES):
                yield pb.UploadModelRequest(chunk=data[start : start + CHUNK_BYTES])

        return self._described(await self._connection.send_all(pb.UploadModelRequest, requests(), header.name))

    def _described(self, response: Any) -> Handle:
        model = response.model
        return self._handle(self._connection, self._batcher, model.name, reports.read_settings(model.settings))
