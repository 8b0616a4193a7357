"""`Client` and `AsyncClient`: a connection to one server, and the models on it."""

from typing import Self

from voronoid.atomic import PathLike
from voronoid_client.aio import AsyncConnection
from voronoid_client.blocking import BlockingConnection, blocking
from voronoid_client.client_verbs import ClientVerbs
from voronoid_client.credentials import tls_credentials, token_metadata
from voronoid_client.remote import AsyncRemoteModel, RemoteModel

_Verbs = ClientVerbs[RemoteModel]


class Client:
    """Connects on first use, and can be shared between threads.

    `token` is by default the environment's VORONOID_TOKEN. `ca`, `cert` and `key` are PEM files, and imply `tls`.
    `timeout` is the most seconds that any call but `stream` and `watch` may take; by default there is no limit.
    `patience` is how many seconds `learn`, `feedback`, `stream` and `watch` go on trying after a break.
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
        access = token_metadata(token), tls_credentials(tls, ca, cert, key)
        self._verbs = _Verbs(BlockingConnection(address, *access, timeout, patience), RemoteModel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    close = blocking(_Verbs.close)
    create = blocking(_Verbs.create)
    model = blocking(_Verbs.model)
    models = blocking(_Verbs.models)
    damaged = blocking(_Verbs.damaged)
    snapshots = blocking(_Verbs.snapshots)
    rollback = blocking(_Verbs.rollback)
    delete = blocking(_Verbs.delete)
    upload = blocking(_Verbs.upload)


class AsyncClient(ClientVerbs[AsyncRemoteModel]):
    """As `Client`, with verbs to await. The tasks of one event loop can share it."""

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
        access = token_metadata(token), tls_credentials(tls, ca, cert, key)
        super().__init__(AsyncConnection(address, *access, timeout, patience), AsyncRemoteModel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
