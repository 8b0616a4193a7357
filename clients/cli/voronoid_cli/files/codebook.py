"""A model's neurons as a .cod file. Comments, which other programs skip, keep what the format has no place for."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from voronoid.errors import InvalidInput
from voronoid.labels import LabelColumn
from voronoid.results import Neurons
from voronoid.settings import Settings
from voronoid_cli.files.pak_table import TOPOLOGIES, PakTable
from voronoid_cli.files.pak_writer import write_pak
from voronoid_cli.files.reader import Reader
from voronoid_cli.files.roles import Roles
from voronoid_cli.files.source import Source
from voronoid_cli.flags import FormatFlags
from voronoid_cli.terminal import say

_MARK = "#voronoid "
_KEPT = ("metric", "toroidal", "allow_missing")


def read_codebook(path: Path) -> dict[str, Any]:
    """Return keywords for `Model`, with the kind among them."""
    with Source(path) as source:
        table = PakTable(source)
        header = table.header
        reader = Reader(table, Roles(features=list(range(header.dim)), label=header.dim), FormatFlags())
        if not (parts := list(reader.start(labels=True, allow_missing=True, progress=False))):
            raise source.fault("it has no neurons")
        for part in parts:
            if part.missing:
                raise source.fault(
                    "a neuron cannot have a missing value", part.places[int(np.isnan(part.x).any(1).argmax())]
                )
        keywords = {"kind": "lvq" if header.topology == "lvq" else "kohonen", "allow_missing": True} | _commented(table)
    if header.grid:
        topology = TOPOLOGIES[str(header.topology)]
        keywords.update(kind="som", grid=header.grid, topology=topology, neighbourhood=header.neighbourhood)
    labels = LabelColumn.join([part.labels for part in parts if part.labels is not None])
    return keywords | {"weights": np.concatenate([part.x for part in parts]), "weight_labels": labels.decode()}


def _commented(table: PakTable) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for line, comment in table.comments:
        name, _, text = comment.removeprefix(_MARK).partition(" ")
        if comment.startswith(_MARK) and name in ("feature", *_KEPT):
            try:
                value = json.loads(text)
            except ValueError, RecursionError:
                raise table.source.fault(f"the value of {name} is not JSON", line) from None
            if name == "feature":
                settings.setdefault("feature_names", []).append(value)
            else:
                settings[name] = value
    return settings


def write_codebook(file: BinaryIO, settings: Settings, neurons: Neurons) -> None:
    header = f"{settings.dim} lvq" if settings.kind == "lvq" else str(settings.dim)
    if not len(neurons.ids) or (settings.grid and len(neurons.ids) < settings.max_neurons):
        raise InvalidInput("the model has not seen enough rows to place its neurons, which a .cod file needs")
    if settings.grid:
        topology = next(short for short, name in TOPOLOGIES.items() if name == settings.topology)
        header += f" {topology} {settings.grid[1]} {settings.grid[0]} {settings.neighbourhood}"
    kept = [(name, value) for name in _KEPT if (value := getattr(settings, name)) is not None]
    kept += [("feature", name) for name in settings.feature_names or ()]
    comments = [f"{_MARK}{name} {json.dumps(value)}" for name, value in kept]
    write_pak(file, [*comments, header], neurons.weights, neurons.coded_labels)
    if np.ptp(neurons.feature_weights) > 0:
        say("warning: a .cod file cannot keep this model's feature scales, so winners may differ; see --scale none")
    if settings.rule == "adaptive":
        say("warning: a .cod file answers with the nearest neuron's label, which the adaptive rule does not always do")
