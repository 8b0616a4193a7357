"""A model's state as a head and pages, so that a store can write only what has changed.

The head holds a checksum of the whole state, a JSON list of its arrays, and the bytes of the small ones. The bytes of
each other array are those of its pages, joined.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest as digest

from voronoid import model_file
from voronoid.engine import Engine
from voronoid.errors import InvalidInput
from voronoid.kernels.arrays import Longs
from voronoid.model import Model
from voronoid.pending import STAMPED_ROWS, Pending
from voronoid.stored import Arrays, named_arrays

_PAGE_BYTES = 2**16
_MOST_PENDING_ROWS = 1024  # on a page, so that one new row does not rewrite much
_LARGEST_IN_HEAD = 2048
_IDS = "pending_ids"


class Page(NamedTuple):
    array: str
    number: int
    data: bytes


@dataclass(frozen=True)
class Ledger:
    """What a store holds of one model. An empty one stands for nothing."""

    digests: dict[str, list[int]] = field(default_factory=dict)  # of each array's pages
    stamp: int = -1  # of the pending rows

    def for_another_model(self) -> Ledger:
        return Ledger(self.digests)


class Changes(NamedTuple):
    head: bytes
    pages: list[Page]  # new or changed
    shortened: dict[str, int]  # how many pages are left of the arrays that lost some
    ledger: Ledger  # once these changes are stored

    @property
    def size(self) -> int:
        return len(self.head) + sum(len(page.data) for page in self.pages)


class _Paged(NamedTuple):
    pages: int
    read: Callable[[int], bytes]
    suspects: Iterable[int]  # the pages that may have changed


def changes(model: Model, extras: Arrays, ledger: Ledger) -> Changes:
    """`extras` are the caller's own arrays, to be stored with the model's."""
    with model._lock:
        return _changes(model._engine, extras, ledger)


def _changes(engine: Engine, extras: Arrays, ledger: Ledger) -> Changes:
    pending, listed, small = engine.pending, [], []
    paged = {_IDS: _paged_ids(pending, ledger.stamp)}
    for name, array in (*model_file.text_arrays(engine).items(), *named_arrays(engine), *extras.items()):
        listed.append((name, array.dtype.str, array.shape))
        if array.nbytes <= _LARGEST_IN_HEAD:
            small.append(array.tobytes())
        elif name.startswith("pending."):
            paged[name] = _paged_array(array, pending.row_stamps, ledger.stamp)
        else:
            paged[name] = _paged_array(array)

    pages, digests = [], {}
    for name, (count, read, suspects) in paged.items():
        known = digests[name] = ledger.digests.get(name, [])[:count]
        new = range(len(known), count)
        known += [-1] * len(new)
        for number in sorted({*suspects, *new}):
            data = read(number)
            if known[number] != (latest := digest(data, number)):
                known[number] = latest
                pages.append(Page(name, number, data))
    left = {name: len(digests.get(name, ())) for name in ledger.digests}
    shortened = {name: count for name, count in left.items() if count < len(ledger.digests[name])}
    body = b"".join([json.dumps(listed, separators=(",", ":")).encode(), b"\n", *small])
    return Changes(_checksum(body, digests) + body, pages, shortened, Ledger(digests, pending.stamp))


def _paged_array(array: NDArray[Any], stamps: Longs | None = None, since: int = -1) -> _Paged:
    rows = max(1, _PAGE_BYTES * len(array) // array.nbytes)
    if stamps is not None:
        rows = min(rows, _MOST_PENDING_ROWS)
    count = -(-len(array) // rows)
    suspects = range(count) if stamps is None else _stamped_pages(stamps, since, rows, count)
    return _Paged(count, lambda number: array[number * rows : (number + 1) * rows].tobytes(), suspects)


def _paged_ids(pending: Pending, since: int) -> _Paged:
    """Joined, the pages are one JSON list."""
    rows = _MOST_PENDING_ROWS
    count = max(1, -(-len(pending.ids) // rows))

    def read(number: int) -> bytes:
        text = json.dumps(pending.ids[number * rows : (number + 1) * rows])
        return (text[number > 0 : -1] + ("]" if number == count - 1 else ",")).encode()

    # A page that was the last one ends differently now.
    stamped = set(_stamped_pages(pending.id_stamps, since, rows, count))
    return _Paged(count, read, stamped | {max(0, number - 1) for number in stamped})


def _stamped_pages(stamps: Longs, since: int, rows: int, count: int) -> Iterator[int]:
    if since < 0:
        yield from range(count)
        return
    for first in (np.flatnonzero(stamps > since) * STAMPED_ROWS).tolist():
        yield from range(first // rows, min(count, -(-(first + STAMPED_ROWS) // rows)))


def _checksum(body: bytes, digests: dict[str, list[int]]) -> bytes:
    total = digest(body) + sum(digest(name.encode(), sum(values) % 2**64) for name, values in digests.items())
    return (total % 2**64).to_bytes(8, "little")


def _digests(pages: list[Page]) -> dict[str, list[int]]:
    digests: dict[str, list[int]] = defaultdict(list)
    for name, number, data in pages:
        in_place = number == len(digests[name])
        digests[name].append(digest(data, number) if in_place else 1)  # a stray page must change the sum too
    return dict(digests)


def is_intact(head: bytes, pages: list[Page]) -> bool:
    """Each array's pages must come in order."""
    return head[:8] == _checksum(head[8:], _digests(pages))


def assemble(head: bytes, pages: list[Page]) -> tuple[Model, Arrays, Ledger]:
    """Return the model and every stored array, extras included."""
    if not is_intact(head, pages):
        raise InvalidInput("its checksum is wrong")
    joined: dict[str, bytearray] = defaultdict(bytearray)
    for page in pages:
        joined[page.array] += page.data
    listed, _, small = head[8:].partition(b"\n")
    arrays, offset = {_IDS: np.frombuffer(joined[_IDS], np.uint8)}, 0
    for name, dtype, shape in json.loads(listed):
        if name in joined:
            arrays[name] = np.frombuffer(joined[name], dtype).reshape(shape)
        else:
            arrays[name] = np.frombuffer(small, dtype, math.prod(shape), offset).reshape(shape)
            offset += arrays[name].nbytes
    return Model._around(model_file.build(arrays.__getitem__)), arrays, Ledger(_digests(pages))
