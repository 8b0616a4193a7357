"""A real PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "secret-of-the-database"
# Debian keeps these off the path.
_INITDB = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
MISSING = None if _INITDB else "PostgreSQL is not installed (on Debian: apt-get install postgresql)"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        self.port = free_port()
        self._folder = folder
        self._as_user = []
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # it refuses to run as root. `user=` would fork, which gRPC's threads may not survive.
            self._as_user = ["setpriv", "--reuid=nobody"]
            shutil.chown(folder, "nobody")
        self._run("initdb", "--no-sync", "-Uvoronoid", "-EUTF8", "--locale=C", "-Ascram-sha-256", "--pwfile=password")

    def _run(self, program, *arguments, check=True):
        command = [Path(_INITDB).resolve().with_name(program), "-D", self._folder / "data", *arguments]
        done = subprocess.run([*self._as_user, *command], cwd=self._folder, stdout=subprocess.DEVNULL)
        assert not (check and done.returncode), [log.read_text()[-2000:] for log in self._folder.glob("log")]

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "start", "--timeout=300", "--log=log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)

    def new_store(self):
        """The address of an empty schema."""
        schema, database = f"s{uuid.uuid4().hex}", f"postgresql://voronoid:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        query(database, f"CREATE SCHEMA {schema}")
        return f"{database}?options=-csearch_path%3D{schema}"


def query(store, statement, *values):
    with psycopg.connect(store) as connection:
        cursor = connection.execute(statement.replace("?", "%s"), values or None)
        return cursor.fetchall() if cursor.description else []


@contextmanager
def running_postgres():
    assert not MISSING, MISSING
    with tempfile.TemporaryDirectory(prefix="voronoid-postgres-") as folder:
        server = Postgres(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.crash()
