"""With VORONOID_TEST_WORKER="GRPC HTTP", the tests of the shared server run against that worker of a cluster."""

import json
import os
import urllib.request

import pytest

from voronoid_cli.local_server import LocalServer

ADDRESSES = os.environ.get("VORONOID_TEST_WORKER", "").split()


class RunningWorker:
    def __init__(self, grpc, http):
        self.address, self.metrics_url = grpc, f"http://{http}/metrics"

    def samples(self, name, **labels):
        """A stream that is passed on is open at two workers, and is still one stream."""
        samples = LocalServer.samples(self, name, **labels)
        return [max(samples, key=lambda sample: sample.value)] if name == "voronoid_open_streams" else samples

    def metrics_text(self):
        """Those of all workers, found as Prometheus finds them."""
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        with fetch(self.metrics_url.replace("/metrics", "/workers")) as response:
            targets = [group["targets"][0] for group in json.load(response)]
        return "".join(LocalServer("", f"http://{target}/metrics", None, None).metrics_text() for target in targets)

    def log(self):
        """Whoever started the cluster checks its logs."""
        return ""

    def log_lines(self):
        pytest.skip("it reads the log of a lone server")

    @property
    def process(self):
        pytest.skip("it looks at the process of a lone server")
