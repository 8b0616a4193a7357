"""Builds the arrays of a new model from its settings."""

import numpy as np

from voronoid.candidates import new_groups
from voronoid.drift import new_watch
from voronoid.events import new_journal
from voronoid.kernels import adaptive, deferral, grid, layer, upkeep
from voronoid.kernels.arrays import Doubles, Records, aligned_zeros, one_record
from voronoid.kernels.codebook import MAX_BLOCK, NONE, new_codebook, new_metric
from voronoid.kernels.cpu import LANES
from voronoid.kernels.loop import COUNTS, State
from voronoid.kernels.missing import Gaps
from voronoid.kernels.mixer import new_mixer
from voronoid.kernels.neighbours import NEIGHBOURS, new_neighbours
from voronoid.kernels.profiles import PROFILE, Profiles
from voronoid.kernels.rules import Rules
from voronoid.kernels.scaler import new_scaler
from voronoid.kernels.scorecard import OUTCOMES, TALLY
from voronoid.kernels.ticket import CHOICES
from voronoid.limits import MAX_LABELS, MAX_PROFILED_WEIGHTS
from voronoid.novelty import new_calibration
from voronoid.settings import Settings

_RULES = {
    None: layer.MAP,
    "subtractive": layer.SUBTRACTIVE,
    "additive": layer.ADDITIVE,
    "lvq1": layer.LVQ1,
    "olvq1": layer.OLVQ1,
    "lvq2.1": layer.LVQ21,
    "lvq3": layer.LVQ3,
    "glvq": layer.GLVQ,
    "adaptive": layer.ADAPTIVE,
}
_DEPTHS: dict[str | None, int] = {"adaptive": NEIGHBOURS, "glvq": 0}
_LONGEST_REFRESH_GAP = 4096


def new_state(settings: Settings) -> State:
    metric, counts = new_metric(settings.dim), one_record(COUNTS)
    return State(
        layer=_new_layer(settings, metric, counts),
        rules=_new_rules(settings, len(metric)),
        scaler=new_scaler(len(metric)),
        calibration=new_calibration(settings.flag_rate),
        groups=new_groups(settings, metric),
        watch=new_watch(settings),
        wins=np.zeros(settings.max_neurons, np.int64),
        counts=counts,
        verdicts=np.zeros(3, TALLY),
        outcomes=np.zeros((OUTCOMES, 2), np.int32),
        errors=np.zeros(3, TALLY),
        points=aligned_zeros((MAX_BLOCK, len(metric)), np.float64),
    )


def _seeds_per_label(settings: Settings) -> int:
    if settings.start == "weights" and settings.rule == "adaptive":
        return 1
    # A class of measurements needs several neurons to trace its shape, unless the rule grows them. A class of
    # embeddings is close to a ball.
    return 4 if settings.cosine or settings.rule == "adaptive" else 32


def _refresh_gap(settings: Settings) -> int:
    """Relevances change faster than variances. A refresh costs in proportion to dim, which this keeps level."""
    return min(max(32, settings.dim), _LONGEST_REFRESH_GAP) if settings.learn_relevance else _LONGEST_REFRESH_GAP


def _new_config(settings: Settings) -> Records:
    window = settings.window or 0
    return one_record(
        layer.CONFIG,
        rule=_RULES[settings.rule],
        supervised=settings.kind == "lvq",
        from_stream=settings.start != "weights",
        cosine=settings.cosine,
        standardise=settings.scale == "standard",
        allow_missing=settings.allow_missing,
        learn_novel=settings.learn_novel,
        learn_relevance=bool(settings.learn_relevance),
        upkeep=bool(settings.upkeep),
        auto_growth=settings.growth == "auto",
        starting_neurons=settings.neurons or 0,
        max_neurons=settings.max_neurons,
        seeds_per_label=_seeds_per_label(settings),
        refresh_gap=_refresh_gap(settings),
        update_every=settings.update_every or 1,
        rate=settings.learning_rate,
        least_rate=settings.min_learning_rate,
        window_ratio=(1 - window) / (1 + window),
        epsilon=settings.epsilon or 0,
        cooling=0.5 ** (1 / (settings.half_life or 1)),
        damping=1,
    )


def _new_layer(settings: Settings, metric: Doubles, counts: Records) -> layer.Layer:
    neurons, steps = np.zeros(settings.max_neurons, layer.NEURON), settings.max_neurons + LANES
    neurons["label"] = NONE
    return layer.Layer(
        book=new_codebook(settings.max_neurons, settings.dim, metric, settings.cosine, _DEPTHS.get(settings.rule, 2)),
        neurons=neurons,
        population=np.zeros(MAX_LABELS, np.int32),
        seeds_owed=np.zeros(MAX_LABELS, np.uint8),
        plan=layer.Plan(np.zeros(steps, np.int64), np.zeros(steps)),
        journal=new_journal(counts),
        config=_new_config(settings),
        status=one_record(layer.STATUS),
    )


def _new_grid(settings: Settings) -> grid.Grid:
    rows, columns = settings.grid or (0, 0)
    shape = one_record(
        grid.SHAPE,
        rows=rows,
        columns=columns,
        hexagonal=settings.topology == "hexagonal",
        toroidal=bool(settings.toroidal),
        bubble=settings.neighbourhood == "bubble",
        radius=settings.radius or 0,
        least_radius=settings.min_radius or 0,
        tabled_radius=-1,
    )
    status = one_record(grid.STATUS, heat=1, unarranged=settings.kind == "som" and settings.start != "weights")
    return grid.new_grid(shape, status)


def _new_adaptive(settings: Settings, width: int) -> adaptive.Adaptive:
    labels = min(settings.max_neurons, MAX_LABELS, MAX_PROFILED_WEIGHTS // settings.dim) * (settings.rule == "adaptive")
    profiles = Profiles(
        records=np.zeros(labels, PROFILE),
        mean=aligned_zeros((labels, width), np.float64),
        variance=aligned_zeros((labels, width), np.float64),
        slopes=aligned_zeros((labels, width), np.float32),
        standard=aligned_zeros((width,), np.float32),
        odds=np.zeros(CHOICES + 1),
    )
    recent = np.full(adaptive.RECENT, NONE, np.int64)
    return adaptive.Adaptive(new_neighbours(), recent, new_mixer(), profiles, one_record(adaptive.STATUS))


def _new_rules(settings: Settings, width: int) -> Rules:
    deferring = 0 if settings.kind == "lvq" else settings.max_neurons  # untouched, these cost no memory
    sums, shares = aligned_zeros((deferring, width), np.float64), np.zeros(settings.max_neurons)
    has_placeholders = settings.allow_missing and not settings.cosine and settings.start in ("samples", "pca")
    return Rules(
        grid=_new_grid(settings),
        deferral=deferral.Deferral(sums, shares, one_record(deferral.STATUS)),
        upkeep=upkeep.Upkeep(aligned_zeros((2, width), np.float64), one_record(upkeep.STATUS)),
        adaptive=_new_adaptive(settings, width),
        gaps=Gaps(aligned_zeros((1, width), np.float64), np.full(settings.dim, has_placeholders)),
    )
