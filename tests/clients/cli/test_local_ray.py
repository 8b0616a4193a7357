"""What Ray would be started with. `ray.init` is replaced, so none is."""

import os
import site
import sys
from pathlib import Path

import pytest

if sys.version_info >= (3, 15):
    pytest.skip("Ray has no build for Python 3.15", allow_module_level=True)

import ray
from ray._common.usage import usage_lib
from ray._private import services

from voronoid_cli.local_ray import local_ray


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(ray, "shutdown", lambda: None)
    monkeypatch.setattr(usage_lib, "get_cloud_from_metadata_requests", lambda: pytest.fail("a cloud is asked"))
    monkeypatch.setattr(services, "node_ip_address_from_perspective", lambda _: pytest.fail("a route is probed"))


def test_ray_starts_on_loopback_and_asks_no_one(monkeypatch, tmp_path):
    seen = {}

    def init(address, **options):
        usage_lib.get_cluster_config_to_report(str(Path.home() / "ray_bootstrap_config.yaml"))
        seen.update(os.environ, **options, address=address, node=services.get_node_ip_address())
        assert not usage_lib.usage_stats_enabled()

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "the user's")
    before = dict(os.environ)
    with local_ray(num_cpus=2):
        assert Path.home() == tmp_path

    assert seen["node"] in ("127.0.0.1", "::1")
    assert (seen["address"], seen["num_cpus"], seen["include_dashboard"]) == ("local", 2, False)
    assert (seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"], seen["resources"]) == ("0", {"TPU": 0})
    assert seen["runtime_env"] == {"env_vars": {"HOME": str(tmp_path)}}
    assert seen["PYTHONUSERBASE"] == site.getuserbase()
    assert seen["RAY_AUTH_TOKEN"] == "the user's"
    assert not Path(seen["HOME"]).exists()
    assert (dict(os.environ), list(tmp_path.iterdir())) == (before, [])


def test_a_failed_start_leaves_the_environment_as_it_was(monkeypatch):
    def init(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(ray, "init", init)
    before = dict(os.environ)
    with pytest.raises(ConnectionError), local_ray():
        pass
    assert dict(os.environ) == before
