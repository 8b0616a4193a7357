"""Estimates, in bytes, of the memory that a step adds. Most of a model's arrays cost nothing until they are written."""

from collections.abc import Sequence

from voronoid.kernels.codebook import MAX_BLOCK
from voronoid.kernels.layer import NEURON
from voronoid.kernels.ticket import TICKET
from voronoid.labels import LabelColumn
from voronoid.model import Model
from voronoid.settings import Settings
from voronoid.stored import named_arrays

TEXT = 128
"""A Python string of up to `_SHORT` characters, with its place in a list."""

_SHORT = 64
_INDEX_ENTRY = 100
_SEARCHED = 108  # for each neuron: its place and lengths, and at most its sorted copy
_ANY_MODEL = 2 * 2**20
_START_COPIES = 24  # bytes for each starting weight, while it is drawn or checked


def neuron(settings: Settings) -> int:
    """Its weights, their index, its bounds in a search, and its gathered correction."""
    return settings.dim * (4 + 2 + 8 * ((settings.update_every or 1) > 1)) + 4 * MAX_BLOCK + _SEARCHED


def label(settings: Settings) -> int:
    return TEXT + _INDEX_ENTRY + 20 * settings.dim * (settings.rule == "adaptive")  # its profile


def _kept_row(settings: Settings) -> int:
    return 4 * settings.dim + TICKET.itemsize


def blank(settings: Settings) -> int:
    return _ANY_MODEL + settings.max_neurons * (NEURON.itemsize + 8)


def creating(settings: Settings) -> int:
    neurons = (settings.neurons or 0) * (settings.start in ("weights", "random"))
    return blank(settings) + neurons * (neuron(settings) + _START_COPIES * settings.dim)


def full(settings: Settings) -> int:
    """With all the neurons, and the rows for feedback, that the settings allow."""
    rows = min(settings.max_pending, settings.max_pending_bytes // _kept_row(settings))
    return blank(settings) + settings.max_neurons * neuron(settings) + rows * _kept_row(settings)


def saving(model: Model) -> int:
    with model._lock:
        engine = model._engine
        text = sum(map(len, engine.pending.ids)) + 4 * len(engine.pending.ids) + len(engine.labels.as_json())
        return 2 * text + sum(array.nbytes for _, array in named_arrays(engine))


def keeping(model: Model, ids: Sequence[str] | None) -> int:
    """Rows with ids. In a full ring they only take the place of others, which may have had shorter ids."""
    pending = model._engine.pending
    if not (ids and pending.capacity):
        return 0
    count = len(ids)
    rows, places = min(count, pending.capacity - len(pending)), min(count, pending.id_capacity - len(pending.ids))
    return rows * _kept_row(model._settings) + places * TEXT + max(0, len("".join(ids)) - _SHORT * count)


def learning(model: Model, rows: int, labels: LabelColumn | None) -> int:
    """New labels, and a neuron for each row while the model may still add some."""
    engine, settings = model._engine, model._settings
    grows = settings.kind == "lvq" or settings.growth == "auto"
    vacant = (settings.max_neurons if grows else settings.neurons or 0) - engine.neuron_count()
    new = set(labels.labels).difference(engine.labels._code_of) if labels else ()
    neurons = 0 if engine.frozen else min(rows, max(0, vacant))
    return neurons * neuron(settings) + min(rows, len(new)) * label(settings)


def finding(model: Model) -> int:
    """Feedback indexes the ids that are kept."""
    pending = model._engine.pending
    return max(0, len(pending.ids) - pending._indexed) * _INDEX_ENTRY
