"""What an open page and a scrape every second cost learning."""

import itertools
import statistics
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import psutil
from playwright.sync_api import Browser

from benchmarks.affinity import children_on_one_core
from benchmarks.browser import CHROMIUM, chromium
from benchmarks.harness import BATCH_ROWS, Batch, make_batches, percent, print_header, print_row, print_skipped, rate
from voronoid_cli.local_server import LocalServer, local_server
from voronoid_client import Client, RemoteModel

DIM = 64
MODELS = {
    "lvq, adaptive, 256 neurons": {"kind": "lvq", "neurons": 256, "max_neurons": 256},
    "som, 4,096 neurons": {"kind": "som", "grid": (64, 64)},
}


@contextmanager
def watched(server: LocalServer, browser: Browser, model: str) -> Iterator[None]:
    done = threading.Event()

    def scrape() -> None:
        while not done.wait(1):
            server.metrics_text()

    with browser.new_page() as page, ThreadPoolExecutor(1) as thread:
        page.goto(f"{server.metrics_url.removesuffix('metrics')}#model={model}")
        page.wait_for_selector(".picture")
        for process in psutil.Process().children(recursive=True):
            if process.pid != server.process.pid:  # a real browser is on another machine, and takes none of these cores
                with suppress(psutil.NoSuchProcess):
                    process.nice(19)
        scraping = thread.submit(scrape)
        try:
            yield
        finally:
            done.set()
        scraping.result()


def learning_rate(model: RemoteModel, batches: list[Batch], seconds: float) -> float:
    began = time.perf_counter()
    traffic = itertools.takewhile(lambda _: time.perf_counter() < began + seconds, itertools.cycle(batches))
    return sum(BATCH_ROWS for _ in model.stream(traffic, learn=True)) / (time.perf_counter() - began)


def polls(server: LocalServer) -> float:
    return sum(sample.value for sample in server.samples("voronoid_requests_total", method="GetStatus", code="OK"))


def main(rounds: int = 7, seconds: float = 8) -> None:
    if CHROMIUM is None:
        return print_skipped("the cost of the page", "Chromium on PATH")
    batches = make_batches(DIM, 128)
    heading = (
        f"Learning over gRPC at {DIM} features on one core, alone and with the model's page open in Chromium "
        f"plus a scrape every second. Medians of {rounds} pairs. Target: a cost under 5%."
    )
    print_header(heading, "model", "alone", "watched", "cost, %", "range of the pairs", "page's polls a second")
    with ExitStack() as stack:
        with children_on_one_core():
            server = stack.enter_context(local_server())
        client, browser = stack.enter_context(Client(server.address)), stack.enter_context(chromium())
        for title, settings in MODELS.items():
            model = client.create("m", dim=DIM, **settings)
            learning_rate(model, batches, seconds)
            rates: dict[bool, list[float]] = {False: [], True: []}
            polled = 0.0
            for number in range(rounds):
                for is_watched in (False, True)[:: (-1) ** number]:  # so that a trend in the rate favours neither
                    with watched(server, browser, "m") if is_watched else nullcontext():
                        polled -= polls(server)
                        rates[is_watched].append(learning_rate(model, batches, seconds))
                        polled += polls(server)
            costs = [1 - slow / alone for alone, slow in zip(rates[False], rates[True], strict=True)]
            medians = [rate(statistics.median(each)) for each in rates.values()]
            spread = f"{percent(min(costs))} to {percent(max(costs))}"
            print_row(title, *medians, percent(statistics.median(costs)), spread, f"{polled / rounds / seconds:.1f}")
            client.delete("m")
