"""Managing models, and the errors of a call."""

import io
import signal
import socket

import numpy as np
import pytest

from tests.service.support import file_of, state_of
from voronoid import InvalidInput, Model
from voronoid_client import Client, DeadlineExceeded, ModelExists, ModelNotFound, Unavailable


def test_models_are_created_found_listed_and_deleted(client):
    made = client.create("b", "kohonen", dim=2)
    client.create("a", "lvq", dim=3)
    made.learn([[1, 2]])
    assert client.model("b").info().learned == 1
    assert client.models() == {"a": Model("lvq", dim=3).info(), "b": made.info()}
    client.delete("b")
    assert list(client.models()) == ["a"]


def test_the_list_has_the_models_of_every_page(client):
    names = [f"m{number:03}" for number in range(105)]
    for name in names:
        client.create(name, "kohonen", dim=1, max_neurons=1)
    assert list(client.models()) == names


@pytest.mark.parametrize(
    "settings",
    [
        {"learning_rate": 0.2, "rule": "olvq1"},
        {"min_learning_rate": 0.5, "rule": "lvq1"},
        {"neurons": np.int64(7), "max_neurons": 9, "seed": 2**63 - 1},
        {"rule": "lvq3", "window": 0.2, "epsilon": 0.4, "feature_names": np.array(["naïve ☃", ""])},
        {"learn_relevance": False, "allow_missing": True, "max_pending": 0, "max_pending_bytes": 0},
        {"upkeep": False, "kind": "kohonen", "start": "random", "update_every": 5},
        {"grid": np.array([2, 3]), "kind": "som", "toroidal": True, "radius": 2, "min_radius": 0, "half_life": 9},
        {"weights": np.eye(2), "kind": "som", "grid": [1, 2]},
        {"growth": "auto"},
        {"learn_novel": True, "flag_rate": np.float32(0.1), "metric": None},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_the_server_fills_in_settings_as_the_library_does(client, settings):
    settings = {"kind": "lvq", "dim": 2} | settings
    assert client.create("m", **settings).info() == Model(**settings).info()


@pytest.mark.parametrize(
    ("settings", "cause"), [({"metrik": "cosine"}, "metrik"), ({"learning_rate": 2}, "learning_rate must be")]
)
def test_a_bad_setting_makes_no_model(client, settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        client.create("m", "lvq", dim=2, **settings)
    assert client.models() == {}


@pytest.mark.parametrize("name", ["", " m", "a\nb", "x" * 129, "\ud800", 7, None], ids=ascii)
def test_a_bad_name_is_refused(client, name):
    with pytest.raises(InvalidInput, match="name"):
        client.create(name, "lvq", dim=2)


def test_a_taken_name_is_refused_and_its_model_is_kept(client):
    model = client.create("m", "kohonen", weights=[[1, 2]])
    before = state_of(model)
    with pytest.raises(ModelExists, match="'m'"):
        client.create("m", "lvq", dim=3)
    with pytest.raises(ModelExists, match="'m'"):
        client.upload("m", io.BytesIO(file_of(Model("kohonen", weights=np.ones((1024, 1536))))))
    assert state_of(model) == before


def test_an_unknown_model_is_named(client):
    for verb in (client.model, client.delete):
        with pytest.raises(ModelNotFound, match="'absent'"):
            verb("absent")


@pytest.mark.parametrize("candidate_id", [-1, 2**63, "1", 1.0, None])
def test_an_impossible_candidate_id_is_bad_input(client, candidate_id):
    model = client.create("m", "kohonen", dim=2)
    for verb in (model.promote, model.dismiss):
        with pytest.raises(InvalidInput, match="no candidate"):
            verb(candidate_id)


def test_a_handle_follows_its_name_to_a_model_of_another_width(client):
    handle = client.create("m", "kohonen", dim=2)
    client.upload("m", io.BytesIO(file_of(Model("kohonen", weights=[[1, 2, 3]]))), replace=True)
    assert handle.classify([[1, 2, 3]]).activation.tolist() == [1]
    with pytest.raises(InvalidInput, match="dim is 3"):
        handle.classify([[1, 2]])


def test_a_new_neuron_is_checked_against_the_model_that_has_the_name_now(client):
    handle = client.create("m", "kohonen", dim=2)
    client.upload("m", io.BytesIO(file_of(Model("kohonen", dim=3))), replace=True)
    handle.add_neuron([1, 2, 3])
    assert handle.weights.tolist() == [[1, 2, 3]]


def test_a_large_batch_is_checked_against_the_model_that_has_the_name_now(client):
    handle = client.create("m", "kohonen", dim=2)
    client.upload("m", io.BytesIO(file_of(Model("kohonen", dim=2, metric="cosine"))), replace=True)
    with pytest.raises(InvalidInput, match="row 20000 is a zero vector"):
        handle.learn(np.r_[np.ones((20_000, 2)), [[0, 0]]])
    assert handle.info().learned == 0


def test_a_failed_download_keeps_the_earlier_file(client, tmp_path):
    model, path = client.create("m", "kohonen", dim=2), tmp_path / "model.npz"
    path.write_bytes(b"earlier")
    client.delete("m")
    with pytest.raises(ModelNotFound):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]


def test_an_unreadable_file_raises_its_own_error(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        client.upload("m", tmp_path / "absent.npz")


def test_an_absent_server_is_reported_with_its_address():
    with socket.socket() as reserved:  # bound, so that nobody else has the port, but not listening
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with Client(address) as client, pytest.raises(Unavailable, match=address):
            client.models()


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda model: model.classify(np.ones((1, 2))), id="one message"),
        pytest.param(lambda model: model.classify(np.ones((20_000, 2))), id="several"),
        pytest.param(lambda model: model.feedback([1], ["a"]), id="feedback"),
    ],
)
def test_the_timeout_ends_a_call_that_gets_no_reply(server, client, call):
    client.create("m", "kohonen", dim=2)
    with Client(server.address, timeout=1) as impatient:
        model = impatient.model("m")
        server.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(DeadlineExceeded):
                call(model)
        finally:
            server.process.send_signal(signal.SIGCONT)
