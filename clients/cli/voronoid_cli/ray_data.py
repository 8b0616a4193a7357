"""Spreads files over Ray Data's workers. Its rows are paths: each worker reads and writes whole files itself."""

import io
import logging
import os
import signal
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
import ray.data
from ray.exceptions import RayError
from tqdm import tqdm

from voronoid import InvalidInput, Model
from voronoid_cli.exits import NO_ANSWER, fail
from voronoid_cli.files.parquet_answers import answer_file
from voronoid_cli.flags import ColumnFlags
from voronoid_cli.local_ray import local_ray
from voronoid_cli.terminal import say, visible

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """To the cluster at `address`, or else to one that lasts as long as the block."""
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # or Ray logs an error about how Ray Data starts actors
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with _joined(address) if address else local_ray():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own handler exits with another code
            yield
    except (RayError, ConnectionError) as error:
        fail(f"Ray failed: {str(error).strip().splitlines()[-1]}")


@contextmanager
def _joined(address: str) -> Iterator[None]:
    _check_address(address)
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        yield
    finally:
        ray.shutdown()


def _check_address(address: str) -> None:
    """Ray would keep trying for minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InvalidInput("--ray-address must be the HOST:PORT of Ray's head, such as head:6379")
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        fail(f"cannot reach Ray at {address}: {error.strerror or error}", NO_ANSWER)


class _Worker:
    def __init__(self, model_file: Path, columns: ColumnFlags, carry: Sequence[str] | None) -> None:
        self._model_file, self._columns, self._carry = model_file, columns, carry

    @cached_property
    def _model(self) -> Model:
        """Not in the constructor, so that a node that cannot see the file says so."""
        return Model.load(self._model_file)

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        """A refusal travels as text, since Ray would bury an exception in tracebacks."""
        source, target = (Path(os.fsdecode(task[end])) for end in ("source", "target"))
        rows, refusal = 0, ""
        with redirect_stderr(io.StringIO()) as notes:
            try:
                rows = answer_file(self._model, source, target, self._columns, self._carry)
            except InvalidInput as error:
                refusal = str(error)
            except OSError as error:
                refusal = f"{error.filename or source}, on {socket.gethostname()}: {error.strerror or error}"
        return {"source": visible(source), "rows": rows, "notes": notes.getvalue(), "refusal": visible(refusal)}


def classify_files(
    targets: Mapping[Path, Path],
    model_file: Path,
    columns: ColumnFlags,
    carry: Sequence[str] | None,
    workers: int | None,
) -> int:
    """Answer each source in its target, and return the number of rows. It stops at the first refusal."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)

    tasks = [{"source": os.fsencode(source), "target": os.fsencode(target)} for source, target in targets.items()]
    most = min(len(tasks), workers or len(tasks), max(1, int(ray.cluster_resources().get("CPU", 0))))
    outcomes = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
        _Worker,
        fn_constructor_args=(model_file, columns, carry),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=most),
        num_cpus=1,
    )
    rows, said = 0, set()
    with tqdm(total=len(tasks), unit=" files", leave=False, disable=None) as bar:
        for outcome in outcomes.iter_rows():
            if outcome["refusal"]:
                raise InvalidInput(outcome["refusal"])
            if (gist := outcome["notes"].replace(outcome["source"], "")) not in said:
                said.add(gist)
                bar.clear()
                for line in outcome["notes"].splitlines():
                    say(line)
            rows += outcome["rows"]
            bar.update()
    return rows
