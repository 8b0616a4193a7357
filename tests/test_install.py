"""A wheel works outside the checkout, with no extras."""

import re
import shutil
import subprocess
import sys
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.service.support import ROOT

PROGRAM = """
import importlib.util, sys
import voronoid_client
assert voronoid_client.__file__.startswith(sys.prefix) and importlib.util.find_spec("sklearn") is None
with voronoid_client.Client(sys.argv[1]) as client:
    model = client.create("m", "lvq", dim=2)
    list(model.stream([([[0, 0], [9, 9]], ["low", "high"])], learn=True))
    print(*model.classify([[8, 7], [1, 0]]).label)
"""


def lend_dependencies(distribution, site, extras=()):
    """Link in this environment's copy of what the distribution declares, which spares a download."""
    for requirement in map(Requirement, distribution.requires or []):
        if requirement.marker is None or any(requirement.marker.evaluate({"extra": name}) for name in ("", *extras)):
            needed = metadata.distribution(requirement.name)
            assert requirement.specifier.contains(needed.version, prereleases=True)
            for name in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (site / name).exists():
                    (site / name).symlink_to(needed.locate_file(name))
            lend_dependencies(needed, site, requirement.extras)


@pytest.mark.usefixtures("server")  # whose start fills the cache of kernels
def test_an_installed_wheel_serves_and_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    pip, scripts = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "env/bin"
    subprocess.run([*pip, "wheel", "--no-deps", ROOT], check=True)
    venv.create("env", symlinks=True)
    subprocess.run([*pip, "--python", scripts / "python", "install", "--no-deps", *Path().glob("*.whl")], check=True)
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    lend_dependencies(next(iter(metadata.distributions(name="voronoid", path=[str(site)]))), site)
    assert (site / "voronoid_proto/v1/vectors.proto").exists()
    page = ROOT / "service/voronoid_service/page"
    assert all((site / "voronoid_service/page" / path.relative_to(page)).exists() for path in page.rglob("*"))
    for compiled in (ROOT / "core/voronoid/kernels/__pycache__").glob("*.nb?"):
        shutil.copy(compiled, site / "voronoid/kernels/__pycache__")

    command = [scripts / "voronoid", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"gRPC on (\S+)", process.stdout.readline())[1]
            assert subprocess.check_output([scripts / "python", "-c", PROGRAM, address], text=True) == "high low\n"
        finally:
            process.terminate()
    assert process.returncode == 0
