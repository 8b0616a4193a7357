"""The commands that manage a server's models. The Python client checks what they did."""

import io
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.clients.cli.support import answers, every_command, free_address, pumps, run, started, write
from tests.service.guarded import token_of, write_tokens
from tests.service.support import clusters, file_of, state_of, strangers
from tests.service.test_tls import flags, issue
from voronoid import EventKind, Model
from voronoid_cli.local_server import local_server
from voronoid_cli.served.access import ServerFlags
from voronoid_cli.served.monitoring import KindName

HOSTILE = "\x1b]0;x\x07\u202e\nz"
ON_FILES_OR_SERVING = {
    "train",
    "classify",
    "classify-many",
    "cluster",
    "migrate",
    "evaluate",
    "inspect",
    "convert",
    "plot",
    "serve",
    "backup",
    "restore",
    "demo",
}


def report(command):
    return json.loads(run(f"{command} --json").stdout, parse_constant=pytest.fail)


def with_candidate(client, labels):
    """A model that is drifting, too."""
    model = client.create("m", "lvq", dim=8, max_neurons=32, baseline_size=400, drift_window=100)
    x, which = clusters(3000)
    model.learn(x, [labels[at % 2] for at in which])
    model.classify(strangers(300, 30), ids=[f"{labels[0]}{at}" for at in range(300)])
    return model


def test_upload_and_download_keep_the_whole_state(served):
    (local := Model("kohonen", dim=8)).learn(clusters(500)[0])
    local.save("model.npz")
    run("models upload m model.npz")
    assert "give --replace" in run("models upload m model.npz", 1).stderr
    run("models upload piped -", stdin=file_of(local))
    run("models download m back.npz")
    piped = io.BytesIO(run("models download piped -").stdout_bytes)
    assert state_of(Model.load("back.npz")) == state_of(Model.load(piped)) == state_of(local)
    assert report("models show m") == report("inspect model.npz")
    assert [(row["name"], row["learned"]) for row in report("models list")["models"]] == [("m", 500), ("piped", 500)]


def test_create_takes_its_features_from_a_file_names_a_count_or_a_codebook(served):
    write("rows.csv", "n,Speed,when,Heat,label\n1,5,noon,,a\n2,3,dusk,7,b\n3,9,dawn,1,a\n")
    write("book.cod", "2 lvq\n0 0.5 A\n4 1 B\n")
    run("models create like --kind lvq --like rows.csv --flag-rate 0.2")
    run("models create named --kind som --grid 2x3 --feature b --feature a")
    run("models create counted --kind kohonen --dim 5")
    run("models create book --codebook book.cod --rule lvq3")
    made = {name: info.settings for name, info in served.models().items()}
    assert (made["like"].feature_names, made["like"].flag_rate) == (("Speed", "Heat"), 0.2)
    assert (made["named"].feature_names, made["named"].grid, made["counted"].dim) == (("b", "a"), (2, 3), 5)
    assert made["book"].rule == "lvq3"
    assert report("neurons list book --weights") == [
        {"id": 0, "label": "A", "hits": 0, "weights": [0, 0.5]},
        {"id": 1, "label": "B", "hits": 0, "weights": [4, 1]},
    ]
    run("models download book back.cod")
    assert Path("back.cod").read_text().splitlines()[-3:] == ["2 lvq", "0.0 0.5 A", "4.0 1.0 B"]


def test_evaluate_confusion_and_map_report_what_the_library_does(served):
    x, labels = pumps()
    local = Model("som", grid=(2, 3), feature_names=["speed", "heat"])
    model = served.upload("m", io.BytesIO(file_of(local)))
    assert report("models map m")["u_matrix"] == [[None] * 3] * 2
    live = model.learn(x, labels).label
    local.learn(x, labels)
    local.save("model.npz")
    assert report("models evaluate m pumps.csv") == report("evaluate pumps.csv --model model.npz")
    assert report("models map m") == {name: table.tolist() for name, table in vars(local.map()).items()}
    assert report("models confusion m")["accuracy"] == np.mean(live == labels)


@pytest.mark.parametrize(("labels", "typed"), [([1, 2], -7), (["a", "b"], "-7")])
def test_a_typed_label_takes_the_type_of_the_models(served, labels, typed):
    model = with_candidate(served, labels)
    (candidate,) = report("candidates list m")
    assert candidate["centre"] == model.candidates()[0].centre.tolist()
    promoted = report(f"candidates promote m {candidate['id']} --label -7")["neuron_id"]
    added = report("neurons add m --weights -1,2,3,4,5,6,7,8 --label -7")["neuron_id"]
    run(f"neurons relabel m {(first := model.neuron_ids[0])} --label -7")
    now = {row["id"]: row["label"] for row in report("neurons list m")}
    assert [now[promoted], now[added], now[first]] == [typed] * 3


