"""The commands give what the library gives, and lose nothing."""

import dataclasses
import json
import os
import typing
from pathlib import Path

import numpy as np
import pytest
import typer
from sklearn import metrics

from tests.clients.cli.support import answers, pumps, read_in_pieces, run, write
from voronoid import Answers, Model
from voronoid.settings import ALLOWED
from voronoid_cli.main import app
from voronoid_cli.setting_flags import SettingFlags

NAMES = ["speed", "heat"]


def trained():
    x, labels = pumps()
    run("train pumps.csv --kind lvq --label-column label --output model.npz")
    return x, labels, Model.load("model.npz")


@pytest.mark.parametrize(
    ("flags", "settings", "teach"),
    [
        ("--kind lvq", {}, Model.fit),
        ("--kind lvq --one-pass --no-learn-relevance", {"learn_relevance": False}, Model.learn),
        ("--kind som --grid 3x4 --seed 5 --epochs 2", {"grid": (3, 4), "seed": 5}, lambda *a: Model.fit(*a, epochs=2)),
        ("--kind kohonen --neurons 4 --per-epoch", {"neurons": 4}, lambda *a: Model.fit(*a, per_epoch=True)),
    ],
)
def test_train_gives_the_librarys_weights(flags, settings, teach, monkeypatch):
    x, labels = pumps()
    read_in_pieces(monkeypatch, 1000)
    report = json.loads(run(f"train pumps.csv {flags} --output model.npz --json").stdout)
    expected, model = Model(flags.split()[1], feature_names=NAMES, **settings), Model.load("model.npz")
    teach(expected, x, labels)
    assert np.array_equal(model.weights, expected.weights)
    assert model.info() == expected.info()
    assert (report["rows"], report["neurons"]) == (300, len(expected.weights))


def test_train_goes_on_from_a_model():
    *_, expected = trained()
    x, labels = pumps(seed=1)
    expected.learn(x, labels)
    report = json.loads(run("train pumps.csv --model model.npz --one-pass --output next.npz --json").stdout)
    assert np.array_equal(Model.load("next.npz").weights, expected.weights)
    assert report["live_accuracy"] == expected.info().accuracy
    assert "--seed cannot be changed" in run("train pumps.csv -m model.npz --seed 1 -o next.npz", status=1).stderr


def test_classify_gives_the_librarys_answers(monkeypatch):
    x, _, model = trained()
    read_in_pieces(monkeypatch, 1000)
    found, expected = answers("classify pumps.csv --model model.npz"), model.classify(x, observe=False)
    assert set(found) == {field.name.removeprefix("coded_") for field in dataclasses.fields(Answers)} - {"repeated"}
    assert found.pop("label") == expected.label.tolist()
    assert found.pop("novel") == [json.dumps(flag) for flag in expected.novel.tolist()]
    for name, cells in found.items():
        assert np.array_equal(np.array(cells, getattr(expected, name).dtype), getattr(expected, name))


def test_a_model_with_no_neurons_answers_with_empty_cells():
    Model("lvq", dim=1).save("model.npz")
    assert run("classify - --model model.npz", stdin="5\n").stdout.splitlines()[1] == "-1,-1,,,false,,"
    assert "neurons" in run("inspect model.npz").stdout


def test_columns_are_matched_by_name():
    x, *_ = trained()
    expected = run("classify pumps.csv --model model.npz").stdout
    write("turned.csv", "age, HEAT ,Speed\n" + "".join(f"7,{heat},{speed}\n" for speed, heat in x))
    assert run("classify turned.csv --model model.npz").stdout == expected
    np.save("bare.npy", x)
    assert "matched by position" in (bare := run("classify bare.npy --model model.npz")).stderr
    assert bare.stdout == expected
    said = run("classify - --model model.npz", status=1, stdin="speed,heats\n1,2\n").stderr
    assert "no column is named 'heat' (which the model needs); the closest is 'heats'" in said
    assert "but the model takes 2" in run("classify - --model model.npz", status=1, stdin="5,2,3\n").stderr
    assert run("classify - --model model.npz", stdin="heat,speed\n").stdout == expected.splitlines(True)[0]


def test_names_that_differ_only_in_case_stay_apart():
    Model("kohonen", weights=[[0, 9], [9, 0]], feature_names=["t", "T"]).save("model.npz")
    assert answers("classify - --model model.npz", stdin="T,t\n9,0\n")["winner"] == ["0"]
    assert "needs both" in run("classify - --model model.npz", status=1, stdin="T,u\n9,0\n").stderr


