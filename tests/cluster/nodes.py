"""A real Ray cluster of several nodes on this machine, run through `voronoid cluster`."""

import csv
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from ray.cluster_utils import Cluster

import tests.cluster.conftest  # noqa: F401  It refuses to load outside the isolation, also for a benchmark.
from tests.service.cluster.support import wait_for_workers

COMMAND = [sys.executable, "-m", "voronoid_cli", "cluster"]


def rows(lines):
    return [SimpleNamespace(**row) for row in csv.DictReader(lines, delimiter="\t")]


class Nodes:
    def __init__(self, store):
        self.store = store
        self.ray = None

    def boot(self, count=3):
        self.ray = Cluster()
        for _ in range(count):
            self.add_node()

    def add_node(self):
        """Its second CPU is room for a lost node's worker."""
        return self.ray.add_node(num_cpus=2, object_store_memory=80 * 2**20, include_dashboard=False)

    def node_of(self, worker):
        return next(node for node in self.ray.list_all_nodes() if node.node_id.startswith(worker.node))

    def run(self, *arguments):
        return subprocess.run([*COMMAND, *arguments, "--ray-address", self.ray.address], capture_output=True, text=True)

    def command(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return rows(done.stdout.splitlines())

    def start(self, *flags):
        workers = self.command("start", "--store", self.store, *flags)
        wait_for_workers(self.store, len(workers))
        return workers


@contextmanager
def three_nodes(store):
    nodes = Nodes(store)
    try:
        nodes.boot()
        yield nodes
    finally:
        nodes.ray.shutdown()
