"""A store in one SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from voronoid import InvalidInput
from voronoid.atomic import replacing
from voronoid_service.store import tables
from voronoid_service.store.tables import DatabaseError, Transaction

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # in WAL mode, anything less leaves commits unsynced
    "fullfsync = ON",  # macOS needs this to reach the disk
    "secure_delete = FAST",  # some builds would write every replaced page twice
    f"journal_size_limit = {64 * 2**20}",
)


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        raise DatabaseError(str(error), damaged) from error
    except UnicodeDecodeError as error:  # SQLite's message quotes the damaged schema
        raise DatabaseError("its schema is malformed", damaged=True) from error


def check_no_leftovers(path: Path) -> None:
    """SQLite would replay an earlier store's log into a new one."""
    log = path.with_name(f"{path.name}-wal")
    if log.exists() and not path.exists():
        raise InvalidInput(f"{log} is left from a store that is missing; put {path.name} back, or move that file too")


def create(path: Path) -> None:
    """The file appears whole, so one that is empty or lacks its tables is known to be damaged."""
    check_no_leftovers(path)
    with closing(sqlite3.connect(":memory:")) as blank, replacing(path) as file:
        Path(file.name).chmod(0o600)
        tables.create(blank, blob="BLOB")
        blank.commit()
        file.write(blank.serialize())


class Sqlite:
    """One connection, for one thread at a time."""

    def __init__(self, path: Path, *, serving: bool = True) -> None:
        """Only a server changes the journal mode, so that a backup stays one file."""
        address = f"{path.resolve().as_uri()}?mode=rw"  # never creates it
        try:
            with _translating_errors():
                self._connection = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(serving)
            except BaseException:
                self.close()
                raise
        except (DatabaseError, InvalidInput) as error:
            raise InvalidInput(f"cannot open {path}: {error}") from None

    def _prepare(self, serving: bool) -> None:
        with self.transaction() as transaction:  # before anything is written to a file that may not be ours
            if not transaction.execute("SELECT 1 FROM sqlite_master WHERE name = 'voronoid_store'").fetchall():
                raise InvalidInput("it is damaged, or is not a Voronoid store")
            tables.check_version(transaction)
        if serving:
            self.check_listing()
            with _translating_errors():
                for pragma in _PRAGMAS:
                    self._connection.execute(f"PRAGMA {pragma}")

    def check_listing(self) -> None:
        with self.transaction() as transaction:  # this compares the table with its indexes
            if transaction.execute("PRAGMA integrity_check(states)").fetchall() != [("ok",)]:
                raise DatabaseError("its list of models is damaged", damaged=True)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """What it wrote is on the disk when the block ends."""
        with _translating_errors(), self._connection:
            self._connection.execute("BEGIN")
            yield self._connection

    def close(self) -> None:
        self._connection.close()
