"""A store without a server around it, and ways to look at a data folder."""

import asyncio
import os
import shutil
import signal
import sqlite3
import threading
import uuid
from contextlib import asynccontextmanager, closing, contextmanager

from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from prometheus_client import CollectorRegistry
from typer.testing import CliRunner

from tests.postgres import query
from tests.service.support import PATIENCE, learn_request
from voronoid import Model
from voronoid_cli.main import app
from voronoid_proto.v1.vectors_pb2 import RequestId
from voronoid_service.registry import Registry
from voronoid_service.store import folder, places
from voronoid_service.store.committer import Committer
from voronoid_service.store.tables import DatabaseError

IN_POSTGRES = {}
"""The data folders that stand for a store in PostgreSQL, and its address."""


def new_model():
    return Model("kohonen", dim=8, neurons=4)


def numbered(x, sequence, writer="w", **fields):
    return learn_request(x, request_id=RequestId(writer=writer, sequence=sequence), **fields)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def is_serving(channel, service=""):
    return HealthStub(channel).Check(HealthCheckRequest(service=service)).status == HealthCheckResponse.SERVING


def _changes(connection):
    if isinstance(connection, sqlite3.Connection):
        return connection.total_changes
    return connection.execute("SELECT pg_current_xact_id_if_assigned() IS NOT NULL").fetchone()[0]


class Disk:
    """A real database, whose commits a test can hold up or fail."""

    def __init__(self):
        self.database = None
        self.write_fails = self.read_fails = lambda: False
        self.may_commit, self.committing = threading.Event(), threading.Event()
        self.may_commit.set()
        self.commits = 0

    @contextmanager
    def transaction(self):
        with self.database.transaction() as connection:
            before = _changes(connection)
            yield connection
            if wrote := _changes(connection) > before:
                self.committing.set()
                assert self.may_commit.wait(PATIENCE)
            if self.write_fails() if wrote else self.read_fails():
                raise DatabaseError("disk I/O error")
            self.commits += wrote

    @asynccontextmanager
    async def held_during(self, call):
        """Begin the call, and keep the commit that it causes from ending until the block does."""
        self.may_commit.clear()
        self.committing.clear()
        try:
            task = asyncio.ensure_future(call)
            assert await asyncio.to_thread(self.committing.wait, PATIENCE)
            yield task
        finally:
            self.may_commit.set()


@asynccontextmanager
async def serving(path, retention=None, disk=None):
    with places.opened(IN_POSTGRES.get(path, path)) as database:
        if disk:
            disk.database = database
        with closing(Committer(disk or database, CollectorRegistry())) as store:
            registry = Registry(store, retention)
            try:
                await registry.load()
                async with asyncio.timeout(PATIENCE):
                    yield registry
            finally:
                assert await registry.close(PATIENCE)


def play(path, scenario, **options):
    """Start on this folder, run a coroutine function that takes the registry, and stop."""

    async def main():
        async with serving(path, **options) as registry:
            return await scenario(registry)

    return asyncio.run(main())


def loaded(path):
    """The registry of a server that has started on this folder."""
    return play(path, lambda registry: asyncio.sleep(0, registry))


def crash_image(server, source, target):
    """Copy the folder as kill -9 would leave it now, and spare the next test the start of a server."""
    server.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(server.process.pid, os.WUNTRACED)
        return (_copy_schema if source in IN_POSTGRES else shutil.copytree)(source, target)
    finally:
        server.process.send_signal(signal.SIGCONT)


def _copy_schema(source, target):
    old = IN_POSTGRES[source].rpartition("%3D")[2]
    new = f"s{uuid.uuid4().hex}"
    sql(source, f"CREATE SCHEMA {new}")
    IN_POSTGRES[target] = IN_POSTGRES[source].replace(old, new)
    places.connect(IN_POSTGRES[target]).close()
    sql(target, f"WITH s AS (INSERT INTO states TABLE {old}.states) INSERT INTO pages TABLE {old}.pages")
    return target


def sql(path, statement, *values):
    if path in IN_POSTGRES:
        return query(IN_POSTGRES[path], statement, *values)
    with closing(sqlite3.connect(path / folder.STORE_FILE)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def damage(path, model, snapshot=""):
    sql(
        path,
        """UPDATE pages SET data = zeroblob(length(data))
        WHERE name = 'pending_ids' AND state = (SELECT id FROM states WHERE model = ? AND snapshot = ?)""",
        model,
        snapshot,
    )
