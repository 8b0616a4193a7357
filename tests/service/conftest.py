import pytest

from voronoid_proto.v1.vectors_pb2_grpc import VectorServiceStub


@pytest.fixture
def model(client):
    return client.create("m", "kohonen", dim=8, neurons=4)


@pytest.fixture
def stub(channel):
    return VectorServiceStub(channel)
