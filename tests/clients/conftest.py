import pytest

from tests.clients.driven import DrivenClient
from tests.clients.relay import Relay
from voronoid_client import Client


@pytest.fixture
def relay(server):
    with Relay(server) as relay:
        yield relay


@pytest.fixture(params=[Client, DrivenClient], ids=["threads", "asyncio"])
def connect(request):
    """Either client, with the plain one's interface."""
    return request.param
