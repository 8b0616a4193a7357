"""Imports run one way: cli -> client and service -> proto -> core."""

import ast
import subprocess
import sys

import pytest

from tests.service.support import ROOT

OUTER = {"voronoid_client", "voronoid_service", "voronoid_cli"}
FORBIDDEN = {
    "core": {"grpc", "google", "prometheus_client", "voronoid_proto", *OUTER},
    "proto": {"prometheus_client", *OUTER},
    "service": OUTER - {"voronoid_service"},
    "clients/python": {"prometheus_client", *OUTER} - {"voronoid_client"},
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_no_layer_imports_one_above_it(folder):
    packages = {package for path in (ROOT / folder).rglob("*.py") for package in imported_packages(path)}
    assert "voronoid" in packages
    assert not packages & FORBIDDEN[folder]


def test_using_the_client_does_not_load_numba(server):
    program = """
import sys
from voronoid_client import Client
with Client(sys.argv[1]) as client:
    model = client.create("m", "lvq", weights=[[1]], weight_labels=["a"])
    model.learn([[2]], ["b"]).label, list(model.stream([[[3]]])), model.neurons(), model.drift(), model.candidates()
    model.feedback(["id"], ["a"]), model.evaluate([[1]], ["a"]).confusion, model.relevances()
    model.add_neuron([5]), model.events(), next(model.watch(0))
    client.create("map", "som", dim=1).map()
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program, server.address], text=True) == "False\n"
