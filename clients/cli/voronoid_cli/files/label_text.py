"""A label as it was typed, in a file or on the command line."""

import re
from typing import Any

from voronoid.columns import text_fault
from voronoid.labels import Label

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,18})(?:\.0+)?")  # pandas writes 7.0 in a column that has gaps


def as_label(value: Any, kind: type) -> Label:
    """`kind` is int or str. A ValueError says what is wrong with the label."""
    whole = _WHOLE.fullmatch(str(value))
    if kind is str:
        text = whole[1] if whole and not isinstance(value, str) else str(value)
        if fault := text_fault(text):
            raise ValueError(fault)
        return text
    if not whole or not -(2**63) <= int(whole[1]) < 2**63:
        raise ValueError("is not a plain whole number, as the model's labels are")
    return int(whole[1])
