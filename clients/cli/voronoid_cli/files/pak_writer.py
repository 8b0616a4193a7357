"""Writes the .dat and .cod files of SOM_PAK and LVQ_PAK."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from voronoid.errors import InvalidInput, quoted
from voronoid.labels import LabelColumn
from voronoid_cli.files.pak_table import MISSING_COMPONENT, QUALIFIERS
from voronoid_cli.terminal import say


def write_pak(file: BinaryIO, top: Sequence[str], x: NDArray[np.float32], labels: LabelColumn | None) -> None:
    """`top` is any comments and then the header. Numbers get as many digits as it takes to read them back exactly."""
    used = [] if labels is None else labels.compact().labels
    for label in used:
        if not re.fullmatch(r"[^ \t\r\n\0]+", str(label)) or str(label).startswith(QUALIFIERS):
            raise InvalidInput(f"the label {quoted(label)} cannot be written in this format, where a label is one word")
    if used and isinstance(used[0], int):
        say("warning: this format has no types, so the labels will be read back as text")
    file.write("".join(f"{line}\n" for line in top).encode())
    for vector, label in zip(x, [None] * len(x) if labels is None else labels.decode(), strict=True):
        numbers = " ".join(map(str, vector)).replace("nan", MISSING_COMPONENT)
        file.write((f"{numbers}\n" if label is None else f"{numbers} {label}\n").encode())
