"""`send` and `feedback`, against a real server. A local model that gets the same rows is the oracle."""

import json
import os
import random
import re
import signal
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.clients.cli.support import answers, free_address, pumps, read_in_pieces, run, started, write
from tests.service.support import state_of, wait_until
from voronoid import Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client

SETTINGS = {"feature_names": ["speed", "heat"], "max_neurons": 16}
TWO = {"rule": "lvq1", "weights": [[0, 0], [9, 9]], "feature_names": ["a", "b"]}


@pytest.fixture
def model(served):
    return served.create("m", "lvq", **SETTINGS)


@pytest.fixture
def two(served):
    return served.create("m", "lvq", weight_labels=["low", "high"], **TWO)


def acknowledged(errors):
    return int(re.search(r"stopped with ([\d,]+) rows? acknowledged", errors)[1].replace(",", ""))


def json_lines(command, status=0):
    return [json.loads(line, parse_constant=pytest.fail) for line in run(command, status).stdout.splitlines()]


@pytest.mark.parametrize("piece", [999, 2**21])
def test_learning_gives_the_answers_and_the_state_of_the_library(model, piece, monkeypatch):
    x, labels = pumps(20_000 if piece > 999 else 500)
    rows = (
        f"{label};{b};r{at};{a}".replace(".", ",") for at, ((a, b), label) in enumerate(zip(x, labels, strict=True))
    )
    write("export.csv", "\ufeffLabel;HEAT;key;Speed\r\n" + "\r\n".join(rows))
    read_in_pieces(monkeypatch, piece)
    got = answers("send m export.csv --learn --id-column key")
    twin, ids = Model("lvq", **SETTINGS), [f"r{at}" for at in range(len(x))]
    expected = twin.learn(x, labels, ids=ids)
    assert (got["key"], got["label"]) == (ids, [label or "" for label in expected.label])
    assert list(map(int, got["winner"])) == expected.winner.tolist()
    assert state_of(model) == state_of(twin)


def test_without_learn_no_neuron_moves_and_without_observing_nothing_does(two):
    write("rows.csv", "b,a,label\n8,7,low\n1,0,high\n")
    before = state_of(two)
    assert answers("send m rows.csv --no-observe")["label"] == ["high", "low"]
    assert state_of(two) == before
    assert run("send m rows.csv --no-answers").stdout == ""
    assert (two.info().observed, two.info().learned, two.weights.tolist()) == (2, 0, TWO["weights"])


def test_json_holds_the_same_answers_as_the_library_and_text_as_typed(model):
    notes = ["=1+1", 'a "b"\\', "\x1b[2J\u202e\x7f", "日本"]
    rows = [{"speed": at * 1e-9, "heat": 3e20 * at, "label": note, "note": note} for at, note in enumerate(notes)]
    write("rows.jsonl", "\n".join(map(json.dumps, rows)))
    got = json_lines("send m rows.jsonl --learn --json --carry note --carry label")
    expected = Model("lvq", **SETTINGS).learn([[row["speed"], row["heat"]] for row in rows], notes)
    assert [row["note"] for row in got] == [row["input_label"] for row in got] == notes
    assert [row["label"] for row in got] == expected.label.tolist()
    for field in ("winner", "runner_up", "activation", "novelty", "novel", "confidence"):
        values = getattr(expected, field)
        np.testing.assert_array_equal(np.array([row[field] for row in got], values.dtype), values)
    assert run("send m rows.jsonl --json --carry note").stdout.replace("\n", "").isprintable()
    assert answers("send m rows.jsonl --carry note")["note"][0] == "'=1+1"


def test_labels_in_files_match_a_model_of_whole_numbers(served):
    model = served.create("m", "lvq", weight_labels=[1, 2], **TWO)
    write("rows.csv", "id,a,b,label\nx,8,8,2\ny,1,1,1.0\n")
    assert [row["label"] for row in json_lines("send m rows.csv --learn --json --id-column id")] == [2, 1]
    assert json.loads(run("models evaluate m rows.csv --json").stdout)["accuracy"] == 1
    write("late.csv", "id,label\nx,1\n")
    assert json_lines("feedback m late.csv --json") == [{"id": "x", "label": 1, "status": "corrected"}]
    assert model.info().labels == 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("nobody rows.csv", 1, "no model is named 'nobody'"),
        ("m absent.csv", 1, "absent.csv: No such file"),
        ("m rows.csv --learn", 1, "give --label-column"),
        ("m rows.csv --feature a", 1, "the model takes 2"),
        ("m rows.csv --output rows.csv", 1, "would overwrite the input"),
        ("m rows.csv --output out.csv --json", 1, "the output is JSON Lines"),
        ("m rows.csv --output out.csv --skip 2", 1, "it has 1 row, fewer than --skip"),
        ("m rows.csv --no-answers --json", 2, "contradicts"),
    ],
)
def test_a_refusal_sends_and_writes_nothing(two, flags, status, message):
    write("rows.csv", "a,b\n1,2\n")
    result = run(f"send {flags}", status)
    assert (message in result.stderr, result.stdout) == (True, ""), result.stderr
    assert (os.listdir(), two.info().observed) == (["rows.csv"], 0)


