"""Where a command's data goes: standard output, or a file that is written whole or not at all."""

import gzip
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

from voronoid.atomic import replacing
from voronoid.errors import InvalidInput
from voronoid_cli.files.source import ending, is_gzipped, is_standard


@contextmanager
def open_output(path: Path | None, *inputs: Path | None) -> Iterator[BinaryIO]:
    """Open it before the work, so that a bad path costs no time. It may not be one of `inputs`."""
    path = path or Path("-")
    target = _identity(path, sys.stdout)
    for source in filter(None, inputs):
        if target and target == _identity(source, sys.stdin):
            raise InvalidInput(f"the output would overwrite the input, {source}; choose another file")
    if is_standard(path):
        yield sys.stdout.buffer
        return
    with replacing(path) as file:
        if is_gzipped(path):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


def _identity(path: Path, standard: IO[Any]) -> tuple[int, int] | None:
    """The same for every name of a regular file."""
    try:
        status = os.fstat(standard.fileno()) if is_standard(path) else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def check_output_path(path: Path | None, as_json: bool) -> None:
    written, others = ("JSON Lines", ["csv"]) if as_json else ("CSV", ["json", "jsonl", "ndjson"])
    if path and ending(path) in (*others, "tsv", "parquet", "npy", "npz", "dat", "cod", "xlsx"):
        advice = "end the name in .jsonl, or leave out --json" if as_json else "end the name in .csv, or give --json"
        raise InvalidInput(f"{path}: the output is {written}, not .{ending(path)}; {advice}")
