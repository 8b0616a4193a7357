"""The bytes of a file or of standard input, unpacked and decoded."""

import codecs
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voronoid.errors import InvalidInput, quoted

PIECE_BYTES = 2**21
LONGEST_ROW = 2**22  # bytes
_NOT_TEXT = {
    b"PAR1": "this looks like Parquet; give --format parquet",
    b"\x93NUMPY": "this looks like a .npy file; give --format npy",
    b"\x1f\x8b": "this looks gzipped; unpack it, or give a file whose name ends in .gz",
    b"PK\x03\x04": "this looks like a workbook or a zip archive; save the rows as CSV",
}


def is_standard(path: Path) -> bool:
    return str(path) == "-"


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def ending(path: Path) -> str:
    """Such as "csv", for data.CSV and data.csv.gz alike."""
    return Path(path.name.lower().removesuffix(".gz")).suffix.removeprefix(".")


class Lines(NamedTuple):
    """Whole lines in UTF-8, each ending in a line feed."""

    data: bytes
    first: int
    length: int

    @classmethod
    def of(cls, data: bytes, first: int) -> Lines:
        return cls(data, first, int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))))

    def numbered(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.data.decode().split("\n")[:-1], self.first)

    def after(self, count: int) -> Lines:
        return Lines.of(self.data.split(b"\n", count)[-1], self.first + min(count, self.length))


class Source(ExitStack):
    """With `eager`, a pipe gives what has come so far, instead of waiting for a full piece."""

    def __init__(self, path: Path, encoding: str = "utf-8", eager: bool = False) -> None:
        super().__init__()
        self.name = "standard input" if is_standard(path) else str(path)
        self._encoding = encoding
        self._path = path if path.is_file() and not is_standard(path) else None
        self.size = path.stat().st_size if self._path else None
        self.is_pipe = self._path is None
        self.is_live = eager and self.is_pipe
        # Unbuffered, because Python aborts at exit if a thread still waits on a buffered pipe.
        self._raw: Any = (
            getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            if is_standard(path)
            else self.enter_context(path.open("rb", buffering=0))
        )
        self._stream = self.enter_context(gzip.open(self._raw)) if is_gzipped(path) else self._raw  # noqa: SIM115

    def fault(self, cause: str, line: int | None = None) -> InvalidInput:
        return InvalidInput(f"{self.name}{f', line {line}' if line else ''}: {cause}")

    def share_read(self) -> float:
        return self._raw.tell() / self.size if self.size else 0.0

    def read(self, size: int = PIECE_BYTES) -> bytes:
        try:
            parts = [self._stream.read(size)]
            while parts[-1] and not self.is_live and (size := size - len(parts[-1])):
                parts.append(self._stream.read(size))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise self.fault(f"it is cut short, damaged or not gzipped ({error})") from None
        return b"".join(parts)

    def as_file(self) -> Path:
        """For formats that are not read from start to end. A pipe or a gzipped file is copied to a temporary one."""
        if self._path and self._stream is self._raw:
            return self._path
        path = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "data")
        with path.open("wb") as copy:
            shutil.copyfileobj(self, copy)
        return path

    def lines(self) -> Iterator[Lines]:
        """Every kind of line end becomes a line feed."""
        decoder = io.IncrementalNewlineDecoder(self._decoder(), translate=True)
        line, rest, ended = 1, "", False
        while not ended:
            piece = self.read()
            ended = not piece
            try:
                text = rest + decoder.decode(piece, ended)
                text = text.removeprefix("\ufeff") if line == 1 else text
                text += "\n" if ended and text and not text.endswith("\n") else ""
                cut = text.rfind("\n") + 1
                lines, rest = Lines.of(text[:cut].encode(), line), text[cut:]
            except UnicodeError as error:
                raise self._misencoded(error, line) from None
            if lines.length:
                yield lines
                line += lines.length
            if len(rest) > LONGEST_ROW:
                raise self.fault(f"the line is longer than the limit of {LONGEST_ROW:,} characters", line)

    def _decoder(self) -> codecs.IncrementalDecoder:
        try:
            "".encode(self._encoding)  # unlike a look-up, this refuses codecs that are not for text
            return codecs.getincrementaldecoder(self._encoding)()
        except LookupError, ValueError:
            raise InvalidInput(f"--encoding {quoted(self._encoding)} is not a known encoding") from None

    def _misencoded(self, error: UnicodeError, line: int) -> InvalidInput:
        if isinstance(error, UnicodeDecodeError):
            for signature, cause in _NOT_TEXT.items():
                if line == 1 and error.object.startswith(signature):
                    return self.fault(cause)
            line += error.object[: error.start].decode(self._encoding, "replace").count("\n")
        advice = "give its --encoding, such as cp1252 for Excel's CSV on Windows, or utf-16 for its Unicode Text"
        return self.fault(f"this is not {self._encoding} text; {advice}", line)
