"""The parts of `classify-many` that need no Ray. The rest is tested in tests/cluster."""

import sys
from pathlib import Path

import pytest

from tests.clients.cli.support import run
from voronoid import InvalidInput
from voronoid_cli.files.folders import find_files, new_folder


def test_files_of_one_name_stay_apart_and_none_is_taken_twice():
    for name in ("a/x.parquet", "b/x.parquet", "b/_SUCCESS", "b/.x.crc", "b/_temporary/y.parquet"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    found = find_files([Path("a/x.parquet"), Path("b"), Path("b/../a")])
    assert found == {Path(name).absolute(): Path(name) for name in ("a/x.parquet", "b/x.parquet")}


def test_a_source_with_no_file_is_refused():
    Path("empty").mkdir()
    with pytest.raises(InvalidInput, match="empty: the folder holds no data files"):
        find_files([Path("empty")])
    with pytest.raises(FileNotFoundError, match="absent"):
        find_files([Path("absent")])


def test_a_folder_that_exists_is_not_replaced():
    Path("out").mkdir()
    with pytest.raises(InvalidInput, match="out exists already"), new_folder(Path("out"), []):
        pass


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "voronoid_cli.ray_data", raising=False)
    assert "pip install 'voronoid[ray]'" in run("classify-many in --model m.npz --output out", 1).stderr
