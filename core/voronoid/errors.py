"""The library's error."""

import reprlib


class InvalidInput(ValueError):
    """A vector, label, id, setting or file was refused. The message names the cause, and nothing has changed."""


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out a number of thousands of digits.
        return super().repr_int(x, level) if x.bit_length() <= 1024 else f"a number of {x.bit_length():,} bits"


_brief = _Brief()
_brief.maxstring = 80
quoted = _brief.repr
"""A caller's value as it may stand in a message: quoted, and cut short if long."""
