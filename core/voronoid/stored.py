"""A model's whole state as named arrays. `docs/model-file.md` explains each."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from voronoid.engine import Engine
from voronoid.kernels import drift
from voronoid.kernels.arrays import Records
from voronoid.kernels.codebook import Codebook, span
from voronoid.kernels.scorecard import EVER
from voronoid.thresholds import kept_blocks

Arrays = dict[str, NDArray[Any]]
Named = Iterator[tuple[str, NDArray[Any]]]


def named_arrays(engine: Engine) -> Named:
    """Views of all that must be stored, cut to the parts in use. The same history gives the same arrays.

    Each count comes before the arrays that it cuts, so that a reader can fill the views as they come.
    """
    for part in (_layer, _rules, _pending, _novelty, _candidates, _drift, _journal):
        yield from part(engine)


def _fields(prefix: str, records: Records, *names: str) -> Named:
    for name in names or records.dtype.names or ():
        yield f"{prefix}.{name}", records[name]


def _book(prefix: str, book: Codebook, dim: int) -> Named:
    yield f"{prefix}.span", book.status["span"]
    yield f"{prefix}.vectors", book.vectors[: span(book), :dim]
    yield f"{prefix}.ids", book.ids[: span(book)]


def _layer(engine: Engine) -> Named:
    state, layer, scaler, dim = engine.state, engine.state.layer, engine.state.scaler, engine.settings.dim
    yield from _fields("counts", state.counts)
    yield from _fields("verdicts", state.verdicts)
    yield "verdicts.outcomes", state.outcomes[: state.verdicts["count"][EVER]]
    yield from _fields("errors", state.errors)
    yield from _fields("layer", layer.status)
    yield "layer.metric", layer.book.metric[:dim]
    yield "layer.seeds_owed", layer.seeds_owed[: len(engine.labels)]
    yield "layer.unseen", state.rules.gaps.unseen
    yield from _book("neurons", layer.book, dim)
    yield from _fields("neurons", layer.neurons[: span(layer.book)])
    yield "neurons.wins", state.wins[: span(layer.book)]
    yield from _fields("scaler", scaler.status)
    for name in scaler._fields[:-1]:
        yield f"scaler.{name}", getattr(scaler, name)[:dim]


def _rules(engine: Engine) -> Named:
    rules, settings, dim = engine.state.rules, engine.settings, engine.settings.dim
    if settings.kind == "som":
        yield from _fields("map", rules.grid.status)
    if settings.upkeep:
        yield from _fields("upkeep", rules.upkeep.status)
        yield "upkeep.worst_input", rules.upkeep.points[0, :dim]
    if (settings.update_every or 1) > 1:
        yield from _fields("deferral", rules.deferral.status)
        yield "deferral.shares", rules.deferral.shares[: span(engine.state.layer.book)]
        yield "deferral.sums", rules.deferral.sums[: span(engine.state.layer.book), :dim]
    if settings.rule == "adaptive":
        adaptive, labels = rules.adaptive, len(engine.labels)
        yield from _fields("adaptive", adaptive.status)
        yield "adaptive.recent", adaptive.recent
        for name in ("weights", "energy", "reliability", "evidence"):
            yield f"mixer.{name}", getattr(adaptive.mixer, name)
        yield from _fields("profiles", adaptive.profiles.records[:labels])
        for name in ("mean", "variance", "slopes"):
            yield f"profiles.{name}", getattr(adaptive.profiles, name)[:labels, :dim]


def _pending(engine: Engine) -> Named:
    pending = engine.pending
    yield "pending.issued", pending.issued
    held = max(0, min(int(pending.issued[0]), pending.capacity))
    yield "pending.vectors", pending.vectors[:held]
    yield from _fields("pending", pending.tickets[:held], "answer", "label", "judged", "taught")
    yield from _fields("pending", pending.tickets[:held], "born_slot", "born_id")
    if engine.settings.rule == "adaptive":
        yield from _fields("pending", pending.tickets[:held], "odds", "choices", "labels", "scores")


def _novelty(engine: Engine) -> Named:
    calibration = engine.state.calibration
    yield from _fields("novelty", calibration.status)
    status = calibration.status[0]
    yield "novelty.recent", calibration.recent[: status["waiting"]]
    yield "novelty.vouched", calibration.vouched[: status["waiting"]]
    yield "novelty.ordinary", calibration.ordinary[: status["admitted"]]
    yield "novelty.ranking", calibration.ranking[: status["ranked"]]


def _candidates(engine: Engine) -> Named:
    groups, dim = engine.state.groups, engine.settings.dim
    yield from _fields("candidates", groups.status, "next_id", "hand", "news", "tail_rows", "fresh_rows", "steepness")
    yield from _book("candidates", groups.book, dim)
    yield from _fields("candidates", groups.groups[: span(groups.book)])
    yield "candidates.example_times", groups.example_times[: span(groups.book)]
    yield "candidates.example_digests", groups.example_digests[: span(groups.book)]


def _drift(engine: Engine) -> Named:
    watch, dim = engine.state.watch, engine.settings.dim
    yield from _fields("drift", watch.status)
    phase, cells = watch.status["phase"][0], watch.cells
    if phase == drift.SETTLING:
        yield "drift.samples", watch.samples[max(0, watch.status["left"][0]) :, :dim]
        return
    if engine.settings.kind == "som":
        yield "drift.samples", watch.samples[:, :dim]
    yield from _fields("cells", cells.status, "count")
    count = cells.status["count"][0]
    yield from (("cells.centre", cells.centre[:dim]), ("cells.stretch", cells.stretch[:dim]))
    yield from (("cells.vectors", cells.vectors[:count, :dim]), ("cells.ids", cells.ids[:count]))
    yield from (("cells.quiet", cells.quiet[:, :dim]), ("cells.regions", cells.regions[:count]))
    yield from (("cells.labels", cells.labels[:count]), ("drift.block", watch.block))
    yield from (("drift.ring", watch.ring[: watch.status["blocks"][0]]), ("drift.reference", watch.reference))
    if phase == drift.RECORDING:
        yield "drift.kept", watch.kept[: kept_blocks(watch)]
        return
    for name in watch.usual._fields:
        yield f"drift.{name}", getattr(watch.usual, name)
    yield from (("drift.thresholds", watch.thresholds), ("drift.scores", watch.scores))


def _journal(engine: Engine) -> Named:
    journal = engine.state.layer.journal
    yield from (("events.written", journal.written), ("events.forgotten", journal.forgotten))
    yield "events.totals", journal.totals
    yield from _fields("events", journal.entries[:, : journal.written.max()])
