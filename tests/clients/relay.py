"""Stands between a client and the test's server, so that a test can break their connection."""

import contextlib
import socket
import socketserver
import threading
from contextlib import contextmanager


def _copy(source, target, passes):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            if passes(data):
                target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.ThreadingTCPServer):
    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.turned_away = threading.Event()
        self._target = ("127.0.0.1", int(server.address.rpartition(":")[2]))
        self._callers, self._mark, self._broken = [], None, False

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        with self.broken():
            self.server_close()

    def finish_request(self, caller, _):
        self._callers.append(caller)
        if self._broken:
            self.turned_away.set()
            return
        deaf = threading.Event()

        def look_for_mark(data):
            if self._mark and self._mark in data:
                self._mark = None
                deaf.set()
            return True

        with socket.create_connection(self._target) as server:
            for end in (caller, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            replies = threading.Thread(target=_copy, args=[server, caller, lambda _: not deaf.is_set()])
            replies.start()
            _copy(caller, server, look_for_mark)
            replies.join()

    def lose_replies(self, mark):
        """On the next connection that sends these bytes, from then on."""
        self._mark = mark

    def cut(self):
        for caller in self._callers[:]:
            with contextlib.suppress(OSError):
                caller.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def broken(self):
        self._broken = True
        self.cut()
        yield
        self._broken = False
