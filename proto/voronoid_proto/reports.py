"""Settings and reports to messages and back. Their fields have the same names on both sides."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import UTC
from typing import Any, cast

from google.protobuf.unknown_fields import UnknownFieldSet

from voronoid import (
    Candidate,
    Change,
    Drift,
    Evaluation,
    Event,
    EventKind,
    EventPage,
    FeatureShift,
    InvalidInput,
    LabelShift,
    ModelInfo,
    Promotion,
    Settings,
    Shift,
)
from voronoid.labels import Label
from voronoid_proto.codec import put_vectors, read_vectors
from voronoid_proto.v1 import common_pb2, models_pb2, monitoring_pb2, vectors_pb2

Outcomes = dict[tuple[Label, Label | None], int]

_KIND_CODES = {kind: getattr(monitoring_pb2, f"EVENT_KIND_{kind.name}") for kind in EventKind}
_KINDS = {code: kind for kind, code in _KIND_CODES.items()}


def _values(source: Any, kind: Any, /, **converted: Any) -> dict[str, Any]:
    """The fields of the dataclass `kind`, from `source` unless given here."""
    return {field.name: getattr(source, field.name) for field in fields(kind)} | converted


def _read[T](message: Any, kind: type[T], /, **converted: Any) -> T:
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


def outcome_messages(outcomes: Outcomes) -> list[vectors_pb2.Evaluation.Outcome]:
    return [
        vectors_pb2.Evaluation.Outcome(truth=label_message(truth), answer=label_message(answer), count=count)
        for (truth, answer), count in outcomes.items()
    ]


def read_outcomes(cells: Iterable[vectors_pb2.Evaluation.Outcome]) -> Outcomes:
    return {(cast(Label, read_label(cell.truth)), read_label(cell.answer)): cell.count for cell in cells}


def evaluation_message(evaluation: Evaluation) -> vectors_pb2.Evaluation:
    return vectors_pb2.Evaluation(**_values(evaluation, Evaluation, outcomes=outcome_messages(evaluation.outcomes)))


def read_evaluation(message: vectors_pb2.Evaluation) -> Evaluation:
    return _read(message, Evaluation, outcomes=read_outcomes(message.outcomes))


def _feature_message(shift: FeatureShift) -> monitoring_pb2.FeatureShift:
    if isinstance(shift.feature, str):
        return monitoring_pb2.FeatureShift(name=shift.feature, reference=shift.reference, current=shift.current)
    return monitoring_pb2.FeatureShift(column=shift.feature, reference=shift.reference, current=shift.current)


def _read_feature(message: monitoring_pb2.FeatureShift) -> FeatureShift:
    feature = message.name if message.HasField("name") else message.column
    return FeatureShift(feature, message.reference, message.current)


def candidate_message(candidate: Candidate) -> monitoring_pb2.Candidate:
    label, features = label_message(candidate.nearest_label), map(_feature_message, candidate.features)
    message = monitoring_pb2.Candidate(
        **_values(candidate, Candidate, centre=None, nearest_label=label, features=features)
    )
    put_vectors(message.centre, candidate.centre[None])
    return message


def read_candidate(message: monitoring_pb2.Candidate) -> Candidate:
    return _read(
        message,
        Candidate,
        centre=read_vectors(message.centre)[0].copy(),
        example_ids=message.example_ids[:],
        nearest_label=read_label(message.nearest_label),
        features=tuple(map(_read_feature, message.features)),
    )


def read_promotion(message: monitoring_pb2.PromoteCandidateResponse | models_pb2.AddNeuronResponse) -> Promotion:
    return _read(message, Promotion)


def drift_message(drift: Drift) -> monitoring_pb2.Drift:
    values = _values(
        drift,
        Drift,
        accuracy=drift.accuracy and _values(drift.accuracy, Change),
        moved=[_values(shift, Shift, label=label_message(shift.label)) for shift in drift.moved],
        labels=[_values(shift, LabelShift, label=label_message(shift.label)) for shift in drift.labels],
        features=map(_feature_message, drift.features),
    )
    return monitoring_pb2.Drift(**values)


def read_drift(message: monitoring_pb2.Drift) -> Drift:
    return _read(
        message,
        Drift,
        scores=dict(message.scores),
        accuracy=_read(message.accuracy, Change) if message.HasField("accuracy") else None,
        moved=tuple(_read(shift, Shift, label=read_label(shift.label)) for shift in message.moved),
        labels=tuple(_read(shift, LabelShift, label=read_label(shift.label)) for shift in message.labels),
        features=tuple(map(_read_feature, message.features)),
    )


def kind_codes(kinds: Iterable[EventKind]) -> list[Any]:
    return [_KIND_CODES[kind] for kind in kinds]


def read_kinds(codes: Iterable[int]) -> frozenset[EventKind]:
    """None at all means every kind."""
    if unknown := set(codes) - _KINDS.keys():
        raise InvalidInput(f"kinds has {min(unknown)}, which is no kind of event")
    return frozenset(_KINDS[code] for code in codes) or frozenset(EventKind)


def page_message(page: EventPage) -> monitoring_pb2.EventPage:
    events = [
        vars(event) | {"kind": _KIND_CODES[event.kind], "label": label_message(event.label)} for event in page.events
    ]
    return monitoring_pb2.EventPage(**_values(page, EventPage, events=events))


def _read_event(message: monitoring_pb2.Event) -> Event:
    time = message.time.ToDatetime(UTC) if message.HasField("time") else None
    return _read(message, Event, kind=_KINDS[message.kind], label=read_label(message.label), time=time)


def read_page(message: monitoring_pb2.EventPage) -> EventPage:
    return _read(message, EventPage, events=list(map(_read_event, message.events)))
