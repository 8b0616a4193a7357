"""What the .proto files promise to a caller with raw stubs."""

import io
import itertools

import numpy as np
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from tests.service.support import (
    clusters,
    file_of,
    learn_request,
    message_of,
    metric,
    open_call,
    refused,
    state_of,
    strangers,
    vectors,
    wait_until,
)
from voronoid import Model
from voronoid_proto.v1 import models_pb2, monitoring_pb2, vectors_pb2
from voronoid_proto.v1.common_pb2 import Labels
from voronoid_proto.v1.models_pb2 import UploadModelRequest
from voronoid_proto.v1.models_pb2_grpc import ModelServiceStub
from voronoid_proto.v1.monitoring_pb2_grpc import MonitoringServiceStub
from voronoid_proto.v1.vectors_pb2 import ClassifyRequest, EvaluateRequest, FeedbackRequest, RequestId

SERVICES = [f"voronoid.v1.{name}Service" for name in ("Model", "Vector", "Monitoring", "Snapshot")]
X, _ = clusters(10)


@pytest.mark.parametrize("service", ["", *SERVICES])
def test_health_says_serving(channel, service):
    assert HealthStub(channel).Check(HealthCheckRequest(service=service)).status == HealthCheckResponse.SERVING


def test_reflection_describes_every_service(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    names = list(database.get_services())
    assert {*SERVICES, "grpc.health.v1.Health"} <= set(names)
    services = {name: DescriptorPool(database).FindServiceByName(name) for name in names}
    assert services["voronoid.v1.VectorService"].methods_by_name["LearnStream"].client_streaming


def test_the_revision_counts_changes_and_nothing_else(client, channel, model, stub):
    models, monitoring = ModelServiceStub(channel), MonitoringServiceStub(channel)

    def revision():
        return models.GetModel(models_pb2.GetModelRequest(name="m")).model.revision

    assert revision() == 1
    assert stub.Learn(learn_request(clusters(3000)[0])).revision == 2
    assert stub.Learn(learn_request(X, observe=False)).revision == 3
    unknown = vectors(np.r_[strangers(30, at=40), strangers(30, at=-40)])
    assert stub.Classify(ClassifyRequest(model="m", vectors=unknown)).revision == 4

    listed = monitoring.ListCandidates(monitoring_pb2.ListCandidatesRequest(model="m"))
    reads = [
        listed,
        stub.Classify(ClassifyRequest(model="m", vectors=unknown, observe=False)),
        stub.Learn(learn_request(X[:0])),
        stub.Evaluate(EvaluateRequest(model="m", vectors=unknown)),
        monitoring.GetDrift(monitoring_pb2.GetDriftRequest(model="m")),
        monitoring.ListEvents(monitoring_pb2.ListEventsRequest(model="m")),
        next(monitoring.Watch(monitoring_pb2.WatchRequest(model="m"))),
        *models.GetNeurons(models_pb2.GetNeuronsRequest(name="m")),
        *models.DownloadModel(models_pb2.DownloadModelRequest(name="m")),
    ]
    assert {response.revision for response in reads} == {4}

    first, second = ({"model": "m", "candidate_id": candidate.id} for candidate in listed.candidates[:2])
    assert monitoring.DismissCandidate(monitoring_pb2.DismissCandidateRequest(**first)).revision == 5
    with refused("INVALID_ARGUMENT", "candidate"):
        monitoring.PromoteCandidate(monitoring_pb2.PromoteCandidateRequest(**first))
    assert monitoring.PromoteCandidate(monitoring_pb2.PromoteCandidateRequest(**second)).revision == 6
    assert monitoring.Rebaseline(monitoring_pb2.RebaselineRequest(model="m")).revision == 7
    client.upload("m", io.BytesIO(file_of(model)), replace=True)
    assert revision() == 8

    added = models.AddNeuron(models_pb2.AddNeuronRequest(name="m", weights=vectors(X[:1])))
    neuron = {"name": "m", "neuron_id": added.neuron_id}
    changes = [
        added,
        models.RelabelNeuron(models_pb2.RelabelNeuronRequest(**neuron)),
        models.RemoveNeuron(models_pb2.RemoveNeuronRequest(**neuron)),
        models.FreezeModel(models_pb2.FreezeModelRequest(name="m")),
    ]
    assert [response.revision for response in changes] == [9, 10, 11, 12]
    assert stub.Learn(learn_request(X, observe=False)).revision == 12
    assert models.UnfreezeModel(models_pb2.UnfreezeModelRequest(name="m")).revision == 13


def test_pages_of_events_have_a_default_size_and_a_largest_one(client, channel):
    client.create("m", "kohonen", weights=np.arange(1010)[:, None])
    requests = (monitoring_pb2.ListEventsRequest(model="m", page_size=size) for size in (0, 5000))
    assert [len(MonitoringServiceStub(channel).ListEvents(request).page.events) for request in requests] == [100, 1000]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"kinds": [0]}, "kinds has 0"), ({"kinds": [1, 77]}, "kinds has 77"), ({"after": -1}, "after")],
)
def test_a_bad_request_for_events_is_refused(channel, model, fields, cause):
    monitoring = MonitoringServiceStub(channel)
    with refused("INVALID_ARGUMENT", cause):
        monitoring.ListEvents(monitoring_pb2.ListEventsRequest(model="m", **fields))
    with refused("INVALID_ARGUMENT", cause):
        next(monitoring.Watch(monitoring_pb2.WatchRequest(model="m", **fields)))


