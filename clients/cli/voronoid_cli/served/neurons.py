"""`voronoid neurons`"""

from typing import Annotated

from typer import Argument, BadParameter, Option

from voronoid_cli.flags import Json
from voronoid_cli.served.access import Name, ServerFlags, Yes
from voronoid_cli.served.labels import LabelFlag, typed_label
from voronoid_cli.terminal import say

Neuron = Annotated[int, Argument(metavar="NEURON", help="Its id.")]


def list_(
    name: Name,
    *,
    weights: Annotated[bool, Option("--weights", help="With each one's weights.")] = False,
    as_json: Json = False,
    server: ServerFlags,
) -> None:
    """List a model's neurons, with their labels and hits."""
    from voronoid_cli.served.reports import print_neurons

    with server.model(name) as model:
        print_neurons(model.neurons(), model.info().settings, weights, as_json)


def add(
    name: Name,
    *,
    weights: Annotated[str, Option(metavar="X,X,...", help="A number for each feature, in the model's order.")],
    label: LabelFlag = None,
    as_json: Json = False,
    server: ServerFlags,
) -> None:
    """Add a neuron. In a full model, the least useful one gives way."""
    from voronoid_cli.served.reports import print_promotion

    try:
        vector = list(map(float, weights.split(",")))
    except ValueError:
        raise BadParameter("give numbers with commas between, such as 1.5,-2", param_hint="--weights") from None
    with server.model(name) as model:
        print_promotion(model.add_neuron(vector, typed_label(model, label)), as_json)


def relabel(
    name: Name,
    neuron: Neuron,
    *,
    label: LabelFlag = None,
    no_label: Annotated[bool, Option("--no-label", help="Take its label away.")] = False,
    server: ServerFlags,
) -> None:
    """Give a neuron another label."""
    if (label is None) != no_label:
        raise BadParameter("give either --label or --no-label")
    with server.model(name) as model:
        model.relabel_neuron(neuron, typed := typed_label(model, label))
    say(f"{name}: neuron {neuron} has {'no label' if no_label else f'the label {typed!r}'}")


def remove(name: Name, neuron: Neuron, *, yes: Yes = False, server: ServerFlags) -> None:
    """Remove a neuron."""
    with server.model(name) as model:
        server.confirm(f"remove neuron {neuron} of {name!r}", yes)
        model.remove_neuron(neuron)
    say(f"{name}: neuron {neuron} removed")


COMMANDS = (list_, add, relabel, remove)
