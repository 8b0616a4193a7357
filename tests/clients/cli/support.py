"""Commands run in process, and files read as `train` reads them."""

import csv
import io
import shlex
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from voronoid import InvalidInput
from voronoid_cli.files.data_set import gather
from voronoid_cli.files.reader import open_reader
from voronoid_cli.files.source import Source
from voronoid_cli.flags import ColumnFlags, FormatFlags
from voronoid_cli.main import app


def run(command, status=0, stdin=None):
    result = CliRunner().invoke(app, shlex.split(command), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.stderr
    return result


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


def pumps(rows=300, seed=0):
    """Write pumps.csv, and return its vectors and labels."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(3, size=rows)
    x = (np.array([[1200, 20], [1500, 60], [2400, 45]])[kinds] + rng.normal(size=(rows, 2)) * [150, 9]).round(2)
    labels = np.array(["idle", "hot", "fast"])[kinds].tolist()
    write("pumps.csv", "speed,heat,label\n" + "".join(f"{a},{b},{c}\n" for (a, b), c in zip(x, labels, strict=True)))
    return x, labels