def test_simultaneous_calls_take_turns_in_the_order_of_their_revisions(model, stub):
    batches = [clusters(rows, seed=rows)[0] for rows in (1, 2000, 5, 300, 7, 4000, 2, 1000)]
    calls = [stub.Learn.future(learn_request(x)) for x in batches]
    by_revision = {call.result().revision: x for call, x in zip(calls, batches, strict=True)}
    local = Model("kohonen", dim=8, neurons=4)
    for revision in range(2, 2 + len(batches)):
        local.learn(by_revision[revision])
    assert state_of(model) == state_of(local)


def test_a_response_repeats_its_request_id(model, stub):
    ids = [RequestId(writer="w", sequence=sequence) for sequence in (1, 2, 3, 4)]
    first, *rest = (learn_request(X, request_id=request_id) for request_id in ids)
    assert stub.Learn(first).request_id == ids[0]
    responses = stub.LearnStream(iter([message_of(*rest[:2]), message_of(rest[2])]))
    assert [[(batch.request_id, batch.revision) for batch in message.batches] for message in responses] == [
        [(ids[1], 3), (ids[2], 4)],
        [(ids[3], 5)],
    ]
    assert not stub.Learn(learn_request(X)).HasField("request_id")


def test_feedback_gives_each_id_a_status_and_is_a_change_only_if_it_teaches(client, stub):
    client.create("m", "lvq", dim=8, max_pending=4).classify(X, ids=range(10))
    sequences = itertools.count(1)

    def feedback(ids, labels):
        request_id = RequestId(writer="w", sequence=next(sequences))
        response = stub.Feedback(
            FeedbackRequest(model="m", ids=ids, labels=Labels(texts=labels), request_id=request_id)
        )
        assert response.request_id == request_id
        names = map(vectors_pb2.FeedbackStatus.Name, response.statuses)
        return [name.removeprefix("FEEDBACK_STATUS_") for name in names], response.revision

    assert feedback("9", "a") == (["LEARNED"], 3)
    assert feedback("951", "abc") == (["REPEATED", "EXPIRED", "UNKNOWN"], 3)
    assert feedback("99", "bb") == (["CORRECTED", "REPEATED"], 4)


def test_labels_may_be_listed_one_a_row_without_codes(client, stub):
    remote, local = client.create("m", "lvq", dim=8), Model("lvq", dim=8)
    stub.Learn(learn_request(X, labels=Labels(texts="babcabcbba")))
    local.learn(X, list("babcabcbba"))
    assert state_of(remote) == state_of(local)


