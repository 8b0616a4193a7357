"""Batches over gRPC: stored learning beside MLServer's predicting, what storing costs, and the server's memory."""

import asyncio
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.harness import (
    BATCH_ROWS,
    METRICS,
    USUAL,
    Batch,
    endless_batches,
    make_batches,
    percent,
    print_header,
    print_row,
    race,
    rate,
    take,
    times,
)
from benchmarks.rules import RULES, sized, title
from benchmarks.serving import ENCODINGS, both_servers, stream
from voronoid_cli.local_server import local_server
from voronoid_client import AsyncClient, AsyncRemoteModel, Client, RemoteModel

BATCHES, ROUNDS, IN_FLIGHT = 96, 5, 4
MEMORY_STEPS = (1_000_000, 1_000_000, 3_000_000, 5_000_000)  # vectors between readings


def create_models(client: Client, metric: str = "euclidean") -> dict[str, RemoteModel]:
    return {rule: client.create(f"{rule}-{metric}", metric=metric, **sized(rule, USUAL)) for rule in RULES}


async def stream_in_asyncio(model: AsyncRemoteModel, batches: list[Batch]) -> None:
    async with model.stream((x for x, _ in batches), learn=True) as replies:
        async for answers in replies:
            assert len(answers.label) == BATCH_ROWS


def throughput(mlserver_environment: Path | None) -> None:
    batches = make_batches(USUAL.dim, BATCHES)
    whole = np.concatenate([x for x, _ in batches])
    with both_servers(mlserver_environment) as (address, mlserver), ExitStack() as stack:
        client, loop = stack.enter_context(Client(address)), stack.enter_context(asyncio.Runner())
        async_client = AsyncClient(address)
        stack.callback(lambda: loop.run(async_client.close()))

        def ways_to_learn(metric: str) -> dict:
            models, noise = create_models(client, metric), take(endless_batches(USUAL.dim, "noise"), BATCHES)
            layer, name = models["subtractive"], title("subtractive")
            async_layer = loop.run(async_client.model(layer.name))
            other = client.create(f"noise-{metric}", metric=metric, **sized("subtractive", USUAL))
            return {(title(rule), "`stream`"): partial(stream, models[rule], rule, batches) for rule in RULES} | {
                (name, "`stream` of noise"): partial(stream, other, "subtractive", noise),
                (name, "`stream`, asyncio"): lambda: loop.run(stream_in_asyncio(async_layer, batches)),
                (name, "one `learn` of all rows"): lambda: layer.learn(whole).label,
                (name, "one `learn` a batch, none overlapping"): lambda: [layer.learn(x).label for x, _ in batches],
            }

        runners = {(way, metric): run for metric in METRICS for way, run in ways_to_learn(metric).items()}
        ways = list(dict.fromkeys(way for way, _ in runners))
        if mlserver:
            mlserver("load", [x for x, _ in batches])
            runners |= {encoding: partial(mlserver, "run", "plain", encoding, IN_FLIGHT) for encoding in ENCODINGS}
        rates = race(runners, BATCHES * BATCH_ROWS, ROUNDS)
        assert all(info.neurons == USUAL.neurons for info in client.models().values())
    heading = f"Stored learning over gRPC at {USUAL}, with one core for each server (Euclidean / cosine). Target: 10x."
    print_header(heading, "kind, rule", "calls", "vectors a second", "times MLServer")
    if peer := max(rates.get(encoding, 0) for encoding in ENCODINGS):
        print_row("MLServer, `KMeans`", "predicting", rate(peer), "")
    for way in ways:
        own = np.array([rates[way, metric] for metric in METRICS])
        print_row(*way, " / ".join(map(rate, own)), times(*own / peer) if peer else "skipped")


def cost_of_storing() -> None:
    batches = make_batches(USUAL.dim, BATCHES)
    with ExitStack() as stack:
        with on_cores(ONE_CORE):
            servers = [stack.enter_context(local_server(*flags)) for flags in ((), ("--no-store",))]
        sides = [create_models(stack.enter_context(Client(server.address))) for server in servers]
        heading = f"Learning on a stream at {USUAL}, in vectors a second, on one core. Target: 70%."
        print_header(heading, "kind, rule", "stored", "`--no-store`", "stored, %")
        for rule in RULES:
            runners = {side: partial(stream, models[rule], rule, batches) for side, models in enumerate(sides)}
            stored, unstored = race(runners, BATCHES * BATCH_ROWS, ROUNDS).values()
            print_row(title(rule), rate(stored), rate(unstored), percent(stored / unstored))


def memory() -> None:
    batches = make_batches(USUAL.dim, BATCHES)
    rng = np.random.default_rng(1)

    def traffic(rows: int, first: int):
        for number in range(rows // BATCH_ROWS + 1):
            x, labels = batches[number % BATCHES]
            ids = np.arange(BATCH_ROWS) + first + number * BATCH_ROWS
            yield x + rng.normal(0, 0.1, USUAL.dim).astype(np.float32), labels, ids

    heading = "Server memory, while the adaptive rule learns with labels and ids. Target: under 400 MB idle, and flat."
    print_header(heading, "vectors", "MB")
    with local_server() as server, Client(server.address) as client:
        process = psutil.Process(server.process.pid)
        print_row("idle", f"{process.memory_info().rss / 1e6:.0f}")
        model = client.create("memory", **sized("adaptive", USUAL))
        for rows in MEMORY_STEPS:
            for _ in model.stream(traffic(rows, model.info().learned), learn=True):
                pass
            server.metrics_text()
            print_row(f"{model.info().learned / 1e6:.0f}M", f"{process.memory_info().rss / 1e6:.0f}")


def main(mlserver_environment: Path | None) -> None:
    throughput(mlserver_environment)
    cost_of_storing()
    memory()
