"""`voronoid snapshots`"""

from typing import Annotated

from typer import Argument

from voronoid_cli.flags import Json
from voronoid_cli.served.access import Name, ServerFlags, Yes
from voronoid_cli.terminal import counted, say

Snapshot = Annotated[str, Argument(metavar="SNAPSHOT", help="The snapshot's name.")]


def list_(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """List a model's snapshots, oldest first."""
    from voronoid_cli.served.reports import print_snapshots

    with server.connect() as client:
        print_snapshots(client.snapshots(name), as_json)


def create(name: Name, snapshot: Snapshot, *, server: ServerFlags) -> None:
    """Keep a copy of a model in the server's store."""
    with server.model(name) as model:
        taken = model.snapshot(snapshot)
    say(f"{name}: snapshot {snapshot!r} taken, with {counted(taken.learned, 'row')} learned")


def delete(name: Name, snapshot: Snapshot, *, yes: Yes = False, server: ServerFlags) -> None:
    """Delete a snapshot."""
    with server.model(name) as model:
        server.confirm(f"delete the snapshot {snapshot!r} of {name!r}", yes)
        model.delete_snapshot(snapshot)
    say(f"{name}: snapshot {snapshot!r} deleted")


def rollback(name: Name, snapshot: Snapshot, *, yes: Yes = False, server: ServerFlags) -> None:
    """Put a model, damaged or not, back to a snapshot."""
    server.confirm(f"undo all that {name!r} has learned since the snapshot {snapshot!r}", yes)
    with server.connect() as client:
        client.rollback(name, snapshot)
    say(f"{name}: rolled back to {snapshot!r}")


COMMANDS = (list_, create, delete, rollback)
