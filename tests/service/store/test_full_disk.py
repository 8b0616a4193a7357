"""A server that cannot write. A limit on the size of its files stands in for a full disk."""

import resource
from contextlib import contextmanager

import pytest

from tests.service.store.harness import crash_image, is_serving, loaded, new_model, numbered
from tests.service.support import (
    assert_same_answers,
    clusters,
    file_of,
    message_of,
    metric,
    refused,
    state_of,
    wait_until,
)
from voronoid_proto.errors import StoreFailing

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
X, _ = clusters(1000)


@pytest.fixture
def full_disk(server, channel):
    @contextmanager
    def full():
        _, hard = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, hard))
        try:
            yield
        finally:
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)
            wait_until(lambda: is_serving(channel))

    return full


def test_changes_are_refused_reads_go_on_and_it_recovers(server, client, channel, model, stub, full_disk):
    local = new_model()
    for each in (model, local):
        each.learn(X, ids=range(1000))
    model.snapshot("early")
    messages = [message_of(numbered(X, sequence)) for sequence in range(1, 6)]
    with full_disk():
        with refused("FAILED_PRECONDITION", "the change was not made"):
            next(stub.LearnStream(iter(messages)))
        wait_until(lambda: not is_serving(channel))
        assert is_serving(channel, "voronoid.v1.VectorService")
        assert metric(server, "voronoid_store_failing") == 1 <= metric(server, "voronoid_store_failures_total")
        for change in (
            lambda: model.learn(X),
            lambda: model.feedback([0], [1]),
            lambda: model.snapshot("late"),
            lambda: model.rollback("early"),
            lambda: client.create("new", "som", dim=2),
            lambda: client.delete("m"),
            model.freeze,
        ):
            with pytest.raises(StoreFailing):
                change()
        assert {name: info.learned for name, info in client.models().items()} == {"m": len(X)}
        assert_same_answers([model.classify(X, observe=False)], local.classify(X, observe=False))
        assert state_of(model) == state_of(local)
    assert metric(server, "voronoid_store_failing") == 0
    for message in stub.LearnStream(iter(messages)):
        assert not message.batches[0].repeated
        local.learn(X)
    assert state_of(model) == state_of(local)


def test_monitoring_goes_on_and_is_stored_once_there_is_room(server, model, full_disk, data_folder, tmp_path):
    local = new_model()
    for each in (model, local):
        each.learn(X)
    with full_disk():
        assert_same_answers([model.classify(X)], local.classify(X))
        assert model.drift() == local.drift()
        assert len(file_of(model)) == len(file_of(local))
    model.drift()
    assert state_of(loaded(crash_image(server, data_folder, tmp_path / "image")).get("m").model) == state_of(local)
