"""docs/command-line.md and docs/files.md: each command runs, and prints what the page shows."""

import doctest
import os
import re
from pathlib import Path

import pytest
import typer

from tests.clients.cli.support import run
from tests.service.support import ROOT
from voronoid_cli.flags import ColumnFlags, FormatFlags
from voronoid_cli.main import app

PAGES = {name: (ROOT / "docs" / name).read_text() for name in ("command-line.md", "files.md")}
SIGNATURES = {".png": b"\x89PNG", ".svg": b"<?xml"}


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_print_what_is_shown(page):
    """`cat` shows a file that the examples start from, so here it writes that file. "..." stands for any text."""
    assert set(re.findall(r"```(\w+)", PAGES[page])) == {"console"}
    session = "".join(re.findall(r"```console\n(.*?)```", PAGES[page], re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE)
    assert steps
    for command, shown in steps:
        program, _, arguments = command.partition(" ")
        if program == "cat" and not os.path.exists(arguments):
            Path(arguments).write_text(shown)
            continue
        if program == "cat":
            printed = Path(arguments).read_text()
        else:
            assert program == "voronoid"
            arguments, _, source = arguments.partition(" < ")
            result = run(arguments, int("voronoid: " in shown), stdin=source and Path(source).read_text())
            printed = result.stderr + result.stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"
    for picture in re.findall(r"--output (\S+\.(?:png|svg))", session):
        assert Path(picture).read_bytes().startswith(SIGNATURES[Path(picture).suffix])


def test_the_pages_name_every_shared_flag_and_no_other_than_exist():
    commands = typer.main.get_command(app).commands.values()
    real = {name for command in commands for flag in command.params for name in flag.opts + flag.secondary_opts}
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", "".join(PAGES.values())))
    assert {"--" + name.replace("_", "-") for name in vars(ColumnFlags()) | vars(FormatFlags())} <= named
    assert named <= real | {"--help"}
