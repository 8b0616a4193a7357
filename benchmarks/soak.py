"""A long run with many models and a stream open to each: do memory, disk, series and latency stay level?

The models are small, so that each has filled its neurons, windows and snapshots by the middle of the run.
"""

import argparse
import asyncio
import itertools
import tempfile
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.harness import BATCH_ROWS, make_batches, print_header, print_row
from voronoid_cli.local_server import LocalServer, local_server
from voronoid_client import AsyncClient, AsyncRemoteModel

DIM, STAGES = 16, 10
AT_ONCE = 8  # batches under way; with one on every stream, latency would only measure the queue
KINDS = ("lvq", "kohonen", "som")
SETTINGS = {"dim": DIM, "max_pending": 1024, "baseline_size": 4000}
SIZES = {"lvq": {"max_neurons": 32}, "kohonen": {"max_neurons": 32}, "som": {"grid": (4, 8)}}
BATCHES = make_batches(DIM, 251)


class Reading(NamedTuple):
    memory: float  # MB
    disk: float  # MB
    series: float
    median: float  # ms
    slow: float  # ms
    work: float  # ms of the server's CPU for a batch, which a busy machine moves less than latency


class Feed:
    """One model's stream, which stays open for the whole run."""

    def __init__(self, model: AsyncRemoteModel, number: int) -> None:
        self.model, self.sent, self._number = model, 0, number
        self._batches: asyncio.Queue = asyncio.Queue()
        self.stream = model.stream(self._source(), learn=True)

    async def _source(self) -> AsyncIterator:
        while True:
            yield await self._batches.get()

    async def send(self) -> float:
        """Return the seconds until one batch is acknowledged."""
        x, labels = BATCHES[(self._number + self.sent) % len(BATCHES)]
        self._batches.put_nowait((x, labels, np.arange(BATCH_ROWS) + self.sent * BATCH_ROWS))
        began = time.perf_counter()
        await anext(self.stream)
        self.sent += 1
        return time.perf_counter() - began


async def send_in_turn(feeds: deque[Feed], batches: int) -> list[float]:
    seconds, left = [], iter(range(batches))

    async def sender() -> None:
        for _ in left:
            feed = feeds.popleft()
            seconds.append(await feed.send())
            feeds.append(feed)

    await asyncio.gather(*(sender() for _ in range(min(AT_ONCE, len(feeds)))))
    return seconds


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())


async def run_stage(server: LocalServer, folder: Path, feeds: deque[Feed], batches: int) -> Reading:
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    latencies = np.percentile(await send_in_turn(feeds, batches), [50, 99]) * 1000
    work = (sum(process.cpu_times()[:2]) - before) * 1000 / batches
    series = [line for line in server.metrics_text().splitlines() if not line.startswith("#")]
    assert f"voronoid_open_streams {len(feeds):.1f}" in series
    return Reading(process.memory_info().rss / 1e6, size_of(folder) / 1e6, len(series), *latencies, work)


async def soak(server: LocalServer, folder: Path, models: int, batches_a_stage: int) -> None:
    async with AsyncClient(server.address, patience=0) as client, AsyncExitStack() as streams:
        feeds, readings = deque(), []
        for number, kind in zip(range(models), itertools.cycle(KINDS)):
            feeds.append(Feed(await client.create(f"m{number}", kind, **SETTINGS, **SIZES[kind]), number))
            await streams.enter_async_context(feeds[-1].stream)
        heading = f"{models:,} stored models learn batches of {BATCH_ROWS:,} x {DIM} with labels and ids. Target: flat."
        print_header(
            heading, "vectors", "memory, MB", "disk, MB", "series", "median, ms", "99th, ms", "CPU, ms a batch"
        )
        for stage in range(1, STAGES + 1):
            readings.append(await run_stage(server, folder, feeds, batches_a_stage))
            cells = (f"{value:,.1f}".removesuffix(".0") for value in readings[-1])
            print_row(f"{stage * batches_a_stage * BATCH_ROWS:,}", *cells)
        ratios = np.divide(readings[-1], readings[STAGES // 2 - 1])
        print_row("end / middle", *(f"{ratio:.2f}x" for ratio in ratios))
        for feed in feeds:
            assert (await feed.model.info()).learned == feed.sent * BATCH_ROWS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--size", type=float, default=1, help="a share of 100 million vectors and 1,000 models")
    size = parser.parse_args().size
    if not 0.001 <= size <= 2:
        parser.error("--size must be from 0.001 to 2")
    models, batches_a_stage = round(1000 * size), int(np.ceil(1e8 * size / STAGES / BATCH_ROWS))
    snapshots = ("--snapshot-every", str(30 * size), "--snapshots-kept", "2")  # several in each model's run
    with tempfile.TemporaryDirectory() as folder, local_server("--data-dir", folder, *snapshots) as server:
        asyncio.run(soak(server, Path(folder), models, batches_a_stage))
        assert all(line["level"] == "INFO" for line in server.log_lines()), server.log()


if __name__ == "__main__":
    main()