def test_the_type_of_labels_is_known_even_if_no_neuron_has_one(served):
    model = served.create("m", "kohonen", weights=[[0], [9]], weight_labels=[5, None], metric="euclidean")
    run("neurons relabel m 0 --no-label")
    before = state_of(model)
    assert "'007' is not a plain whole number" in run("neurons relabel m 1 --label 007", 1).stderr
    assert state_of(model) == before
    run("neurons relabel m 1 --label 5")
    assert model.neurons().labels.tolist() == [None, 5]


@pytest.mark.parametrize("labels", [["a", "b"], [5, 6]])
def test_labelled_rows_need_neither_the_neurons_nor_a_trial_call(served, labels, monkeypatch):
    model = served.create("m", "kohonen", weights=[[0], [9]], weight_labels=labels, metric="euclidean")
    write("rows.csv", f"id,x,label\nr,1,{labels[0]}\n")
    monkeypatch.delattr(type(model), "neurons")
    run("models evaluate m rows.csv")
    monkeypatch.delattr(type(model), "evaluate")
    run("send m rows.csv --learn --id-column id")
    assert answers("feedback m rows.csv")["status"] == ["repeated"]


def test_users_text_stays_text_in_every_table(served):
    model = with_candidate(served, [HOSTILE, HOSTILE + "2"])
    assert report("drift m")["scores"] == model.drift().scores
    for command in ("models show", "models confusion", "neurons list", "candidates list", "drift", "events"):
        printed = run(f"{command} m").output
        assert printed.replace("\n", "").isprintable()
        assert ascii(HOSTILE)[1:-1] in printed, command


DESTRUCTIVE = [
    "models delete m",
    "models upload m other.npz --replace",
    "neurons remove m {neuron}",
    "candidates dismiss m {candidate}",
    "rebaseline m",
    "snapshots delete m early",
    "snapshots rollback m early",
]


@pytest.mark.parametrize("command", DESTRUCTIVE)
def test_nothing_is_destroyed_without_a_yes(served, command):
    def everything():
        return [(state_of(model), "early" in [s.name for s in model.snapshots()]) for _ in served.models()]

    model = with_candidate(served, ["a", "b"])
    model.snapshot("early")
    model.learn(clusters(5)[0], ["a"] * 5)
    Model("kohonen", dim=1).save("other.npz")
    command, before = command.format(neuron=model.neuron_ids[0], candidate=model.candidates()[0].id), everything()
    assert "give --yes" in run(command, 2, stdin="yes\n").stderr
    assert everything() == before
    assert run(f"{command} --yes").stdout == ""
    assert everything() != before


@pytest.mark.parametrize(("reply", "status"), [(b"Y\n", 0), (b"\n", 1), (signal.SIGINT, 130)])
def test_a_terminal_is_asked(served, server, reply, status):
    served.create("m", "kohonen", dim=1)
    question = f"On {server.address}, delete the model 'm' and its snapshots? [y/N] ".encode()
    keyboard, terminal = (os.fdopen(end, "r+b", buffering=0) for end in pty.openpty())
    with keyboard, terminal, started("models delete m", stdin=terminal) as process:
        assert process.stderr.read(len(question)) == question
        keyboard.write(reply) if isinstance(reply, bytes) else process.send_signal(reply)
        assert (process.wait(), process.stdout.read()) == (status, b"")
    assert ("m" in served.models()) == bool(status)


def test_events_cross_pages_and_say_where_some_were_forgotten(served):
    model = served.create("m", "kohonen", dim=2, neurons=1100, upkeep=False)
    model.learn(np.random.default_rng(0).normal(size=(1100, 2)))
    result = run("events m --json")
    missed, *events = map(json.loads, result.stdout.splitlines())
    assert (missed, "may be missing" in result.stderr) == ({"kind": "missed"}, True)
    latest = model.info().latest_event
    assert [event["sequence"] for event in events] == list(range(latest - 1023, latest + 1))
    assert [line.split()[0] for line in run("events m --after 1090 --count 2").stdout.splitlines()] == ["1091", "1092"]
    assert run("events m --kind drift_began").stdout == ""
    assert list(KindName) == list(EventKind)


