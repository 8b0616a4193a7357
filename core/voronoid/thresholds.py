"""Works out from the reference how much each drift signal varies when nothing changes.

Variances are those of whole blocks, raised if neighbouring blocks resemble each other, so bursts and slow swings in
the reference count as ordinary. A threshold is what chance would rarely pass, and above what the reference reached.
"""

import itertools
from statistics import NormalDist

import numpy as np

from voronoid.kernels import signals
from voronoid.kernels.arrays import Doubles
from voronoid.kernels.drift import RUN, Watch, run_start
from voronoid.kernels.signals import FAR_ROWS, JUDGED, LEAST_JUDGED, MAIN, REMOTENESS, RESIDUALS, WINDOWS, WRONG

_CHANCE = 1e-5  # of a false alarm, for one signal in one window in one test
_CELL_CHANCE = 1e-3  # for a rise in one cell in the main window: a new kind of input, and a nominal figure
_MARGIN = 1.2  # over all but the highest figures in the reference
_HIGHEST = 0.03
_LEAST_WINDOWS = 6  # that the reference must hold, for a window other than the main one to be used
_COUNTS = slice(0, signals.COUNTS_END)
_KINDS_OF_COUNT = (0, FAR_ROWS, signals.ODD_ROWS, signals.ODD_REGIONS, signals.ODDEST_REGIONS, signals.COUNTS_END)


def kept_blocks(watch: Watch) -> int:
    period = int(watch.sizes["period"][0])
    runs, rest = divmod(int(watch.status["blocks"][0]), period)
    return runs * RUN + min(max(rest - run_start(runs, period), 0), RUN)


def set_thresholds(watch: Watch, dim: int) -> None:
    usual, total, cells = watch.usual, int(watch.status["blocks"][0]), int(watch.cells.status["count"][0])
    blocks = watch.kept[: kept_blocks(watch), : usual.mean.shape[1]].astype(np.float64)
    mean = watch.reference[: blocks.shape[1]] / total
    error_rate = (watch.reference[WRONG] + 0.5) / (watch.reference[JUDGED] + 1)
    deviations = blocks - mean
    deviations[:, WRONG] = blocks[:, WRONG] - error_rate * blocks[:, JUDGED]
    variance = (deviations**2).sum(axis=0) / (len(blocks) - 1)
    mean[_COUNTS] += 0.5 / total  # a cell that was empty is not impossible
    floored = _floored(watch, mean, variance, error_rate, dim)

    for window, size in enumerate(WINDOWS):
        inflation = _inflation(deviations, variance, size)
        spread = floored * inflation * (1 + size / total)
        dispersion = spread[_COUNTS] / mean[_COUNTS]
        usual.mean[window], usual.variance[window], usual.skew[window] = size * mean, size * spread, 0
        usual.skew[window, _COUNTS] = _skew(dispersion)
        per_row = floored[WRONG] * inflation[WRONG] / max(mean[JUDGED], 1e-9)
        usual.mean[window, [JUDGED, WRONG]] = watch.reference[JUDGED], error_rate
        usual.variance[window, WRONG] = per_row if watch.reference[JUDGED] >= 5 * LEAST_JUDGED else 0
        usual.skew[window, WRONG] = _skew(max(1.0, per_row / (error_rate * (1 - error_rate))))

        statistics = np.zeros((max(0, len(blocks) - size + 1), len(signals.NAMES)))
        signals.measure_all(
            usual,
            window,
            _window_sums(blocks, size).astype(np.float32),
            cells,
            bool(watch.status["intact"][0]),
            statistics,
        )
        watch.thresholds[window] = _thresholds(statistics, size * mean[:cells], dim, len(blocks), size)
        if window != MAIN and total < _LEAST_WINDOWS * size:
            watch.thresholds[window] = np.inf


