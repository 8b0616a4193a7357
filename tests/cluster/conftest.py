"""These tests start Ray, so they run only under the loopback-only script beside this file."""

import os
from pathlib import Path

import psutil
import pytest


def _is_isolated():
    return (
        [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]
        and os.environ.get("RAY_USAGE_STATS_ENABLED") == "0"
        and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") == "0"
        and (Path.home() / "ray_bootstrap_config.yaml").exists()
    )


if not _is_isolated():
    raise pytest.UsageError(
        "tests/cluster starts Ray, so it runs only in a network namespace with nothing but loopback. "
        "Run `make test-cluster`, or put tests/cluster/loopback-only before your command."
    )
