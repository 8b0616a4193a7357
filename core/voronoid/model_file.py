"""The model file: a .npz of named arrays, with text kept as JSON bytes. `docs/model-file.md` describes it."""

import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from voronoid.candidates import live_example_ids
from voronoid.columns import as_ids
from voronoid.defaults import stored_settings
from voronoid.engine import Engine
from voronoid.errors import InvalidInput, quoted
from voronoid.labels import LabelBook, as_labels
from voronoid.limits import MAX_STATE_BYTES
from voronoid.pending import Pending
from voronoid.restoring import restore
from voronoid.settings import Settings
from voronoid.state import new_state
from voronoid.stored import named_arrays

FORMAT = "voronoid-model"
VERSION = 1

_MEMBER_BYTES = 256  # more than the header of an array
_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile unpacks bzip2 and LZMA past the size that is declared
_TEXTS = ("header", "labels", "example_ids", "pending_ids")


def _as_bytes(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def text_arrays(engine: Engine) -> dict[str, NDArray[np.uint8]]:
    """All but the pending ids."""
    return {
        "header": _as_bytes({"format": FORMAT, "version": VERSION, "settings": vars(engine.settings)}),
        "labels": np.frombuffer(engine.labels.as_json(), np.uint8),
        "example_ids": _as_bytes(live_example_ids(engine.state.groups, engine.example_ids)),
    }


def write(file: BinaryIO, engine: Engine) -> None:
    arrays: dict[str, Any] = {**text_arrays(engine), "pending_ids": _as_bytes(engine.pending.ids)}
    arrays.update(named_arrays(engine))
    if (size := sum(array.nbytes + _MEMBER_BYTES for array in arrays.values())) > MAX_STATE_BYTES:
        raise InvalidInput(f"the model takes {size:,} bytes, and a file holds at most {MAX_STATE_BYTES:,}")
    np.savez(file, allow_pickle=False, **arrays)


def read(file: BinaryIO, name: str) -> Engine:
    with opened(file, name) as archive:
        return build(partial(_array, archive))


@contextmanager
def opened(file: BinaryIO, name: str) -> Iterator[zipfile.ZipFile]:
    """Whatever goes wrong in the block is blamed on the file."""
    if not file.seekable():
        raise InvalidInput(f"cannot load {name}: the file is not seekable; read it into an io.BytesIO first")
    try:
        with zipfile.ZipFile(file) as archive:
            if (size := unpacked_size(archive)) > MAX_STATE_BYTES:
                raise InvalidInput(f"it unpacks to {size:,} bytes; the limit is {MAX_STATE_BYTES:,}")
            if any(member.compress_type not in _PACKINGS for member in archive.infolist()):
                raise InvalidInput("it is damaged, or is compressed with something other than deflate")
            yield archive
    except InvalidInput as error:
        raise InvalidInput(f"cannot load {name}: {error}") from None
    except Exception as error:  # zipfile, zlib, NumPy and json each have several ways to refuse bad bytes
        raise InvalidInput(f"cannot load {name}: it is damaged, or is not a Voronoid model file") from error


def unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def count_values(archive: zipfile.ZipFile) -> int:
    """At most so many Python objects come of the JSON in a file. This makes none of them."""
    count = 0
    for name in _TEXTS:
        with archive.open(f"{name}.npy") as member:
            while text := member.read(2**20):
                count += sum(map(text.count, b",:[{"))
    return count


def settings_in(archive: zipfile.ZipFile) -> Settings:
    return _settings(_array(archive, "header"))


def _array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(f"{name}.npy") as member:
        values: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # the checksum is verified only at the end of a member
            raise InvalidInput(f"{name} is longer than its shape")
    return values


def _settings(stored: NDArray[Any]) -> Settings:
    header = json.loads(stored.tobytes())
    if header["format"] != FORMAT:
        raise InvalidInput("it is not a Voronoid model file")
    if header["version"] != VERSION:
        raise InvalidInput(f"it has format version {quoted(header['version'])}, and this release reads {VERSION}")
    return stored_settings(header["settings"])


def build(array: Callable[[str], NDArray[Any]]) -> Engine:
    """From stored arrays, which are read by name."""
    settings = _settings(array("header"))
    labels = json.loads(array("labels").tobytes())
    as_labels(labels, len(set(labels) - {None}))
    examples = json.loads(array("example_ids").tobytes())
    example_ids = dict(zip(map(int, examples), as_ids(examples.values(), len(examples)) or [], strict=True))
    engine = Engine(settings, new_state(settings), Pending(settings), LabelBook(labels), example_ids)
    restore(engine, array)
    pending_ids = json.loads(array("pending_ids").tobytes())
    engine.pending.ids.extend(as_ids(pending_ids, len(pending_ids)) or [])
    if len(pending_ids) != min(engine.pending.issued[0], engine.pending.id_capacity):
        raise InvalidInput("pending_ids does not match pending.issued")
    return engine
