"""The Open Inference Protocol's messages, to and from those of voronoid.v1.

Other packages, such as tritonclient, put messages of the same names in the default descriptor pool, where a second
copy fails. So these have a pool of their own, and no generated module.
"""

import io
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
_FEW_ROWS = 256  # their labels take too little room to be worth measuring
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
    """All but the vectors' data, which may be large: `read_data` copies that."""
    if len(request.id) > MAX_TEXT_LENGTH:
        raise InvalidInput(f"the request's id has {len(request.id):,} characters; the limit is {MAX_TEXT_LENGTH}")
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
    batch.vectors.rows, batch.vectors.dim = x.shape
    if "observe" in request.parameters:
        if not request.parameters["observe"].HasField("bool_param"):
            raise InvalidInput("the parameter 'observe' must be a bool")
        batch.observe = request.parameters["observe"].bool_param
    return batch


def read_data(request: Any) -> bytes:
    """For a request that `read_request` has passed."""
    (x,), raw = request.inputs, request.raw_input_contents
    (rows, dim), numbers = x.shape, x.contents.fp32_contents
    if len(raw) + bool(numbers) > 1:
        raise InvalidInput("x must be given once: in its contents, or as the only entry of raw_input_contents")
    data: bytes = raw[0] if raw else b""
    if (size := len(data) + 4 * len(numbers)) != 4 * rows * dim:
        raise InvalidInput(f"x has {size:,} bytes of FP32, but the shape [{rows}, {dim}] takes {4 * rows * dim:,}")
    return data or np.asarray(numbers, "<f4").tobytes()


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


def weigh_labels(labels: Sequence[Label], rows: int) -> int:
    """The most bytes that their output can take. Text is spelled out for each row, so this refuses a gigabyte."""
    if _are_numbers(labels):
        return 8 * rows
    widest = _LENGTH.size + 4 * MAX_TEXT_LENGTH
    if rows > _FEW_ROWS:
        widest = max(map(len, map(_entry, labels)), default=_LENGTH.size)
    if rows > (most := MAX_MESSAGE_BYTES // widest):
        raise InvalidInput(f"x has {rows:,} rows; with labels as long as this model's, the limit is {most:,}")
    return rows * widest


def _entry(label: Any) -> bytes:
    text: bytes = (label or "").encode()
    return _LENGTH.pack(len(text)) + text


def raw_output(answers: vectors_pb2.Answers, tensor: dict[str, Any]) -> bytes:
    if tensor["name"] != "label":
        packed: bytes = getattr(answers, tensor["name"])
        return packed
    if not answers.rows:
        return b""
    column = codec.read_labels(answers.label, answers.rows)
    if tensor["datatype"] == "INT64":
        return np.array([*column.labels, _NO_NUMBER], "<i8").take(column.codes).tobytes()
    entries, joined = np.array(list(map(_entry, column.table)), object), io.BytesIO()
    joined.writelines(entries.take(column.codes))  # `bytes.join` would take 80 bytes more for each row
    return joined.getvalue()
