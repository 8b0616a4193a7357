"""Draws each model's neurons off the event loop, and seldom enough to take a hundredth of a core."""

import asyncio
import time
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from voronoid import Model, ModelInfo, Settings, maps
from voronoid.results import Neurons
from voronoid_proto import codec
from voronoid_proto.v1.live_pb2 import GetPictureResponse
from voronoid_service.live.projection import Doubles, project
from voronoid_service.memory import Memory
from voronoid_service.served import Served

MOST_UNITS, MOST_PROJECTED = 16_384, 4096
_LEAST_PAUSE, _PAUSE_FACTOR = 1.0, 100
_RECENT_HITS_A_NEURON, _LEAST_RECENT_HITS = 20, 1000


@dataclass
class Easel:
    """What one picture of a model hands on to the next."""

    axes: Doubles | None = None
    ids: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    hits: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    traffic: Doubles = field(default_factory=lambda: np.empty(0))

    def draw(self, settings: Settings, neurons: Neurons) -> GetPictureResponse:
        self._follow_traffic(neurons)
        count = len(neurons.ids)
        picture, drawn = GetPictureResponse(neurons=count), np.arange(count)
        if settings.topology and settings.max_neurons <= MOST_UNITS:
            positions, picture.topology = maps.positions(settings)[:count], settings.topology
            picture.u_matrix = codec.pack(maps.map_tables(settings, neurons).u_matrix.flat[:count], "<f4")
        else:
            drawn = np.sort(np.argsort(-self.traffic, kind="stable")[:MOST_PROJECTED])
            positions, axes, picture.variance_shown = project(
                neurons.weights[drawn], neurons.feature_weights, self.axes
            )
            self.axes = axes if count > 2 else None  # fewer neurons span no plane
        picture.ids, picture.hits = codec.pack(neurons.ids[drawn], "<i8"), codec.pack(neurons.hits[drawn], "<i8")
        picture.traffic = codec.pack(self.traffic[drawn], "<f4")
        codec.put_vectors(picture.positions, positions.astype(np.float32))
        labels = neurons.coded_labels
        codec.put_labels(picture.labels, replace(labels, codes=labels.codes[drawn]).compact())
        return picture

    def _follow_traffic(self, neurons: Neurons) -> None:
        """Old shares fade as new hits come in."""
        _, now, before = np.intersect1d(neurons.ids, self.ids, assume_unique=True, return_indices=True)
        new, old = neurons.hits.astype(np.float64), np.zeros(len(neurons.ids))
        new[now] -= self.hits[before]
        old[now] = self.traffic[before]
        memory = max(_RECENT_HITS_A_NEURON * len(new), _LEAST_RECENT_HITS)
        kept = np.exp(-new.sum() / memory)
        traffic = kept * old + (1 - kept) * new / max(new.sum(), 1)
        self.ids, self.hits, self.traffic = neurons.ids, neurons.hits, traffic / (traffic.sum() or 1)


def _drawing_bytes(info: ModelInfo) -> int:
    """A copy of the weights, and of those that are projected two more, one in doubles."""
    return info.settings.dim * (4 * info.neurons + 12 * min(info.neurons, MOST_PROJECTED))


@dataclass
class _Drawn:
    easel: Easel
    picture: GetPictureResponse
    good_until: float


class Pictures:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._drawn: WeakKeyDictionary[Model, _Drawn] = WeakKeyDictionary()  # a rollback brings another `Model`
        self._locks: WeakKeyDictionary[Served, asyncio.Lock] = WeakKeyDictionary()

    async def of(self, served: Served, least_revision: int) -> GetPictureResponse:
        async with self._locks.setdefault(served, asyncio.Lock()):
            if drawn := self._drawn.get(served.model):
                revision = drawn.picture.revision
                if revision == served.revision or (revision >= least_revision and time.monotonic() < drawn.good_until):
                    return drawn.picture
            with self._memory.claim("the picture", passing=_drawing_bytes(served.info)):
                return await self._draw(served)

    async def _draw(self, served: Served) -> GetPictureResponse:
        def copy(model: Model) -> tuple[Model, Neurons, float]:
            began = time.thread_time()
            return model, model.neurons(), time.thread_time() - began

        def draw() -> tuple[GetPictureResponse, float]:
            began = time.thread_time()
            return easel.draw(model.info().settings, neurons), time.thread_time() - began

        (model, neurons, copying), revision = await served.read(copy)
        # A copy, since the thread goes on if the caller leaves.
        easel = replace(self._drawn[model].easel) if model in self._drawn else Easel()
        picture, drawing = await asyncio.to_thread(draw)
        picture.revision = revision
        pause = max(_LEAST_PAUSE, _PAUSE_FACTOR * (copying + drawing))
        self._drawn[model] = _Drawn(easel, picture, time.monotonic() + pause)
        return picture
