"""Commands run in process, and files read as `train` reads them."""

import csv
import io
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from voronoid import InvalidInput
from voronoid_cli.files.data_set import gather
from voronoid_cli.files.reader import open_reader
from voronoid_cli.files.source import Source
from voronoid_cli.flags import ColumnFlags, FormatFlags
from voronoid_cli.main import app


def run(command, status=0, stdin=None):
    result = CliRunner().invoke(app, shlex.split(command), input=stdin, catch_exceptions=False)
    assert status in (None, result.exit_code), result.stderr
    return result


@contextmanager
def started(command, **streams):
    """As a real process, with unbuffered pipes."""
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    arguments = [sys.executable, "-m", "voronoid_cli", *shlex.split(command)]
    with subprocess.Popen(arguments, bufsize=0, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def every_command():
    """By the words that call it."""
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        members = getattr(command, "commands", {"": command})
        found |= {f"{name} {word}".strip(): member for word, member in members.items()}
    return found


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return f"127.0.0.1:{taken.getsockname()[1]}"


def answers(command, stdin=None):
    """By column."""
    header, *rows = csv.reader(io.StringIO(run(command, stdin=stdin).stdout_bytes.decode(), newline=""), strict=True)
    return {name: [row[at] for row in rows] for at, name in enumerate(header)}


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content=None, name="rows.csv", allow_missing=False, **flags):
    path = Path(name if content is None else write(name, content))
    columns = ColumnFlags(**{flag: flags.pop(flag) for flag in vars(ColumnFlags()) if flag in flags})
    with open_reader(path, columns, FormatFlags(**flags)) as reader:
        return gather(reader, reader.start(labels=True, allow_missing=allow_missing), bool(columns.feature))


def contents(data):
    return data.x.tolist(), data.labels and data.labels.decode().tolist()


def refusal(*arguments, **flags):
    with pytest.raises(InvalidInput) as caught:
        read(*arguments, **flags)
    return str(caught.value)


def read_in_pieces(monkeypatch, size):
    monkeypatch.setattr(Source.read, "__defaults__", (size,))


def pumps(rows=300, seed=0, label="label"):
    """Write pumps.csv, and return its vectors and labels."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(3, size=rows)
    x = (np.array([[1200, 20], [1500, 60], [2400, 45]])[kinds] + rng.normal(size=(rows, 2)) * [150, 9]).round(2)
    labels = np.array(["idle", "hot", "fast"])[kinds].tolist()
    lines = (f"{a},{b},{c}\n" for (a, b), c in zip(x, labels, strict=True))
    write("pumps.csv", f"speed,heat,{label}\n" + "".join(lines))
    return x, labels
