"""`voronoid candidates`"""

from typing import Annotated

from typer import Argument

from voronoid_cli.flags import Json
from voronoid_cli.served.access import Name, ServerFlags, Yes
from voronoid_cli.served.labels import LabelFlag, typed_label
from voronoid_cli.terminal import say

Candidate = Annotated[int, Argument(metavar="CANDIDATE", help="Its id.")]


def list_(name: Name, *, as_json: Json = False, server: ServerFlags) -> None:
    """List the groups of flagged inputs, best supported first."""
    from voronoid_cli.served.reports import print_candidates

    with server.model(name) as model:
        print_candidates(model.candidates(), as_json)


def promote(
    name: Name, candidate: Candidate, *, label: LabelFlag = None, as_json: Json = False, server: ServerFlags
) -> None:
    """Put a neuron at a candidate's centre."""
    from voronoid_cli.served.reports import print_promotion

    with server.model(name) as model:
        print_promotion(model.promote(candidate, typed_label(model, label)), as_json)


def dismiss(name: Name, candidate: Candidate, *, yes: Yes = False, server: ServerFlags) -> None:
    """Take a candidate off the list. Its inputs do not bring it back."""
    with server.model(name) as model:
        server.confirm(f"dismiss candidate {candidate} of {name!r} for good", yes)
        model.dismiss(candidate)
    say(f"{name}: candidate {candidate} dismissed")


COMMANDS = (list_, promote, dismiss)
