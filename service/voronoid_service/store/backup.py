"""Copies a whole store: to a backup while a server runs, back into a data folder, and into PostgreSQL."""

import os
import stat
import tempfile
from contextlib import closing
from pathlib import Path

from voronoid import InvalidInput, pages
from voronoid.atomic import file_type, sync_folder
from voronoid.errors import quoted
from voronoid_service.store import folder, places, sqlite, tables
from voronoid_service.store.tables import LIVE, Database, DatabaseError


def copy_store(source: Database, target: Database) -> tuple[list[str], list[str]]:
    """As the source was at one moment. Return its models, and what is damaged, which stays damaged in the copy."""
    models, damaged = [], []
    try:
        source.check_listing()
    except DatabaseError:
        damaged.append("the list of models, so some may be missing or misnamed")
    with source.transaction() as reading, target.transaction() as writing:
        for state in tables.states(reading):
            try:
                head, stored = tables.read(reading, state.id)
            except DatabaseError:  # the others can still be saved
                head, stored = b"", []
            if not pages.is_intact(head, stored):
                part = "" if state.snapshot == LIVE else f"the snapshot {quoted(state.snapshot)} of "
                damaged.append(f"{part}the model {quoted(state.model)}")
            tables.write(writing, state, pages.Changes(head, stored, {}, pages.Ledger()))
            models += [state.model] if state.snapshot == LIVE else []
    return sorted(models), damaged


def _require_store(path: Path) -> None:
    if file_type(path) != stat.S_IFREG:
        raise InvalidInput(f"there is no store at {path}")


def _copy_to_new_file(source: Path, target: Path) -> tuple[list[str], list[str]]:
    if os.path.lexists(target):
        raise InvalidInput(f"{target} already exists, and is never overwritten")
    _require_store(source)
    try:
        with tempfile.TemporaryDirectory(prefix=".voronoid-", dir=target.parent) as scratch:
            draft = Path(scratch, "draft.db")
            sqlite.create(draft)
            with (
                closing(sqlite.Sqlite(source, serving=False)) as old,
                closing(sqlite.Sqlite(draft, serving=False)) as new,
            ):
                report = copy_store(old, new)
            draft.rename(target)
        sync_folder(target.parent)
    except (DatabaseError, OSError) as error:
        raise InvalidInput(f"cannot copy {source} to {target}: {getattr(error, 'strerror', error)}") from None
    return report


def back_up(data_folder: Path, backup: Path) -> tuple[list[str], list[str]]:
    return _copy_to_new_file(data_folder / folder.STORE_FILE, backup)


def migrate(data_folder: Path, address: str) -> tuple[list[str], list[str]]:
    """In one transaction. The folder is held meanwhile, so that no server acknowledges what would be left behind."""
    _require_store(data_folder / folder.STORE_FILE)
    with (
        folder.held(data_folder) as path,
        closing(sqlite.Sqlite(path, serving=False)) as old,
        places.opened(address) as new,
    ):
        try:
            with new.transaction() as transaction:
                if tables.states(transaction):
                    raise InvalidInput(f"{new} already holds models, and is never overwritten")
            return copy_store(old, new)
        except DatabaseError as error:
            raise InvalidInput(f"cannot copy {path} to {new}: {error}") from None


def restore(backup: Path, data_folder: Path) -> tuple[list[str], list[str]]:
    with folder.held(data_folder) as path:
        sqlite.check_no_leftovers(path)
        return _copy_to_new_file(backup, path)
