"""What a model returns, in process or over the wire. Times are counts of observed vectors."""

from dataclasses import dataclass, field
from functools import cached_property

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
    """How often the winner's label has been right lately; NaN without a label."""
    coded_label: LabelColumn = field(repr=False)

    @cached_property
    def label(self) -> NDArray[np.object_]:
        """The winner's label, or None."""
        return self.coded_label.decode()

    def __len__(self) -> int:
        return len(self.winner)


@dataclass(frozen=True)
class ModelInfo:
    settings: Settings
    neurons: int
    labels: int
    """How many different labels the model has seen."""
    learned: int
    """Vectors that `learn` accepted."""
    observed: int
    """Vectors that were monitored."""
    flagged: int
    candidates: int
    novelty_ready: bool


@dataclass(frozen=True, eq=False)
class Candidate:
    """A group of flagged inputs that may deserve a neuron."""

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
class Drift:
    ready: bool
    """False until the reference is complete. Not ready is not the same as fine."""
    drifting: bool
    events: int
    """How many times drift has begun."""
    scores: dict[str, float]
    """By signal, as a multiple of its alarm threshold. Empty until ready."""
    since: int | None
    """When the present drift began."""
    moved: tuple[Shift, ...]
    """The neurons whose share changed most, largest change first."""


@dataclass(frozen=True, eq=False)
class Neurons:
    """The codebook at one moment, one entry a neuron."""

    ids: NDArray[np.int64]
    weights: NDArray[np.float32]
    coded_labels: LabelColumn = field(repr=False)
    feature_weights: NDArray[np.float64]
    """By feature: the squared distance is the sum of feature_weights * (x - w)^2."""

    @cached_property
    def labels(self) -> NDArray[np.object_]:
        return self.coded_labels.decode()


@dataclass(frozen=True, eq=False)
class Readings:
    """What a dashboard needs."""

    info: ModelInfo
    wins: NDArray[np.int64]
    """By slot."""
    drift: Drift
    """Without `moved`."""
