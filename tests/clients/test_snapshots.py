"""Snapshots, rollback and damaged models, through the client."""

import io
from datetime import UTC, datetime

import pytest

from tests.service.store.harness import damage
from tests.service.support import file_of
from voronoid import InvalidInput, Model
from voronoid_cli.local_server import local_server
from voronoid_client import Client, ModelDamaged


def test_a_rollback_undoes_what_followed_the_snapshot(connect, server):
    with connect(server.address) as client:
        model, began = client.create("m", "kohonen", weights=[[0]]), datetime.now(UTC)
        model.learn([[1], [2]])
        snapshot, weights = model.snapshot("before ☃"), model.weights.tolist()
        assert (snapshot.name, snapshot.automatic, snapshot.learned) == ("before ☃", False, 2)
        assert began <= snapshot.time <= datetime.now(UTC)
        assert model.snapshots() == client.snapshots("m") == [snapshot]
        client.upload("m", io.BytesIO(file_of(Model("lvq", dim=3))), replace=True)
        model.rollback("before ☃")
        assert model.weights.tolist() == weights
        model.delete_snapshot("before ☃")
        assert all(left.automatic for left in model.snapshots())


@pytest.mark.parametrize("name", ["", None, 7, "\ud800", "auto-1"], ids=ascii)
def test_a_bad_snapshot_name_is_bad_input(client, name):
    model = client.create("m", "kohonen", dim=1)
    for verb in (model.snapshot, model.rollback, model.delete_snapshot):
        with pytest.raises(InvalidInput, match="snapshot"):
            verb(name)


def test_a_damaged_model_is_listed_and_can_be_rolled_back(tmp_path):
    with local_server("--data-dir", str(tmp_path)) as server, Client(server.address) as client:
        model = client.create("m", "kohonen", weights=[[5]])
        model.learn([[5]], ids=["row"])
        model.snapshot("good")
        assert client.damaged() == []
    damage(tmp_path, "m")
    with local_server("--data-dir", str(tmp_path)) as server, Client(server.address) as client:
        assert (client.damaged(), client.models()) == (["m"], {})
        with pytest.raises(ModelDamaged):
            client.model("m")
        assert [snapshot.name for snapshot in client.snapshots("m")] == ["good"]
        assert client.rollback("m", "good").weights.tolist() == [[5]]
        assert client.damaged() == []
