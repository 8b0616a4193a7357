"""Runs `voronoid serve` as a child process on free ports."""

import json
import os
import re
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class LocalServer(NamedTuple):
    address: str
    metrics_url: str
    process: subprocess.Popen[str]
    log_file: IO[str]

    def log(self) -> str:
        file = self.log_file.fileno()  # the server writes at this file's position, so that must not move
        return os.pread(file, os.fstat(file).st_size, 0).decode(errors="replace")

    def log_lines(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.log().split("\n")[:-1]]  # the last may be half written

    def metrics_text(self) -> str:
        with _NO_PROXY.open(self.metrics_url, timeout=30) as response:
            return str(response.read().decode())

    def samples(self, name: str, **labels: str) -> list[Sample]:
        """Scrape now, and return the samples of one series that have these labels."""
        every = (sample for family in text_string_to_metric_families(self.metrics_text()) for sample in family.samples)
        return [sample for sample in every if sample.name == name and labels.items() <= sample.labels.items()]


def _store_flags(flags: tuple[str, ...], folder: str) -> list[str]:
    return [] if {"--data-dir", "--no-store", "--store"} & set(flags) else ["--data-dir", folder]


@contextmanager
def local_server(*flags: str, token: str = "") -> Iterator[LocalServer]:
    """Wait until the server is ready, and stop it at the end of the block. By default its store is temporary.

    `token` is its admin token. One in this process's environment is meant for another server, and is not passed on.
    """
    command = [
        sys.executable,
        "-m",
        "voronoid_cli",
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--http",
        "127.0.0.1:0",
        *flags,
    ]
    with (
        tempfile.TemporaryFile("a+") as log,
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, *_store_flags(flags, folder)],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=os.environ | {"VORONOID_TOKEN": token},
        ) as process,
    ):
        try:
            assert process.stdout is not None
            addresses = re.search(r"gRPC on (\S+) and metrics on (\S+)", process.stdout.readline())
            if addresses is None:
                log.seek(0)
                raise RuntimeError(f"the server did not start:\n{log.read()}")
            yield LocalServer(addresses[1], addresses[2], process, log)
        finally:
            process.terminate()
            process.wait()  # after Ctrl-C, Popen would wait only a moment, and the store would go from under the server
