"""The life of a drift baseline: the model settles, neurons are frozen, a reference is recorded, thresholds are set."""

import sys
from collections.abc import Callable

import numpy as np

from voronoid.freezing import freeze
from voronoid.kernels import signals
from voronoid.kernels.arrays import Doubles, aligned_zeros, one_record
from voronoid.kernels.cells import new_cells
from voronoid.kernels.drift import RECORDING, RING, RUN, SETTLING, SIZES, STATUS, WATCHING, Watch, first_score
from voronoid.kernels.layer import Layer
from voronoid.settings import Settings
from voronoid.thresholds import set_thresholds

_MOST_SAMPLES = 1024
_MOST_SAMPLED_VALUES = 2**19
_MOST_RUNS = 20


def _block_rows(settings: Settings) -> int:
    return settings.drift_window // signals.WINDOWS[signals.MAIN]


def _wanted_samples(settings: Settings) -> int:
    return min(_MOST_SAMPLES, _MOST_SAMPLED_VALUES // settings.dim, max(settings.baseline_size // 10, 4))


def reference_blocks(settings: Settings) -> int:
    """The rest of `baseline_size` comes first, as samples for the frame."""
    return (settings.baseline_size - _wanted_samples(settings)) // _block_rows(settings)


def _sample_rows(settings: Settings) -> int:
    return settings.baseline_size - reference_blocks(settings) * _block_rows(settings)


def new_watch(settings: Settings) -> Watch:
    cells, blocks = new_cells(settings.dim), reference_blocks(settings)
    width, windows, names = len(cells.centre), len(signals.WINDOWS), len(signals.NAMES)
    tested = signals.RESIDUALS + width
    watch = Watch(
        cells=cells,
        samples=aligned_zeros((_wanted_samples(settings), width), np.float64),
        block=aligned_zeros((tested + width,), np.float32),
        ring=aligned_zeros((RING, tested + width), np.float32),
        reference=np.zeros(tested + width),
        kept=np.zeros((min(blocks, _MOST_RUNS * RUN), tested + width), np.float32),
        usual=signals.Usual(*aligned_zeros((3, windows, tested), np.float32)),
        thresholds=np.ones((windows, names)),
        scores=np.zeros(names),
        sums=aligned_zeros((tested,), np.float32),
        statistics=np.zeros(names),
        sizes=one_record(SIZES, block=_block_rows(settings), period=max(RUN, -(-blocks // _MOST_RUNS))),
        status=one_record(STATUS),
    )
    restart(watch, settings, settled=False)
    return watch


def restart(watch: Watch, settings: Settings, settled: bool) -> None:
    wait = _sample_rows(settings) + (0 if settled else settings.baseline_size // 4)
    watch.status[:] = one_record(STATUS, phase=SETTLING, left=wait, events=watch.status["events"][0])
    watch.block[:] = watch.reference[:] = watch.cells.status["count"] = 0


def rows_until_review(watch: Watch) -> int:
    return sys.maxsize if watch.status["phase"][0] == WATCHING else int(watch.status["left"][0])


def review(watch: Watch, layer: Layer, settings: Settings, distances_of: Callable[[Doubles], Doubles]) -> None:
    """End the phase. It changes last, since `readings` looks on from other threads."""
    if watch.status["phase"][0] == SETTLING:
        freeze(watch, layer, settings.dim, settings.seed, distances_of(watch.samples[:, : settings.dim]))
        watch.status["left"], watch.status["phase"] = reference_blocks(settings) * _block_rows(settings), RECORDING
    else:
        set_thresholds(watch, settings.dim)
        first_score(watch)
        watch.status["phase"] = WATCHING
