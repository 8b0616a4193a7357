"""The HTTP port: its routes, and the role that each needs."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from voronoid_proto.errors import PermissionDenied, Unauthenticated
from voronoid_service.access import Access, Proof, Role, current_caller
from voronoid_service.addresses import Address, is_loopback, listening_socket
from voronoid_service.health import SERVING, Health
from voronoid_service.http_api import Api
from voronoid_service.limits import MAX_HTTP_CONNECTIONS, MAX_PLAIN_BYTES
from voronoid_service.logs import Refusals
from voronoid_service.metrics import Exposition
from voronoid_service.page_files import PageFiles
from voronoid_service.rpc import Shared

log = logging.getLogger(__name__)

OPEN = BY_CALL = None
"""The guard lets both through. `rpc` then holds a call to its own role, and counts a refusal as it does for gRPC."""
ROLES: dict[str, Role | None] = {
    "GET /healthz": OPEN,
    "GET /metrics": Role.read,
    "GET /workers": Role.read,
    "GET /": OPEN,  # the page's files hold no data, and it has to load before it can ask for a token
    "GET /static/{name}": OPEN,
    "POST /api/{service}/{method}": BY_CALL,
}
"""An application with a route that is not here does not start."""

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(
    shared: Shared,
    servicers: Mapping[Any, object],
    health: Health,
    metrics: Exposition,
    targets: Callable[[], object] | None = None,
) -> web.Application:
    api, files = Api(servicers, shared), PageFiles()
    scrapers = ThreadPoolExecutor(2, thread_name_prefix="scrape")

    async def healthz(_: web.Request) -> web.Response:
        state = health.state
        return web.Response(text=f"{state}\n", status=200 if state == SERVING else 503)

    async def scrape(_: web.Request) -> web.Response:
        body = await asyncio.get_running_loop().run_in_executor(scrapers, metrics.text, current_caller.get())
        return web.Response(body=body, headers={hdrs.CONTENT_TYPE: metrics.CONTENT_TYPE})  # gzip would double the cost

    async def workers(_: web.Request) -> web.Response:
        if targets is None:
            raise web.HTTPNotFound(text="this server is not part of a cluster\n")
        return web.json_response(targets())

    async def call(request: web.Request) -> web.Response:
        return await api.answer(request, _proof(request))

    app = web.Application(middlewares=[_guard(shared.access, shared.refusals)], client_max_size=MAX_PLAIN_BYTES)
    app.add_routes([web.get("/healthz", healthz), web.get("/metrics", scrape), web.get("/workers", workers)])
    app.add_routes([web.get("/", files.send), web.get("/static/{name:.+}", files.send)])
    app.add_routes([web.post("/api/{service}/{method}", call)])
    app.on_startup.append(_check_roles)
    app.on_response_prepare.append(_add_headers)
    return app


@asynccontextmanager
async def serving(
    app: web.Application, address: Address, tls: ssl.SSLContext | None, refusals: Refusals
) -> AsyncIterator[Address]:
    def unless_malformed(record: logging.LogRecord) -> bool:
        """aiohttp quotes the line that it cannot parse, which may hold a token."""
        if malformed := bool(record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)):
            refusals.log("HTTP", None, "the request is not valid HTTP")
        return not malformed

    protocol_log = log.getChild("protocol")
    protocol_log.filters = [unless_malformed]
    runner = web.AppRunner(
        app, logger=protocol_log, access_log=None, handler_cancellation=True, keepalive_timeout=120, shutdown_timeout=1
    )
    await runner.setup()
    shedding = asyncio.create_task(_shed_connections(runner))
    try:
        listener = listening_socket(address, "--http")
        await web.SockSite(runner, listener, ssl_context=tls).start()
        yield address._replace(port=listener.getsockname()[1])
    finally:
        shedding.cancel()
        await runner.cleanup()


async def _shed_connections(runner: web.AppRunner) -> None:
    """The oldest go. Refusing new ones would let idle callers lock out health checks and scrapes."""
    while server := runner.server:
        for connection in server.connections[:-MAX_HTTP_CONNECTIONS]:
            connection.force_close()
        await asyncio.sleep(0.5)


def _name(route: web.AbstractRoute) -> str:
    method = hdrs.METH_GET if route.method == hdrs.METH_HEAD else route.method
    return f"{method} {route.resource.canonical}" if route.resource else "HTTP"


async def _check_roles(app: web.Application) -> None:
    if missing := set(map(_name, app.router.routes())) - ROLES.keys():
        raise LookupError(f"no role is declared for {', '.join(sorted(missing))}")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if response.status == web.HTTPUnauthorized.status_code:
        response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"


def _guard(access: Access, refusals: Refusals) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        route = request.match_info.route
        try:
            _admit(request, access, ROLES[_name(route)] if route.resource else OPEN)  # with none, it is 404 or 405
            return await handler(request)
        except web.HTTPException:
            raise
        except (Unauthenticated, PermissionDenied) as error:
            refusals.log(_name(route), request.remote, error)
            if isinstance(error, PermissionDenied):
                raise web.HTTPForbidden(text=f"{error}\n") from None
            raise web.HTTPUnauthorized(text=f"{error}\n") from None
        except Exception:
            log.exception("a call failed", extra={"call": _name(route)})
            raise web.HTTPInternalServerError(text="the server failed; its log has the details\n") from None

    return guard


def _admit(request: web.Request, access: Access, role: Role | None) -> None:
    if access.open and not _names_loopback(request):
        # A site can point its own name at 127.0.0.1, and a browser then lets its pages read what this port says.
        raise PermissionDenied("without credentials, the server answers only to localhost or a loopback address")
    if role is not OPEN:
        caller = access.identify(_proof(request))
        caller.require_role(role)
        current_caller.set(caller)


def _proof(request: web.Request) -> Proof:
    return Proof.of(request.headers.get(hdrs.AUTHORIZATION), _certificate_name(request.get_extra_info("peercert")))


def _names_loopback(request: web.Request) -> bool:
    try:
        return is_loopback(request.url.host or "")
    except ValueError:
        return False


def _certificate_name(certificate: Any) -> str | None:
    """As gRPC chooses it: the first alternative name, or else the common name."""
    if not certificate:
        return None
    names = [name for _, name in certificate.get("subjectAltName", ())]
    names += [name for part in certificate["subject"] for key, name in part if key == "commonName"]
    return str(names[0]) if names else ""
