"""Flagged inputs gather into groups. A group that ordinary traffic cannot explain is a candidate for a neuron."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Longs, Record, Records, record_type
from voronoid.kernels.bounds import index_slot
from voronoid.kernels.codebook import NONE, Codebook, distance
from voronoid.kernels.jit import inner
from voronoid.kernels.moves import move, place
from voronoid.kernels.search import begin_block, nearest

SLOTS = 256
EXAMPLES = 16
READY_SUPPORT = 10
FREE, GATHERING, COVERED, READY, DISMISSED = range(5)  # covered: it was ready, and a neuron has come near since

_MOST_KEPT = SLOTS // 2  # groups past gathering; the other slots stay open for new ones
_FEWEST_PLACES = 96  # neurons * dim up to which one group might catch all ordinary flags
_READY_EXCESS = 7.0
_LEAST_PULL = 0.01
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

STATUS = record_type(next_id="i8", flag_rate="f8", cosine="?")

GROUP = record_type(
    stage="i8",
    support="i8",  # distinct inputs
    excess="f8",  # how many more have come lately than the tail of ordinary traffic would bring
    first_seen="i8",
    last_seen="i8",
    gap="f8",  # mean squared distance from its inputs to their winners
)


class Groups(NamedTuple):
    book: Codebook  # the centres, under the neurons' metric
    groups: Records
    example_times: Longs  # (slot, example): the `observed` count of the latest distinct inputs; 0 if none
    example_digests: NDArray[np.uint64]
    scratch: Doubles
    status: Records


@inner
def _digest(points: Doubles, row: int) -> np.uint64:
    digest = _FNV_OFFSET
    for j in range(points.shape[1]):
        digest = (digest ^ np.uint64(np.float32(points[row, j]).view(np.uint32))) * _FNV_PRIME
    return digest


@inner
def _remember(groups: Groups, slot: int, digest: np.uint64, time: int) -> bool:
    """Keep an input among a group's latest examples. Return False if it repeats one of them."""
    oldest = 0
    for example in range(EXAMPLES):
        if groups.example_times[slot, example] > 0 and groups.example_digests[slot, example] == digest:
            return False
        if groups.example_times[slot, example] < groups.example_times[slot, oldest]:
            oldest = example
    if time > groups.example_times[slot, oldest]:
        groups.example_times[slot, oldest], groups.example_digests[slot, oldest] = time, digest
    return True


@inner
def _release(groups: Groups, slot: int) -> None:
    groups.groups[slot].stage, groups.book.ids[slot] = FREE, NONE
    index_slot(groups.book, slot)


@inner
def _found(groups: Groups, points: Doubles, row: int, gap: float, time: int) -> None:
    """Start a group in a free slot, or in that of the gathering group whose support has faded most."""
    status, slot, least = groups.status[0], 0, np.inf
    for other in range(SLOTS):
        group = groups.groups[other]
        if group.stage == FREE:
            slot = other
            break
        worth = group.last_seen + (group.excess - 1) * SLOTS / status.flag_rate
        if group.stage == GATHERING and worth < least:
            slot, least = other, worth
    place(groups.book, slot, status.next_id, points, row)
    index_slot(groups.book, slot)
    status.next_id += 1
    group = groups.groups[slot]
    group.stage, group.support, group.excess, group.gap = GATHERING, 1, 1.0, gap
    group.first_seen = group.last_seen = time
    for example in range(EXAMPLES):
        groups.example_times[slot, example] = 0
    _remember(groups, slot, _digest(points, row), time)


@inner
def _absorb(groups: Groups, slot: int, points: Doubles, row: int, support: int, gap: float) -> None:
    group = groups.groups[slot]
    group.support += support
    share = max(support / group.support, _LEAST_PULL)
    group.gap += share * (gap - group.gap)
    move(groups.book, slot, points, row, share, 1.0, groups.status[0].cosine)
    index_slot(groups.book, slot)


@inner
def _precedes(group: Record, other: Record) -> bool:
    """Which of two groups survives a merge: a reviewer's verdict stands, and a listed id stays valid."""
    return bool((group.stage, -group.first_seen) > (other.stage, -other.first_seen))


@inner
def _merge_if_close(groups: Groups, first: int, second: int, radius: float) -> int:
    """Merge two groups whose centres are within `radius`. Return the slot that now holds `first`."""
    keep, drop = (first, second) if _precedes(groups.groups[first], groups.groups[second]) else (second, first)
    for j in range(groups.scratch.shape[1]):
        groups.scratch[0, j] = groups.book.vectors[drop, j]
    if distance(groups.book, keep, groups.scratch, 0) > radius:
        return first
    kept, dropped = groups.groups[keep], groups.groups[drop]
    support = dropped.support
    for example in range(EXAMPLES):
        time = groups.example_times[drop, example]
        if time > 0 and not _remember(groups, keep, groups.example_digests[drop, example], time):
            support -= 1
    _absorb(groups, keep, groups.scratch, 0, support, dropped.gap)
    kept.excess = max(kept.excess, dropped.excess)
    kept.first_seen, kept.last_seen = min(kept.first_seen, dropped.first_seen), max(kept.last_seen, dropped.last_seen)
    _release(groups, drop)
    return keep


@inner
def _make_ready(groups: Groups, slot: int) -> None:
    kept, stalest = 0, NONE
    for other in range(SLOTS):
        if groups.groups[other].stage > GATHERING:
            kept += 1
            if stalest == NONE or groups.groups[other].last_seen < groups.groups[stalest].last_seen:
                stalest = other
    if kept >= _MOST_KEPT:
        _release(groups, stalest)
    groups.groups[slot].stage = READY


@inner
def _ordinary_share(groups: Groups, neurons: int, nearness: float) -> float:
    """At most this share of ordinary traffic should be flagged into one group.

    Ordinary flags lie mostly just past the threshold, where `nearness` is 1, and are spread around every neuron in
    every direction.
    """
    places = max(1.0, neurons * groups.book.status[0].dim / _FEWEST_PLACES)
    return float(groups.status[0].flag_rate * nearness**2 / places)


@inner
def gather(groups: Groups, points: Doubles, row: int, gap: float, threshold: float, neurons: int, time: int) -> None:
    """Add a flagged row, whose winner is `gap` away, to the nearest group or to a new one."""
    begin_block(groups.book, points, row, 1)
    best = nearest(groups.book, points, row)
    radius = max(threshold, gap / 2)  # a group far from every neuron may be wider than an ordinary cell
    if best.distance > radius:
        _found(groups, points, row, gap, time)
        return
    slot = best.slot
    if best.second_distance <= radius:
        slot = _merge_if_close(groups, slot, best.second_slot, radius / 2)

    group = groups.groups[slot]
    expected = (time - group.last_seen) * _ordinary_share(groups, neurons, threshold / group.gap)
    group.excess, group.last_seen = max(0.0, group.excess - expected), time
    if _remember(groups, slot, _digest(points, row), time):
        _absorb(groups, slot, points, row, 1, gap)
        group.excess = min(group.excess + 1, READY_SUPPORT)
        if group.stage == GATHERING and group.support >= READY_SUPPORT and group.excess >= _READY_EXCESS:
            _make_ready(groups, slot)
