"""`Model.learn` with monitoring on, beside scikit-learn's `MiniBatchKMeans.partial_fit`, on one core each."""

from collections.abc import Callable

from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_info

from benchmarks.harness import BATCH_ROWS, Batch, make_batches, print_header, print_row, race, rate
from benchmarks.rules import RULES, sized, title
from voronoid import Model

SHAPES = [(64, 16), (100, 37), (256, 64), (128, 128), (300, 200), (1000, 20), (64, 384), (1024, 384)]
METRICS = ("euclidean", "cosine")
BATCHES = 32  # one round is enough to finish the drift baseline, so every timed row is fully monitored


def voronoid_runner(rule: str, metric: str, neurons: int, batches: list[Batch]) -> Callable[[], None]:
    model = Model(RULES[rule], metric=metric, **sized(rule, neurons, batches[0][0].shape[1]))

    def run() -> None:
        for x, labels in batches:
            answers = model.learn(x, labels=labels if RULES[rule] == "lvq" else None)
            assert len(answers.label) == len(x)  # labels are decoded on first use, which belongs in the time
        assert model.drift().ready
        assert model.info().neurons == neurons

    return run


def peer_runner(neurons: int, batches: list[Batch]) -> Callable[[], None]:
    peer = MiniBatchKMeans(n_clusters=neurons, random_state=0)

    def run() -> None:
        for x, _ in batches:
            peer.partial_fit(x)

    return run


def main() -> None:
    blas = ", ".join(sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool}))
    heading = f"`Model.learn` in vectors a second, and as a multiple of `partial_fit` (BLAS: {blas}). Target: 2x."
    print_header(heading, "neurons x dim", "kind, rule", "partial_fit", *METRICS)
    for neurons, dim in SHAPES:
        batches = make_batches(dim, BATCHES)
        runners = {
            (rule, metric): voronoid_runner(rule, metric, neurons, batches) for rule in RULES for metric in METRICS
        }
        peer, *ours = race([peer_runner(neurons, batches), *runners.values()], BATCHES * BATCH_ROWS)
        cells = {key: f"{rate(own)} ({own / peer:.1f}x)" for key, own in zip(runners, ours, strict=True)}
        for rule in RULES:
            print_row(f"{neurons:,} x {dim}", title(rule), rate(peer), *(cells[rule, metric] for metric in METRICS))
