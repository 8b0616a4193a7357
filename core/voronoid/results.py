"""What a model returns, in process or over the wire. Times are counts of observed vectors."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from voronoid.labels import Label, LabelColumn
from voronoid.settings import Settings


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry a row, each given before the model learned from that row."""

    winner: NDArray[np.int64]
    """The id of the nearest neuron; -1 while the model has none."""
    runner_up: NDArray[np.int64]
    """The id of the second nearest; -1 if there is none."""
    activation: NDArray[np.float32]
    """The cosine, or 1 / (1 + distance) under the Euclidean metric; NaN without a winner."""
    novelty: NDArray[np.float32]
    """The share of ordinary traffic with a higher activation; NaN until calibrated."""
    novel: NDArray[np.bool_]
    """Whether the row is flagged."""
    confidence: NDArray[np.float32]
    """The chance that `label` is right; NaN without a label."""
    coded_label: LabelColumn = field(repr=False)
    repeated: bool = False
    """Whether a server had taken the batch, or a part of it, before a client sent it again."""

    @cached_property
    def label(self) -> NDArray[np.object_]:
        """The winner's label or, under the adaptive rule, the likeliest one nearby; None if there is none."""
        return self.coded_label.decode()

    def __len__(self) -> int:
        return len(self.winner)


@dataclass(frozen=True)
class ModelInfo:
    settings: Settings
    neurons: int
    labels: int
    """How many different labels the model has seen."""
    label_type: Literal["text", "number"] | None
    """What they are, and so what any new one must be. None until there is one."""
    learned: int
    """Vectors that `learn`, `feedback` or `fit` accepted."""
    observed: int
    """Vectors that were monitored."""
    flagged: int
    candidates: int
    novelty_ready: bool
    frozen: bool
    latest_event: int
    """The sequence number of the latest event, and so how many there have been."""
    pending: int
    """Rows that `feedback` can still reach."""
    judged: int
    """Answers that were then given a label, in `learn` or by `feedback`."""
    correct: int
    recent_accuracy: float | None
    """Over the latest 1,000 to 2,000 judged answers."""
    mean_error: float | None
    """The mean distance to the winner, over the latest 1,000 to 2,000 observed vectors."""
    largest_error: float | None

    @property
    def accuracy(self) -> float | None:
        """Test-then-train, over the whole stream."""
        return self.correct / self.judged if self.judged else None


class Status(StrEnum):
    """What `feedback` did with an id."""

    LEARNED = "learned"
    CORRECTED = "corrected"
    REPEATED = "repeated"
    UNKNOWN = "unknown"
    EXPIRED = "expired"
    FROZEN = "frozen"


@dataclass(frozen=True)
class Fit:
    epochs: int
    settled: bool
    """False if `epochs` ran out, or the weights stopped slowing down, as they do at a constant rate."""
    mean_error: float
    """On the rows that were fitted."""


@dataclass(frozen=True)
class Evaluation:
    """An error is the distance from a row to its winner. Errors are None if there is no row or no neuron."""

    rows: int
    mean_error: float | None
    largest_error: float | None
    topographic_error: float | None
    """Maps only: the share of rows whose two best units are not adjacent."""
    outcomes: dict[tuple[Label, Label | None], int] = field(repr=False)
    """Labelled rows, by true label and answer."""

    @property
    def accuracy(self) -> float | None:
        """The share of labelled rows that were answered right."""
        right = sum(count for (truth, answer), count in self.outcomes.items() if truth == answer)
        return right / sum(self.outcomes.values()) if self.outcomes else None

    @cached_property
    def labels(self) -> list[Label | None]:
        """The order of the confusion matrix: sorted, and then None if that was ever the answer."""
        return sorted({label for pair in self.outcomes for label in pair}, key=lambda label: (label is None, label))

    @cached_property
    def confusion(self) -> NDArray[np.int64]:
        """A row for each true label, and a column for each answer."""
        place = {label: at for at, label in enumerate(self.labels)}
        matrix = np.zeros((len(place), len(place)), np.int64)
        for (truth, answer), count in self.outcomes.items():
            matrix[place[truth], place[answer]] = count
        return matrix

    @staticmethod
    def combine(parts: Sequence[Evaluation]) -> Evaluation:
        """The evaluation of all their rows together."""
        if len(parts) == 1:
            return parts[0]

        def mean(name: str) -> float | None:
            known = [(getattr(part, name), part.rows) for part in parts if getattr(part, name) is not None]
            return sum(value * rows for value, rows in known) / sum(rows for _, rows in known) if known else None

        outcomes: Counter[tuple[Label, Label | None]] = Counter()
        for part in parts:
            outcomes.update(part.outcomes)
        largest = max((part.largest_error for part in parts if part.largest_error is not None), default=None)
        rows = sum(part.rows for part in parts)
        return Evaluation(rows, mean("mean_error"), largest, mean("topographic_error"), dict(outcomes))


