"""The bytes on the wire, which callers in other languages pack and unpack by hand."""

import struct

import numpy as np

from tests.service.support import assert_same_answers
from voronoid import Answers
from voronoid.labels import LabelColumn
from voronoid_proto import codec
from voronoid_proto.v1 import common_pb2, vectors_pb2

ANSWERS = Answers(
    winner=np.array([2**40, -1]),
    runner_up=np.array([3, -1]),
    activation=np.float32([0.5, np.nan]),
    novelty=np.float32([0.25, np.nan]),
    novel=np.array([True, False]),
    confidence=np.float32([0.75, np.nan]),
    coded_label=LabelColumn.of(["unused", "cat"], np.int32([1, -1])),
)
MESSAGE = vectors_pb2.Answers(
    rows=2,
    winner=struct.pack("<2q", 2**40, -1),
    runner_up=struct.pack("<2q", 3, -1),
    activation=struct.pack("<2f", 0.5, np.nan),
    novelty=struct.pack("<2f", 0.25, np.nan),
    novel=bytes([1, 0]),
    confidence=struct.pack("<2f", 0.75, np.nan),
    label=common_pb2.Labels(texts=["cat"], codes=struct.pack("<2i", 0, -1)),
)


def test_vectors_are_little_endian_float32_row_by_row():
    x, message = np.asfortranarray([[1, 2, 3], [4, 5, 6]], np.float32), common_pb2.Vectors()
    codec.put_vectors(message, x)
    assert message == common_pb2.Vectors(rows=2, dim=3, data=struct.pack("<6f", 1, 2, 3, 4, 5, 6))
    np.testing.assert_array_equal(codec.read_vectors(message), x)


def test_answers_are_packed_as_documented_with_only_the_labels_in_use():
    message = vectors_pb2.Answers()
    codec.put_answers(message, ANSWERS)
    assert message == MESSAGE


def test_answers_are_read_into_arrays_that_the_caller_may_change():
    answers = codec.read_answers([MESSAGE])
    assert_same_answers([answers], ANSWERS)
    assert answers.winner.flags.writeable


def test_parts_with_different_label_tables_are_joined():
    other = vectors_pb2.Answers()
    other.CopyFrom(MESSAGE)
    other.label.CopyFrom(common_pb2.Labels(texts=["dog", "cat"], codes=struct.pack("<2i", 1, 0)))
    assert codec.read_answers([MESSAGE, other]).label.tolist() == ["cat", None, "cat", "dog"]
