"""Gathers each neuron's corrections, so that their mean is applied every so many rows."""

from typing import NamedTuple

from voronoid.kernels.arrays import Doubles, Records, record_type
from voronoid.kernels.jit import inline, inner
from voronoid.kernels.layer import Layer, plan_step
from voronoid.kernels.moves import correction
from voronoid.kernels.simd import load, splat, starts, store, widen

STATUS = record_type(waiting="i8")  # rows gathered


class Deferral(NamedTuple):
    sums: Doubles  # (slot, feature)
    shares: Doubles  # by slot: the sum of the shares that went into it
    status: Records


@inline
def forget(deferral: Deferral, slot: int) -> None:
    if deferral.shares[slot] > 0:
        deferral.shares[slot] = 0.0
        for j in starts(deferral.sums.shape[1]):
            store(deferral.sums, (slot, j), splat(0.0))


@inner
def defer(layer: Layer, deferral: Deferral, steps: int, points: Doubles, row: int, decay: float) -> int:
    """Gather a plan. If the time has come, put in its place a plan whose points are the rows of `sums`."""
    for step in range(steps):
        slot, share = layer.plan.slots[step], layer.plan.shares[step]
        deferral.shares[slot] += share
        for j in starts(points.shape[1]):
            change = correction(widen(load(layer.book.vectors, (slot, j))), load(points, (row, j)), decay)
            store(deferral.sums, (slot, j), load(deferral.sums, (slot, j)) + change * share)
    status = deferral.status[0]
    status.waiting += 1
    return plan_release(layer, deferral) if status.waiting >= layer.config[0].update_every else 0


@inner
def plan_release(layer: Layer, deferral: Deferral) -> int:
    steps = deferral.status[0].waiting = 0
    for slot in range(layer.book.status[0].span):
        if deferral.shares[slot] > 0:  # a unit at the edge of one neighbourhood keeps its small share
            steps = plan_step(layer, steps, slot, 1 / max(deferral.shares[slot], 1.0))
    return steps
