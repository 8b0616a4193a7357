"""Settings and reports to messages and back. Their fields have the same names on both sides."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, TypeVar

from google.protobuf.unknown_fields import UnknownFieldSet

from voronoid import Candidate, Drift, Evaluation, InvalidInput, ModelInfo, Settings, Shift
from voronoid.labels import Label
from voronoid_proto.codec import put_vectors, read_vectors
from voronoid_proto.v1 import common_pb2, models_pb2, monitoring_pb2, vectors_pb2

T = TypeVar("T")


def _values(source: Any, kind: Any, **converted: Any) -> dict[str, Any]:
    """The fields of the dataclass `kind`, from `source` unless given here."""
    return {field.name: getattr(source, field.name) for field in fields(kind)} | converted


def _read(message: Any, kind: type[T], **converted: Any) -> T:
    """The dataclass `kind` from its message. An optional field that is unset becomes None."""
    unset = {
        field.name for field in message.DESCRIPTOR.fields if field.has_presence and not message.HasField(field.name)
    }
    return kind(**_values(message, kind, **dict.fromkeys(unset) | converted))


def label_message(label: Label | None) -> common_pb2.Label:
    if label is None:
        return common_pb2.Label()
    return common_pb2.Label(text=label) if isinstance(label, str) else common_pb2.Label(number=label)


def read_label(message: common_pb2.Label) -> Label | None:
    return {"text": message.text, "number": message.number, None: None}[message.WhichOneof("value")]


def settings_message(settings: Settings, only: Mapping[str, Any] | None = None) -> models_pb2.Settings:
    """With `only`, just the settings named there, so that the server's defaults apply to the others."""
    values = _values(settings, Settings)
    return models_pb2.Settings(**{name: values[name] for name in values if only is None or only.get(name) is not None})


def read_keywords(message: models_pb2.Settings) -> dict[str, Any]:
    """The settings that are set."""
    if len(unknown := UnknownFieldSet(message)):
        raise InvalidInput(f"unknown setting with field number {unknown[0].field_number}; the server may be too old")
    return {field.name: value if field.has_presence else tuple(value) for field, value in message.ListFields()}


def read_settings(message: models_pb2.Settings) -> Settings:
    return _read(
        message, Settings, grid=tuple(message.grid) or None, feature_names=tuple(message.feature_names) or None
    )


def info_message(info: ModelInfo, name: str, revision: int) -> models_pb2.ModelInfo:
    values = _values(info, ModelInfo, settings=settings_message(info.settings))
    return models_pb2.ModelInfo(name=name, revision=revision, **values)


def read_info(message: models_pb2.ModelInfo) -> ModelInfo:
    return _read(message, ModelInfo, settings=read_settings(message.settings))


def evaluation_message(evaluation: Evaluation) -> vectors_pb2.Evaluation:
    outcomes = [
        vectors_pb2.Evaluation.Outcome(truth=label_message(truth), answer=label_message(answer), count=count)
        for (truth, answer), count in evaluation.outcomes.items()
    ]
    return vectors_pb2.Evaluation(**_values(evaluation, Evaluation, outcomes=outcomes))


def read_evaluation(message: vectors_pb2.Evaluation) -> Evaluation:
    outcomes = {(read_label(cell.truth), read_label(cell.answer)): cell.count for cell in message.outcomes}
    return _read(message, Evaluation, outcomes=outcomes)


def candidate_message(candidate: Candidate) -> monitoring_pb2.Candidate:
    values = _values(candidate, Candidate, centre=None, nearest_label=label_message(candidate.nearest_label))
    message = monitoring_pb2.Candidate(**values)
    put_vectors(message.centre, candidate.centre[None])
    return message


def read_candidate(message: monitoring_pb2.Candidate) -> Candidate:
    centre, label = read_vectors(message.centre)[0].copy(), read_label(message.nearest_label)
    return _read(message, Candidate, centre=centre, example_ids=message.example_ids[:], nearest_label=label)


def drift_message(drift: Drift) -> monitoring_pb2.Drift:
    moved = [monitoring_pb2.Shift(**_values(shift, Shift, label=label_message(shift.label))) for shift in drift.moved]
    return monitoring_pb2.Drift(**_values(drift, Drift, moved=moved))


def read_drift(message: monitoring_pb2.Drift) -> Drift:
    moved = tuple(_read(shift, Shift, label=read_label(shift.label)) for shift in message.moved)
    return _read(message, Drift, scores=dict(message.scores), moved=moved)
