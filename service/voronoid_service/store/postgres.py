"""A store in PostgreSQL: connecting to it, and keeping out those who must not write to it."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from voronoid import InvalidInput
from voronoid_service.store import tables
from voronoid_service.store.tables import ConnectionLost, DatabaseError, Transaction

_OLDEST_RELEASE = 14
_CREATION_LOCK = int.from_bytes(b"voronoid")
# The address may set these otherwise. Without them, a database that vanished would be waited for for many minutes.
_PATIENCE = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 5, "keepalives_interval": 5}
_SESSION = """
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 5; SET tcp_user_timeout = 15000;
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_OWN_TABLES = """
    ALTER TABLE pages ALTER data SET STORAGE EXTERNAL;  -- compressing weights is slow, and saves nothing
    CREATE SEQUENCE ownership;
    CREATE TABLE holder (number BIGINT NOT NULL);
    INSERT INTO holder VALUES (0);
    CREATE TABLE workers (
        id BIGINT PRIMARY KEY, name TEXT NOT NULL, grpc TEXT NOT NULL, http TEXT NOT NULL, key TEXT NOT NULL,
        draining BOOLEAN NOT NULL, session TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL
    );
    CREATE TABLE leases (
        model TEXT COLLATE "C" PRIMARY KEY, worker BIGINT REFERENCES workers ON DELETE SET NULL, number BIGINT
    );
    CREATE INDEX ON leases (worker)
"""


def _parameters(address: str) -> dict[str, Any]:
    """No message may quote the address, or what libpq says of a malformed one: either may hold the password."""
    with suppress(psycopg.Error, UnicodeError):
        parameters = conninfo_to_dict(address)
        # With a bare @ or / in it, part of a password is taken for the host, the port or the database.
        misread = any("@" in str(parameters.get(name, "")) for name in ("host", "port", "dbname"))
        ports = str(parameters.get("port", "")).replace(",", "")
        if address.startswith(("postgresql://", "postgres://")) and not misread and (not ports or ports.isdecimal()):
            return parameters
    raise InvalidInput(
        "the store's address is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
        " In a password, write @ as %40, / as %2F and % as %25."
    )


class _Statements:
    """Takes SQL with SQLite's placeholders."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Any:
        return self._connection.execute(sql.replace("?", "%s"), parameters or None, binary=bool(parameters))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> None:
        self._connection.cursor().executemany(sql.replace("?", "%s"), rows)


class Postgres:
    """One connection, for one thread at a time. It is made again when it has been lost.

    A lone server holds the store by a lock on that connection, so nothing that it commits can follow its successor.
    The workers of a cluster share the lock, and are fenced model by model.
    """

    def __init__(self, address: str, *, shared: bool = False, session: str | None = None) -> None:
        """`session` is the connection's name in `pg_stat_activity`, which no other may have."""
        self.session = session or f"voronoid-{secrets.token_hex(8)}"
        self._parameters: dict[str, Any] = _PATIENCE | _parameters(address)
        self._parameters |= {"application_name": self.session, "client_encoding": "UTF8"}
        self._shared = shared
        self._number: int | None = None  # which holder of the store this is
        self._connection: psycopg.Connection[Any] | None = None
        try:
            self._connect()
        except (DatabaseError, InvalidInput) as error:
            raise InvalidInput(f"cannot open {self}: {error}") from None

    def __str__(self) -> str:
        name = self._parameters.get("dbname") or os.environ.get("PGDATABASE")
        return f"the PostgreSQL database {name}" if name else "the PostgreSQL database"

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            self._connection = psycopg.connect(autocommit=True, **self._parameters)
            self._prepare(_Statements(self._connection), self._connection.info)
        except (psycopg.Error, UnicodeError) as error:
            self.close()
            raise ConnectionLost(_cause(error)) from None
        except BaseException:
            self.close()
            raise
        return self._connection

    def _prepare(self, work: Transaction, server: psycopg.ConnectionInfo) -> None:
        work.execute(_SESSION)
        if self._number is None:
            _check_server(server)
            _create_if_missing(work)
            tables.check_version(work)
        # An earlier connection may linger with a commit under way, which must not land after the model is read back.
        (gone,) = work.execute(
            """SELECT bool_and(pg_terminate_backend(pid, 5000)) FROM pg_stat_activity
            WHERE application_name = ? AND pid != pg_backend_pid()""",
            [self.session],
        ).fetchone()
        if gone is False:
            raise ConnectionLost("the earlier connection has not ended yet")
        self._hold(work)

    def _hold(self, work: Transaction) -> None:
        lock = "pg_advisory_lock_shared" if self._shared else "pg_advisory_lock"
        try:  # the wait is for the connection of a server that has just ended
            work.execute(f"SET LOCAL lock_timeout = '2s'; SELECT {lock}('voronoid_store'::regclass::oid::bigint)")
        except psycopg.errors.LockNotAvailable:
            others = "a server that is not part of the cluster" if self._shared else "another server, or a cluster,"
            raise DatabaseError(f"{others} is using it") from None
        if self._shared:
            work.execute("UPDATE holder SET number = 0 WHERE number != 0")  # a lone server that was cut off stays out
            self._number = 0
        elif self._number is None:
            work.execute("DELETE FROM leases; DELETE FROM workers")
            (self._number,) = work.execute("UPDATE holder SET number = nextval('ownership') RETURNING *").fetchone()
        elif work.execute("SELECT number FROM holder").fetchone() != (self._number,):
            raise DatabaseError("another server has used it since this one lost its connection; restart this one")

    def _begin(self) -> psycopg.Connection[Any]:
        if self._connection is not None:
            with suppress(psycopg.Error):  # it may have been lost while it was idle
                self._connection.execute("BEGIN")
                return self._connection
            self.close()
        connection = self._connect()
        connection.execute("BEGIN")
        return connection

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        committing = False
        try:
            connection = self._begin()
            try:
                yield _Statements(connection)
            except BaseException:
                with suppress(psycopg.Error):
                    connection.rollback()
                raise
            committing = True
            connection.commit()
        except psycopg.Error as error:
            if self._connection is None or self._connection.closed:
                raise ConnectionLost(_cause(error), in_doubt=committing) from None
            damaged = isinstance(error, psycopg.errors.DataCorrupted | psycopg.errors.IndexCorrupted)
            raise DatabaseError(_cause(error), damaged) from None

    def check_listing(self) -> None:
        """PostgreSQL checks its own pages as it reads them, if it was set up with data checksums."""

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _cause(error: Exception) -> str:
    """Later lines may quote the values of a row."""
    return str(error).partition("\n")[0]


def _check_server(server: psycopg.ConnectionInfo) -> None:
    if (release := server.server_version // 10_000) < _OLDEST_RELEASE:
        raise InvalidInput(f"it runs release {release}, and the store needs {_OLDEST_RELEASE} or later")
    if (encoding := server.parameter_status("server_encoding")) != "UTF8":
        raise InvalidInput(f"its encoding is {encoding}, and the store needs UTF8")


def _create_if_missing(work: Transaction) -> None:
    work.execute(f"BEGIN; SELECT pg_advisory_xact_lock({_CREATION_LOCK})")  # workers start together
    if not work.execute(
        "SELECT 1 FROM pg_tables WHERE (schemaname, tablename) = (current_schema, 'voronoid_store')"
    ).fetchall():
        tables.create(work, blob="BYTEA", text='TEXT COLLATE "C"')
        work.execute(_OWN_TABLES)
    work.execute("COMMIT")
