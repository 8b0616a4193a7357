"""The library's error."""

import reprlib


class InvalidInput(ValueError):
    """A vector, label, id, setting or file was refused. The message names the cause, and nothing has changed."""


_brief = reprlib.Repr()
_brief.maxstring = 80
quoted = _brief.repr
"""A caller's value as it may stand in a message: quoted, and cut short if long."""
