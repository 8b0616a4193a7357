"""The deployment's files, and a way to run their commands without Docker."""

import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest
import yaml

from tests.service.support import ROOT

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/voronoid.json").read_text())


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not on PATH: {', '.join(missing)}")


def promtool(*arguments):
    run = subprocess.run(["promtool", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def dashboard_queries(model, interval, rate_interval):
    """By panel and legend, with the variables filled in as Grafana does it."""
    variables = {"model": re.sub(r'[\\"]', r"\\\g<0>", model), "__interval": interval, "__rate_interval": rate_interval}
    return {
        (panel["title"], target["legendFormat"]): re.sub(r"\$(\w+)", lambda use: variables[use[1]], target["expr"])
        for panel in DASHBOARD["panels"]
        for target in panel["targets"]
    }


def instructions(name):
    """The arguments of each of the Dockerfile's instructions of one kind."""
    return re.findall(rf"^{name} (.*)", (DEPLOY / "Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE)


class Outside:
    """Stands in for the containers. Their paths move into a folder, and their addresses to loopback."""

    def __init__(self, root, **environment):
        self.root = root
        self.environment = os.environ | environment
        self._addresses = {}
        (folders,) = [command for command in instructions("RUN") if command.startswith("install -d")]
        self.run(["mkdir", "-p", *(word for word in shlex.split(folders) if word.startswith("/"))])

    def moved(self, text):
        text = re.sub(r"(?<![\w./])/(opt|run|var|etc|prometheus)\b", lambda path: f"{self.root}{path[0]}", text)
        text = re.sub(r"0\.0\.0\.0:\d+", "127.0.0.1:0", text)
        return re.sub(r"(?:voronoid|127\.0\.0\.1):([1-9]\d*)\b", lambda address: self._addresses[address[1]], text)

    def path(self, path):
        return self.root / path.removeprefix("/")

    def run(self, command, check=True, **options):
        return subprocess.run(list(map(self.moved, command)), env=self.environment, check=check, **options)

    @contextmanager
    def started(self, command, **options):
        with subprocess.Popen(list(map(self.moved, command)), env=self.environment, text=True, **options) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def serving(self):
        """Start the service `voronoid`, after the one that it waits for, and give its gRPC address."""
        self.run(SERVICES["credentials"]["entrypoint"])
        command = json.loads(*instructions("ENTRYPOINT")) + SERVICES["voronoid"]["command"]
        with self.started(command, stdout=subprocess.PIPE) as server:
            grpc, http, *_ = re.findall(r"127\.0\.0\.1:\d+", server.stdout.readline())
            self._addresses = dict(zip(re.findall(r"0\.0\.0\.0:(\d+)", " ".join(command)), [grpc, http], strict=True))
            yield grpc
        assert server.returncode == 0
