"""Shares the answering of a large batch among the cores. Learning cannot be shared: each row builds on the last."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from voronoid.kernels.arrays import round_up
from voronoid.kernels.codebook import MAX_BLOCK, PROJECTED, new_index, span
from voronoid.kernels.loop import Output, State, run
from voronoid.kernels.neighbours import new_neighbours
from voronoid.kernels.pinning import Pinned
from voronoid.kernels.points import Batch
from voronoid.kernels.ticket import TICKET

# Each further thread builds an index of its own, which must be repaid.
LEAST_ROWS = 512
_LEAST_PRODUCTS = 150_000_000  # about 2 ms
_PRODUCTS_A_ROW = 8000  # what a row costs beside its search
_MOST_INDEXED_WEIGHTS = 2**27  # in all threads together
_SHARES = 8  # for each thread, so that one on a busy core does not keep the others waiting


def worthwhile_threads(state: State, rows: int) -> int:
    """At most NUMBA_NUM_THREADS, and the cores that this thread may run on."""
    weights = max(span(state.layer.book), 1) * state.points.shape[1]
    repaid = min(rows // LEAST_ROWS, rows * (weights + _PRODUCTS_A_ROW) // _LEAST_PRODUCTS)
    if state.layer.book.status["way"][0] == PROJECTED:  # sorting a slot costs about as much as answering a row
        repaid = min(repaid, rows // span(state.layer.book))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(repaid, _MOST_INDEXED_WEIGHTS // weights, cores, int(numba.config.NUMBA_NUM_THREADS))


def _with_own_scratch(state: State) -> State:
    """All that answering writes to is new, and the rest is shared."""
    book, adaptive = state.layer.book, state.rules.adaptive
    status = book.status.copy()
    status["indexed"] = 0
    index = new_index(len(book.ids), int(status["dim"][0]))
    index.centre[:] = book.lookup.centre
    adaptive = adaptive._replace(
        near=new_neighbours(),
        mixer=adaptive.mixer._replace(chances=np.zeros_like(adaptive.mixer.chances)),
        profiles=adaptive.profiles._replace(standard=np.zeros_like(adaptive.profiles.standard)),
    )
    return state._replace(
        layer=state.layer._replace(book=book._replace(status=status, lookup=index)),
        rules=state.rules._replace(adaptive=adaptive),
        points=np.zeros_like(state.points),
    )


def answer_in_threads(state: State, pinned: Any, batch: Batch, out: Output, threads: int) -> None:
    """Fill `out`, leaving no trace."""
    rows = len(batch.x)
    step = round_up(-(-rows // (threads * _SHARES)), MAX_BLOCK)
    starts: Iterator[int] = iter(range(0, rows, step))

    def work(own: Any) -> None:
        ticket = np.zeros(1, TICKET)
        for start in starts:
            run(own, batch, out, ticket, start, min(start + step, rows), False, False, False, False)

    others = [_with_own_scratch(state) for _ in range(threads - 1)]
    with ThreadPoolExecutor(len(others), thread_name_prefix="search") as pool:
        done: Iterable[None] = ()
        with suppress(RuntimeError):  # no thread starts once the main one has ended, and then this one does it all
            done = pool.map(lambda other: work(Pinned(other)), others)
        work(pinned)
        list(done)
