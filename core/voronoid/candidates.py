"""The review queue: the groups that are ready, their example ids, and what happens to them."""

from typing import Any

import numpy as np

from voronoid.columns import is_whole
from voronoid.errors import InvalidInput, quoted
from voronoid.kernels.arrays import Doubles, Longs, aligned_zeros, one_record
from voronoid.kernels.candidates import (
    COVERED,
    DISMISSED,
    EXAMPLES,
    FREE,
    GROUP,
    LEAST_STEEPNESS,
    READY,
    SLOTS,
    STATUS,
    Groups,
)
from voronoid.kernels.codebook import NONE, new_codebook
from voronoid.kernels.loop import Output
from voronoid.results import Candidate, FeatureShift, Neurons
from voronoid.settings import Settings

_MOST_FEATURES = 5

ExampleIds = dict[int, str]
"""The caller's id of each example, by the count at which it was observed."""


def new_groups(settings: Settings, metric: Doubles) -> Groups:
    return Groups(
        book=new_codebook(SLOTS, settings.dim, metric, settings.cosine),
        groups=np.zeros(SLOTS, GROUP),
        example_times=np.zeros((SLOTS, EXAMPLES), np.int64),
        example_digests=np.zeros((SLOTS, EXAMPLES), np.uint64),
        scratch=aligned_zeros((1, len(metric)), np.float64),
        status=one_record(
            STATUS, next_id=1, steepness=LEAST_STEEPNESS, flag_rate=settings.flag_rate, cosine=settings.cosine
        ),
    )


def ready_slots(groups: Groups) -> Longs:
    return np.flatnonzero(groups.groups["stage"] == READY)


def reviewable_slots(groups: Groups) -> Longs:
    """A covered group is not listed, but a reviewer may be working from an earlier list."""
    stages = groups.groups["stage"]
    return np.flatnonzero((stages == READY) | (stages == COVERED))


def find(groups: Groups, candidate_id: Any) -> int:
    for slot in reviewable_slots(groups):
        if is_whole(type(candidate_id)) and int(groups.book.ids[slot]) == candidate_id:
            return int(slot)
    raise InvalidInput(
        f"no candidate has id {quoted(candidate_id)}; it may have been promoted, dismissed, merged or forgotten"
    )


def dismiss(groups: Groups, slot: int) -> None:
    """The group stays, unlisted, and goes on taking in its inputs, so that they do not form it again."""
    groups.groups["stage"][slot] = DISMISSED


def release(groups: Groups, slot: int) -> None:
    groups.groups["stage"][slot], groups.book.ids[slot] = FREE, NONE
    groups.book.status["indexed"] = 0


def mark_covered(groups: Groups, slots: Longs, centres: Output) -> None:
    """Take off the list the groups that a neuron has reached. `centres` holds the answers to their centres."""
    covered = ~centres.novel & (centres.distance < groups.groups["gap"][slots] / 2)
    groups.status["news"] |= np.any(~covered & (groups.groups["stage"][slots] == COVERED))
    groups.groups["stage"][slots] = np.where(covered, COVERED, READY)


def live_example_ids(groups: Groups, known: ExampleIds) -> ExampleIds:
    times = groups.example_times[groups.groups["stage"] != FREE] if known else np.zeros(0)
    return {time: known[time] for time in np.sort(times[times > 0]).tolist() if time in known}


def note_example_ids(groups: Groups, known: ExampleIds, ids: list[str], observed_before: int) -> None:
    """Keep the ids of the rows of one batch that became examples."""
    times = groups.example_times[groups.example_times > observed_before]
    known.update(zip(times.tolist(), map(ids.__getitem__, (times - observed_before - 1).tolist()), strict=True))
    if len(known) > 2 * groups.example_times.size:
        for time in known.keys() - live_example_ids(groups, known).keys():
            del known[time]


def describe(groups: Groups, slot: int, known: ExampleIds, nearest: Neurons, settings: Settings) -> Candidate:
    """`nearest` holds one neuron."""
    group, centre, weights = groups.groups[slot], groups.book.vectors[slot, : settings.dim].copy(), nearest.weights[0]
    terms = (centre.astype(np.float64) - weights) ** 2 * nearest.feature_weights
    telling = [int(j) for j in np.argsort(-terms, kind="stable")[:_MOST_FEATURES] if terms[j] >= terms.mean() / 2]
    return Candidate(
        id=int(groups.book.ids[slot]),
        support=int(group["support"]),
        centre=centre,
        example_ids=[known[time] for time in sorted(groups.example_times[slot].tolist()) if time in known],
        first_seen=int(group["first_seen"]),
        last_seen=int(group["last_seen"]),
        nearest_neuron=int(nearest.ids[0]),
        nearest_label=nearest.labels[0],
        features=tuple(FeatureShift(settings.feature(j), float(weights[j]), float(centre[j])) for j in telling),
    )
