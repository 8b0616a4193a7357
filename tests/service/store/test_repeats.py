"""A batch that is sent again under its RequestId changes nothing, and its reply says so."""

import tracemalloc

import pytest

from tests.service.store.harness import new_model, numbered, play
from tests.service.support import clusters, message_of, refused, state_of, vectors
from voronoid_proto.v1 import vectors_pb2 as pb
from voronoid_proto.v1.common_pb2 import Labels
from voronoid_service import replies, writers
from voronoid_service.servicers.vectors import VectorServicer

pytestmark = pytest.mark.usefixtures("either_database")
X, _ = clusters(50)
FIRST = pb.RequestId(writer="w", sequence=1)
FEEDBACK = pb.FeedbackRequest(model="m", ids=["0", "never"], labels=Labels(texts="ab"), request_id=FIRST)
CLASSIFY = pb.ClassifyRequest(model="m", vectors=vectors(X), request_id=FIRST)
CALLS = {
    "Learn": lambda stub: stub.Learn(numbered(X, 1)),
    "LearnStream": lambda stub: next(stub.LearnStream(iter([message_of(numbered(X, 1))]))).batches[0],
    "Classify": lambda stub: stub.Classify(CLASSIFY),
    "ClassifyStream": lambda stub: next(
        stub.ClassifyStream(iter([pb.ClassifyStreamRequest(batches=[CLASSIFY])]))
    ).batches[0],
    "Feedback": lambda stub: stub.Feedback(FEEDBACK),
}


@pytest.mark.parametrize("method", CALLS)
def test_a_repeat_gets_the_first_reply(model, stub, method):
    model.learn(X, ids=range(50))
    first = CALLS[method](stub)
    model.learn(X + 3)
    before, repeat = state_of(model), CALLS[method](stub)
    assert (first.repeated, repeat.repeated) == (False, True)
    repeat.repeated = False
    assert repeat == first
    assert state_of(model) == before


def test_a_stream_that_overlaps_the_last_learns_only_what_is_new(model, stub):
    local, batches = new_model(), [numbered(X[row : row + 10], 1 + row) for row in range(0, 50, 10)]
    list(stub.LearnStream(iter([message_of(*batches[:3])])))
    (message,) = stub.LearnStream(iter([message_of(*batches[1:])]))
    assert [batch.repeated for batch in message.batches] == [True, True, False, False]
    local.learn(X)
    assert state_of(model) == state_of(local)


def test_of_simultaneous_copies_one_is_learned(model, stub):
    calls = [stub.Learn.future(numbered(clusters(3000)[0], 1)) for _ in range(8)]
    assert sum(not call.result().repeated for call in calls) == 1
    assert model.info().learned == 3000


def test_numbers_belong_to_one_writer_and_one_model(client, model, stub):
    client.create("other", "kohonen", dim=8)
    requests = [numbered(X, 2**64 - 1), numbered(X, 1, writer="v"), numbered(X, 1, model="other")]
    assert [stub.Learn(request).repeated for request in requests * 2] == [False] * 3 + [True] * 3
    client.delete("m")
    client.create("m", "kohonen", dim=8)
    assert not stub.Learn(requests[0]).repeated


def test_a_refused_batch_does_not_use_up_its_number(model, stub):
    with refused("INVALID_ARGUMENT", "width"):
        stub.Learn(numbered([[1]], 1))
    with refused("INVALID_ARGUMENT", "a sequence above 0"):
        stub.Learn(numbered(X, 0))
    assert not stub.Learn(numbered(X, 1)).repeated


def test_a_reply_that_was_acknowledged_is_let_go(model, stub):
    first, second = stub.Learn(numbered(X, 1)), stub.Learn(numbered(X, 2))
    stub.Learn(
        pb.LearnRequest(model="m", vectors=vectors(X), request_id={"writer": "w", "sequence": 3, "acknowledged": 1})
    )
    revisions = [stub.Learn(numbered(X, sequence)).revision for sequence in (1, 2)]
    assert revisions == [first.revision + 2, second.revision]


def test_feedback_is_a_repeat_after_a_restart_and_does_not_undo_a_correction(tmp_path):
    async def before(registry):
        servicer = VectorServicer(registry)
        await (await registry.add("m", new_model)).change(lambda model: model.learn(X, ids=range(50)))
        await servicer.Feedback(FEEDBACK)
        await servicer.Feedback(pb.FeedbackRequest(model="m", ids=["0"], labels=Labels(texts=["corrected"])))
        return state_of(registry.get("m").model)

    async def after(registry):
        repeat = await VectorServicer(registry).Feedback(FEEDBACK)
        assert repeat.repeated
        assert repeat.statuses == [pb.FEEDBACK_STATUS_REPEATED, pb.FEEDBACK_STATUS_UNKNOWN]
        return state_of(registry.get("m").model)

    assert play(tmp_path, before) == play(tmp_path, after)


def test_the_writer_that_was_silent_for_longest_is_forgotten_also_after_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "MOST_WRITERS", 3)

    def repeated(*sent):
        async def send(registry):
            servicer = VectorServicer(registry)
            return [(await servicer.Learn(numbered(X, int(number), writer))).repeated for writer, number in sent]

        return play(tmp_path, send)

    play(tmp_path, lambda registry: registry.add("m", new_model))
    assert not any(repeated("a1", "b1", "c1", "a2"))
    assert repeated("b1", "d1") == [True, False]
    assert repeated("a2", "c1", "d1", "b1") == [True, True, True, False]


def test_kept_replies_stay_within_their_budget(monkeypatch):
    monkeypatch.setattr(replies, "_MOST_BYTES", 2**20)
    kept, reply = replies.Replies(), pb.LearnResponse(answers={"winner": bytes(500)})
    tracemalloc.start()
    for number in range(5000):
        kept.keep((None, f"writer {number}"), 1, reply, 0)
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 2**19 < used < 2**20
    assert [kept.fill((None, f"writer {number}"), 1, pb.LearnResponse()) for number in (0, 4999)] == [False, True]
