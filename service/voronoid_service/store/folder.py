"""The data folder: where it is, and who may use it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import filelock
import platformdirs

from voronoid import InvalidInput
from voronoid_service.store import sqlite
from voronoid_service.store.tables import Database

STORE_FILE = "voronoid.db"


def default_folder() -> Path:
    return platformdirs.user_data_path("voronoid", appauthor=False)


@contextmanager
def held(folder: Path) -> Iterator[Path]:
    """Make the folder if need be, keep other servers out of it, and give the path of its store."""
    lock = filelock.FileLock(folder / "voronoid.lock", blocking=False)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InvalidInput(
            f"another server is using the data folder {folder}. Choose another with --data-dir."
        ) from None
    except OSError as error:
        raise InvalidInput(f"cannot use the data folder {folder}: {error.strerror}") from None
    try:
        yield folder / STORE_FILE
    finally:
        lock.release()


@contextmanager
def opened(folder: Path) -> Iterator[Database]:
    """Hold the folder, and open its store or make one."""
    with held(folder) as path:
        try:
            if not os.path.lexists(path):
                sqlite.create(path)
        except OSError as error:
            raise InvalidInput(f"cannot make a store in {folder}: {error.strerror}") from None
        with closing(sqlite.Sqlite(path)) as database:
            yield database
