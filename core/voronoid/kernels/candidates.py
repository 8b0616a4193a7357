"""Odd inputs gather into groups. A group that ordinary traffic cannot explain is a candidate for a neuron."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.kernels.arrays import Doubles, Longs, Record, Records, record_type
from voronoid.kernels.bounds import index_slot
from voronoid.kernels.codebook import NONE, Codebook, distance
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.journal import CANDIDATE_READY, TRAFFIC, Journal, log
from voronoid.kernels.moves import move, place
from voronoid.kernels.search import begin_block, nearest
from voronoid.kernels.ways import prepare_index

SLOTS = 256
EXAMPLES = 16
READY_SUPPORT = 10
MOST_SUSPECTS = 15.0  # times the flag rate
LEAST_STEEPNESS, MOST_STEEPNESS = 2.0, 50.0
FREE, GATHERING, COVERED, READY, DISMISSED = range(5)  # covered: it was ready, and a neuron has come near since

MOST_KEPT = SLOTS // 2  # groups past gathering; the other slots stay open for new ones
_FEWEST_PLACES = 96  # neurons * dim up to which one group might catch all ordinary flags
_READY_EXCESS = 7.0
# Distances are squared, here too.
_CAUTION = 3.0  # times the share of ordinary traffic that one group is expected to catch
_LEAST_FADE = 1e-4  # of one input's support, with each row
_CELLS_REACHED = 4.0  # by one group; by more if it is short of the threshold, where neurons lie closer together
_TAIL_REACH = 3.0  # times the flag threshold; ordinary traffic thins out quickly from there
_TIGHT, _LOOSE = 0.5, 0.75  # a group's spread, as a share of its gap
_PRIOR_ROWS = 100
_INNER_EDGE = 1.5  # a group's gap, as a multiple of that of its nearest inputs
_WIDEST = 1.5  # times the flag threshold
_FEW_FEATURES = 8
_OVERLAP = 1.3  # an input this near a second group, in radii, has the two compared
_MERGED, _MERGED_WHEN_LISTED, _MERGED_BEFORE_LISTING = 0.55, 0.7, 0.8  # in radii
_MERGING_REACH = 9.0  # times the other group's radius
_TWIN_SPREADS = 1.15
_LOOSEST = 0.9  # a neuron at the centre must take its inputs at least this much nearer
_UNLIKE_NOISE = 0.25  # of the usual limit, for a group that is wider than ordinary traffic
_SHAPED_SUPPORT, _SPREADS = 5, 6.0
_LOOKED_AT = 16  # gathering groups, for one to give way
_LEAST_PULL = 0.01
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

STATUS = record_type(
    next_id="i8",
    hand="i8",  # where the search for a slot goes on
    news="?",  # a group has become ready since automatic growth last looked
    tail_rows="f8",  # the rows among which the neurons' `tail` was counted
    fresh_rows="f8",  # and their `fresh_tail`, up to the last review
    steepness="f8",  # ordinary flags thin out as this power of the distance
    flag_rate="f8",
    cosine="?",
)

GROUP = record_type(
    stage="i8",
    support="i8",  # distinct inputs
    excess="f8",  # how many more have come lately than the tail of ordinary traffic would bring
    first_seen="i8",
    last_seen="i8",
    gap="f8",  # mean squared distance from its inputs to their winners
    spread="f8",  # and to its centre
    label="i4",  # the one that most of them had, by Boyer and Moore's vote
    lead="i4",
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
    index_slot(groups.book, slot, False)


@inline
def _vacate(groups: Groups) -> int:
    """A free slot or, of the next few gathering groups, that of the one whose support has faded most."""
    status = groups.status[0]
    if groups.book.status[0].span < SLOTS:
        return int(groups.book.status[0].span)
    slot, least, seen, rows_per_input = 0, np.inf, 0, SLOTS / status.flag_rate
    while seen < _LOOKED_AT:
        status.hand = (status.hand + 1) % SLOTS
        group = groups.groups[status.hand]
        if group.stage == FREE:
            return int(status.hand)
        if group.stage == GATHERING:
            worth, seen = group.last_seen + (group.excess - 1) * rows_per_input, seen + 1
            if worth < least:
                slot, least = status.hand, worth
    return slot


@inner
def _found(groups: Groups, points: Doubles, row: int, gap: float, label: int, time: int) -> None:
    status, slot = groups.status[0], _vacate(groups)
    place(groups.book, slot, status.next_id, points, row)
    index_slot(groups.book, slot, False)
    status.next_id += 1
    group = groups.groups[slot]
    group.stage, group.support, group.excess, group.gap = GATHERING, 1, 1.0, gap
    group.spread, group.label, group.lead = 0.0, label, label != NONE
    group.first_seen = group.last_seen = time
    for example in range(EXAMPLES):
        groups.example_times[slot, example] = 0
    _remember(groups, slot, _digest(points, row), time)


@inner
def _absorb(groups: Groups, slot: int, points: Doubles, row: int, support: int, gap: float, spread: float) -> None:
    group = groups.groups[slot]
    group.support += support
    share = max(support / group.support, _LEAST_PULL)
    group.gap += share * (gap - group.gap)
    group.spread += max(support / max(group.support - 1, 1), _LEAST_PULL) * (spread - group.spread)
    move(groups.book, slot, points, row, share, 1.0, groups.status[0].cosine)
    index_slot(groups.book, slot, False)


@inner
def _precedes(group: Record, other: Record) -> bool:
    """Which of two groups survives a merge: a reviewer's verdict stands, and a listed id stays valid."""
    return bool((group.stage, -group.first_seen) > (other.stage, -other.first_seen))