def test_a_frozen_model_is_not_said_to_have_learned(two):
    two.freeze()
    errors = run("send m - --learn", stdin="a,b,label\n1,2,low\n").stderr
    assert ("is frozen" in errors, "1 row acknowledged (not learned)" in errors) == (True, True)


def test_a_total_and_a_label_like_the_models_draw_a_warning(two, monkeypatch):
    read_in_pieces(monkeypatch, 30)
    rows = "id,a,b,label\nr1,1,2,low\nr2,8,9,high\nr3,2,1,new\n"
    assert "warning" not in run("send m - --learn --id-column id", stdin=rows).stderr
    errors = run("send m - --learn", stdin=rows + "Total,11,12,LOW\n").stderr
    assert "standard input, line 5 is the sum of the rows above" in errors
    assert "'low' and 'LOW' look alike" in errors
    assert "'high' and 'High.' look alike" in run("feedback m -", stdin="id,label\nr1,High.\n").stderr


def test_after_a_bad_row_the_advice_goes_on_with_no_gap_or_repeat(model, monkeypatch):
    x, labels = pumps(400)
    lines = Path("pumps.csv").read_text().splitlines(keepends=True)
    write("broken.csv", "".join([*lines[:301], "1,oops,hot\n", *lines[302:]]))
    read_in_pieces(monkeypatch, 999)
    errors = run("send m broken.csv --learn --output out.csv", 1).stderr
    count = acknowledged(errors)
    assert 200 < count == model.info().learned <= 300
    assert f"the last was broken.csv, line {count + 1}\n" in errors
    assert ("line 302, column 'heat'" in errors, "may also" in errors, os.path.exists("out.csv")) == (
        True,
        False,
        False,
    )
    read_in_pieces(monkeypatch, 777)
    assert len(answers(f"send m pumps.csv --learn {re.search('--skip .*', errors)[0]}")["winner"]) == 400 - count
    (twin := Model("lvq", **SETTINGS)).learn(x, labels)
    assert state_of(model) == state_of(twin)


@pytest.mark.usefixtures("two")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_slow_pipe_is_answered_row_by_row_until_a_signal(number):
    with started("send m -") as process:
        process.stdin.write(b"a,b\n8,9\n")
        assert process.stdout.readline().startswith(b"winner,")
        assert b",high," in process.stdout.readline()
        process.stdin.write(b"1,0\n")
        assert b",low," in process.stdout.readline()
        process.send_signal(number)
        assert process.wait() == 128 + number
        assert process.stderr.read().decode().strip().splitlines()[1:] == [
            "m: stopped with 2 rows acknowledged; the last was standard input, line 3",
            "  to go on with the same input, give --skip 2",
        ]


@pytest.mark.parametrize("ending", ["Ctrl-C", "closed pipe"])
def test_a_stop_at_full_speed_counts_all_that_the_model_took(model, ending):
    write("many.csv", "speed,heat,label\n" + "1,2,a\n3,4,b\n" * 1_000_000)
    with started("send m many.csv --learn") as process:
        assert process.stdout.readline().startswith(b"winner,")
        process.stdout.readline()
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            rest = process.stdout.read()
        process.stdout.close()
        assert process.wait() == (130 if ending == "Ctrl-C" else 141)
        errors = process.stderr.read().decode()
    assert 0 < acknowledged(errors) == model.info().learned < 2_000_000
    assert len(errors.strip().splitlines()) == 4
    if ending == "Ctrl-C":
        assert (rest.count(b"\n") + 1, rest[-1:]) == (acknowledged(errors), b"\n")


def test_it_rides_through_a_crash_and_learns_each_row_once():
    x, labels = pumps(600)
    header, *lines = Path("pumps.csv").read_bytes().splitlines(keepends=True)
    flags = "--listen", (address := free_address()), "--data-dir", "store"
    with ExitStack() as stack:
        first = stack.enter_context(local_server(*flags))
        run(f"models create m --kind lvq --like pumps.csv --max-neurons 16 --server {address}")
        process = stack.enter_context(started(f"send m - --learn --server {address}"))
        process.stdin.write(header + b"".join(lines[:200]))
        for _ in range(201):
            process.stdout.readline()
        process.stdin.write(b"".join(lines[200:400]))
        first.process.kill()
        first.process.wait()
        process.stdin.write(b"".join(lines[400:]))
        with local_server(*flags), Client(address) as client:
            rest, errors = process.communicate()
            assert (process.returncode, rest.count(b"\n"), b"600 rows acknowledged" in errors) == (0, 400, True)
            (twin := Model("lvq", **SETTINGS)).learn(x, labels)
            assert state_of(client.model("m")) == state_of(twin)