@pytest.mark.parametrize("ending", ["Ctrl-C", "closed pipe"])
def test_watch_prints_each_event_as_it_happens(served, ending):
    model = served.create("m", "kohonen", weights=[[0]])
    with started("watch m") as process:
        assert process.stderr.readline() == b"m: watching\n"
        model.add_neuron([5], "new")
        assert process.stdout.readline().endswith(b"neuron_added (user) at vector 0, neuron 1, label new\n")
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            model.add_neuron([6])
        assert (process.wait(), process.stderr.read().strip()) == (130 if ending == "Ctrl-C" else 141, b"")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("models show nobody", 1, "no model is named 'nobody'"),
        ("models create m --kind lvq --dim 2", 1, "already exists"),
        ("models create n --kind lvq", 2, "exactly one of"),
        ("models create n --kind lvq --dim 2 --like pumps.csv", 2, "exactly one of"),
        ("models create n --kind lvq --dim 2 --ignore a", 2, "only to the file of --like"),
        ("models create n --dim 2", 2, "--kind"),
        ("models upload n pumps.csv", 1, "not a Voronoid model file"),
        ("models upload n book.cod", 2, "--codebook"),
        ("models download m out.csv", 1, ".npz or .cod"),
        ("models download nobody out.npz", 1, "no model is named"),
        ("models map m", 1, 'only a "som" model'),
        ("neurons add m --weights 1;2", 2, "commas between"),
        ("neurons add m --weights 1,2,3", 1, "3"),
        ("neurons add m --weights 1,nan", 1, "NaN"),
        ("neurons relabel m 0", 2, "either --label or --no-label"),
        ("neurons relabel m 0 --label ' '", 2, "empty"),
        (f"neurons remove m {10**30} --yes", 1, "no neuron has id"),
        ("candidates promote m 5", 1, "no candidate has id 5"),
        ("snapshots rollback m never --yes", 1, "'never'"),
        ("events m --after 99", 1, "latest event"),
        ("models list --server http://127.0.0.1:0", 2, "a host and the gRPC port"),
        ("models list --tls-cert pumps.csv", 1, "go together"),
        ("models list --token-file absent", 1, "absent: No such file"),
        (f"models list --token-file {os.devnull}", 1, "holds no token"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(served, command, status, message):
    before = state_of(served.create("m", "kohonen", weights=[[0, 0], [9, 9]]))
    pumps()
    result = run(command, status)
    assert (message in result.stderr, result.stdout) == (True, ""), result.stderr
    assert (os.listdir(), list(served.models()), state_of(served.model("m"))) == (["pumps.csv"], ["m"], before)


def test_an_absent_server_has_an_exit_code_of_its_own():
    address = free_address()
    assert f"the server at {address} is unavailable" in run(f"models list --server {address} --wait 0.2", 3).stderr


def test_a_silent_server_is_left_after_the_timeout():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        errors = run(f"models list --server 127.0.0.1:{silent.getsockname()[1]} --timeout 0.2", 3).stderr
    assert "did not answer within --timeout" in errors


def test_every_command_reaches_the_server_by_the_same_flags():
    for name, command in every_command().items():
        taken = {flag.name for flag in command.params}
        assert "token" not in taken
        assert name.split()[0] in ON_FILES_OR_SERVING or taken >= set(vars(ServerFlags())), name


def test_tokens_and_tls_come_from_flags_or_the_environment(tmp_path, monkeypatch):
    files = issue(tmp_path / "tls")
    write_tokens(Path("tokens.toml"), {"boss": {"role": "admin"}, "guest": {"role": "read"}})
    write("token", f"\ufeff{token_of('boss')}\r\n")
    guards = *flags(files), "--tls-client-ca", "tls/ca.pem", "--tokens", "tokens.toml"
    with local_server(*guards, "--no-store") as server:
        tls = f"--server {server.address} --tls-ca tls/ca.pem --tls-cert tls/client.pem --tls-key tls/client.key"
        assert "VORONOID_TOKEN" in run(f"models list {tls}", 1).stderr
        monkeypatch.setenv("VORONOID_TOKEN", token_of("guest"))
        run(f"models list --server {server.address}", 3)
        assert "guest" in run(f"models create m --kind kohonen --dim 1 {tls}", 1).stderr
        run(f"models create m --kind kohonen --dim 1 {tls} --token-file token")
        errors = run(f"send m - --learn {tls}", 1, stdin="a\n1\n").stderr
        assert ("0 rows acknowledged" in errors, "may also" in errors, token_of("guest") in errors) == (
            True,
            False,
            False,
        )
        given = {"SERVER": server.address, "TOKEN_FILE": "token", "TLS_CA": "tls/ca.pem"}
        for name, value in (given | {"TLS_CERT": "tls/client.pem", "TLS_KEY": "tls/client.key"}).items():
            monkeypatch.setenv(f"VORONOID_{name}", value)
        run("models delete m --yes")


def test_no_command_on_a_server_loads_numba_or_an_extra(served):
    pumps()
    write("late.csv", "id,label\n")
    write("book.cod", "1\n0\n")
    program = """
import importlib.abc, sys

class Absent(importlib.abc.MetaPathFinder):
    def find_spec(self, name, *_):
        if name in ("numba", "pandas", "polars", "sklearn", "scipy", "matplotlib", "river"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
from voronoid_cli.main import app
for command in sys.argv[1:]:
    assert not app(command.split(), standalone_mode=False), command
"""
    commands = [
        "models create m --kind som --grid 2x2 --like pumps.csv",
        "models create book --codebook book.cod",
        "send m pumps.csv --learn --json",
        "feedback m late.csv",
        "models evaluate m pumps.csv",
        "models download m m.cod",
        "models download m m.npz",
        "models upload n m.npz",
        "neurons relabel m 0 --label x",
        "watch m --after 0 --count 1",
        *(f"{each} m" for each in ("models show", "models map", "models confusion", "drift", "candidates list")),
    ]
    subprocess.run([sys.executable, "-c", program, *commands], check=True, stdout=subprocess.DEVNULL)
    assert served.model("n").info().learned == 300
