"""Kohonen and LVQ models that answer a stream of vectors, learn from it, and report novelty and drift."""

from typing import TYPE_CHECKING, Any

from voronoid.errors import InvalidInput
from voronoid.results import (
    Answers,
    Candidate,
    Change,
    Drift,
    Evaluation,
    Event,
    EventKind,
    EventPage,
    FeatureShift,
    Fit,
    LabelShift,
    MapTables,
    ModelInfo,
    Neurons,
    Promotion,
    Shift,
    Status,
)
from voronoid.settings import Settings

if TYPE_CHECKING:
    from voronoid.model import Model

__version__ = "0.1.0"
__all__ = [
    "Answers",
    "Candidate",
    "Change",
    "Drift",
    "Evaluation",
    "Event",
    "EventKind",
    "EventPage",
    "FeatureShift",
    "Fit",
    "InvalidInput",
    "LabelShift",
    "MapTables",
    "Model",
    "ModelInfo",
    "Neurons",
    "Promotion",
    "Settings",
    "Shift",
    "Status",
]


def __getattr__(name: str) -> Any:
    # Model needs Numba, which a program that only uses the client should not have to load.
    if name == "Model":
        from voronoid.model import Model

        return Model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
