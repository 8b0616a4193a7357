"""Workers as Ray actors. Ray places and restarts them; no vector and no lease goes through it."""

import logging
import os
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid_service import logs, server
from voronoid_service.addresses import StartError, parse_address

log = logging.getLogger(__name__)

Configure = Callable[[str, str], server.Options]
"""Takes a worker's name and its node's address. It runs on that node, so files and secrets are read there."""

_RETRY_SECONDS = 2
_ANSWER_SECONDS = 10


class Status(NamedTuple):
    name: str
    state: str
    node: str = ""
    grpc: str = ""
    http: str = ""
    pid: int | None = None


class _Actor:
    """Ray restarts an actor by running its constructor again, so that is what starts the server."""

    def __init__(self, name: str, configure: Configure) -> None:
        logs.log_to(sys.stderr)
        self._status = Status(name, "starting", ray.get_runtime_context().get_node_id(), pid=os.getpid())
        self._stop: Future[None] = Future()
        self._tried = threading.Event()
        self._thread = threading.Thread(target=self._serve, args=[configure], name="server", daemon=True)
        self._thread.start()

    def _enter(self, state: str, grpc: object = "", http: object = "") -> None:
        self._status = self._status._replace(state=state, grpc=str(grpc), http=str(http))
        self._tried.set()

    def _serve(self, configure: Configure) -> None:
        while not self._stop.done():
            try:
                options = configure(self._status.name, ray.util.get_node_ip_address())  # type: ignore[no-untyped-call]
                server.serve(options, lambda grpc, http: self._enter("serving", grpc, http), self._stop)
            except (StartError, InvalidInput) as error:  # the database, or a port, may yet become free
                log.error("the worker cannot start", extra={"cause": str(error)})
                self._enter(f"failing: {error}")
                wait([self._stop], _RETRY_SECONDS)
            except BaseException:
                log.exception("the worker failed")
                os._exit(1)  # for Ray to restart it

    def status(self) -> Status:
        return self._status

    def started(self) -> Status:
        self._tried.wait()
        return self._status

    def stop(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        self._thread.join()


class Workers:
    """Those in one namespace of the Ray cluster that this process has joined."""

    def names(self) -> list[str]:
        return sorted(map(str, ray.util.list_named_actors()))

    def _actors(self) -> dict[str, Any]:
        actors = {}
        for name in self.names():
            with suppress(ValueError):  # it has just been stopped
                actors[name] = ray.get_actor(name)
        return actors

    def statuses(self) -> list[Status]:
        asked = {name: actor.status.remote() for name, actor in self._actors().items()}
        answers = _answers(asked, _ANSWER_SECONDS)
        return [answers.get(name) or Status(name, "not answering") for name in asked]

    def start(self, configure: Configure, each: int, resource: str | None, seconds: float) -> None:
        """Bring every node that has a CPU, and `resource` if that is given, up to so many workers.

        If one cannot start, those that this call made are stopped again.
        """
        needs = {resource: 1} if resource else {}
        nodes = [
            node["NodeID"]
            for node in ray.nodes()  # type: ignore[no-untyped-call]
            if node["Alive"] and all(node["Resources"].get(name, 0) >= each for name in ("CPU", *needs))
        ]
        if not nodes:
            raise StartError(f"no Ray node has {each} of {' and of '.join(('CPU', *needs))}")
        present = self.statuses()
        if silent := [status.name for status in present if not status.node]:
            raise StartError(f"Ray is still placing {', '.join(silent)}; wait for that, or drain it")
        asked = {}
        for node in nodes:
            for _ in range(each - sum(status.node == node for status in present)):
                name = f"worker-{secrets.token_hex(3)}"
                kind: Any = ray.remote(_Actor)
                actor = kind.options(
                    name=name,
                    lifetime="detached",
                    max_restarts=-1,
                    max_concurrency=4,
                    num_cpus=1,
                    runtime_env={"env_vars": {"RAY_worker_niceness": "0"}},  # or any other process could starve it
                    resources=needs,
                    scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=True),
                ).remote(name, configure)
                asked[name] = actor.started.remote()
        answers = _answers(asked, seconds)
        for name in asked:
            state = answers[name].state if name in answers else f"it was not serving after {seconds:g} s"
            if state != "serving":
                self.stop(*asked, seconds=_ANSWER_SECONDS)
                raise StartError(f"{name} did not start: {state.removeprefix('failing: ')}")

    def stop(self, *names: str, seconds: float) -> None:
        """Each first stores its models and sets them free. One that has not ended in time is killed all the same."""
        actors = self._actors()
        if unknown := [name for name in names if name not in actors]:
            raise StartError(f"no worker is named {quoted(unknown[0])}")
        _answers({name: actors[name].stop.remote() for name in names}, seconds)
        for name in names:
            ray.kill(actors[name])


def _answers(asked: dict[str, Any], seconds: float) -> dict[str, Any]:
    ready, _ = ray.wait(list(asked.values()), num_returns=len(asked), timeout=seconds) if asked else ([], [])
    answers: dict[str, Any] = {}
    for name, answer in asked.items():
        with suppress(RayError):
            answers |= {name: ray.get(answer)} if answer in ready else {}
    return answers


@contextmanager
def joined(address: str, namespace: str) -> Iterator[Workers]:
    """This never starts Ray. The address `auto` is that of this machine's cluster."""
    try:
        if address != "auto":  # Ray would go on trying for minutes
            socket.create_connection(parse_address(address), _ANSWER_SECONDS).close()
        ray.init(address, namespace=namespace, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise StartError(f"cannot reach Ray at {address}: {error}") from None
    try:
        yield Workers()
    finally:
        ray.shutdown()
