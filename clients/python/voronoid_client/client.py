"""`Client`: a connection to one server, and the models on it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Self

from voronoid import InvalidInput, ModelInfo
from voronoid.atomic import PathLike
from voronoid.columns import text_fault
from voronoid.defaults import resolve
from voronoid.errors import quoted
from voronoid_client.connection import Connection
from voronoid_client.credentials import tls_credentials, token_metadata
from voronoid_client.remote import RemoteModel
from voronoid_client.snapshots import Snapshot, read_snapshot
from voronoid_proto import codec, reports
from voronoid_proto.limits import CHUNK_BYTES, MAX_MESSAGE_BYTES
from voronoid_proto.v1 import models_pb2 as pb
from voronoid_proto.v1 import snapshots_pb2


def _text(name: Any) -> str:
    fault = text_fault(name) if isinstance(name, str) else "is not text"
    if fault:
        raise InvalidInput(f"the model's name {quoted(name)} {fault}")
    return str(name)


class Client:
    """Connects on first use, and can be shared between threads.

    `timeout` is the most seconds that any call but `stream` and `watch` may take; by default there is no limit.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        token: str | None = None,
        tls: bool = False,
        ca: PathLike | None = None,
        cert: PathLike | None = None,
        key: PathLike | None = None,
        timeout: float | None = None,
        patience: float = 60,
    ) -> None:
        self._connection = Connection(
            address, timeout, patience, token_metadata(token), tls_credentials(tls, ca, cert, key)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.channel.close()

    def create(self, name: str, kind: str, **settings: Any) -> RemoteModel:
        """Make a model, with the arguments of `voronoid.Model`."""
        resolved, start = resolve(kind, settings)
        given = reports.settings_message(resolved, only={"kind": kind, **settings})
        request = pb.CreateModelRequest(name=_text(name), settings=given)
        if start:
            if start.weights.nbytes >= MAX_MESSAGE_BYTES:
                raise InvalidInput(f"weights must be under {MAX_MESSAGE_BYTES >> 20} MiB; save a Model and upload it")
            codec.put_vectors(request.weights, start.weights)
            if start.labels is not None:
                codec.put_labels(request.weight_labels, start.labels)
        return self._handle(self._connection.call(self._connection.models.CreateModel, request).model)

    def model(self, name: str) -> RemoteModel:
        """An existing model."""
        request = pb.GetModelRequest(name=_text(name))
        return self._handle(self._connection.call(self._connection.models.GetModel, request).model)

    def models(self) -> dict[str, ModelInfo]:
        """Every model, by name."""
        found: dict[str, ModelInfo] = {}
        request = pb.ListModelsRequest()
        while True:
            page = self._connection.call(self._connection.models.ListModels, request)
            found.update((model.name, reports.read_info(model)) for model in page.models)
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def damaged(self) -> list[str]:
        """The names of stored models that the server cannot read. Roll them back or delete them."""
        return list(
            self._connection.call(self._connection.models.ListModels, pb.ListModelsRequest(page_size=1)).damaged
        )

    def snapshots(self, name: str) -> list[Snapshot]:
        """The snapshots of a model, damaged or not, oldest first."""
        request = snapshots_pb2.ListSnapshotsRequest(model=_text(name))
        return list(
            map(read_snapshot, self._connection.call(self._connection.snapshots.ListSnapshots, request).snapshots)
        )

    def rollback(self, name: str, snapshot: str) -> RemoteModel:
        """Put a model, damaged or not, back to a snapshot."""
        request = snapshots_pb2.RollbackRequest(model=_text(name), name=_text(snapshot))
        return self._handle(self._connection.call(self._connection.snapshots.Rollback, request).model)

    def delete(self, name: str) -> None:
        self._connection.call(self._connection.models.DeleteModel, pb.DeleteModelRequest(name=_text(name)))

    def upload(self, name: str, source: PathLike | BinaryIO, *, replace: bool = False) -> RemoteModel:
        """Serve a model file. With `replace`, it takes the place of any model of that name."""
        # Read first: gRPC would hide an error raised while it sends.
        data = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else source.read()
        header = pb.UploadModelRequest.Header(name=_text(name), size=len(data), replace=replace)

        def requests() -> Iterator[pb.UploadModelRequest]:
            yield pb.UploadModelRequest(header=header)
            for start in range(0, len(data), CHUNK_BYTES):
                yield pb.UploadModelRequest(chunk=data[start : start + CHUNK_BYTES])

        return self._handle(self._connection.call(self._connection.models.UploadModel, requests()).model)

    def _handle(self, model: pb.ModelInfo) -> RemoteModel:
        return RemoteModel(self._connection, model.name, reports.read_settings(model.settings))
