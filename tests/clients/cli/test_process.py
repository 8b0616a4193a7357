"""What only a real process or a real pipe shows."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.clients.cli.support import read_in_pieces, started, write
from voronoid import Model
from voronoid_cli.files.ahead import Ahead
from voronoid_cli.files.reader import open_reader
from voronoid_cli.flags import ColumnFlags, FormatFlags

CLASSIFY = "classify --model model.npz"
ANNOUNCED = b"standard input: 2 features: 'a', 'b'\n"


@pytest.fixture
def model():
    model = Model("lvq", rule="lvq1", weights=[[0, 0], [9, 9]], weight_labels=["low", "high"], feature_names=["a", "b"])
    model.save("model.npz")
    return model


def test_help_imports_nothing_heavy_and_only_file_commands_import_arrow():
    program = """
import sys, typer
from voronoid_cli.main import app
app(["train", "--help"], standalone_mode=False)
assert not {"numpy", "pyarrow", "grpc"} & set(sys.modules)
import voronoid.model, voronoid_client, voronoid_service.server, voronoid_cli.reports
assert "pyarrow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.usefixtures("model")
def test_a_pipe_is_answered_row_by_row_until_its_reader_goes():
    with started(f"{CLASSIFY} -") as process:
        process.stdin.write(b"a,b\n8,9\n")
        assert process.stdout.readline().startswith(b"winner,")
        assert b",high," in process.stdout.readline()
        process.stdin.write(b"1,0\n")
        assert b",low," in process.stdout.readline()
        process.stdout.close()
        process.stdin.write(b"1,0\n")
        assert (process.wait(), process.stderr.read()) == (141, ANNOUNCED)


@pytest.mark.usefixtures("model")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_is_quiet_and_leaves_no_file(number):
    with started(f"{CLASSIFY} - --output out.csv") as process:
        process.stdin.write(b"a,b\n8,9\n")
        assert process.stderr.readline() == ANNOUNCED
        process.send_signal(number)
        assert (process.wait(), process.stderr.read().strip()) == (128 + number, b"")
    assert os.listdir() == ["model.npz"]


@pytest.mark.usefixtures("model")
def test_the_shell_cannot_append_the_answers_to_the_input():
    with (
        Path(write("rows.csv", "a,b\n1,2\n")).open("ab") as output,
        started(f"{CLASSIFY} rows.csv", stdout=output) as process,
    ):
        assert process.wait() == 1
    assert Path("rows.csv").read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    ("form", "top", "row"),
    [
        ("csv", "Year,2024\nid,b,a\n", '"r\n{0}",{0},5\n'),
        ("jsonl", "\n", '{{"id": "r\\n{0}", "a": 5, "b": {0}}}\n'),
    ],
)
def test_a_reader_gives_each_row_of_a_slow_pipe_as_it_comes(form, top, row, model, monkeypatch):
    read_in_pieces(monkeypatch, 3)
    os.mkfifo("pipe")
    with open("pipe", "r+b", buffering=0) as pipe:
        pipe.write((top + row.format(0)).encode())
        flags = ColumnFlags(), FormatFlags(format=form)
        with open_reader(Path("pipe"), *flags, model.info().settings, id_column="id", eager=True) as reader:
            blocks = reader.start()
            for number in range(3):
                rows = next(blocks)
                assert (rows.x.tolist(), rows.ids) == ([[5, number]], [f"r\n{number}"])
                pipe.write(row.format(number + 1).encode())


def test_reading_ahead_stops_at_its_depth_and_keeps_the_order():
    made, waiting = [], threading.Event()

    def jobs():
        for number in range(50):
            made.append(number)
            if number == 3:
                waiting.set()
            yield lambda number=number: number
        raise OSError("the disk is gone")

    ahead, taken = Ahead(jobs(), depth=3), []
    waiting.wait()

    def take_all():
        for number in ahead:
            taken.append(number)
            assert len(made) <= len(taken) + 4

    with pytest.raises(OSError, match="the disk is gone"):
        take_all()
    ahead.close(wait=True)
    assert taken == list(range(50))