def test_pages_hold_every_model_once_even_if_one_is_deleted_between_them(client, channel):
    for name in "ecadbf":
        client.create(name, "kohonen", dim=1)

    def page(token):
        response = ModelServiceStub(channel).ListModels(models_pb2.ListModelsRequest(page_size=2, page_token=token))
        return "".join(model.name for model in response.models), response.next_page_token

    first, token = page("")
    client.delete("b")
    second, token = page(token)
    assert (first, second, page(token)) == ("ab", "cd", ("ef", ""))


def test_a_large_model_comes_in_parts_that_default_limits_allow(client, channel):
    weights = np.random.default_rng(0).random((1024, 1536), np.float32)
    client.create("m", "kohonen", weights=weights)
    parts = ModelServiceStub(channel).GetNeurons(models_pb2.GetNeuronsRequest(name="m"))
    assert b"".join(part.weights.data for part in parts) == weights.tobytes()
    chunks = list(ModelServiceStub(channel).DownloadModel(models_pb2.DownloadModelRequest(name="m")))
    file = b"".join(part.chunk for part in chunks)
    assert {part.size for part in chunks} == {len(file)}
    np.testing.assert_array_equal(Model.load(io.BytesIO(file)).weights, weights)


def test_an_upload_that_is_cut_off_leaves_the_earlier_model(server, channel, model):
    model.learn(X)
    before, file = state_of(model), file_of(Model("lvq", dim=3))
    with open_call(ModelServiceStub(channel).UploadModel.future) as (_, send):
        send(UploadModelRequest(header=UploadModelRequest.Header(name="m", size=len(file), replace=True)))
        send(UploadModelRequest(chunk=file[: len(file) // 2]))
        wait_until(lambda: metric(server, "voronoid_open_streams") == 1)
    wait_until(lambda: metric(server, "voronoid_open_streams") == 0)
    assert state_of(model) == before


@pytest.mark.parametrize("rows", [1, 5000])
def test_a_refusal_comes_after_the_earlier_answers_and_stops_all_later_batches(model, stub, rows):
    good, bad = learn_request(clusters(rows)[0]), learn_request([[1]])
    call = stub.LearnStream(iter([message_of(good), message_of(good, bad, good), *[message_of(good)] * 5]))
    assert [len(next(call).batches), len(next(call).batches)] == [1, 1]
    with refused("INVALID_ARGUMENT", "width 1"):
        next(call)
    model.drift()  # takes its turn after anything that is still queued
    assert model.info().learned == 2 * rows


def test_a_stream_serves_one_model(client, model, stub):
    other = client.create("other", "kohonen", dim=8)
    call = stub.LearnStream(iter([message_of(learn_request(X)), message_of(learn_request(X, "other"))]))
    next(call)
    with refused("INVALID_ARGUMENT", "is for model 'm', not 'other'"):
        next(call)
    assert (model.info().learned, other.info().learned) == (len(X), 0)


def test_a_cancelled_stream_has_taught_its_first_batches_whole(server, model, stub):
    batches = [clusters(2000, seed=seed)[0] for seed in range(7)]
    call = stub.LearnStream(message_of(learn_request(x)) for x in itertools.cycle(batches))
    next(call)
    call.cancel()
    wait_until(lambda: metric(server, "voronoid_open_streams") == 0)
    state, local = state_of(model), Model("kohonen", dim=8, neurons=4)
    for x in itertools.islice(itertools.cycle(batches), model.info().learned // 2000):
        local.learn(x)
    assert state == state_of(local)


def test_a_caller_that_does_not_read_is_made_to_wait(client, stub):
    model, rows, messages = client.create("m", "kohonen", dim=1, neurons=2), 20_000, 150  # 100 MB of answers
    x = np.arange(rows)[:, None] % 7
    call = stub.LearnStream(iter([message_of(learn_request(x, observe=False))] * messages))
    counts = []

    def stalled():
        counts.append(model.info().learned)
        return counts[-1] and counts[-30:] == [counts[-1]] * 30

    wait_until(stalled)
    assert counts[-1] < rows * messages / 2
    assert sum(1 for _ in call) == messages
