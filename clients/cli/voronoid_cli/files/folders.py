"""Many files in, and a folder out that appears whole or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from voronoid.atomic import file_type, sync_folder
from voronoid.errors import InvalidInput

_NOT_DATA = (".", "_")  # as Spark and Arrow begin the names of checksums, markers and drafts


def find_files(sources: Sequence[Path]) -> dict[Path, Path]:
    """Each file's absolute path, with its path below the folder that holds them all."""
    roots = [Path(os.path.abspath(source)) for source in sources]
    files: list[Path] = []
    for source, root in zip(sources, roots, strict=True):
        source.stat()  # for its error
        if not (found := list(_below(root))):
            raise InvalidInput(f"{source}: the folder holds no data files")
        files += found
    top = os.path.commonpath([root if root.is_dir() else root.parent for root in roots])
    return {file: file.relative_to(top) for file in files}


def _below(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if not entry.name.startswith(_NOT_DATA):
            yield from _below(entry)


@contextmanager
def new_folder(path: Path, files: Collection[Path]) -> Iterator[Path]:
    """A draft with the subfolders that `files` need. It takes the name `path` if the block ends without an error.

    Other files in it are then removed, such as the half of one that a killed worker left.
    """
    if os.path.lexists(path):
        raise InvalidInput(f"{path} exists already; name a new folder")
    if file_type(path.parent) != stat.S_IFDIR:
        raise InvalidInput(f"{path.parent}: No such folder")
    draft = path.absolute().with_name(f".{path.name[:64]}.{uuid.uuid4().hex[:8]}.tmp")
    folders = sorted({draft / folder for file in files for folder in file.parents})
    try:
        for folder in folders:
            folder.mkdir()
        yield draft
        for stray in {*draft.rglob("*")} - {*folders} - {draft / file for file in files}:
            stray.unlink()
        for folder in folders:
            sync_folder(folder)
        draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    sync_folder(path.parent)
