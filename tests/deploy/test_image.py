"""The Dockerfile's own commands, outside Docker. The install fetches the pinned dependencies, as a build does."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from numba.core.caching import UserProvidedCacheLocator

from tests.deploy.support import Outside, instructions
from tests.service.support import ROOT
from voronoid_client import Client, PermissionDenied, Unauthenticated


def build(outside):
    """From only what .dockerignore lets through."""
    context = outside.path("context")
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source, target = ROOT / line[1:], context / line[1:]
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, target)
                target.chmod(0o600)  # as in a checkout under a strict umask
    outside.run(["sh", "-c", instructions("RUN")[0]], cwd=context)
    assert outside.path("/opt/voronoid/credentials.py").stat().st_mode & 0o004
    shutil.rmtree(context)  # the second stage has only /opt/voronoid
    for name, value in (setting.split("=", 1) for setting in instructions("ENV")):
        outside.environment[name] = outside.moved(value).replace("$PATH", os.defpath)


def lend_compiled_kernels(outside):
    """This spares a minute of compiling."""
    (kernel,) = outside.path("/opt/voronoid").glob("lib/*/site-packages/voronoid/kernels/jit.py")
    folder = UserProvidedCacheLocator.get_suitable_cache_subpath(str(kernel))
    shutil.copytree(ROOT / "core/voronoid/kernels/__pycache__", Path(outside.environment["NUMBA_CACHE_DIR"], folder))


@pytest.mark.usefixtures("server")  # whose start fills the cache of kernels
def test_the_image_installs_serves_with_its_credentials_and_keeps_its_data(tmp_path, monkeypatch):
    def healthy():
        (check,) = instructions("HEALTHCHECK")
        return outside.run(json.loads(check.split("CMD")[1]), check=False, capture_output=True).returncode == 0

    def client(file):
        return Client(address, token=outside.path(f"/run/voronoid/{file}").read_text().strip())

    def from_the_manual(verb, **pipes):
        (script,) = re.findall(rf"-c '(.*voronoid {verb}.*)'", (ROOT / "docs/deploy.md").read_text())
        return outside.run(["sh", "-c", script], **pipes).stdout

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    outside = Outside(tmp_path, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", TMPDIR=str(tmp_path))
    build(outside)
    lend_compiled_kernels(outside)

    with outside.serving() as address, client("server/admin-token") as admin:
        assert healthy()
        admin.create("m", "lvq", dim=2).learn([[0, 0], [9, 9]], ["low", "high"])
        with Client(address) as stranger, pytest.raises(Unauthenticated):
            stranger.models()
        for file in ("prometheus/token", "demo/token"):
            with client(file) as limited, pytest.raises(PermissionDenied):
                limited.delete("m")
        backup = from_the_manual("backup", capture_output=True)
    assert not healthy()

    data_volume, _ = json.loads(*instructions("VOLUME"))
    outside.path(f"{data_volume}/voronoid.db").unlink()
    from_the_manual("restore", input=backup)
    with outside.serving() as address, client("server/admin-token") as admin:
        assert admin.model("m").classify([8, 7]).label[0] == "high"
