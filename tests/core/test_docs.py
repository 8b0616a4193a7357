"""Holds the library's manual to the code."""

import doctest
import re
from dataclasses import asdict, fields
from pathlib import Path

import pytest

from tests.core.snapshots import saved_arrays
from voronoid import Answers, Candidate, Drift, Model
from voronoid.settings import ALLOWED

DOCS = Path(__file__).parents[2] / "docs"


def table(page, heading):
    """The rows under a heading and its subheadings that begin with a name in backticks, as lists of cells."""
    level = heading.split()[0]
    section = re.split(f"\n#{{1,{len(level)}}} ", (DOCS / page).read_text("utf-8").split(f"\n{heading}", 1)[1])[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.startswith("| `")]


def names_in(cell):
    return re.findall(r"`(?:Model\.)?([\w.]+)", cell)


def documented(heading):
    return {name for row in table("library.md", heading) for name in names_in(row[0])}


@pytest.mark.parametrize("page", ["library.md", "model-file.md"])
def test_the_examples_print_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted > 0
    assert failed == 0


def test_the_settings_table_has_every_setting_with_its_values_and_defaults():
    rows = {name.strip("`"): (values, default) for name, values, default, _ in table("library.md", "## Settings")}
    assert set(rows) == {*ALLOWED, "weights", "weight_labels"}
    defaults = [asdict(Model(kind, dim=1).info().settings) for kind in ("kohonen", "lvq")]
    for name, allowed in ALLOWED.items():
        values, default = rows[name]
        assert values == allowed.description
        if name not in ("kind", "dim"):
            assert all(f"`{settings[name]!r}`".replace("'", '"') in default for settings in defaults), name


def test_every_verb_is_documented():
    verbs = {name for name in vars(Model) if not name.startswith("_")}
    assert documented("## Verbs") - documented("### Answers") == verbs


def test_every_field_of_a_result_is_documented():
    assert documented("### Answers") == {field.name.removeprefix("coded_") for field in fields(Answers)}
    assert documented("## Candidates") == {field.name for field in fields(Candidate)}
    assert documented("## Drift") == {field.name for field in fields(Drift)}


def test_every_array_of_the_file_is_documented_with_its_type():
    rows = table("model-file.md", "## Arrays")
    listed = {name: row[1] if len(row) == 3 else "uint8" for row in rows for name in names_in(row[0])}
    assert listed == {name: array.dtype.name for name, array in saved_arrays(Model("lvq", dim=1)).items()}
