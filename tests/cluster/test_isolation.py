import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SCRIPT = HERE / "loopback-only"


def run(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, cwd=HERE.parents[1], env=os.environ | environment)


def test_the_command_gets_a_new_namespace_and_keeps_its_exit_code():
    done = run(SCRIPT, "sh", "-c", "readlink /proc/self/ns/net; ip -brief link show up; exit 7")
    namespace, *interfaces = done.stdout.splitlines()
    assert namespace != os.readlink("/proc/self/ns/net")
    assert [line.split()[0] for line in interfaces] == ["lo"]
    assert done.returncode == 7


def test_without_iproute2_the_command_is_not_run(tmp_path):
    for program in ("bash", "unshare"):
        (tmp_path / program).symlink_to(shutil.which(program))
    done = run(SCRIPT, "bash", "-c", "echo ran", PATH=str(tmp_path))
    assert (done.returncode, done.stdout) == (1, "")
    assert "apt-get install iproute2" in done.stderr


@pytest.mark.parametrize("change", [{"RAY_USAGE_STATS_ENABLED": "1"}, {"HOME": str(HERE)}])
def test_these_tests_refuse_to_run_without_the_scripts_settings(change):
    done = run(sys.executable, "-m", "pytest", "--collect-only", __file__, **change)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "make test-cluster" in done.stderr
