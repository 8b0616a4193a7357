"""Writes a file whole or not at all."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


def file_type(path: Path) -> int | None:
    """None if nothing is there. `Path.is_dir` and its kin would also hide such errors as a lack of permission."""
    try:
        return stat.S_IFMT(path.stat().st_mode)
    except FileNotFoundError, NotADirectoryError:
        return None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path`, synced to disk, only if the block ends without an error."""
    target = Path(path).resolve()
    if file_type(target.parent) != stat.S_IFDIR:  # or the error would name the draft
        raise FileNotFoundError(errno.ENOENT, "No such folder", os.fspath(path))
    if target.exists() and not target.is_file():  # renaming over a device or a pipe would destroy it
        raise OSError(errno.EINVAL, "Exists, and is not a regular file", os.fspath(path))
    draft = target.with_name(f".{target.name[:64]}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(target.parent)


def sync_folder(path: Path) -> None:
    """A new name is durable only once its folder is."""
    if os.name == "posix":
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