@pytest.mark.parametrize(("patience", "status"), [(0.2, 3), ("inf", 130)])
def test_rows_whose_answers_were_lost_are_reported_as_in_doubt(two, relay, patience, status):
    with started(f"send m - --learn --server {relay.address} --patience {patience}") as process:
        process.stdin.write(b"a,b,label\n8,9,high\n")
        process.stdout.readline(), process.stdout.readline()
        relay.lose_replies(b"unheard")
        process.stdin.write(b"1,1,unheard\n2,2,unheard\n")
        wait_until(lambda: two.info().learned == 3)
        with relay.broken():
            if status == 130:
                process.send_signal(signal.SIGINT)
            assert process.wait() == status
        errors = process.stderr.read().decode()
    assert (acknowledged(errors), "may also have taken up to 2 rows" in errors) == (1, True)
    assert "Traceback" not in errors


def test_feedback_teaches_as_the_library_does(model):
    x, labels = pumps(9000)
    twin, ids = Model("lvq", **SETTINGS), [f"r{at}" for at in range(len(x))]
    for each in (model, twin):
        each.classify(x, ids=ids)
    write("late.csv", "label,id\n" + "".join(f"{label},{id_}\n" for id_, label in zip(ids, labels, strict=True)))
    got = answers("feedback m late.csv")
    assert got == {"id": ids, "label": labels, "status": twin.feedback(ids, labels)}
    assert state_of(model) == state_of(twin)


def test_feedback_that_is_not_all_taken_still_writes_every_status(two):
    two.classify([[1, 1], [2, 2]], ids=["a", "b"])
    run("feedback m - --output out.csv", 4, stdin="id,label\nb,\nnone,low\na,=low\n")
    assert Path("out.csv").read_text() == "id,label,status\nb,,unlabelled\nnone,low,unknown\na,'=low,learned\n"
    assert answers("feedback m -", stdin="id,label\nb,\n")["status"] == ["unlabelled"]
    two.freeze()
    assert "frozen" in run("feedback m -", 4, stdin="id,label\nb,low\n").stdout


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", "id,label\n1,class 1\n007,NA\n", ""),
        ("a.csv", "\ufeffChecked, week 3\r\n\r\n Label ; note; ID\r\nclass 1;1,2,3,4;1\r\n;;\r\nNA;5,6,7;007\r\n", ""),
        ("a.csv", "Year,2024\nkey,truth\n1,class 1\n007,NA", "--id-column key --label-column 2"),
        ("a.tsv", "1\tclass 1\n007\tNA\n", "--id-column 1 --label-column 2 --no-header"),
        ("a.csv", "x;y\n1;class 1\n007;NA\n", "--id-column 1 --label-column 2 --header-line 1"),
        ("a.jsonl", '{"id": 1, "label": "class 1"}\n{"label": "NA", "id": "007"}\n', ""),
    ],
)
def test_feedback_is_read_as_people_save_it(two, name, content, flags):
    two.classify([[1, 1], [2, 2]], ids=["1", "007"])
    got = answers(f"feedback m {write(name, content)} {flags}")
    assert got == {"id": ["1", "007"], "label": ["class 1", "NA"], "status": ["learned"] * 2}


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("a,low\nb,high\n", "--id-column 1 --label-column 2", "give --header-line 1 or --no-header"),
        ("a,low\nb,high\n", "", "no column is named 'id'"),
        ("id,label\na,low\n,high\n", "", "line 3, column 'id': the id is empty"),
        ("id,label\na,low\n", "--label-column id", "must differ"),
        ("id,label\na,low\nb,high,er\n", "", "line 3: this row has 3 cells"),
    ],
)
def test_doubtful_feedback_is_refused(two, content, flags, message):
    two.classify([[1, 1], [2, 2]], ids=["a", "b"])
    assert message in run(f"feedback m - {flags}", 1, stdin=content).stderr
    assert two.info().learned == 0


@pytest.mark.usefixtures("two")
def test_damaged_feedback_is_read_or_refused_and_never_crashes():
    rng = random.Random(0)
    statuses = set()
    for _ in range(60):
        content = bytearray(b'Title\nid,label,note\na,low,"x\ny"\n7,high,1.5\n')
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 6)] = rng.choice([b"", b",", b";", b'"', b"\n", b"\0", b"\xff", b"id"])
        statuses.add(run("feedback m -", None, stdin=bytes(content)).exit_code)
    assert statuses == {0, 1, 4}


def test_feedback_from_a_slow_pipe_is_given_as_it_comes(two):
    two.classify([[1, 1], [2, 2]], ids=["a", "b"])
    with started("feedback m -") as process:
        process.stdin.write(b"id,label\na,low\n")
        assert [process.stdout.readline() for _ in range(2)] == [b"id,label,status\n", b"a,low,learned\n"]
        process.send_signal(signal.SIGINT)
        assert (process.wait(), acknowledged(process.stderr.read().decode())) == (130, 1)
