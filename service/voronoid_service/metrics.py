"""The series at /metrics. `docs/metrics.md` explains them."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

import grpc
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from voronoid.results import Readings
from voronoid_service.access import Caller
from voronoid_service.gate import Gate
from voronoid_service.limits import Limits
from voronoid_service.registry import Registry

_LATENCY_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class _Series(NamedTuple):
    name: str
    help: str
    read: Callable[[Readings], float | None]  # None leaves the series out


class _LabelledSeries(NamedTuple):
    name: str
    help: str
    label: str
    read: Callable[[Readings], Iterable[tuple[object, float]]]


_SERIES = [
    _Series("vectors_total", "Vectors that were monitored.", lambda r: r.info.observed),
    _Series("learned_vectors_total", "Vectors that learn or feedback accepted.", lambda r: r.info.learned),
    _Series("novel_vectors_total", "Monitored vectors that were flagged as novel.", lambda r: r.info.flagged),
    _Series("flag_rate", "The share of ordinary traffic that is to be flagged.", lambda r: r.info.settings.flag_rate),
    _Series("judged_answers_total", "Answers that were compared with a label.", lambda r: r.info.judged),
    _Series("correct_answers_total", "Judged answers that were right.", lambda r: r.info.correct),
    _Series("recent_accuracy", "The share of recent judged answers that were right.", lambda r: r.info.recent_accuracy),
    _Series("mean_error", "The mean distance from recent vectors to their winners.", lambda r: r.info.mean_error),
    _Series(
        "largest_error", "The largest distance from a recent vector to its winner.", lambda r: r.info.largest_error
    ),
    _Series("pending_vectors", "Vectors that are kept for feedback.", lambda r: r.info.pending),
    _Series("neurons", "Neurons in the model.", lambda r: r.info.neurons),
    _Series("candidates", "Candidates that wait for review.", lambda r: r.info.candidates),
    _Series("frozen", "1 while learning is stopped.", lambda r: r.info.frozen),
    _Series(
        "drifting",
        "1 while traffic differs from the reference; absent until drift is ready.",
        lambda r: r.drift.drifting if r.drift.ready else None,  # a 0 would be read as "fine"
    ),
    _Series(
        "drift_jensen_shannon",
        "The Jensen-Shannon divergence of the mix of winners, 0 to 1.",
        lambda r: r.drift.jensen_shannon,
    ),
    _Series("drift_psi", "The population stability index of the mix of winners.", lambda r: r.drift.psi),
    _Series("drift_events_total", "Times that drift has begun.", lambda r: r.drift.events),
]
_LABELLED_SERIES = [
    _LabelledSeries("events_total", "Events of one kind.", "kind", lambda r: r.events.items()),
    _LabelledSeries(
        "ready",
        "1 once that part has seen enough traffic to judge.",
        "part",
        lambda r: [("novelty", r.info.novelty_ready), ("drift", r.drift.ready)],
    ),
    _LabelledSeries(
        "drift_score",
        "A drift signal as a multiple of its alarm threshold.",
        "signal",
        lambda r: r.drift.scores.items(),
    ),
]


class Exposition:
    """Writes a scrape in Prometheus's text format.

    prometheus_client writes the server's own series. The models' are written here: there is one for each neuron, and
    that library makes an object of each and escapes its labels afresh, under the GIL that learning needs too.
    """

    CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

    def __init__(self, totals: CollectorRegistry, registry: Registry) -> None:
        self._totals = totals
        self._registry = registry

    def text(self, caller: Caller) -> bytes:
        """Reads the live models, without waiting for them. A deleted model's series simply end."""
        served = [each for each in self._registry.all() if caller.may_use(each.name)]
        models = [(_model_label(each.name), each.model.readings()) for each in served]
        damaged = [_model_label(name) for name in sorted(self._registry.damaged.copy()) if caller.may_use(name)]
        totals = generate_latest(self._totals) if caller.models is None else b""  # they would tell of other models
        return b"".join([totals, "".join(_lines(models, damaged)).encode(), *_wins(models)])


def _model_label(name: str) -> str:
    return 'model="' + name.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n") + '"'


def _heading(name: str, text: str) -> str:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP voronoid_{name} {text}\n# TYPE voronoid_{name} {kind}\n"


def _lines(models: list[tuple[str, Readings]], damaged: list[str]) -> Iterator[str]:
    for series in _SERIES:
        yield _heading(series.name, series.help)
        for model, readings in models:
            if (value := series.read(readings)) is not None:
                yield f"voronoid_{series.name}{{{model}}} {float(value)}\n"
    for labelled in _LABELLED_SERIES:
        yield _heading(labelled.name, labelled.help)
        for model, readings in models:
            for key, value in labelled.read(readings):
                yield f'voronoid_{labelled.name}{{{model},{labelled.label}="{key}"}} {float(value)}\n'
    yield _heading("model_damaged", "1 for a stored model that cannot be read, and is not served.")
    for model in damaged:
        yield f"voronoid_model_damaged{{{model}}} 1\n"


def _wins(models: list[tuple[str, Readings]]) -> Iterator[bytes]:
    """These are nearly all the lines, so each model's are filled in by one call."""
    yield _heading("neuron_wins_total", "Monitored vectors won in a slot.").encode()
    for model, readings in models:
        start = f"voronoid_neuron_wins_total{{{model},".replace("%", "%%").encode()
        slots = len(readings.wins)
        yield start.join([b"", *_slot_endings(slots.bit_length())[:slots]]) % tuple(readings.wins.tolist())


@cache
def _slot_endings(bits: int) -> list[bytes]:
    return [b'slot="%d"} %%d\n' % slot for slot in range(2**bits)]


def export_limits(metrics: CollectorRegistry, limits: Limits, gate: Gate, registry: Registry) -> None:
    uses: list[tuple[str, str, Callable[[], float], int]] = [
        ("open_streams", "Streaming calls that are open.", lambda: gate.open_streams, limits.streams),
        ("models", "Models, damaged ones included.", lambda: registry.count, limits.models),
        ("queued_bytes", "Requests that wait for their turn.", lambda: gate.backlog.bytes, limits.queued),
        ("memory_bytes", "Resident memory.", registry.memory.resident, limits.memory),
    ]
    for name, text, read, limit in uses:
        Gauge(f"voronoid_{name}", text, registry=metrics).set_function(read)
        Gauge(f"voronoid_max_{name}", f"The limit on voronoid_{name}.", registry=metrics).set(limit)


class RequestMetrics:
    """Each message of a stream of vectors counts as one request."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self._requests = Counter(
            "voronoid_requests_total", "Requests, by status.", ["method", "code"], registry=registry
        )
        self._seconds = Histogram(
            "voronoid_request_duration_seconds",
            "Time to serve a successful request, including the wait for its model.",
            ["method"],
            buckets=_LATENCY_BUCKETS,
            registry=registry,
        )
        self._successes: dict[str, tuple[Counter, Histogram]] = {}

    def count(self, method: str, code: grpc.StatusCode) -> None:
        self._requests.labels(method, code.name).inc()

    def succeeded(self, method: str, seconds: float) -> None:
        if method not in self._successes:  # finding a series costs more than adding to it
            self._successes[method] = self._requests.labels(method, "OK"), self._seconds.labels(method)
        requests, latencies = self._successes[method]
        requests.inc()
        latencies.observe(seconds)
