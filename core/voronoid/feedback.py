"""Labels that arrive late, or correct an earlier one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from voronoid.engine import Engine
from voronoid.kernels.arrays import Ints
from voronoid.labels import NO_LABEL, Label, LabelColumn
from voronoid.results import Status
from voronoid.vectors import as_vectors

if TYPE_CHECKING:
    from voronoid.model import Model


def take_feedback(engine: Engine, ids: list[str], column: LabelColumn) -> list[Status]:
    pending, statuses = engine.pending, []
    latest: dict[int, Label | None] = {}
    lessons: list[tuple[int, int]] = []  # row of the call, place in the ring
    earlier = pending.tickets["label"]
    for row, (place, label) in enumerate(zip(pending.find(ids), column.decode().tolist(), strict=True)):
        if isinstance(place, str):
            statuses.append(Status(place))
            continue
        before = latest[place] if place in latest else engine.labels.table[earlier[place]]
        if engine.frozen and before != label:
            statuses.append(Status.FROZEN)
            if before is None and not pending.tickets["judged"][place]:  # the answer can still be scored
                lessons.append((row, place))
            continue
        statuses.append(Status.LEARNED if before is None else Status.REPEATED if before == label else Status.CORRECTED)
        if before != label:
            latest[place] = label
            lessons.append((row, place))

    rows, codes = [row for row, _ in lessons], np.full(len(ids), NO_LABEL, np.int32)
    codes[rows] = column.codes[rows]
    codes = engine.labels.encode(LabelColumn(column.table, codes))  # the last step that can refuse
    for run in _runs_without_repeats(lessons):
        _teach(engine, list(run), codes[list(run.values())])
    return statuses


def statuses_of_repeat(model: Model, ids: list[str]) -> list[Status]:
    """For feedback that the model has taken before. This changes nothing."""
    with model._lock:
        places = model._engine.pending.find(ids)
    return [Status(place) if isinstance(place, str) else Status.REPEATED for place in places]


def _runs_without_repeats(lessons: list[tuple[int, int]]) -> Iterator[dict[int, int]]:
    """Rows by place. A correction must see the ticket as the lesson before it left it."""
    run: dict[int, int] = {}
    for row, place in lessons:
        if place in run:
            yield run
            run = {}
        run[place] = row
    if run:
        yield run


def _teach(engine: Engine, places: list[int], codes: Ints) -> None:
    pending = engine.pending
    batch = engine.batch(as_vectors(pending.vectors[places], engine.settings.dim))._replace(labels=codes)
    tickets = pending.tickets[places]
    engine.run(batch, learn=not engine.frozen, observe=False, late=tickets)
    pending.update(places, tickets)
