"""`Model.learn` with monitoring on, beside scikit-learn's `MiniBatchKMeans.partial_fit`, on one core each."""

from collections.abc import Callable

from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.harness import BATCH_ROWS, Batch, make_batches, print_header, print_row, race, rate
from voronoid import Model

SHAPES = [(64, 16), (100, 37), (256, 64), (128, 128), (300, 200), (1000, 20), (64, 384), (1024, 384)]
MODELS = [(kind, metric) for kind in ("kohonen", "lvq") for metric in ("euclidean", "cosine")]
BATCHES = 32  # one round is enough to finish the drift baseline, so every timed row is fully monitored


def voronoid_runner(kind: str, metric: str, neurons: int, batches: list[Batch]) -> Callable[[], None]:
    model = Model(kind, dim=batches[0][0].shape[1], neurons=neurons, metric=metric)

    def run() -> None:
        for x, labels in batches:
            answers = model.learn(x, labels=labels if kind == "lvq" else None)
            assert len(answers.label) == len(x)  # labels are decoded on first use, which belongs in the time
        assert model.drift().ready

    return run


def peer_runner(neurons: int, batches: list[Batch]) -> Callable[[], None]:
    peer = MiniBatchKMeans(n_clusters=neurons, random_state=0)

    def run() -> None:
        for x, _ in batches:
            peer.partial_fit(x)

    return run


def main() -> None:
    blas = ", ".join(sorted({pool["architecture"] for pool in threadpool_info() if "architecture" in pool}))
    title = f"Model.learn in vectors a second, and as a multiple of partial_fit (BLAS kernels: {blas}). Target: 2x."
    print_header(title, "neurons x dim", "partial_fit", *(f"{kind}, {metric}" for kind, metric in MODELS))
    with threadpool_limits(1):
        for neurons, dim in SHAPES:
            batches = make_batches(dim, BATCHES)
            runners = [voronoid_runner(kind, metric, neurons, batches) for kind, metric in MODELS]
            peer, *ours = race([peer_runner(neurons, batches), *runners], BATCHES * BATCH_ROWS)
            print_row(f"{neurons:,} x {dim}", rate(peer), *(f"{rate(own)} ({own / peer:.1f}x)" for own in ours))


if __name__ == "__main__":
    main()
