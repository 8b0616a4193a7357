"""docs/operations.md matches the command and the limits."""

import re

import typer

from tests.service.support import ROOT, metric
from voronoid import limits as library
from voronoid_cli.main import app
from voronoid_proto import limits as protocol
from voronoid_service import limits as service
from voronoid_service.memory import capacity

MANUAL = (ROOT / "docs/operations.md").read_text()
FLAGS = typer.main.get_command(app).commands["serve"].params


def test_the_flags_are_listed_with_their_defaults():
    listed = re.findall(r"^\| `(--[\w-]+)[^`]*` \|(?: `(.*?)`)?", MANUAL, re.MULTILINE)
    assert dict(listed) == {flag.opts[0]: "" if flag.default in (None, False) else str(flag.default) for flag in FLAGS}


def test_the_limits_are_those_of_the_code():
    rows = re.findall(r"^\| (.*?) \| ([\d,]+) ?(\w*) \|", MANUAL[MANUAL.index("## Limits") :], re.MULTILINE)
    units, defaults = {"": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}, {flag.name: flag.default for flag in FLAGS}
    assert {what: int(number.replace(",", "")) * units[unit] for what, number, unit in rows} == {
        "a message to the server": protocol.MAX_MESSAGE_BYTES,
        "a request with no place for arrays": service.MAX_PLAIN_BYTES,
        "rows or ids in a message": protocol.MAX_BATCH_ROWS,
        "rows in a message, as plain `values`": protocol.MAX_PLAIN_ROWS,
        "batches in a message": protocol.MAX_BATCHES,
        "fields in a message": service.MAX_FIELDS,
        "messages within a message": service.MAX_NESTED,
        "`dim`": library.MAX_DIM,
        "neurons in a model": library.MAX_NEURONS,
        "`max_neurons` times `dim`": library.MAX_WEIGHTS,
        "labels in a model": library.MAX_LABELS,
        "characters in a label, an id or a feature's name": library.MAX_TEXT_LENGTH,
        "characters in the name of a model, a snapshot or a writer": protocol.MAX_NAME_LENGTH,
        "named snapshots of a model": protocol.MAX_NAMED_SNAPSHOTS,
        "an upload, packed or unpacked": library.MAX_STATE_BYTES,
        "models": defaults["max_models"],
        "open streams": defaults["max_streams"],
        "health watches": service.MAX_HEALTH_WATCHES,
        "HTTP connections": service.MAX_HTTP_CONNECTIONS,
        "seconds that a transfer may stall": service.STALL_SECONDS,
    }


def test_the_default_limits_on_memory_are_the_stated_shares(server):
    memory, queued = (metric(server, f"voronoid_max_{name}_bytes") for name in ("memory", "queued"))
    assert (memory, queued) == (capacity() * 7 // 10, memory // 8)
