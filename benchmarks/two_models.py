"""Two busy models beside one, on two cores: in the library, and through a server."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from benchmarks.affinity import TWO_CORES, on_cores
from benchmarks.harness import (
    BATCH_ROWS,
    USUAL,
    Batch,
    Shape,
    endless_batches,
    print_header,
    print_row,
    print_skipped,
    race,
    rate,
    take,
    times,
)
from benchmarks.learning import learn
from benchmarks.rules import settle, sized
from benchmarks.serving import stream
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client

SHAPES = [Shape(64, 16), USUAL, Shape(1024, 384)]
RULE = "subtractive"


def gain(models: list, shape: Shape, teach: Callable[[object, list[Batch]], None]) -> tuple[str, str]:
    source = endless_batches(shape.dim)
    settle(dict.fromkeys(models, RULE), source)
    batches = take(source, 8 * shape.batches_a_round)
    with ThreadPoolExecutor(2) as pool:

        def busy(count: int) -> Callable[[], object]:
            return lambda: list(pool.map(teach, models[:count], [batches] * count))

        one, each_of_two = race({1: busy(1), 2: busy(2)}, len(batches) * BATCH_ROWS, rounds=9).values()
    return rate(one), times(2 * each_of_two / one)


def main(shapes: list[Shape] | None) -> None:
    if len(TWO_CORES) < 2:
        return print_skipped("two busy models", "two cores")
    heading = "Two Kohonen layers learn at once on two cores, which a server shares with its client. Target: 1.7x."
    with on_cores(TWO_CORES), local_server() as server, Client(server.address) as client:
        print_header(heading, "neurons x dim", "library, one: rows/s", "two", "server, one: rows/s", "two")
        for shape in shapes or SHAPES:
            local = [Model(**sized(RULE, shape)) for _ in range(2)]
            remote = [client.create(f"{name}-{shape.neurons}x{shape.dim}", **sized(RULE, shape)) for name in "ab"]
            in_library = gain(local, shape, lambda model, batches: learn(model, RULE, True, batches))
            print_row(shape, *in_library, *gain(remote, shape, lambda model, batches: stream(model, RULE, batches)))
