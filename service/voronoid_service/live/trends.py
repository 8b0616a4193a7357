"""Each model's last quarter of an hour, so that a page does not open on empty charts."""

import asyncio
import time
import weakref
from array import array
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid import Model, ModelInfo
from voronoid_service.registry import Registry

KEPT = 900
_SECONDS = 1.0
_RATE_ENTRIES = 5
_SHARE_VECTORS = 1000
_WIDTH = 7  # of a row in `Trend.note`

Doubles = NDArray[np.float64]


class Curves(NamedTuple):
    """live.proto explains them."""

    times: Doubles
    observed_rate: Doubles
    learned_rate: Doubles
    accuracy: Doubles
    flagged: Doubles


class Trend:
    def __init__(self, info: ModelInfo, now: float) -> None:
        self._rows = array("d")
        self._last = info, now

    def note(self, info: ModelInfo, now: float, replaced: bool = False) -> None:
        """The counts of a model that has been replaced or rolled back do not follow from those before."""
        (before, then), self._last = self._last, (info, now)
        if now <= then:  # the clock was put back
            del self._rows[:]
            return
        if replaced:
            before = info
        observed, learned = info.observed - before.observed, info.learned - before.learned
        screened = observed if info.novelty_ready else np.nan
        accuracy = np.nan if info.recent_accuracy is None else info.recent_accuracy
        self._rows.extend((now, now - then, observed, learned, screened, info.flagged - before.flagged, accuracy))
        del self._rows[: -KEPT * _WIDTH]

    def _columns(self, entries: int) -> Doubles:
        return np.array(self._rows[-entries * _WIDTH :]).reshape(-1, _WIDTH).T

    def observed_rate(self, entries: int) -> Doubles:
        _, seconds, observed, *_ = self._columns(entries + _RATE_ENTRIES)
        return _rate(observed, seconds)[-entries:]

    def curves(self) -> Curves:
        times, seconds, observed, learned, screened, flagged, accuracy = self._columns(KEPT)
        return Curves(times, _rate(observed, seconds), _rate(learned, seconds), accuracy, _share(flagged, screened))


def _totals(counts: Doubles) -> Doubles:
    return np.concatenate(([0], np.nancumsum(counts)))


def _ratio(top: Doubles, bottom: Doubles, starts: NDArray[np.intp]) -> Doubles:
    """Of two running totals, from each entry's start to the entry itself."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return (top[1:] - top[starts]) / (bottom[1:] - bottom[starts])


def _rate(counts: Doubles, seconds: Doubles) -> Doubles:
    return _ratio(_totals(counts), _totals(seconds), np.maximum(np.arange(len(counts)) + 1 - _RATE_ENTRIES, 0))


def _share(flagged: Doubles, screened: Doubles) -> Doubles:
    unready, totals = np.isnan(screened), _totals(screened)
    starts = np.maximum(np.searchsorted(totals, totals[1:] - _SHARE_VECTORS, "right") - 1, 0)
    return np.where(unready, np.nan, _ratio(_totals(np.where(unready, 0, flagged)), totals, starts))


class Trends:
    """Notes every model's counts each second, for as long as the event loop runs. That takes no model's turn."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._trends: dict[object, tuple[Trend, weakref.ref[Model]]] = {}
        self._note_all()

    def of(self, key: object) -> Trend | None:
        """By `Served.key`. None in a model's first second."""
        return self._trends[key][0] if key in self._trends else None

    def _note_all(self) -> None:
        asyncio.get_running_loop().call_later(_SECONDS, self._note_all)
        now, earlier, self._trends = time.time(), self._trends, {}
        for served in self._registry.all():
            model = served.model
            info = served.info if served.idle else model.info()  # asking every model would hold up the loop
            if served.key in earlier:
                trend, noted = earlier[served.key]
                trend.note(info, now, replaced=noted() is not model)
            else:
                trend = Trend(info, now)
            self._trends[served.key] = trend, weakref.ref(model)