@inline
def _copy_to_scratch(groups: Groups, slot: int) -> None:
    for j in range(groups.scratch.shape[1]):
        groups.scratch[0, j] = groups.book.vectors[slot, j]


@inner
def _merge(groups: Groups, keep: int, drop: int, apart: float) -> None:
    """The centre of `drop` is in the scratch row."""
    kept, dropped = groups.groups[keep], groups.groups[drop]
    support = dropped.support
    for example in range(EXAMPLES):
        time = groups.example_times[drop, example]
        if time > 0 and not _remember(groups, keep, groups.example_digests[drop, example], time):
            support -= 1
    _absorb(groups, keep, groups.scratch, 0, support, dropped.gap, max(dropped.spread, apart))
    if dropped.lead > kept.lead:
        kept.label, kept.lead = dropped.label, dropped.lead
    kept.excess = max(kept.excess, dropped.excess)
    kept.first_seen, kept.last_seen = min(kept.first_seen, dropped.first_seen), max(kept.last_seen, dropped.last_seen)
    _release(groups, drop)


@inner
def _merge_if_close(groups: Groups, first: int, second: int, radius: float) -> int:
    """Merge two groups whose centres are well within `radius`, or no further apart than either is wide.

    Return the slot that now holds `first`.
    """
    keep, drop = (first, second) if _precedes(groups.groups[first], groups.groups[second]) else (second, first)
    kept, dropped = groups.groups[keep], groups.groups[drop]
    _copy_to_scratch(groups, drop)
    apart = distance(groups.book, keep, groups.scratch, 0)
    share = _MERGED_WHEN_LISTED if dropped.stage > GATHERING else _MERGED
    if apart > max(share * radius, _TWIN_SPREADS * min(kept.spread, dropped.spread)):
        return first
    _merge(groups, keep, drop, apart)
    return keep


@inner
def _merge_if_duplicate(groups: Groups, slot: int, threshold: float) -> bool:
    """Merge a group that is about to be listed into one that has been, if that would take in its centre with ease."""
    _copy_to_scratch(groups, slot)
    twin, least = NONE, np.inf
    for other in range(SLOTS):
        if groups.groups[other].stage > GATHERING:
            apart = distance(groups.book, other, groups.scratch, 0)
            if apart < least:
                twin, least = other, apart
    if twin == NONE or least > _MERGED_BEFORE_LISTING * _radius(
        groups.groups[twin], groups.groups[slot].gap, threshold
    ):
        return False
    _merge(groups, twin, slot, least)
    return True


@inner
def _make_ready(groups: Groups, journal: Journal, slot: int) -> None:
    kept, stalest = 0, NONE
    for other in range(SLOTS):
        if groups.groups[other].stage > GATHERING:
            kept += 1
            if stalest == NONE or groups.groups[other].last_seen < groups.groups[stalest].last_seen:
                stalest = other
    if kept >= MOST_KEPT:
        _release(groups, stalest)
    groups.groups[slot].stage, groups.status[0].news = READY, True
    log(journal, CANDIDATE_READY, TRAFFIC, groups.book.ids[slot], groups.groups[slot].label)


@inline
def _fade(groups: Groups, neurons: int, freedom: int, nearness: float) -> float:
    """At most this share of ordinary traffic should come to one group.

    Ordinary flags lie mostly just past the threshold, where `nearness` is 1, and are spread around every neuron in
    every direction. With few features they lie only around the edge of the traffic, and reach much further out.
    """
    places, tail = neurons * freedom / _FEWEST_PLACES, nearness**4
    if freedom < _FEW_FEATURES:
        places, tail = min(places, freedom * freedom / 4), max(tail, np.sqrt(nearness) ** freedom)
    return float(_CAUTION * groups.status[0].flag_rate * min(tail, MOST_SUSPECTS) / max(1.0, places) + _LEAST_FADE)


