"""Serves a scikit-learn model with MLServer and calls it. Runs in MLServer's own environment.

Each line on standard input asks for one round, with the payload as "raw" bytes or as "typed" floats. A line on
standard output says that it is done.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import grpc
import joblib
import numpy as np
from mlserver.grpc import dataplane_pb2, dataplane_pb2_grpc
from sklearn.cluster import KMeans

from benchmarks.affinity import children_on_one_core
from benchmarks.harness import make_batches

IN_FLIGHT = 4


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def write_model(folder: Path, x: np.ndarray, neurons: int, port: int) -> None:
    joblib.dump(KMeans(neurons, n_init=1, random_state=0).fit(x), folder / "model.joblib")
    model = {"name": "peer", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": "model.joblib"}}
    (folder / "model-settings.json").write_text(json.dumps(model))
    # Its fastest set-up for one model: no worker processes, debug logs or metrics.
    fastest = {"parallel_workers": 0, "debug": False, "metrics_endpoint": None}
    ports = {"host": "127.0.0.1", "grpc_port": port, "http_port": free_port(), "metrics_port": free_port()}
    (folder / "settings.json").write_text(json.dumps(fastest | ports))


def wait_until_ready(stub: dataplane_pb2_grpc.GRPCInferenceServiceStub) -> None:
    for _ in range(600):
        try:
            if stub.ModelReady(dataplane_pb2.ModelReadyRequest(name="peer"), wait_for_ready=True, timeout=60).ready:
                return
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
        time.sleep(0.1)
    raise TimeoutError("MLServer did not load the model")


def make_request(x: np.ndarray, encoding: str) -> dataplane_pb2.ModelInferRequest:
    request = dataplane_pb2.ModelInferRequest(model_name="peer")
    tensor = request.inputs.add(name="x", datatype="FP32", shape=x.shape)
    if encoding == "raw":
        request.raw_input_contents.append(x.tobytes())
    else:
        tensor.contents.fp32_contents.extend(x.ravel().tolist())
    return request


def main(neurons: int, dim: int, count: int) -> None:
    batches, port = [x for x, _ in make_batches(dim, count)], free_port()
    requests = {encoding: [make_request(x, encoding) for x in batches] for encoding in ("raw", "typed")}
    with tempfile.TemporaryDirectory() as folder:
        write_model(Path(folder), batches[0], neurons, port)
        command = [Path(sys.executable).with_name("mlserver"), "start", folder]
        with children_on_one_core():
            server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        with server:
            try:
                stub = dataplane_pb2_grpc.GRPCInferenceServiceStub(grpc.insecure_channel(f"127.0.0.1:{port}"))
                wait_until_ready(stub)
                for line in sys.stdin:
                    calls = deque()
                    for request in requests[line.strip()]:
                        calls.append(stub.ModelInfer.future(request))
                        if len(calls) == IN_FLIGHT:
                            calls.popleft().result()
                    for call in calls:
                        call.result()
                    print("done", flush=True)
            finally:
                server.terminate()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
