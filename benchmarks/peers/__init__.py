"""Peers that run in environments of their own. Each module has a class `Peer`, whose methods `hosted` calls."""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.affinity import usable_cores
from benchmarks.harness import print_skipped
from benchmarks.machine import blas_pools

Call = Callable[..., Any]
"""Takes a method's name and its arguments. The trip costs under 0.1 ms, beside rounds of tens of milliseconds."""


@contextmanager
def hosted(name: str, environment: Path | None) -> Iterator[Call | None]:
    """Start a peer on the cores that this process has now. One that is not installed is reported, and gives None."""
    if environment is None or not (python := environment.absolute() / "bin/python").exists():
        yield print_skipped(name, "the environment that `make bench` sets up")
        return
    command = [python, "-m", "benchmarks.peers", f"{name.lower()}_peer"]
    settings = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(usable_cores()))
    # FAISS brings an old OpenBLAS, which would take its slowest kernels on a CPU that it does not know.
    for pool in blas_pools("numpy"):
        settings["OPENBLAS_CORETYPE"] = pool.get("architecture", "")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=settings) as process:

        def call(method: str, *args: Any) -> Any:
            pickle.dump((method, args), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)

        missing = pickle.load(process.stdout)
        yield print_skipped(name, f"the module {missing} in {environment}") if missing else call
