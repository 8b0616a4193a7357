"""The .proto files are a complete manual, and match the library's types."""

import re
import subprocess
import sys
import typing
from dataclasses import fields

import pytest
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import voronoid
from tests.service.support import ROOT
from voronoid.events import CAUSES
from voronoid.kernels import signals
from voronoid.limits import MAX_STATE_BYTES
from voronoid.settings import ALLOWED
from voronoid_proto.v1 import models_pb2, monitoring_pb2, vectors_pb2

WIRE_TYPES = {
    str: FieldDescriptor.TYPE_STRING,
    int: FieldDescriptor.TYPE_INT64,
    float: FieldDescriptor.TYPE_DOUBLE,
    bool: FieldDescriptor.TYPE_BOOL,
}
CHILDREN = ("message_type", "nested_type", "field", "oneof_decl", "enum_type", "value", "service", "method")


@pytest.mark.parametrize(
    ("kind", "message", "differing"),
    [
        (voronoid.Settings, models_pb2.Settings, set()),
        (voronoid.ModelInfo, models_pb2.ModelInfo, {"name", "revision"}),
        (voronoid.Answers, vectors_pb2.Answers, {"rows", "label", "coded_label", "repeated"}),
        (voronoid.Answers, vectors_pb2.PlainAnswers, {"label", "coded_label", "repeated"}),
        (voronoid.Evaluation, vectors_pb2.Evaluation, set()),
        (voronoid.Candidate, monitoring_pb2.Candidate, set()),
        (voronoid.Drift, monitoring_pb2.Drift, set()),
        (voronoid.Shift, monitoring_pb2.Shift, set()),
        (voronoid.LabelShift, monitoring_pb2.LabelShift, set()),
        (voronoid.FeatureShift, monitoring_pb2.FeatureShift, {"feature", "name", "column"}),
        (voronoid.Change, monitoring_pb2.Change, set()),
        (voronoid.Event, monitoring_pb2.Event, set()),
        (voronoid.EventPage, monitoring_pb2.EventPage, set()),
    ],
)
def test_a_message_has_the_fields_of_the_librarys_type(kind, message, differing):
    assert {field.name for field in fields(kind)} ^ set(message.DESCRIPTOR.fields_by_name) == differing


@pytest.mark.parametrize("setting", fields(voronoid.Settings), ids=lambda setting: setting.name)
def test_a_setting_keeps_its_type_and_can_be_left_unset(setting):
    field = models_pb2.Settings.DESCRIPTOR.fields_by_name[setting.name]
    kind, *_ = typing.get_args(setting.type) or [setting.type]
    is_list = typing.get_origin(kind) is tuple
    assert field.type == WIRE_TYPES[typing.get_args(kind)[0] if is_list else kind]
    assert field.is_repeated if is_list else field.has_presence


@pytest.mark.parametrize(
    ("kind", "enum", "prefix"),
    [
        (voronoid.Status, vectors_pb2.FeedbackStatus, "FEEDBACK_STATUS_"),
        (voronoid.EventKind, monitoring_pb2.EventKind, "EVENT_KIND_"),
    ],
)
def test_an_enum_has_the_librarys_values(kind, enum, prefix):
    assert enum.keys() == [prefix + name for name in ("UNSPECIFIED", *kind.__members__)]


def elements(parent, path, name):
    """The source path and name of everything that is declared inside `parent`."""
    for field, children in parent.ListFields():
        for index, child in enumerate(children if field.name in CHILDREN else ()):
            # protoc adds a oneof for each optional field, and a message for each map.
            if not (child.name.startswith("_") or getattr(child.options, "map_entry", False)):
                place = ((*path, field.number, index), f"{name}.{child.name}")
                yield place
                yield from elements(child, *place)


@pytest.fixture(scope="module")
def comments(tmp_path_factory):
    sources, output = sorted((ROOT / "proto").rglob("*.proto")), tmp_path_factory.mktemp("proto") / "descriptors"
    flags = [f"-I{ROOT / 'proto'}", "--include_source_info", f"--descriptor_set_out={output}"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *flags, *sources], check=True)
    comments = {}
    for file in FileDescriptorSet.FromString(output.read_bytes()).file:
        by_path = {tuple(place.path): place.leading_comments.strip() for place in file.source_code_info.location}
        comments |= {name: by_path[path] for path, name in elements(file, (), file.package)}
    return comments


def test_every_element_has_a_comment(comments):
    assert {"voronoid.v1.VectorService.Learn", "voronoid.v1.UploadModelRequest.Header.size"} <= set(comments)
    assert [name for name, comment in comments.items() if not comment] == []


@pytest.mark.parametrize(
    "name", [setting.name for setting in fields(voronoid.Settings) if '"' in ALLOWED[setting.name].description]
)
def test_a_settings_comment_names_every_option(comments, name):
    options = re.findall(r'".*?"', ALLOWED[name].description)
    assert [option for option in options if option not in comments[f"voronoid.v1.Settings.{name}"]] == []


def test_every_signal_and_cause_is_named(comments):
    def named(field):
        return set(re.findall(r'"(\w+)"', comments[f"voronoid.v1.{field}"]))

    assert named("Drift.scores") == set(signals.NAMES)
    assert named("Event.cause") == set(CAUSES) - set(signals.NAMES)


def test_the_upload_limit_is_the_librarys(comments):
    assert f"at most {MAX_STATE_BYTES / 2**30:g} GiB" in comments["voronoid.v1.UploadModelRequest.Header.size"]