def test_labels_stay_as_typed():
    labels = ["NA", "None", "007", "7", "7.0", "-1", 'a,"b"', "two\nlines", "日本"]
    cells = ['"' + label.replace('"', '""') + '"' if not label.isalnum() else label for label in labels]
    write("rows.csv", "x,label\n" + "".join(f"{10 * at},{cell}\n" for at, cell in enumerate(cells)))
    run("train rows.csv --kind lvq --rule lvq1 --output model.npz")
    assert sorted(Model.load("model.npz").neurons().labels) == sorted(labels)
    found = answers("classify rows.csv --model model.npz --carry label")
    assert found["label"] == found["input_label"] == labels


def test_no_text_becomes_a_formula():
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\uff1d1", "-"]
    plain = ["-1", "+2.5", "-1e-3", "-0,5", "a=b", "x;=1"]
    texts, escaped = risky + plain, [f"'{text}" for text in risky] + plain
    weights = [[at] for at in range(len(texts))]
    Model("lvq", rule="lvq1", weights=weights, weight_labels=texts, feature_names=["@x"]).save("model.npz")
    write("rows.jsonl", "".join(json.dumps({"@x": at, "=note": text}) + "\n" for at, text in enumerate(texts)))
    command = "classify rows.jsonl --model model.npz --carry =note"
    assert answers(command)["label"] == answers(command)["'=note"] == escaped
    assert '"x;=1"' in run(command).stdout
    assert answers("convert model.npz -")["label"] == escaped
    assert answers("convert rows.jsonl - --feature @x --carry =note") == {
        "'=note": escaped,
        "'@x": [str(w) for (w,) in weights],
    }


def test_a_carried_feature_stays_as_typed():
    trained()
    found = answers("classify - --model model.npz --carry speed", stdin="speed;heat\n01200,50;20\n")
    assert (found["speed"], found["label"]) == (["01200,50"], ["idle"])


def test_evaluate_agrees_with_scikit_learn(monkeypatch):
    *_, model = trained()
    x, labels = pumps(seed=1)
    read_in_pieces(monkeypatch, 1000)
    report = json.loads(run("evaluate pumps.csv --model model.npz --json").stdout)
    answered = model.classify(x).label.tolist()
    assert 0.8 < report["accuracy"] == metrics.accuracy_score(labels, answered) < 1
    assert report["confusion"] == metrics.confusion_matrix(labels, answered).tolist()
    for name, score in (("recall", metrics.recall_score), ("precision", metrics.precision_score)):
        assert [row[name] for row in report["by_label"]] == pytest.approx(score(labels, answered, average=None))


def test_labels_take_the_type_of_the_models():
    Model("lvq", rule="lvq1", weights=[[0], [9]], weight_labels=[7, -1]).save("whole.npz")
    result = run("evaluate - --model whole.npz --json", stdin="x,label\n0,7\n1,7.0\n9,-1\n8,\n9,5\n")
    assert (json.loads(result.stdout)["labels"], json.loads(result.stdout)["accuracy"]) == ([-1, 5, 7], 0.75)
    assert "does not know these labels: 5" in result.stderr
    said = run("evaluate - --model whole.npz", status=1, stdin="x,label\n0,7\n5,007\n").stderr
    assert "standard input, line 3, column 'label': the label '007' is not a plain whole number" in said
    Model("lvq", rule="lvq1", weights=[[0]], weight_labels=["7"]).save("text.npz")
    result = run("evaluate - --format jsonl --model text.npz --json", stdin='{"x": 0, "label": 7}')
    assert json.loads(result.stdout)["accuracy"] == 1


def test_text_cannot_command_the_terminal():
    write("rows.csv", "\x1b]0;x\x07\na\x1b[2J,\x9bnote,label\n1,x,\x1b[31m[red]\n5,y,\u202eb\n")
    commands = [
        "train rows.csv --kind lvq -o m.npz",
        "inspect m.npz",
        "inspect m.npz --json",
        "evaluate rows.csv -m m.npz",
    ]
    printed = "".join(result.stdout + result.stderr for result in map(run, commands))
    assert not set(printed) & set("\x1b\x07\x9b\u202e")
    assert r"\x1b[31m[red]" in printed


def test_inspect_as_json():
    *_, model = trained()
    report = json.loads(run("inspect model.npz --json").stdout)
    assert (report["settings"]["feature_names"], report["relevances"]) == (NAMES, model.relevances())
    assert sum(row["hits"] for row in report["by_label"]) == report["learned"] == 300


