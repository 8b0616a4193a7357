"""The calls that the page makes, as `POST /api/SERVICE/METHOD` in protobuf JSON.

This only translates. Access, limits, metrics and the audit log are `rpc`'s, as for a call over gRPC.
"""

from collections.abc import Mapping
from typing import Any

import grpc
from aiohttp import hdrs, web
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from voronoid import InvalidInput
from voronoid_proto.errors import PermissionDenied
from voronoid_service.access import Proof
from voronoid_service.addresses import Address
from voronoid_service.limits import MAX_PLAIN_BYTES
from voronoid_service.rpc import Method, Shared

CALLS = {
    "LiveService": ("GetOverview", "GetStatus", "GetPicture"),
    "ModelService": ("FreezeModel", "UnfreezeModel"),
    "MonitoringService": (
        "ListCandidates",
        "PromoteCandidate",
        "DismissCandidate",
        "GetDrift",
        "Rebaseline",
        "GetConfusion",
        "ListEvents",
    ),
    "SnapshotService": ("ListSnapshots", "Rollback"),
}
"""None takes vectors: JSON is parsed on the event loop, and slowly."""

_JSON = "application/json"
_LONGEST_CAUSE = 300
_STATUSES = {  # any other is 500
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.UNAUTHENTICATED: 401,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.NOT_FOUND: 404,
    grpc.StatusCode.DEADLINE_EXCEEDED: 408,
    grpc.StatusCode.FAILED_PRECONDITION: 409,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
    grpc.StatusCode.UNAVAILABLE: 503,
}


class Api:
    def __init__(self, servicers: Mapping[ServiceDescriptor, object], shared: Shared) -> None:
        self._methods = {
            (service.name, name): (descriptor, Method(descriptor, getattr(servicer, name), shared))
            for service, servicer in servicers.items()
            for name, descriptor in service.methods_by_name.items()
            if name in CALLS.get(service.name, ())
        }

    async def answer(self, request: web.Request, proof: Proof) -> web.Response:
        if _is_from_another_site(request):
            raise PermissionDenied("the request comes from another site")
        if request.content_type != _JSON:  # a browser sends this type to another site only if CORS allows it
            raise web.HTTPUnsupportedMediaType(text=f"the Content-Type must be {_JSON}\n")
        if (found := self._methods.get((request.match_info["service"], request.match_info["method"]))) is None:
            raise web.HTTPNotFound(text="this port has no such call\n")
        descriptor, method = found
        context = _Context(request, descriptor)
        if (data := await method.call(context, proof)) is None:
            return web.Response(status=_STATUSES.get(context.code, 500), text=f"{context.details}\n")
        response = GetMessageClass(descriptor.output_type).FromString(data)
        text = json_format.MessageToJson(response, indent=None, always_print_fields_with_no_presence=True)
        return web.Response(text=text, content_type=_JSON)


def _is_from_another_site(request: web.Request) -> bool:
    """No script can set either header. Browsers send the first only to loopback and over TLS."""
    if (site := request.headers.get("Sec-Fetch-Site")) is not None:
        return site != "same-origin"
    origin = request.headers.get(hdrs.ORIGIN)
    return origin is not None and origin.partition("://")[2] != request.host


class _Context:
    """What a unary call uses of gRPC's context."""

    def __init__(self, request: web.Request, descriptor: MethodDescriptor) -> None:
        self._request = request
        self._type = GetMessageClass(descriptor.input_type)
        self._peer = f"http:{Address(*request.get_extra_info('peername', ('', 0))[:2])}"
        self.code, self.details = grpc.StatusCode.OK, ""

    def peer(self) -> str:
        return self._peer

    def invocation_metadata(self) -> tuple[()]:
        return ()

    def set_trailing_metadata(self, _: object) -> None:
        pass

    async def read(self) -> Any:
        try:
            body = await self._request.read()
        except web.HTTPRequestEntityTooLarge:
            raise InvalidInput(f"the request is over the limit of {MAX_PLAIN_BYTES:,} bytes") from None
        except ConnectionError, web.RequestPayloadError:
            return grpc.aio.EOF
        try:
            return json_format.Parse(body.decode(), self._type()).SerializeToString()
        except (UnicodeError, json_format.ParseError) as error:
            cause = ascii(str(error).partition("\n")[0][:_LONGEST_CAUSE])[1:-1]
            raise InvalidInput(f"the request is not a {self._type.__name__} in JSON: {cause}") from None

    def set_code(self, code: grpc.StatusCode) -> None:
        self.code = code

    def set_details(self, details: str) -> None:
        self.details = details
