"""The pages on the command line: each command runs, and prints what the page shows."""

import doctest
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.clients.cli.support import every_command, free_address, pumps, run, write
from tests.service.support import ROOT
from voronoid_cli.flags import ColumnFlags, FormatFlags
from voronoid_cli.served.access import ServerFlags
from voronoid_client import Client, RemoteModel

ON_FILES, ON_SERVER = ("command-line.md", "files.md"), "served-models.md"
PAGES = {name: (ROOT / "docs" / name).read_text() for name in (*ON_FILES, ON_SERVER)}
SIGNATURES = {".png": b"\x89PNG", ".svg": b"<?xml"}
REACHED_OTHERWISE = {
    "RemoteModel.learn": "RemoteModel.stream",
    "RemoteModel.classify": "RemoteModel.stream",
    "RemoteModel.weights": "RemoteModel.neurons",
    "RemoteModel.neuron_ids": "RemoteModel.neurons",
    "RemoteModel.relevances": "RemoteModel.neurons",
    "RemoteModel.snapshots": "Client.snapshots",
    "RemoteModel.rollback": "Client.rollback",
}


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL))


def follow(page):
    """`cat` shows a file that the examples start from, so here it writes that file. "..." stands for any text."""
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks(page, "console"), re.MULTILINE)
    assert steps
    real_ids = {}  # of candidates, which depend on all the traffic before them

    def with_real_ids(text):
        return re.sub(r"\d+", lambda number: real_ids.get(number[0], number[0]), text)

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
            on_candidates = arguments.startswith("candidates")
            status = 4 if "did not take" in shown else int("voronoid: " in shown)
            arguments = with_real_ids(arguments) if on_candidates else arguments
            printed = run(arguments, status, stdin=source and Path(source).read_text()).output
            if on_candidates:
                ids = (re.findall(r"^candidate +(\d+)", text, re.MULTILINE) for text in (shown, printed))
                real_ids.update(zip(*ids, strict=True))
                shown = with_real_ids(shown)
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), f"{command}\n{printed}"


@pytest.mark.parametrize("page", ON_FILES)
def test_the_commands_on_files_print_what_is_shown(page):
    assert set(re.findall(r"```(\w+)", PAGES[page])) - {"sh"} == {"console"}
    assert all("classify-many" in line for line in blocks(page, "sh").splitlines())  # tests/cluster runs these
    follow(page)
    for picture in re.findall(r"--output (\S+\.(?:png|svg))", PAGES[page]):
        assert Path(picture).read_bytes().startswith(SIGNATURES[Path(picture).suffix])


def test_a_csv_is_served_in_three_commands(monkeypatch):
    pumps(label="state")
    script, address = blocks(ON_SERVER, "sh"), free_address()
    assert len(script.splitlines()) == 3
    script = script.replace("serve &", f"serve --listen {address} --http 127.0.0.1:0 &")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("VORONOID_SERVER", address)
    command = ["sh", "-ec", f"{script}echo done; wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as shell:
        try:
            assert "done\n" in shell.stdout
            with Client(address) as client:
                assert client.model("pumps").classify([[1500, 60], [2400, 45]]).label.tolist() == ["hot", "fast"]
        finally:
            os.killpg(shell.pid, signal.SIGTERM)
            shell.stdout.read()  # which ends with the server


def spy_on_verbs(monkeypatch):
    """Every verb of the client, and the set of those that have been called."""
    verbs, called = set(), set()

    def spy(verb, method):
        return lambda *arguments, **keywords: called.add(verb) or method(*arguments, **keywords)

    for owner in (Client, RemoteModel):
        for name, member in list(vars(owner).items()):
            if not name.startswith("_"):
                verbs.add(verb := f"{owner.__name__}.{name}")
                if callable(member):
                    monkeypatch.setattr(owner, name, spy(verb, member))
    return verbs, called


@pytest.mark.usefixtures("served")
def test_the_commands_on_a_server_print_what_is_shown_and_use_every_verb_of_the_client(monkeypatch):
    assert set(re.findall(r"```(\w+)", PAGES[ON_SERVER])) == {"console", "sh"}
    pumps(30_000, label="state")
    faults = np.random.default_rng(1).normal([[400, 120], [3300, 5]], [20, 1], (500, 2, 2)).reshape(-1, 2)
    write("fault.csv", "id,speed,heat\n" + "".join(f"f{at},{a:.1f},{b:.1f}\n" for at, (a, b) in enumerate(faults)))
    verbs, called = spy_on_verbs(monkeypatch)
    train, _, upload = blocks(ON_SERVER, "sh").replace("voronoid ", "").splitlines()
    run(train)
    run(upload)
    follow(ON_SERVER)
    assert {REACHED_OTHERWISE.get(verb, verb) for verb in verbs} == called


def test_the_pages_name_every_command_and_shared_flag_and_no_other_than_exist():
    commands = every_command()
    real = {
        name for command in commands.values() for flag in command.params for name in flag.opts + flag.secondary_opts
    }
    text = "".join(PAGES.values())
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))
    shared = vars(ColumnFlags()) | vars(FormatFlags()) | vars(ServerFlags())
    assert {"--" + name.replace("_", "-") for name in shared} <= named
    assert named <= real | {"--help"}
    elsewhere = "".join((ROOT / "docs" / name).read_text() for name in ("storage.md", "cluster.md", "page.md"))
    assert not {name for name in commands if f"voronoid {name}" not in text + elsewhere}
    variables = {flag.envvar for flag in commands["send"].params if flag.envvar}
    assert set(re.findall(r"VORONOID_\w+", text)) == variables | {"VORONOID_TOKEN"}
