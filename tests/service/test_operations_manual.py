"""docs/operations.md matches the command."""

import re

import typer

from tests.service.support import ROOT
from voronoid_cli.main import app


def test_the_flags_are_listed_with_their_defaults():
    flags = typer.main.get_command(app).commands["serve"].params
    listed = re.findall(
        r"^\| `(--[\w-]+)[^`]*` \|(?: `(.*?)`)?", (ROOT / "docs/operations.md").read_text(), re.MULTILINE
    )
    assert dict(listed) == {flag.opts[0]: "" if flag.default in (None, False) else str(flag.default) for flag in flags}
