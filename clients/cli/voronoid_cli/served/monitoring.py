"""Drift and events."""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Annotated

from typer import Option

from voronoid_cli.flags import Json
from voronoid_cli.served.access import Name, ServerFlags, Yes
from voronoid_cli.terminal import say

if TYPE_CHECKING:
    from voronoid import EventPage
    from voronoid_client import RemoteModel


class KindName(StrEnum):
    """A test holds it to `voronoid.EventKind`, whose import would slow down --help."""

    candidate_ready = auto()
    neuron_added = auto()
    neuron_removed = auto()
    drift_began = auto()
    drift_ended = auto()


Kinds = Annotated[list[KindName] | None, Option("--kind", help="Only these events. May be repeated.")]
Count = Annotated[int | None, Option(min=1, metavar="N", help="End after this many events.")]
After = Annotated[int | None, Option(min=0, metavar="N", help="Begin after the event with this number.")]


def drift(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """Compare a served model's latest traffic with its reference."""
    from voronoid_cli.served.reports import print_drift

    with server.model(name) as model:
        print_drift(model.drift(), as_json)


def rebaseline(name: Name, *, yes: Yes = False, server: ServerFlags) -> None:
    """Take a served model's next vectors as the new normal."""
    with server.model(name) as model:
        server.confirm(f"discard what {name!r} takes for normal traffic", yes)
        model.rebaseline()
    say(f"{name}: the next vectors are the new normal; novelty and drift wait for enough of them")


def events(
    name: Name,
    *,
    after: After = None,
    kinds: Kinds = None,
    count: Count = None,
    as_json: Json = False,
    server: ServerFlags,
) -> None:
    """Print the events that a served model has kept."""
    from voronoid_cli.served.reports import print_events

    with server.model(name) as model:
        print_events(_pages(model, after or 0, kinds), count, as_json)


def _pages(model: RemoteModel, after: int, kinds: list[KindName] | None) -> Iterator[EventPage]:
    from voronoid.event_queries import MAX_PAGE

    while True:
        yield (page := model.events(after, limit=MAX_PAGE, kinds=kinds))
        if len(page.events) < MAX_PAGE:
            return
        after = page.after


def watch(
    name: Name,
    *,
    after: After = None,
    kinds: Kinds = None,
    count: Count = None,
    as_json: Json = False,
    server: ServerFlags,
) -> None:
    """Print a served model's events as they happen."""
    from voronoid_cli.served.reports import print_events

    with server.model(name) as model, model.watch(after, kinds=kinds) as pages:
        say(f"{name}: watching")
        print_events(pages, count, as_json)


COMMANDS = (drift, rebaseline, events, watch)