def _floored(watch: Watch, mean: Doubles, variance: Doubles, error_rate: float, dim: int) -> Doubles:
    """A block's variances, where the reference is too short or too even to show how much a channel can vary."""
    rows, blocks, floored = int(watch.sizes["block"][0]), kept_blocks(watch), variance.copy()
    for counts in itertools.starmap(slice, itertools.pairwise(_KINDS_OF_COUNT)):
        pooled = max(1.0, variance[counts].sum() / mean[counts].sum())
        doubt = 1.5 * np.sqrt((2 + 1 / mean[counts]) / blocks)  # of one cell's own dispersion
        floored[counts] = np.maximum(pooled * mean[counts], variance[counts] / (1 + doubt))
    floored[REMOTENESS:RESIDUALS] = np.maximum(variance[REMOTENESS:RESIDUALS], rows * 1e-4)
    floored[WRONG] = max(variance[WRONG], mean[JUDGED] * error_rate * (1 - error_rate))
    clip = float(watch.status["clip"][0])
    floored[RESIDUALS:] = np.maximum(variance[RESIDUALS:], max(rows * clip**2 / 1000, clip**2 / 4))
    return floored


def _skew(dispersion: Doubles | float) -> Doubles | float:
    """A quarter suits a Poisson count. Bursts give a longer tail."""
    return dispersion / 4 + (dispersion - 1) / 2


def _window_sums(blocks: Doubles, size: int) -> Doubles:
    running = np.cumsum(np.r_[np.zeros_like(blocks[:1]), blocks], axis=0)
    return np.ascontiguousarray(running[size:] - running[:-size])


def _inflation(deviations: Doubles, variance: Doubles, size: int) -> Doubles:
    """By channel: how much more windows vary than independent blocks would make them, beyond chance."""
    inflation, blocks = np.ones(len(variance)), len(deviations)
    if blocks >= 2 * size:
        seen = (_window_sums(deviations, size) ** 2).mean(axis=0) / (1 - size / blocks)
        ratios = np.divide(seen, size * variance, out=inflation.copy(), where=variance > 0)
        doubt = np.sqrt(4 * size / (3 * blocks))
        inflation = np.maximum(inflation, ratios / (1 + 1.5 * doubt))
        for group in (_COUNTS, slice(RESIDUALS, None)):
            if len(live := ratios[group][variance[group] > 0]):
                inflation[group] = np.maximum(inflation[group], live.mean() / (1 + doubt / np.sqrt(len(live))))
    return inflation


def _thresholds(statistics: Doubles, expected: Doubles, dim: int, blocks: int, size: int) -> Doubles:
    def deviation(chance: float) -> float:
        """A quantile of Student's t, since the variances are estimates."""
        z = -NormalDist().inv_cdf(chance)
        return float(z * np.sqrt(np.expm1(z * z / blocks) / (z * z / blocks)))

    unseen = np.sqrt((blocks + size) / max(blocks - size, 1))  # the reference's windows had a part in their own mean
    freedom = max(1.0, (expected / (expected + 0.25)).sum())
    squares = statistics[:, signals.WINNERS] * unseen**2 if blocks >= 3 * size else np.zeros(1)
    mean = max(freedom, squares.mean())
    by_chance = (
        _gamma_quantile(mean, max(2 * mean**2 / freedom, squares.var() * (1 + np.sqrt(2 * size / blocks)))),
        -NormalDist().inv_cdf((_CELL_CHANCE if size == WINDOWS[MAIN] else _CHANCE) / (3 * len(expected))),
        deviation(_CHANCE / 2),
        deviation(_CHANCE / 2),
        deviation(_CHANCE / (2 * dim)),
        deviation(_CHANCE),
    )
    reached = np.quantile(statistics, 1 - _HIGHEST, axis=0) if len(statistics) else 0
    thresholds: Doubles = np.maximum(by_chance, _MARGIN * reached)
    return thresholds


def _gamma_quantile(mean: float, variance: float) -> float:
    """By the Wilson-Hilferty approximation."""
    spread = variance / (9 * mean**2)
    return mean * float(max(1.0, 1 - spread - NormalDist().inv_cdf(_CHANCE) * spread**0.5)) ** 3
