"""Opens a store where it is: in a data folder, or in PostgreSQL."""

from contextlib import AbstractContextManager, closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from voronoid import InvalidInput
from voronoid_service.store import folder
from voronoid_service.store.tables import Database

if TYPE_CHECKING:
    from voronoid_service.store.postgres import Postgres

Place = Path | str
"""A data folder, or a postgresql:// address."""


def connect(address: str, *, shared: bool = False, session: str | None = None) -> Postgres:
    if find_spec("psycopg") is None:
        raise InvalidInput("a store in PostgreSQL needs the postgres extra; run: pip install 'voronoid[postgres]'")
    from voronoid_service.store.postgres import Postgres

    return Postgres(address, shared=shared, session=session)


def opened(place: Place) -> AbstractContextManager[Database]:
    """Keep other servers out of the store, which is made if need be."""
    return folder.opened(place) if isinstance(place, Path) else closing(connect(place))