@inline
def _within_reach(gap: float, threshold: float) -> float:
    return min(1.0, _TAIL_REACH * threshold / gap) ** 4


@inline
def note_tail(winner: Record, gap: float, threshold: float) -> None:
    winner.fresh_tail += _within_reach(gap, threshold)


@inline
def _local_fade(groups: Groups, group: Record, tail: float, threshold: float) -> float:
    """Like `_fade`, from what one neuron's own tail has been. A few neurons may have most of the ordinary flags.

    Where that tail spreads in few directions, a tight group catches much of it. Only a loose one forms among many.
    """
    caught = min(1.0, max(0.0, (_LOOSE - group.spread / group.gap) / (_LOOSE - _TIGHT)))
    status, nearness = groups.status[0], threshold / group.gap
    # Most of a tail may be short of the group, and no neuron has more rows that far out than the whole model.
    as_far = status.flag_rate * min(nearness**LEAST_STEEPNESS, (_INNER_EDGE * nearness) ** status.steepness)
    share = min(tail / (status.tail_rows + _PRIOR_ROWS), as_far)
    cells = _CELLS_REACHED * max(1.0, nearness) ** 2
    return float(cells * share * caught * _within_reach(group.gap, threshold))


@inline
def _radius(group: Record, gap: float, threshold: float) -> float:
    """How near an input must be to join. A group far from every neuron may be wide, until its inputs show otherwise."""
    wide = gap / 2 if group.support < _SHAPED_SUPPORT else min(gap / 2, _SPREADS * group.spread)
    return min(gap, max(_WIDEST * threshold, wide))


@inline
def _is_tight(group: Record, freedom: int, threshold: float) -> bool:
    """With few features, any scatter of inputs has some that lie together. Wide noise fills the whole radius."""
    widest = group.gap * min(freedom / (freedom + _FEW_FEATURES), _LOOSEST)
    return bool(group.spread <= min(widest, max(_WIDEST * threshold, _UNLIKE_NOISE * widest)))


@inline
def _vote(group: Record, label: int) -> None:
    if label != NONE:
        if group.lead == 0:
            group.label = label
        group.lead = min(group.lead + 1, EXAMPLES) if group.label == label else group.lead - 1


@inner
def gather(
    groups: Groups,
    journal: Journal,
    points: Doubles,
    gap: float,
    label: int,
    threshold: float,
    neurons: int,
    tail: float,
) -> bool:
    """Add row 0 of `points`, whose winner is `gap` away and has this `tail`, to the nearest group or to a new one.

    Return whether the row is accounted for, as a repeat or as part of a candidate, and so is no ordinary traffic.
    """
    time = journal.counts[0].observed
    prepare_index(groups.book, points)
    begin_block(groups.book, points, 0, 1, False)
    best = nearest(groups.book, points, 0)
    radius = 0.0 if best.slot == NONE else _radius(groups.groups[best.slot], gap, threshold)
    if best.distance > radius:
        _found(groups, points, 0, gap, label, time)
        return False
    slot = best.slot
    if best.second_distance <= _OVERLAP * radius:
        # A young group far from the neurons has a vast radius, and would fall to any tight old one within it.
        radius = min(radius, _MERGING_REACH * _radius(groups.groups[best.second_slot], gap, threshold))
        slot = _merge_if_close(groups, slot, best.second_slot, radius)

    group, freedom = groups.groups[slot], max(1, groups.book.status[0].dim - groups.status[0].cosine)
    fade = max(_fade(groups, neurons, freedom, threshold / group.gap), _local_fade(groups, group, tail, threshold))
    group.excess, group.last_seen = max(0.0, group.excess - (time - group.last_seen) * fade), time
    if not _remember(groups, slot, _digest(points, 0), time):
        return True
    _absorb(groups, slot, points, 0, 1, gap, best.distance)
    _vote(group, label)
    group.excess = min(group.excess + 1, READY_SUPPORT)
    if group.stage > GATHERING:
        return True
    ready = group.support >= READY_SUPPORT and group.excess >= _READY_EXCESS and _is_tight(group, freedom, threshold)
    if ready and not _merge_if_duplicate(groups, slot, threshold):
        _make_ready(groups, journal, slot)
    return bool(ready)
