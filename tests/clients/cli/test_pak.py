"""The .dat and .cod files of SOM_PAK and LVQ_PAK."""

import gzip
import random
from pathlib import Path

import numpy as np
import pytest

from tests.clients.cli.support import answers, contents, pumps, read, read_in_pieces, refusal, run, write
from voronoid import InvalidInput, Model
from voronoid_cli.files.models import open_model

MAP = "# by hand\n2 hexa 3 2 bubble\n0 0 a\n1 0\n2 0\n0 1\n1 1\n2 1 b\n"


def test_a_hash_after_the_numbers_is_a_label():
    assert contents(read("2\n1 2 #", "rows.dat")) == ([[1, 2]], ["#"])


def test_comments_qualifiers_and_missing_components(capsys):
    text = "#c\n\n2 \r\n# 9 9\n 1\t2e1 weight=2 [ other\n\nx .5 fixed=1,2\n3 x \\\n4 5 x"
    data = read(gzip.compress(text.encode()), "rows.dat.gz", allow_missing=True)
    np.testing.assert_equal(data.x, [[1, 20], [np.nan, 0.5], [3, np.nan], [4, 5]])
    assert data.labels.decode().tolist() == ["[", None, "\\", "x"]
    said = capsys.readouterr().err
    assert "line 5: weight= and fixed= have no effect" in said
    assert "only the first is taken" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only this\n", ": it is empty"),
        ("1.5 2.5\n", ", line 1: '1.5 2.5' is not a SOM_PAK or LVQ_PAK header"),
        ("2 3\n4 5\n", ", line 1: '2 3' is not a SOM_PAK or LVQ_PAK header"),
        ("999999999\n", ", line 1: the dimension must be from 1 to 16,384"),
        ("2\n1 2\n#\n3\n", ", line 4: this row has 1 value, but the header says 2"),
        ("2\n1 A\n", ", line 2, column 2: 'A' is not a number"),
        ("2\n1 x\n", ", line 2, column 2: the value is missing"),
    ],
)
def test_a_refusal_names_the_line(text, message):
    assert refusal(text, "rows.dat").startswith("rows.dat" + message)


def test_a_maps_units_go_across_and_then_down():
    model = open_model(Path(write("map.cod", MAP))).load()
    settings = model.info().settings
    assert (settings.grid, settings.topology, settings.neighbourhood) == ((2, 3), "hexagonal", "bubble")
    found = answers(f"classify {write('rows.dat', '2' + chr(10) + '2.1 0.9')} --model map.cod")
    assert (found["label"], found["winner"]) == (["b"], [str(model.map().neuron_ids[1, 2])])


@pytest.mark.parametrize(
    "flags",
    [
        "--kind lvq --rule olvq1 --scale none",
        "--kind kohonen --neurons 5 --metric cosine",
        "--kind som --grid 2x5 --topology hexagonal --toroidal --scale none",
    ],
)
def test_a_codebook_survives_a_round_trip(flags):
    pumps()
    run(f"train pumps.csv {flags} --epochs 2 --output first.npz")
    assert run("convert first.npz book.cod.gz").stderr == ""
    run("convert book.cod.gz second.npz")
    first, second = Model.load("first.npz"), Model.load("second.npz")
    np.testing.assert_allclose(second.weights, first.weights, rtol=2e-7 if "cosine" in flags else 0)
    assert second.neurons().labels.tolist() == first.neurons().labels.tolist()
    for name in ("kind", "feature_names", "metric", "grid", "topology", "toroidal", "neighbourhood", "allow_missing"):
        assert getattr(second.info().settings, name) == getattr(first.info().settings, name)
    before, after = (answers(f"classify pumps.csv --model {name}") for name in ("first.npz", "book.cod.gz"))
    assert before["label"] == after["label"]


def test_what_a_codebook_cannot_keep_is_said_or_refused():
    pumps()
    assert "cannot keep this model's feature scales" in run("train pumps.csv --kind lvq --output m.cod").stderr
    for label in ("two words", "weight=3"):
        Model("lvq", weights=[[1]], weight_labels=[label]).save("m.npz")
        assert "a label is one word" in run("convert m.npz other.cod", status=1).stderr
    assert not Path("other.cod").exists()


@pytest.mark.parametrize("seed", range(10))
def test_data_survives_a_round_trip(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x = (rng.normal(size=(20, 3)) * 10.0 ** rng.integers(-40, 37, (20, 3))).astype(np.float32)
    x[rng.integers(20), rng.integers(3)] = np.nan
    labels = rng.choice(["#", "x", "nan", "é\u00a0é", "007", "&", '"'], 20)
    np.save("x.npy", x), np.save("y.npy", labels)
    run("convert x.npy rows.dat --labels y.npy")
    read_in_pieces(monkeypatch, int(rng.integers(5, 200)))
    np.testing.assert_equal(contents(read(name="rows.dat", allow_missing=True)), (x.tolist(), labels.tolist()))


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_file_is_read_or_refused_by_name(seed):
    rng, accepted, messages = random.Random(seed), 0, []
    scraps = [*"#x \t\n\r\0-.e9\xff", "lvq", "rect", "weight=", "nan", "1e99", "9" * 30, "#voronoid toroidal ", "[", ""]
    for _ in range(80):
        text = list('#voronoid feature "a"\n#voronoid feature "b"\n' + MAP)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text))
            text[at : at + rng.randrange(4)] = rng.choice(scraps)
        write("map.cod", "".join(text).encode("latin-1"))
        for attempt in (lambda: read(name="map.cod").x, lambda: open_model(Path("map.cod")).load().weights):
            try:
                assert np.isfinite(attempt()).all()
                accepted += 1
            except InvalidInput as error:
                messages.append(str(error))
    assert 10 < accepted < 150
    assert [message for message in messages if not message.startswith("map.cod")] == []
