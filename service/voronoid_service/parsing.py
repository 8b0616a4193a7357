"""Parses requests, once their fields have been counted. Two bytes on the wire can become a hundred in memory."""

from typing import Any

import numpy as np
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from numpy.typing import NDArray

from voronoid import InvalidInput
from voronoid.kernels.jit import entry
from voronoid_proto.limits import MAX_MESSAGE_BYTES
from voronoid_service.limits import MAX_FIELDS, MAX_NESTED, MAX_PLAIN_BYTES

# What the length-delimited form of a field holds. Any other value is the number of a message type.
_OPAQUE, _VARINTS = -1, -2
_NOT_VARINTS = {
    getattr(FieldDescriptor, f"TYPE_{name}")
    for name in ("STRING", "BYTES", "FLOAT", "DOUBLE", "FIXED32", "FIXED64", "SFIXED32", "SFIXED64")
}
_DEEPEST = 16
_FIELD_BYTES, _NESTED_BYTES = 32, 256  # once parsed, beyond their bytes on the wire


@entry
def _count(data: NDArray[np.uint8], layout: NDArray[np.int64], stack: NDArray[np.int64], most: int) -> tuple[int, int]:
    """Return the fields and the nested messages, or -1 fields for bad bytes. It stops once past `most` fields."""
    at = fields = nested = depth = kind = tag = 0
    end, wants_tag = len(data), True
    while fields <= most:
        if at == end and wants_tag:
            if depth == 0:
                break
            depth -= 1
            kind, end = stack[depth, 0], stack[depth, 1]
            continue
        value, shift, more = 0, 0, True
        while more:
            if at >= end or shift > 63:
                return -1, 0
            value |= (np.int64(data[at]) & 127) << shift  # type: ignore[assignment]  # in Numba, int is int64
            more = data[at] > 127
            at, shift = at + 1, shift + 7
        if kind == _VARINTS:
            fields += 1
            continue
        if wants_tag:
            fields, tag = fields + 1, value
            at += 8 if tag & 7 == 1 else 4 if tag & 7 == 5 else 0  # a value of fixed width
            wants_tag = tag & 7 != 0 and tag & 7 != 2  # those two go on with a varint: a value, or a length
            continue
        wants_tag = True
        if tag & 7 == 2:
            if value < 0 or value > end - at:
                return -1, 0
            inside = layout[kind, tag >> 3] if 0 <= tag >> 3 < layout.shape[1] else _OPAQUE
            if inside == _OPAQUE:
                at += value
                continue
            if depth == len(stack):
                return -1, 0
            stack[depth, 0], stack[depth, 1] = kind, end
            depth, kind, end, nested = depth + 1, inside, at + value, nested + (inside != _VARINTS)
    return fields, nested


class Parser:
    """For the requests of one type, on the event loop."""

    def __init__(self, descriptor: Descriptor) -> None:
        self._type = GetMessageClass(descriptor)
        types: list[Any] = [descriptor]
        for each in types:  # the list grows as it is walked
            types += {field.message_type for field in each.fields} - {None, *types}
        fields = [(kind, field) for kind, each in enumerate(types) for field in each.fields]
        self._layout = np.full((len(types), max((field.number for _, field in fields), default=0) + 1), _OPAQUE)
        for kind, field in fields:
            if field.message_type:
                self._layout[kind, field.number] = types.index(field.message_type)
            elif field.is_repeated and field.type not in _NOT_VARINTS:
                self._layout[kind, field.number] = _VARINTS
        self._stack = np.zeros((_DEEPEST, 2), np.int64)
        has_arrays = any(field.type == FieldDescriptor.TYPE_BYTES for _, field in fields)
        self._most_bytes = MAX_MESSAGE_BYTES if has_arrays else MAX_PLAIN_BYTES

    def weigh(self, data: bytes) -> int:
        """The memory that the request will take. Ask before `parse`, since this is what refuses a bloated one."""
        if len(data) > self._most_bytes:
            raise InvalidInput(f"the request has {len(data):,} bytes; the limit for this call is {self._most_bytes:,}")
        fields, nested = _count(np.frombuffer(data, np.uint8), self._layout, self._stack, MAX_FIELDS)
        if fields < 0:
            raise self._invalid()
        if nested > MAX_NESTED:
            raise InvalidInput(f"the request has more nested messages than the limit of {MAX_NESTED:,}")
        if fields > MAX_FIELDS:
            raise InvalidInput(f"the request has more ids, labels and other fields than the limit of {MAX_FIELDS:,}")
        return len(data) + fields * _FIELD_BYTES + nested * _NESTED_BYTES

    def parse(self, data: bytes) -> Message:
        try:
            return self._type.FromString(data)
        except DecodeError:
            raise self._invalid() from None

    def _invalid(self) -> InvalidInput:
        return InvalidInput(f"the request is not a valid {self._type.__name__} message")


def warm_up() -> None:
    _count(np.frombuffer(b"", np.uint8), np.zeros((1, 1), np.int64), np.zeros((1, 2), np.int64), 0)