@pytest.mark.parametrize(
    "command",
    [
        "classify pumps.csv --model model.npz --output ./pumps.csv",
        "classify pumps.csv --model model.npz --output link.csv",
        "train pumps.csv --model model.npz --output model.npz",
        "convert pumps.csv link.csv",
        "convert model.npz model.npz",
    ],
)
def test_no_input_is_written_over(command):
    trained()
    os.link("pumps.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "would overwrite the input" in run(command, status=1).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_failure_leaves_the_old_output(monkeypatch):
    trained()
    write("bad.csv", Path("pumps.csv").read_text() + "1,x,idle\n"), write("out.csv", "old")
    read_in_pieces(monkeypatch, 1000)
    assert "line 302" in run("classify bad.csv --model model.npz --output out.csv", status=1).stderr
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["bad.csv", "model.npz", "out.csv", "pumps.csv"]


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("train pumps.csv -o m.npz", 2, "--kind"),
        ("train pumps.csv --kind som --grid 8 -o m.npz", 2, "such as 8x12"),
        ("train pumps.csv --kind lvq --grid 2x2 -o m.npz", 1, "grid does not apply"),
        ("train pumps.csv --kind lvq -o m.csv", 1, "a model is written to a .npz or .cod file"),
        ("train pumps.csv --kind lvq -o nowhere/m.npz", 1, "nowhere/m.npz: No such folder"),
        # Like a lack of permission, which root cannot meet, this must not pass for a missing folder.
        (f"train pumps.csv --kind lvq -o {'n' * 300}/m.npz", 1, "File name too long"),
        (f"backup copy.db --data-dir {'n' * 300}", 1, "File name too long"),
        ("train absent.csv --kind lvq -o m.npz", 1, "absent.csv: No such file"),
        ("train . --kind lvq -o m.npz", 1, "Is a directory"),
        ("train pumps.csv --kind lvq --label-column lable -o m.npz", 1, "the closest is 'label'"),
        ("train pumps.csv --kind lvq --ignore label -o m.npz", 1, "give --label-column"),
        ("train pumps.csv --kind lvq --label-column heat --feature heat -o m.npz", 1, "both a feature and the label"),
        ("train pumps.csv --kind lvq --encoding zip -o m.npz", 1, "not a known encoding"),
        ("train pumps.csv --kind lvq --delimiter ab -o m.npz", 1, "one ASCII character"),
        ("train zero.csv --kind kohonen --metric cosine -o m.npz", 1, "zero.csv, line 3: a zero vector"),
        ("classify pumps.csv --model pumps.csv", 1, "is not a Voronoid model file"),
        ("inspect absent.npz", 1, "absent.npz: No such file"),
        ("convert pumps.csv m.npz", 2, "data becomes .csv or .dat"),
        ("plot confusion --model m.npz -o m.png", 2, "--data"),
    ],
)
def test_a_mistake_gets_a_message_and_no_file(command, status, message):
    pumps(), write("zero.csv", "a,b\n1,2\n0,0\n")
    result = run(command, status)
    assert (message in result.stderr, result.stdout) == (True, ""), result.stderr
    assert sorted(os.listdir()) == ["pumps.csv", "zero.csv"]


def test_each_setting_has_a_flag_that_takes_its_values():
    flags = {flag.name: flag for flag in typer.main.get_command(app).commands["train"].params}
    fields = typing.get_type_hints(SettingFlags)
    assert set(fields) == set(ALLOWED) - {"dim", "feature_names"}
    for name, hint in fields.items():
        allowed, kind = ALLOWED[name], typing.get_args(hint)[0]
        assert (flags[name].opts, flags[name].default) == (["--" + name.replace("_", "-")], None)
        if choices := typing.get_args(kind):
            assert set(choices) == set(allowed.description.split('"')[1::2]) - {"weights"}
        elif name != "grid":
            assert kind is allowed.convert


def test_a_plane_is_chosen_as_a_column_is():
    pumps(label="state")
    run("train pumps.csv --kind som --grid 2x2 --output map.npz")
    pictures = []
    for choice in ("heat", "HEAT", "2", "speed"):
        run(f"plot component-planes --model map.npz --plane {choice} --output plane.png")
        pictures.append(Path("plane.png").read_bytes())
    assert pictures[0] == pictures[1] == pictures[2] != pictures[3]
    said = run("plot component-planes --model map.npz --plane 0 --output plane.png", 1).stderr
    assert "no feature '0' (given as --plane); it has 'speed', 'heat'" in said


def test_a_refusal_names_the_flag_that_is_lacking():
    pumps(label="state")
    run("train pumps.csv --kind som --grid 2x2 --output map.npz")
    assert "give --label-column" in run("plot confusion --model map.npz --data pumps.csv --output c.png", 1).stderr
    assert "give --json" in run("classify pumps.csv --model map.npz --output answers.jsonl", 1).stderr
