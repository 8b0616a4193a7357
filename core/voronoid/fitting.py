"""Learns a finished data set in shuffled epochs.

The first epochs shape the model, with some rows held back. Those rows then join, and since the model has not seen them,
their distances calibrate novelty. After that no neuron comes or goes, and the steps shrink until the weights settle.
"""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from tqdm import tqdm

from voronoid import novelty, tails
from voronoid.engine import Engine
from voronoid.kernels.arrays import Doubles, Floats, Longs
from voronoid.kernels.codebook import span
from voronoid.kernels.edits import release
from voronoid.kernels.points import Batch
from voronoid.kernels.ticket import FRESHNESS, RECENCY
from voronoid.results import Fit

_CHUNK_VALUES = 2**19
_SHAPING_WINS = 60  # for each neuron
_SHAPING_UPDATES = 20  # where there is one an epoch
_ADAPTIVE_SHAPING_EPOCHS = 2  # more would only learn the noise by heart
_ORDERED = 0.03  # a map's heat once it is shaped
_DAMPING = 0.7  # each epoch
_SETTLED = 1e-4  # mean squared move of an epoch, as a share of the mean squared error
_PATIENCE = 5  # epochs without a smaller move


def fit(engine: Engine, batch: Batch, epochs: int | None, per_epoch: bool, progress: bool | None) -> Fit:
    hidden = None if progress is None else not progress
    bar = tqdm(total=len(batch.x), unit=" rows", unit_scale=True, leave=False, disable=hidden, desc="fit")
    with bar, _own_config(engine, per_epoch):
        fitter = _Fitter(engine, batch, per_epoch, bar)
        fitter.shape(epochs)
        settled = fitter.settle(epochs)
    return Fit(fitter.epochs, settled, fitter.finish())


@contextmanager
def _own_config(engine: Engine, per_epoch: bool) -> Iterator[None]:
    layer = engine.state.layer
    usual = layer.config.copy()
    if per_epoch:  # a mean over a whole epoch is steady enough for the full rate
        layer.config["update_every"], layer.config["least_rate"] = 2**62, layer.config["rate"]
    try:
        yield
    finally:
        release(layer, engine.state.rules, engine.state.points)
        layer.config[:] = usual


class _Fitter:
    def __init__(self, engine: Engine, batch: Batch, per_epoch: bool, bar: tqdm[Any]) -> None:
        self.epochs = 0
        self._engine, self._batch, self._per_epoch, self._bar = engine, batch, per_epoch, bar
        self._layer, self._config = engine.state.layer, engine.state.layer.config
        self._rng = np.random.default_rng(engine.settings.seed)
        self._fresh_distances = np.zeros(0)

    def _chunks(self, rows: Longs) -> Iterator[Batch]:
        step = _CHUNK_VALUES // self._engine.settings.dim
        for start in range(0, len(rows), step):
            chunk = Batch._make(column[rows[start : start + step]] for column in self._batch)
            chunk.x.flags.writeable = False
            yield chunk

    def _learn(self, rows: Longs, rehearsing: bool) -> Doubles:
        """Return each row's squared distance, from before it was learned."""
        self._config["rehearsing"], distances = rehearsing, [np.zeros(0)]
        for chunk in self._chunks(self._rng.permutation(rows)):
            distances.append(self._engine.run(chunk, learn=True, observe=False).distance)
            self._bar.update(len(chunk.x))
        return np.concatenate(distances)

    def _epoch(self, rows: Longs) -> Doubles:
        self.epochs += 1
        self._bar.set_description(f"epoch {self.epochs}", refresh=False)
        self._bar.update(-self._bar.n)
        distances = self._learn(rows, rehearsing=self.epochs > 1)
        # Whatever `update_every` is, or an epoch with no update in it would pass for settled.
        release(self._layer, self._engine.state.rules, self._engine.state.points)
        return distances

    def shape(self, most_epochs: int | None) -> None:
        settings, order = self._engine.settings, self._rng.permutation(len(self._batch.x))
        held, kept = np.split(order, [novelty.rows_to_hold_back(len(order), settings.flag_rate)])
        budget = math.inf if most_epochs is None else math.ceil(most_epochs / 2)
        if settings.kind == "som":
            self._pace_map(len(kept), budget)
        self._epoch(kept)
        while settings.kind == "som" and (empty := settings.max_neurons - span(self._layer.book)):
            self._learn(kept[:empty], rehearsing=True)  # a map with more units than there are rows
        while self.epochs < budget and not self._is_shaped(len(kept)):
            self._epoch(kept)
        self._config["metric_held"] = len(held) > 0  # or the held rows' distances would go out of date
        self._fresh_distances = self._learn(held, rehearsing=False)

    def _pace_map(self, rows: int, budget: float) -> None:
        """Cool within the epochs allowed and, with one update an epoch, not in too few."""
        cooling = float(self._config["cooling"][0])
        if self._per_epoch:
            cooling = max(cooling, _ORDERED ** (1 / (_SHAPING_UPDATES * rows)))
        self._config["cooling"] = min(cooling, _ORDERED ** (1 / (budget * rows))) if budget < math.inf else cooling

    def _is_shaped(self, rows: int) -> bool:
        settings = self._engine.settings
        if settings.kind == "som":
            return bool(self._engine.state.rules.grid.status["heat"][0] <= _ORDERED)
        if settings.rule == "adaptive":
            return self.epochs >= _ADAPTIVE_SHAPING_EPOCHS
        if self._per_epoch:
            return self.epochs >= _SHAPING_UPDATES
        return self.epochs * rows >= _SHAPING_WINS * span(self._layer.book)

    def _weights(self) -> Floats:
        return self._layer.book.vectors[: span(self._layer.book)].copy()

    def settle(self, most_epochs: int | None) -> bool:
        settings, rows = self._engine.settings, np.arange(len(self._batch.x))
        constant = settings.learning_rate == settings.min_learning_rate and settings.rule != "adaptive"
        self._config["settling"] = self._config["metric_held"] = True
        least, least_at = math.inf, self.epochs
        for _ in itertools.count() if most_epochs is None else range(most_epochs - self.epochs):
            if not (constant or self._per_epoch):
                self._config["damping"] *= _DAMPING
            before = self._weights()
            error = self._epoch(rows).mean()
            gaps = self._weights()[: len(before)].astype(np.float64) - before
            move = (gaps**2 * self._layer.book.metric).sum(axis=1).mean()
            if move <= _SETTLED * error:
                return True
            if move < 0.99 * least:
                least, least_at = move, self.epochs
            elif self.epochs - least_at >= _PATIENCE:
                break
        return False

    def finish(self) -> float:
        """Count the hits of the data set, and start monitoring afresh. Return the mean error."""
        engine, neurons = self._engine, self._layer.neurons
        answers = map(engine.answer, self._chunks(np.arange(len(self._batch.x))))
        slots, distances = map(np.concatenate, zip(*[(out.slot, out.distance) for out in answers], strict=True))
        neurons["hits"] = np.bincount(slots, minlength=len(neurons))
        engine.state.rules.adaptive.mixer.weights[[FRESHNESS, RECENCY]] = 0  # a shuffled order taught them only noise
        engine.rebaseline()
        novelty.calibrate_on(
            engine.state.calibration, self._fresh_distances, engine.settings.flag_rate, engine.neuron_count()
        )
        if novelty.is_ready(engine.state.calibration):
            share = np.mean(self._fresh_distances > engine.state.calibration.status["suspect"][0])
            tails.count_on(engine.state, slots, distances, float(share))
        engine.mark_covered_candidates()
        return float(np.sqrt(distances).mean())
