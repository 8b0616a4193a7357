"""The Open Inference Protocol's messages, to and from those of voronoid.v1.

Other packages, such as tritonclient, put messages of the same names in the default descriptor pool, where a second
copy fails. So these have a pool of their own, and no generated module.
"""

import struct
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from voronoid import InvalidInput
from voronoid.errors import quoted
from voronoid.labels import Label
from voronoid.limits import MAX_DIM, MAX_TEXT_LENGTH
from voronoid_proto import codec
from voronoid_proto.limits import MAX_BATCH_ROWS, MAX_MESSAGE_BYTES
from voronoid_proto.v1 import vectors_pb2

_POOL = DescriptorPool()
_POOL.Add(FileDescriptorSet.FromString(files("voronoid_proto").joinpath("inference.binpb").read_bytes()).file[0])
SERVICE = _POOL.FindServiceByName("inference.GRPCInferenceService")

_NO_NUMBER = -(2**63)  # for a row with no label; -1 is too common as a label
_LENGTH = struct.Struct("<I")
_OUTPUTS = {
    "winner": "INT64",
    "runner_up": "INT64",
    "activation": "FP32",
    "novelty": "FP32",
    "novel": "BOOL",
    "label": "BYTES",
    "confidence": "FP32",
}


def response_to(call: str, **fields: Any) -> Any:
    return GetMessageClass(SERVICE.methods_by_name[call].output_type)(**fields)


def input_tensor(dim: int) -> dict[str, Any]:
    return {"name": "x", "datatype": "FP32", "shape": [-1, dim]}


def output_tensors(
    labels: Sequence[Label], names: Sequence[str] = tuple(_OUTPUTS), rows: int = -1
) -> list[dict[str, Any]]:
    """`labels` are all that the model knows, so that the type does not depend on the rows."""
    types = _OUTPUTS | {"label": "INT64"} if _are_numbers(labels) else _OUTPUTS
    return [{"name": name, "datatype": types[name], "shape": [rows]} for name in names]


def _are_numbers(labels: Sequence[Label]) -> bool:
    return len(labels) > 0 and not isinstance(labels[0], str)


def read_request(request: Any) -> vectors_pb2.ClassifyRequest:
    if len(request.inputs) != 1 or request.inputs[0].name != "x":
        names = [tensor.name for tensor in request.inputs]
        raise InvalidInput(f"the only input must be named 'x', but the inputs are {quoted(names)}")
    x = request.inputs[0]
    _refuse_parameters(x)
    if x.datatype != "FP32":
        raise InvalidInput(f"x must have the datatype FP32, not {quoted(x.datatype)}")
    if len(x.shape) != 2 or not (0 <= x.shape[0] <= MAX_BATCH_ROWS and 0 < x.shape[1] <= MAX_DIM):
        raise InvalidInput(
            f"x has the shape {quoted(x.shape[:])}; it must be [rows, dim], with at most {MAX_BATCH_ROWS:,} rows"
        )
    batch = vectors_pb2.ClassifyRequest(model=request.model_name)
    batch.vectors.rows, batch.vectors.dim = rows, dim = x.shape
    batch.vectors.data = data = _read_data(x.contents.fp32_contents, request.raw_input_contents)
    if len(data) != 4 * rows * dim:
        raise InvalidInput(f"x has {len(data):,} bytes of FP32, but the shape [{rows}, {dim}] takes {4 * rows * dim:,}")
    if "observe" in request.parameters:
        if not request.parameters["observe"].HasField("bool_param"):
            raise InvalidInput("the parameter 'observe' must be a bool")
        batch.observe = request.parameters["observe"].bool_param
    return batch


def _read_data(numbers: Sequence[float], raw: Sequence[bytes]) -> bytes:
    if len(raw) + bool(numbers) > 1:
        raise InvalidInput("x must be given once: in its contents, or as the only entry of raw_input_contents")
    return raw[0] if raw else np.asarray(numbers, "<f4").tobytes()


def _refuse_parameters(tensor: Any) -> None:
    if tensor.parameters:
        raise InvalidInput(f"{tensor.name} has the parameter {quoted(min(tensor.parameters))}; none is supported")


def read_wanted(request: Any) -> list[str]:
    names: list[str] = []
    for output in request.outputs:
        if output.name not in _OUTPUTS:
            raise InvalidInput(f"no output is named {quoted(output.name)}; there are {', '.join(_OUTPUTS)}")
        if output.name in names:
            raise InvalidInput(f"the output {output.name} is asked for twice")
        _refuse_parameters(output)
        names.append(output.name)
    return names or list(_OUTPUTS)


def check_label_size(labels: Sequence[Label], rows: int) -> None:
    """Text is spelled out for each row, so a small request could ask for a gigabyte."""
    if rows * (_LENGTH.size + 4 * MAX_TEXT_LENGTH) <= MAX_MESSAGE_BYTES or _are_numbers(labels):
        return
    most = MAX_MESSAGE_BYTES // max((len(_entry(label)) for label in labels), default=_LENGTH.size)
    if rows > most:
        raise InvalidInput(f"x has {rows:,} rows; with labels as long as this model's, the limit is {most:,}")


def _entry(label: Any) -> bytes:
    text: bytes = (label or "").encode()
    return _LENGTH.pack(len(text)) + text


def raw_output(answers: vectors_pb2.Answers, tensor: Any) -> bytes:
    if tensor.name != "label":
        packed: bytes = getattr(answers, tensor.name)
        return packed
    if not answers.rows:
        return b""
    column = codec.read_labels(answers.label, answers.rows)
    if tensor.datatype == "INT64":
        return np.array([*column.labels, _NO_NUMBER], "<i8").take(column.codes).tobytes()
    return b"".join(np.array(list(map(_entry, column.table)), object).take(column.codes).tolist())
