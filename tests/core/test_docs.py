"""Holds the library's manual to the code."""

import doctest
import re
from dataclasses import asdict, fields
from pathlib import Path

import pytest

from tests.core.snapshots import saved_arrays
from tests.core.story import new_model, play
from tests.core.variants import VARIANTS
from voronoid import (
    Answers,
    Candidate,
    Drift,
    Evaluation,
    Event,
    EventKind,
    EventPage,
    Fit,
    MapTables,
    Model,
    ModelInfo,
    Status,
)
from voronoid.kernels import signals
from voronoid.kernels.ticket import TICKET
from voronoid.settings import ALLOWED, RULES

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ["library.md", "settings.md", "methods.md", "monitoring.md", "model-file.md", "integrations.md", "plots.md"]


def text(page):
    return (DOCS / page).read_text("utf-8")


def table(page, heading):
    """The rows under a heading and its subheadings that begin with a name in backticks, as lists of cells."""
    level = heading.split()[0]
    section = re.split(f"\n#{{1,{len(level)}}} ", f"\n{text(page)}".split(f"\n{heading}", 1)[1])[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.startswith("| `")]


def names_in(cell):
    return re.findall(r"`(?:Model\.)?(\w[\w.]*)", cell)


def documented(page, heading):
    return {name for row in table(page, heading) for name in names_in(row[0])}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_print_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert attempted > 0
    assert failed == 0


def test_every_link_leads_to_a_page_and_a_heading():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w.-]*)#?([\w-]*)\)", text(page))]
    assert links
    for page, target, anchor in links:
        headings = re.findall(r"^#+ (.+)", text(target or page), re.MULTILINE)
        assert anchor in ["", *(heading.lower().replace(" ", "-") for heading in headings)], page


def test_the_settings_page_has_every_setting_with_its_values_and_defaults():
    rows = {name.strip("`"): (values, default) for name, values, default, _ in table("settings.md", "# Settings")}
    assert set(rows) == {*ALLOWED, "weights", "weight_labels"}
    assert {name: rows[name][0] for name in ALLOWED} == {name: value.description for name, value in ALLOWED.items()}
    for kind in RULES:
        for name, value in asdict(Model(kind, dim=1).info().settings).items():
            if value is not None and name not in ("kind", "dim"):
                assert f"`{value!r}`".replace("'", '"') in rows[name][1], name


def test_every_verb_status_and_rule_is_documented():
    assert documented("library.md", "## Verbs") == {name for name in vars(Model) if not name.startswith("_")}
    assert documented("library.md", "## Feedback") == set(Status)
    assert documented("methods.md", "## Rules") == {rule for rules in RULES.values() for rule in rules}


def test_every_signal_and_kind_of_event_is_documented():
    assert [row[0].strip("`") for row in table("monitoring.md", "## Signals")] == list(signals.NAMES)
    assert documented("monitoring.md", "### Kinds of event") == set(EventKind)


def test_the_size_of_a_pending_row_is_documented():
    assert f"`4 * dim + {TICKET.itemsize}` bytes" in text("library.md")


@pytest.mark.parametrize(
    ("result", "page", "heading", "derived"),
    [
        (Answers, "library.md", "## Answers", []),
        (Fit, "library.md", "## Fit", []),
        (Evaluation, "library.md", "## Evaluate", ["accuracy", "confusion", "labels"]),
        (ModelInfo, "library.md", "## Info", ["accuracy"]),
        (MapTables, "methods.md", "### Map tables", []),
        (Candidate, "monitoring.md", "## Candidates", []),
        (Event, "monitoring.md", "### An event", []),
        (EventPage, "monitoring.md", "### A page", []),
        (Drift, "monitoring.md", "## Drift", []),
    ],
)
def test_every_field_of_a_result_is_documented(result, page, heading, derived):
    assert documented(page, heading) == {*(field.name.removeprefix("coded_") for field in fields(result)), *derived}


def test_every_array_of_the_file_is_documented_with_its_type():
    rows = table("model-file.md", "## Arrays")
    listed = {name: row[1] if len(row) == 3 else "uint8" for row in rows for name in names_in(row[0])}
    files = [saved_arrays(new_model(*variant)) for variant in VARIANTS]
    files += [saved_arrays(play(new_model("lvq", {}), until=until).model) for until in (300, 600)]  # phases of drift
    assert listed == {name: array.dtype.name for arrays in files for name, array in arrays.items()}
