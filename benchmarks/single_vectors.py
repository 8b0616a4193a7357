"""Calls of one vector each, through both clients, beside MLServer: many callers at once, and the latency of one."""

import asyncio
import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import (
    USUAL,
    Vectors,
    endless_batches,
    milliseconds,
    print_header,
    print_row,
    rate,
    seconds_of,
    take_rows,
    take_turns,
    times,
)
from benchmarks.peers import Call
from benchmarks.rules import settle
from benchmarks.serving import ENCODINGS, WEIGHTS, both_servers
from voronoid_client import AsyncClient, AsyncRemoteModel, Client, RemoteModel

ROWS, PEER_ROWS, ROUNDS = 8192, 512, 5
VERBS = ("classify", "learn")
TASKS, THREADS = (64, 1024), (64, 256)
PEER_MODELS = {"plain": "MLServer", "batching": "MLServer, adaptive batching"}
PEER_CALLERS = (4, 128)
LATENCY_ROWS, LATENCY_ROUNDS = 200, 10


async def from_tasks(call: Callable, x: Vectors, tasks: int) -> None:
    async def caller(rows: Vectors) -> None:
        for row in rows:
            await call(row)

    await asyncio.gather(*map(caller, np.split(x, tasks)))


def from_threads(call: Callable, x: Vectors, threads: int, pool: ThreadPoolExecutor) -> None:
    def caller(rows: Vectors) -> None:
        for row in rows:
            call(row)

    list(pool.map(caller, np.split(x, threads)))


def many_callers(
    model: RemoteModel, async_model: AsyncRemoteModel, loop: asyncio.Runner, mlserver: Call | None, x: Vectors
) -> None:
    def in_asyncio(call: Callable, tasks: int) -> None:
        loop.run(from_tasks(call, x, tasks))

    ours, theirs = {}, {}
    if mlserver:
        mlserver("load", list(x[:PEER_ROWS, None]))
        for way in itertools.product(PEER_MODELS, ENCODINGS, PEER_CALLERS):
            if way[0] == "plain" or way[2] == max(PEER_CALLERS):  # few callers would only wait for a batch to fill
                theirs[way] = partial(mlserver, "run", *way)
    with ThreadPoolExecutor(max(THREADS)) as pool:
        for verb in VERBS:
            for tasks in TASKS:
                ours[f"asyncio, {tasks:,} tasks", verb] = partial(in_asyncio, getattr(async_model, verb), tasks)
            for threads in THREADS:
                ours[f"plain, {threads} threads", verb] = partial(from_threads, getattr(model, verb), x, threads, pool)
        seconds = take_turns(ours | theirs, ROUNDS)

    heading = f"Many callers with one vector a call at {USUAL}, in calls a second. Target: 50x MLServer's best."
    print_header(heading, "client", *(f"`{verb}`" for verb in VERBS))
    peers = {way[0]: PEER_ROWS / seconds[way] for way in sorted(theirs, key=seconds.get, reverse=True)}
    for name, best in peers.items():
        print_row(PEER_MODELS[name], rate(best), "")
    for client in dict.fromkeys(client for client, _ in ours):
        rates = (ROWS / seconds[client, verb] for verb in VERBS)
        print_row(client, *(rate(own) + (f" ({times(own / max(peers.values()))})" if peers else "") for own in rates))


def latency(
    model: RemoteModel, async_model: AsyncRemoteModel, loop: asyncio.Runner, mlserver: Call | None, x: Vectors
) -> None:
    async def awaited(observe: bool) -> list[float]:
        seconds = []
        for row in x:
            start = time.perf_counter()
            await async_model.classify(row, observe=observe)
            seconds.append(time.perf_counter() - start)
        return seconds

    runners = {
        "plain": lambda: [seconds_of(partial(model.classify, row)) for row in x],
        "plain, `observe=False`": lambda: [seconds_of(partial(model.classify, row, observe=False)) for row in x],
        "asyncio": lambda: loop.run(awaited(observe=True)),
        "asyncio, `observe=False`": lambda: loop.run(awaited(observe=False)),
    }
    if mlserver:
        mlserver("load", list(x[:, None]))
        runners |= {encoding: partial(mlserver, "latencies", encoding) for encoding in ENCODINGS}
    _, *rounds = ({name: run() for name, run in runners.items()} for _ in range(LATENCY_ROUNDS + 1))
    figures = {name: np.percentile([each[name] for each in rounds], [50, 99]) for name in runners}

    heading = f"One `classify` of one vector at {USUAL}, in ms, and as a share of MLServer's. Target: 0.5 or less."
    print_header(heading, "client", "median", "99th percentile", "shares")
    if mlserver:
        peer = np.min([figures.pop(encoding) for encoding in ENCODINGS], axis=0)
        print_row("MLServer", *map(milliseconds, peer), "")
    for name, own in figures.items():
        print_row(name, *map(milliseconds, own), "{:.2f}, {:.2f}".format(*own / peer) if mlserver else "skipped")


def main(mlserver_environment: Path | None) -> None:
    source = endless_batches(USUAL.dim)
    with both_servers(mlserver_environment) as (address, mlserver), Client(address) as client, asyncio.Runner() as loop:
        model, async_client = client.create("single", "kohonen", weights=WEIGHTS), AsyncClient(address)
        settle({model: "subtractive"}, source)
        try:
            sides = model, loop.run(async_client.model("single")), loop, mlserver
            latency(*sides, take_rows(source, LATENCY_ROWS))
            many_callers(*sides, take_rows(source, ROWS))
        finally:
            loop.run(async_client.close())
