"""The cache on disk, tried on two tiny kernels that are added to a copy of the package."""

import pytest

from tests.core.kernels.sandbox import Sandbox

CALLEE = """
from voronoid.kernels.jit import inner

@inner
def callee():
    return {}
"""

CALLER = """
from voronoid.kernels.callee import callee
from voronoid.kernels.jit import entry

@entry
def caller():
    return callee()
"""

CALL = (
    "from voronoid.kernels.caller import caller; print(caller(), 'cached' if caller.stats.cache_hits else 'compiled')"
)


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    (sandbox.kernels / "callee.py").write_text(CALLEE.format(1))
    (sandbox.kernels / "caller.py").write_text(CALLER)
    return sandbox


def call(sandbox, first=""):
    return sandbox.python("-c", f"{first}\n{CALL}").strip()


def test_a_change_to_another_kernel_file_makes_the_cache_stale(sandbox):
    assert [call(sandbox), call(sandbox)] == ["1 compiled", "1 cached"]
    (sandbox.kernels / "callee.py").write_text(CALLEE.format(2))
    assert call(sandbox) == "2 compiled"


def test_the_cache_goes_to_the_home_folder_if_the_package_is_read_only(sandbox):
    (sandbox.kernels / "__pycache__").touch()
    assert [call(sandbox), call(sandbox)] == ["1 compiled", "1 cached"]
    assert {path.relative_to(sandbox.folder).parts[0] for path in sandbox.cache_files()} == {"home"}


def test_a_full_disk_costs_only_the_cache(sandbox):
    assert call(sandbox, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))") == "1 compiled"
    assert sandbox.cache_files() == []


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_damaged_cache_is_compiled_again(sandbox, suffix):
    call(sandbox)
    (path,) = (path for path in sandbox.cache_files() if path.suffix == suffix)
    path.write_bytes(b"")
    assert [call(sandbox), call(sandbox)] == ["1 compiled", "1 cached"]
