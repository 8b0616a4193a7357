import pytest

pytest.register_assert_rewrite("tests.clients.cli.support")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
