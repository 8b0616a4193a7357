"""Warnings about rows that can be read, but are probably not what was meant. Memory does not grow with the rows."""

import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from voronoid.labels import Label
from voronoid.limits import MAX_LABELS
from voronoid_cli.files.names import name_key
from voronoid_cli.files.reader import Reader, Rows
from voronoid_cli.terminal import say


def doubting_total(reader: Reader, blocks: Iterable[Rows]) -> Iterator[Rows]:
    """Pass the blocks on. Only at their end does it show which row is the last."""
    sums, count = np.zeros(len(reader.roles.features)), 0
    for rows in blocks:
        sums, count = sums + rows.x.sum(axis=0, dtype=np.float64), count + len(rows.x)
        yield rows
    if count:
        doubt_total(reader.where(rows.places[-1]), rows.x[-1], sums, count)


def doubt_total(where: str, last: NDArray[np.float32], sums: NDArray[np.float64], count: int) -> None:
    """`sums` and `count` are of all rows, the last too."""
    if count > 3 and last.all() and np.allclose(sums - last, last, rtol=1e-4):
        say(f"warning: {where} is the sum of the rows above; remove it if it is a total")


class Spellings:
    """Warns once, of a label that differs from an earlier one only in letter case or the like."""

    def __init__(self, known: Iterable[Label] = ()) -> None:
        self._seen = set(map(str, known))
        self._first = {_look(label): label for label in sorted(self._seen)}
        self._warned = False

    def check(self, labels: Iterable[Label]) -> None:
        for label in map(str, labels):
            if self._warned or len(self._seen) > MAX_LABELS:
                return
            if label not in self._seen and (other := self._first.setdefault(_look(label), label)) != label:
                say(f"warning: the labels {other!a} and {label!a} look alike, but are kept apart")
                self._warned = True
            self._seen.add(label)

    def checking(self, blocks: Iterable[Rows]) -> Iterator[Rows]:
        for rows in blocks:
            self.check(rows.labels.labels if rows.labels else ())
            yield rows


def _look(label: str) -> str:
    return "".join(c for c in name_key(label) if unicodedata.category(c) not in ("Cc", "Cf")).removesuffix(".")
