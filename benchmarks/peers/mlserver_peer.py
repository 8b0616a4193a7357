"""Serves a scikit-learn `KMeans` with MLServer, and calls it with requests that were built beforehand."""

import atexit
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import grpc
import joblib
from mlserver.grpc import dataplane_pb2, dataplane_pb2_grpc
from sklearn.cluster import KMeans

from benchmarks.affinity import CALLER_CORE, on_cores
from benchmarks.harness import Vectors, seconds_of

MODELS = {"plain": {}, "batching": {"max_batch_size": 64, "max_batch_time": 0.005}}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def write_models(folder: Path, weights: Vectors, port: int) -> None:
    kmeans = KMeans(len(weights), init=weights).fit(weights)
    for name, settings in MODELS.items():
        (folder / name).mkdir()
        joblib.dump(kmeans, folder / name / "model.joblib")
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
        (folder / name / "model-settings.json").write_text(json.dumps(model | settings))
    # Its fastest set-up for one core: no worker processes, debug logs or metrics.
    fastest = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    ports = {"host": "127.0.0.1", "grpc_port": port, "http_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(json.dumps(fastest | ports))


def wait_until_ready(stub: dataplane_pb2_grpc.GRPCInferenceServiceStub, name: str) -> None:
    for _ in range(600):
        try:
            if stub.ModelReady(dataplane_pb2.ModelReadyRequest(name=name), wait_for_ready=True, timeout=60).ready:
                return
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
        time.sleep(0.1)
    raise TimeoutError("MLServer did not load the model")


def make_request(x: Vectors, model: str, encoding: str) -> dataplane_pb2.ModelInferRequest:
    request = dataplane_pb2.ModelInferRequest(model_name=model)
    tensor = request.inputs.add(name="x", datatype="FP32", shape=x.shape)
    if encoding == "raw":
        request.raw_input_contents.append(x.tobytes())
    else:
        tensor.contents.fp32_contents.extend(x.ravel().tolist())
    return request


class Peer:
    def start(self, weights: Vectors) -> None:
        """The server keeps this process's cores, and the calls come from another."""
        stack, port = ExitStack(), free_port()
        atexit.register(stack.close)
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        write_models(Path(folder), weights, port)
        command = [Path(sys.executable).with_name("mlserver"), "start", folder]
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
        stack.callback(server.terminate)
        stack.enter_context(on_cores(CALLER_CORE))
        channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{port}"))
        self._stub = dataplane_pb2_grpc.GRPCInferenceServiceStub(channel)
        for name in MODELS:
            wait_until_ready(self._stub, name)

    def load(self, batches: list[Vectors]) -> None:
        self._requests = {
            (model, encoding): [make_request(x, model, encoding) for x in batches]
            for model in MODELS
            for encoding in ("raw", "typed")
        }

    def run(self, model: str, encoding: str, in_flight: int) -> None:
        calls = deque()
        for request in self._requests[model, encoding]:
            calls.append(self._stub.ModelInfer.future(request, timeout=60))
            if len(calls) == in_flight:
                calls.popleft().result()
        for call in calls:
            call.result()

    def latencies(self, encoding: str) -> list[float]:
        return [seconds_of(partial(self._stub.ModelInfer, request)) for request in self._requests["plain", encoding]]
