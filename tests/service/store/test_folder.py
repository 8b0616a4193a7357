"""Where the store lies, and who may use it."""

import subprocess
import sys

import pytest

from tests.service.store.harness import is_serving, loaded
from tests.service.support import PATIENCE
from voronoid import InvalidInput


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_DATA_HOME is a convention of Linux")
def test_a_second_server_on_the_users_data_folder_exits_and_says_why(channel, data_folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(data_folder.parent))
    command = [sys.executable, "-m", "voronoid_cli", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert second.returncode == 1
    assert f"another server is using the data folder {data_folder}" in second.stderr
    assert is_serving(channel)


def test_only_its_owner_can_read_it(model, data_folder):
    assert [path.stat().st_mode & 0o077 for path in (data_folder, *data_folder.glob("*.db*"))] == [0] * 4


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInput, match="cannot use the data folder"):
        loaded(tmp_path / "file")


def test_no_new_store_is_made_beside_the_log_of_a_missing_one(tmp_path):
    (tmp_path / "voronoid.db-wal").write_bytes(b"the latest commits")
    with pytest.raises(InvalidInput, match="left from a store that is missing"):
        loaded(tmp_path)
    assert not (tmp_path / "voronoid.db").exists()
