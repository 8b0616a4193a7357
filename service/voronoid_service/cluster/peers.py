"""Calls from one worker to another, on behalf of a caller."""

import asyncio
import hmac
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from voronoid_proto import channels
from voronoid_service.access import Access, Proof
from voronoid_service.cluster.leases import Worker
from voronoid_service.store.fence import Moved
from voronoid_service.tls import Tls

_KEY, _CALLER = "voronoid-worker-key", "voronoid-caller-bin"
TAKEN = (("voronoid-taken", "1"),)
"""The initial metadata by which an owner asks for the rest of a stream."""
NOT_TAKEN = (("voronoid-taken", "0"),)
"""The trailing metadata of a call that may be made again elsewhere."""


def vouch(proof: Proof, peer: str, access: Access) -> bytes:
    """The token itself is not passed on, only its name. The owner looks that up among its own tokens."""
    holder = access.tokens.get(proof.token) if proof.token else None
    return json.dumps([holder.name if holder else None, proof.certificate, peer]).encode()


def is_forwarded(metadata: Mapping[str, Any]) -> bool:
    return _KEY in metadata


def vouched_for(metadata: Mapping[str, Any], me: Worker, access: Access) -> tuple[Proof, str]:
    """What the caller of a forwarded call showed, and its address."""
    if not (hmac.compare_digest(metadata[_KEY].encode(errors="replace"), me.key.encode()) and _CALLER in metadata):
        raise Moved("the call is meant for another worker")  # such as an earlier one at this address
    name, certificate, peer = json.loads(metadata[_CALLER])
    token = next((token for token, holder in access.tokens.items() if holder.name == name), None)
    return Proof(token, certificate), peer


def was_not_taken(error: grpc.aio.AioRpcError) -> bool:
    return channels.was_never_sent(error) or NOT_TAKEN[0] in list(error.trailing_metadata() or ())


class Peers:
    def __init__(self, tls: Tls | None, certified_name: str | None) -> None:
        self._tls = tls
        self._options = list((channels.OPTIONS | channels.WITHIN_A_CLUSTER).items())
        if certified_name:
            self._options.append(("grpc.ssl_target_name_override", certified_name))
        self._channels: dict[str, grpc.aio.Channel] = {}  # by key, so that a restarted worker gets a fresh one

    def _channel(self, worker: Worker) -> grpc.aio.Channel:
        if worker.key not in self._channels:
            self._channels[worker.key] = (
                grpc.aio.secure_channel(worker.grpc, self._tls.for_peers(), self._options)
                if self._tls
                else grpc.aio.insecure_channel(worker.grpc, self._options)
            )
        return self._channels[worker.key]

    def call(
        self, worker: Worker, method: MethodDescriptor, caller: bytes, requests: AsyncIterator[bytes]
    ) -> grpc.aio.StreamStreamCall[bytes, bytes]:
        """On the wire, every call is a stream both ways."""
        start: Any = self._channel(worker).stream_stream(f"/{method.containing_service.full_name}/{method.name}")
        call: grpc.aio.StreamStreamCall[bytes, bytes] = start(
            requests, metadata=((_KEY, worker.key), (_CALLER, caller))
        )
        channels.keep_status(call)
        return call

    async def keep_only(self, workers: list[Worker]) -> None:
        """Calls that still wait for another worker are cancelled."""
        gone = self._channels.keys() - {worker.key for worker in workers}
        await asyncio.gather(*(self._channels.pop(key).close() for key in gone))
