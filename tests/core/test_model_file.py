import errno
import io
import json
import os
import stat
import zipfile

import numpy as np
import pytest

from tests.core.snapshots import differences, load_arrays, saved, saved_arrays, snapshot
from tests.core.story import BUSY, new_model, play
from voronoid import InvalidInput, Model, model_file


@pytest.fixture(scope="module")
def model():
    """Has candidates, pending rows and a drift score. Tests must not change it."""
    return play(new_model("lvq", {"max_neurons": 20, "max_pending": 70}), until=BUSY).model


def as_json(value):
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def header_of(model):
    return json.loads(saved_arrays(model)["header"].tobytes())


@pytest.mark.parametrize("as_path", [str, lambda path: path], ids=["str", "Path"])
def test_a_model_is_saved_under_exactly_the_given_name(model, tmp_path, as_path):
    model.save(as_path(tmp_path / "model"))
    assert os.listdir(tmp_path) == ["model"]
    assert differences(snapshot(Model.load(as_path(tmp_path / "model"))), snapshot(model)) == []


def test_numpy_alone_reads_the_version_the_settings_and_the_weights(model):
    header = header_of(model)
    assert (header["format"], header["version"]) == ("voronoid-model", model_file.VERSION)
    assert header["settings"]["rule"] == "adaptive"
    arrays = saved_arrays(model)
    assert np.array_equal(arrays["neurons.vectors"][arrays["neurons.ids"] != -1], model.weights)


def test_a_compressed_copy_loads(model):
    assert saved(load_arrays(saved_arrays(model), np.savez_compressed)) == saved(model)


def test_a_model_passes_through_a_pipe():
    model = Model("kohonen", weights=[[1, 2]])
    assert len(saved(model)) < 2**16  # or it would not fit in the pipe's buffer
    reading, writing = os.pipe()
    with open(reading, "rb") as source:
        with open(writing, "wb") as target:
            model.save(target)
        with pytest.raises(InvalidInput, match="seekable"):
            Model.load(source)
        assert Model.load(io.BytesIO(source.read())).weights.tolist() == [[1, 2]]


@pytest.mark.parametrize("failing", ["numpy.savez", "os.fsync"])
def test_a_failed_save_leaves_the_earlier_file_and_nothing_else(model, tmp_path, monkeypatch, failing):
    def fail(*args, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.npz"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(failing, fail)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert os.listdir(tmp_path) == ["model.npz"]
    assert path.read_bytes() == b"earlier"


def test_saving_over_a_file_keeps_its_mode_and_its_links_and_spares_its_readers(model, tmp_path):
    path, link = tmp_path / "model.npz", tmp_path / "latest.npz"
    path.write_bytes(b"earlier")
    path.chmod(0o600)
    link.symlink_to(path)
    with path.open("rb") as reader:
        model.save(link)
        assert reader.read() == b"earlier"
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert Model.load(path).info() == model.info()


def test_saving_never_replaces_what_is_not_a_plain_file(model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="not a regular file"):
        model.save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_missing_file_or_folder_is_an_os_error_that_names_the_path(model, tmp_path):
    for action in (Model.load, model.save):
        with pytest.raises(FileNotFoundError, match=r"nowhere/model\.npz'"):
            action(tmp_path / "nowhere" / "model.npz")


def test_a_refusal_names_the_file(tmp_path):
    (tmp_path / "notes.txt").write_text("not a model")
    with pytest.raises(InvalidInput, match=r"notes\.txt: it is damaged, or is not a Voronoid model"):
        Model.load(tmp_path / "notes.txt")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 999}, f"format version 999, and this release reads {model_file.VERSION}"),
        ({"format": "other"}, "not a Voronoid model"),
        ({"settings": {"kind": "lvq", "dim": 0}}, "dim must be"),
        ({"settings": {"kind": "lvq", "dim": 7, "colour": 1}}, "unknown setting 'colour'"),
        ({"settings": None}, "damaged"),
    ],
)
def test_a_foreign_header_is_refused_with_the_cause(model, change, cause):
    with pytest.raises(InvalidInput, match=cause):
        load_arrays(saved_arrays(model) | {"header": as_json(header_of(model) | change)})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("labels", ["a"] * 9),
        ("labels", [*"abcdefgh", 1]),
        ("labels", [*"abcdefgh", None]),
        ("labels", "abcdefghi"),
        ("labels", []),
        ("pending_ids", []),
        ("pending_ids", [None] * 140),
        ("pending_ids", "x" * 140),
        ("example_ids", ["a"]),
        ("example_ids", {"x": "a"}),
        ("example_ids", {"1": None}),
    ],
)
def test_altered_text_is_refused(model, name, value):
    with pytest.raises(InvalidInput, match="cannot load"):
        load_arrays(saved_arrays(model) | {name: as_json(value)})


def test_a_pickle_is_refused_without_being_run(model, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for name in ("header", "neurons.vectors"):
        with pytest.raises(InvalidInput):
            load_arrays(saved_arrays(model) | {name: np.array([Trap()])})
    assert os.listdir(tmp_path) == []


def test_a_file_that_unpacks_past_the_limit_is_neither_read_nor_written(model, monkeypatch):
    file = io.BytesIO(saved(model))
    monkeypatch.setattr(model_file, "MAX_STATE_BYTES", 1000)
    with pytest.raises(InvalidInput, match="the limit is 1,000"):
        Model.load(file)
    with pytest.raises(InvalidInput, match="a file holds at most 1,000"):
        saved(model)


def test_an_array_that_claims_a_vast_shape_is_refused():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open("header.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (2**60,)})
    with pytest.raises(InvalidInput, match="damaged"):
        Model.load(file)


def test_a_truncated_file_is_refused(model):
    data = saved(model)
    for length in np.linspace(0, len(data) - 1, 60).astype(int):
        with pytest.raises(InvalidInput):
            Model.load(io.BytesIO(data[:length]))


def test_a_flipped_bit_is_refused_or_makes_no_difference(model):
    data, rng, refusals = saved(model), np.random.default_rng(0), 0
    for place in rng.integers(len(data), size=100):
        damaged = bytearray(data)
        damaged[place] ^= 1 << rng.integers(8)
        try:
            assert saved(Model.load(io.BytesIO(damaged))) == data
        except InvalidInput:
            refusals += 1
    assert refusals > 50


def test_every_array_is_needed_in_its_own_shape_and_type(model):
    arrays = saved_arrays(model)
    for name, array in arrays.items():
        with pytest.raises(InvalidInput):
            load_arrays({other: arrays[other] for other in arrays if other != name})
        for wrong in (np.concatenate([array, np.ones((1, *array.shape[1:]), array.dtype)]), array.astype(np.complex64)):
            with pytest.raises(InvalidInput):
                load_arrays(arrays | {name: wrong})
