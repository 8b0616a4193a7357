"""What the tests of access share."""

import http.client
import json
import signal
from contextlib import closing
from urllib.parse import urlsplit

from tests.service.support import PATIENCE, wait_until


def token_of(name):
    return f"secret-of-{name}-0123456789"


def bearer(name):
    return {"authorization": f"Bearer {token_of(name)}"} if name else {}


def write_tokens(path, entries):
    """Each entry is a name and its fields, but for the token."""
    lines = []
    for name, fields in entries.items():
        lines.append(f"[{name}]")
        lines += [f"{key} = {json.dumps(value)}" for key, value in {"token": token_of(name), **fields}.items()]
    path.write_text("\n".join(lines))
    return path


def fetch(server, path, headers=None, method="GET", tls=None, body=None):
    """The status, text and headers of a reply."""
    address = urlsplit(server.metrics_url).netloc
    if tls:
        connection = http.client.HTTPSConnection(address, timeout=PATIENCE, context=tls)
    else:
        connection = http.client.HTTPConnection(address, timeout=PATIENCE)
    with closing(connection):
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers


def post(server, call, request, headers=None):
    """As the page does. A request in bytes is sent as it is."""
    body = request if isinstance(request, bytes) else json.dumps(request)
    return fetch(server, f"/api/{call}", {"Content-Type": "application/json"} | (headers or {}), "POST", body=body)


def reload(server):
    """Return the line that says how it went."""
    before = len(server.log_lines())
    server.process.send_signal(signal.SIGHUP)
    return wait_until(lambda: [line for line in server.log_lines()[before:] if "reload" in line["event"]])[0]