@dataclass(frozen=True)
class FeatureShift:
    """In the input's units."""

    feature: str | int
    """Its name, or else its column."""
    reference: float
    current: float


@dataclass(frozen=True, eq=False)
class Candidate:
    """A group of badly represented inputs that may deserve a neuron."""

    id: int
    support: int
    """How many distinct inputs have joined it."""
    centre: NDArray[np.float32]
    example_ids: list[str]
    """The ids of its latest inputs, where the caller gave any."""
    first_seen: int
    last_seen: int
    nearest_neuron: int
    nearest_label: Label | None
    features: tuple[FeatureShift, ...]
    """What sets it apart most: the nearest neuron's values as the reference, and the centre's."""


@dataclass(frozen=True)
class Promotion:
    neuron_id: int
    replaced_id: int | None
    """The neuron that gave way, if the model was full."""


@dataclass(frozen=True)
class Shift:
    """A frozen neuron's share of the traffic, in the reference and in the latest window."""

    neuron_id: int
    label: Label | None
    reference_share: float
    current_share: float


@dataclass(frozen=True)
class LabelShift:
    """The share of the traffic that went to frozen neurons with one label."""

    label: Label
    reference_share: float
    current_share: float


@dataclass(frozen=True)
class Change:
    reference: float
    current: float


@dataclass(frozen=True)
class Drift:
    ready: bool
    """False until the reference is complete. Not ready is not the same as fine."""
    drifting: bool
    events: int
    """How many times drift has begun."""
    scores: dict[str, float]
    """By signal, as a multiple of its alarm threshold. Empty until ready."""
    since: int | None = None
    """When the present drift began."""
    jensen_shannon: float | None = None
    """Of the mix of winners, from 0 to 1."""
    psi: float | None = None
    """The population stability index of that mix, less what sampling alone adds."""
    distance_ratio: float | None = None
    """The typical distance to the nearest frozen neuron, as a multiple of that in the reference."""
    accuracy: Change | None = None
    """None unless labels arrived in both the reference and the window."""
    moved: tuple[Shift, ...] = ()
    """The neurons whose share changed by more than chance, largest change first. Likewise the next two."""
    labels: tuple[LabelShift, ...] = ()
    features: tuple[FeatureShift, ...] = ()
    """Their means."""


class EventKind(StrEnum):
    CANDIDATE_READY = "candidate_ready"
    NEURON_ADDED = "neuron_added"
    NEURON_REMOVED = "neuron_removed"
    DRIFT_BEGAN = "drift_began"
    DRIFT_ENDED = "drift_ended"


@dataclass(frozen=True)
class Event:
    sequence: int
    """Counts a model's events from 1."""
    kind: EventKind
    observed: int
    """When it happened."""
    cause: str
    """For the start of drift, the signal with the highest score. Otherwise "learning", "upkeep", "promotion",
    "user", "traffic" or "rebaseline"."""
    neuron_id: int | None
    candidate_id: int | None
    label: Label | None
    time: datetime | None = field(default=None, compare=False)
    """A server adds the time by its clock."""


@dataclass(frozen=True)
class EventPage:
    events: list[Event]
    after: int
    """Where the next page begins."""
    missed: bool
    """Whether events after the one asked for may have been forgotten."""


@dataclass(frozen=True, eq=False)
class Neurons:
    """The codebook at one moment, one entry a neuron."""

    ids: NDArray[np.int64]
    weights: NDArray[np.float32]
    coded_labels: LabelColumn = field(repr=False)
    hits: NDArray[np.int64]
    """Rows won since the neuron was made, or since the last `fit` and with its rows."""
    feature_weights: NDArray[np.float64]
    """By feature: the squared distance is the sum of feature_weights * (x - w)^2."""
    relevances: NDArray[np.float64]
    """By feature: the part of its weight that was learned from the labels."""

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        return self.coded_labels.decode()

    def named_relevances(self, settings: Settings) -> dict[str | int, float]:
        return {settings.feature(column): value for column, value in enumerate(self.relevances.tolist())}


@dataclass(frozen=True, eq=False)
class MapTables:
    """Each has the shape of the grid."""

    neuron_ids: NDArray[np.int64]
    """-1 where the map is not filled yet."""
    hits: NDArray[np.int64]
    u_matrix: NDArray[np.float64]
    """The mean distance from each unit's weights to those of its neighbours."""
    clusters: NDArray[np.int64]
    """The peak of `hits` that each unit belongs to, numbered from the highest; -1 for a unit with no hits."""


@dataclass(frozen=True, eq=False)
class Readings:
    """What a dashboard needs."""

    info: ModelInfo
    wins: NDArray[np.int64]
    """By slot."""
    drift: Drift
    """Without what moved most."""
    events: dict[EventKind, int]
    """How many there have been."""
