"""Checks a request for events, in the library and in the client alike."""

from collections.abc import Iterable
from typing import Any

from voronoid.allowed import one_of, whole
from voronoid.errors import InvalidInput, quoted
from voronoid.results import EventKind

MAX_PAGE = 1000


def as_event_query(after: Any, limit: Any, kinds: Any) -> tuple[int, int, frozenset[EventKind]]:
    """No kinds means all of them."""
    if not isinstance(kinds, Iterable | None):
        raise InvalidInput(f"kinds must be a list of kinds of event, not {quoted(kinds)}")
    names = [kinds] if isinstance(kinds, str) else () if kinds is None else kinds
    wanted = frozenset(EventKind(one_of(*EventKind).check("a kind of event", name)) for name in names)
    after, limit = whole(0, 2**63 - 1).check("after", after), whole(1, MAX_PAGE).check("limit", limit)
    return after, limit, wanted or frozenset(EventKind)
