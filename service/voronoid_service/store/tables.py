"""What the store holds, in SQL that is not particular to one database. `docs/storage.md` describes it."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid.pages import Changes, Page
from voronoid_proto.errors import ModelNotFound

VERSION = 1
LIVE = ""
"""In place of a snapshot's name: the model as it is served."""
AUTOMATIC = "auto-"

_TABLES = (
    "voronoid_store (version BIGINT NOT NULL, probe {blob})",
    """states (
        id BIGINT PRIMARY KEY, model {text} NOT NULL, snapshot {text} NOT NULL, taken DOUBLE PRECISION NOT NULL,
        revision BIGINT NOT NULL, learned BIGINT NOT NULL, UNIQUE (model, snapshot)
    )""",
    """pages (
        state BIGINT NOT NULL, name {text} NOT NULL, number BIGINT NOT NULL, data {blob} NOT NULL,
        PRIMARY KEY (state, name, number)
    )""",
)
_HEAD = ""  # the name of its one page


class DatabaseError(Exception):
    def __init__(self, message: str, damaged: bool = False) -> None:
        super().__init__(message)
        self.damaged = damaged


class ConnectionLost(DatabaseError):
    def __init__(self, message: str, in_doubt: bool = False) -> None:
        super().__init__(message)
        self.in_doubt = in_doubt
        """Whether the transaction may have been committed all the same."""


class Transaction(Protocol):
    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Any: ...
    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class Database(Protocol):
    """Raises `DatabaseError`."""

    def transaction(self) -> AbstractContextManager[Transaction]: ...
    def check_listing(self) -> None:
        """That `states` has lost no row and changed no name, which no checksum of a model would show."""

    def close(self) -> None: ...


class State(NamedTuple):
    """A model as it is served, or a snapshot of it."""

    id: int
    model: str
    snapshot: str
    taken: float  # when it was last written, in seconds since 1970
    revision: int
    learned: int

    @property
    def automatic(self) -> bool:
        return self.snapshot.startswith(AUTOMATIC)


def new_id() -> int:
    return secrets.randbits(63)


def create(transaction: Transaction, blob: str, text: str = "TEXT") -> None:
    """`text` must sort by its bytes."""
    for table in _TABLES:
        transaction.execute(f"CREATE TABLE {table.format(blob=blob, text=text)}")
    transaction.execute("INSERT INTO voronoid_store (version) VALUES (?)", [VERSION])


def check_version(transaction: Transaction) -> None:
    (version,) = transaction.execute("SELECT max(version) FROM voronoid_store").fetchone()
    if version != VERSION:
        raise InvalidInput(f"it has store version {quoted(version)}, and this release reads {VERSION}")


def probe(transaction: Transaction, size: int) -> None:
    """Write so many bytes, to see whether there is room."""
    transaction.execute("UPDATE voronoid_store SET probe = ?", [secrets.token_bytes(size)])


def _checked[Row: (State, Page)](kind: type[Row], rows: list[Any]) -> list[Row]:
    types = tuple(kind.__annotations__.values())
    if any(tuple(map(type, row)) != types for row in rows):
        raise DatabaseError("a stored value has the wrong type", damaged=True)
    return [kind(*row) for row in rows]


def states(transaction: Transaction, model: str | None = None) -> list[State]:
    """Oldest first."""
    if model and "\0" in model:  # no name has one, and PostgreSQL would take it for a fault
        return []
    where, values = ("", []) if model is None else ("WHERE model = ?", [model])
    rows = transaction.execute(f"SELECT {', '.join(State._fields)} FROM states {where} ORDER BY taken", values)
    return _checked(State, rows.fetchall())


def _put(transaction: Transaction, state: State) -> None:
    transaction.execute(
        """INSERT INTO states VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)
        DO UPDATE SET taken = excluded.taken, revision = excluded.revision, learned = excluded.learned""",
        state,
    )


def check_present(transaction: Transaction, state: State) -> None:
    if not transaction.execute("SELECT 1 FROM states WHERE id = ?", [state.id]).fetchall():
        raise ModelNotFound(f"the model {quoted(state.model)} was deleted")


def rename(transaction: Transaction, state: State, snapshot: str) -> None:
    transaction.execute("UPDATE states SET snapshot = ? WHERE id = ?", [snapshot, state.id])


def write(transaction: Transaction, state: State, changes: Changes) -> None:
    _put(transaction, state)
    transaction.executemany(
        "INSERT INTO pages VALUES (?, ?, ?, ?) ON CONFLICT (state, name, number) DO UPDATE SET data = excluded.data",
        [(state.id, *page) for page in (Page(_HEAD, 0, changes.head), *changes.pages)],
    )
    for name, count in changes.shortened.items():
        transaction.execute("DELETE FROM pages WHERE state = ? AND name = ? AND number >= ?", [state.id, name, count])


def read(transaction: Transaction, state_id: int) -> tuple[bytes, list[Page]]:
    """The head, and the other pages in order."""
    rows = transaction.execute("SELECT name, number, data FROM pages WHERE state = ? ORDER BY name, number", [state_id])
    pages = _checked(Page, rows.fetchall())
    return (pages[0].data, pages[1:]) if pages else (b"", [])


def size(transaction: Transaction, state_id: int) -> int:
    (total,) = transaction.execute("SELECT sum(length(data)) FROM pages WHERE state = ?", [state_id]).fetchone()
    return int(total or 0)


def copy(transaction: Transaction, source_id: int, target: State) -> None:
    _put(transaction, target)
    sql = "INSERT INTO pages SELECT ?, name, number, data FROM pages WHERE state = ?"
    transaction.execute(sql, [target.id, source_id])


def delete(transaction: Transaction, doomed: Iterable[State]) -> None:
    for state in doomed:
        transaction.execute("DELETE FROM pages WHERE state = ?", [state.id])
        transaction.execute("DELETE FROM states WHERE id = ?", [state.id])
