"""Prints what a server reports, as tables for people or as JSON for scripts."""

import itertools
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from voronoid import Candidate, Drift, Event, EventPage, FeatureShift, MapTables, ModelInfo, Neurons, Promotion
from voronoid.settings import Settings
from voronoid_cli.reports import cell, feature_name, label_name, print_facts, print_json, print_section, print_table
from voronoid_cli.terminal import listed, say
from voronoid_client import Snapshot


def _print_list(rows: Sequence[Sequence[Any]], header: Sequence[str], things: str) -> None:
    if rows:
        print_table(rows, header)
    else:
        say(f"no {things}")


def print_models(models: Mapping[str, ModelInfo], damaged: Sequence[str], as_json: bool) -> None:
    for name in damaged:
        say(f"warning: {name!r} is damaged; roll it back to a snapshot, or delete it")
    if as_json:
        described = [{"name": name} | vars(info) | {"accuracy": info.accuracy} for name, info in models.items()]
        return print_json({"models": described, "damaged": damaged})
    counts = ("neurons", "learned", "observed", "candidates", "frozen")
    rows = [
        (name, info.settings.kind, info.settings.dim, *(getattr(info, count) for count in counts))
        for name, info in models.items()
    ]
    _print_list(rows, ("name", "kind", "features", *counts), "models")


def print_neurons(neurons: Neurons, settings: Settings, with_weights: bool, as_json: bool) -> None:
    facts = list(zip(neurons.ids.tolist(), neurons.labels.tolist(), neurons.hits.tolist(), strict=True))
    weights = neurons.weights.tolist() if with_weights else [[]] * len(facts)
    if as_json:
        names = ("id", "label", "hits", "weights")[: 3 + with_weights]
        return print_json(
            [dict(zip(names, (*fact, row), strict=False)) for fact, row in zip(facts, weights, strict=True)]
        )
    features = [feature_name(settings.feature(at)) for at in range(settings.dim)] if with_weights else []
    rows = [(str(id_), label_name(label), hits, *row) for (id_, label, hits), row in zip(facts, weights, strict=True)]
    _print_list(rows, ("neuron", "label", "hits", *features), "neurons")


def print_promotion(promotion: Promotion, as_json: bool) -> None:
    if as_json:
        return print_json(promotion)
    print_facts({"new neuron": str(promotion.neuron_id), "replaced": _id(promotion.replaced_id)})


def _id(number: int | None) -> str | None:
    """As text, so that it gets no commas."""
    return None if number is None else str(number)


def print_map(tables: MapTables, as_json: bool) -> None:
    if as_json:
        return print_json(tables)
    rows = []
    for place, neuron in np.ndenumerate(tables.neuron_ids):
        hits, height, cluster = (table[place].item() for table in (tables.hits, tables.u_matrix, tables.clusters))
        if neuron >= 0:
            rows.append((str(neuron), *place, hits, height, cluster if cluster >= 0 else None))
    _print_list(rows, ("neuron", "row", "column", "hits", "u-matrix", "cluster"), "neurons")


def print_candidates(candidates: Sequence[Candidate], as_json: bool) -> None:
    if as_json:
        return print_json(candidates)
    if not candidates:
        say("no candidates")
    for at, candidate in enumerate(candidates):
        if at:
            print()
        facts = {
            "candidate": str(candidate.id),
            "support": candidate.support,
            "seen": f"from vector {candidate.first_seen:,} to {candidate.last_seen:,}",
            "nearest": f"neuron {candidate.nearest_neuron}, label {label_name(candidate.nearest_label)}",
            "differs in": "; ".join(map(_difference, candidate.features)) or None,
            "examples": listed(candidate.example_ids) or None,
        }
        print_facts(facts)


def _difference(shift: FeatureShift) -> str:
    return f"{feature_name(shift.feature)} {cell(shift.current)}, not {cell(shift.reference)}"


def print_drift(drift: Drift, as_json: bool) -> None:
    if as_json:
        return print_json(drift)
    state = "not ready" if not drift.ready else "drifting" if drift.drifting else "steady"
    figures = {name: getattr(drift, name) for name in ("since", "events", "jensen_shannon", "psi", "distance_ratio")}
    accuracy = drift.accuracy and f"{cell(drift.accuracy.current)}, from {cell(drift.accuracy.reference)}"
    print_facts({"state": state} | figures | {"accuracy": accuracy})
    print_section(("signal", "score"), sorted(drift.scores.items(), key=lambda pair: -pair[1]))
    print_section(
        ("feature", "reference", "now"), [(feature_name(s.feature), s.reference, s.current) for s in drift.features]
    )
    print_section(
        ("label", "reference share", "now"), [(str(s.label), s.reference_share, s.current_share) for s in drift.labels]
    )
    print_section(
        ("neuron", "label", "reference share", "now"),
        [(str(s.neuron_id), label_name(s.label), s.reference_share, s.current_share) for s in drift.moved],
    )


def print_snapshots(snapshots: Sequence[Snapshot], as_json: bool) -> None:
    if as_json:
        return print_json(snapshots)
    rows = [(s.name, s.time, str(s.revision), s.learned, s.automatic) for s in snapshots]
    _print_list(rows, ("snapshot", "time", "revision", "learned", "automatic"), "snapshots")


def print_events(pages: Iterable[EventPage], count: int | None, as_json: bool) -> None:
    """A line each, as they come."""

    def events() -> Iterator[Event]:
        for page in pages:
            if page.missed:
                say("warning: events may be missing here, since they were forgotten or the model was replaced")
                if as_json:
                    print_json({"kind": "missed"})
            yield from page.events

    for event in itertools.islice(events(), count and min(count, sys.maxsize)):
        if as_json:
            print_json(event)
        else:
            about = {"neuron": event.neuron_id, "candidate": event.candidate_id, "label": event.label}
            details = "".join(f", {name} {value}" for name, value in about.items() if value is not None)
            what = f"{event.kind} ({event.cause}) at vector {event.observed:,}{details}"
            print_table([(str(event.sequence), event.time, what)])
            sys.stdout.flush()
