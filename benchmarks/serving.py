"""What the benchmarks of the service share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.affinity import CALLER_CORE, ONE_CORE, on_cores
from benchmarks.harness import BATCH_ROWS, USUAL, Batch, make_batches
from benchmarks.peers import Call, hosted
from benchmarks.rules import for_rule
from voronoid_cli.local_server import local_server
from voronoid_client import RemoteModel

ENCODINGS = ("raw", "typed")  # of MLServer's requests; the faster counts
WEIGHTS = make_batches(USUAL.dim, 1)[0][0][: USUAL.neurons]


@contextmanager
def both_servers(mlserver_environment: Path | None) -> Iterator[tuple[str, Call | None]]:
    """Our server's address, and MLServer. The servers take turns on one core, and their callers on another."""
    with on_cores(ONE_CORE), local_server() as server, hosted("MLServer", mlserver_environment) as mlserver:
        if mlserver:
            mlserver("start", WEIGHTS)
        with on_cores(CALLER_CORE):
            yield server.address, mlserver


def stream(model: RemoteModel, rule: str, batches: list[Batch]) -> None:
    for answers in model.stream((for_rule(rule, batch) for batch in batches), learn=True):
        assert len(answers.label) == BATCH_ROWS  # labels are decoded on first use, which belongs in the time
