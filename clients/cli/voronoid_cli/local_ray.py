"""The one place that starts Ray. Left to itself, Ray would listen on every interface and ask a cloud where it runs."""

import logging
import os
import secrets
import site
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants


@contextmanager
def local_ray(**options: Any) -> Iterator[None]:
    """A cluster of one node on loopback, which ends with the block. The options are those of `ray.init`."""
    environment = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, the node's address is then loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32),  # or Ray keeps one at home
        "PYTHONUSERBASE": site.getuserbase(),  # so that what `pip --user` installed is found from another home
    }
    with (
        TemporaryDirectory(prefix="voronoid-ray-") as home,
        patch.dict(os.environ, environment),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # this process read that variable on import
    ):
        # Ray asks cloud metadata addresses unless its home folder has this file. Its workers get the user's home
        # back, for ~/.pgpass and the compiled kernels.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        own_home = str(Path.home())
        try:
            os.environ["HOME"] = home
            ray.init(
                "local",
                include_dashboard=False,
                resources={"TPU": 0},  # it would ask about those too
                runtime_env={"env_vars": {"HOME": own_home}},
                log_to_driver=False,
                logging_level=logging.ERROR,
                **options,
            )
            os.environ["HOME"] = own_home
            yield
        finally:
            ray.shutdown()
