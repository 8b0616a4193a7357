"""Run as a program: compiles the kernels, puts them to work, and prints what came of it as JSON."""

import hashlib
import json
import sys

import numpy as np
from numba.core import event


def compile_as_for_neon():
    """Take the tile and the portable multiplication that ARM gets. This must come before any kernel is imported."""
    from voronoid.kernels import cpu

    cpu.TARGET = cpu.choose_target("aarch64-unknown-linux-gnu", "+neon")
    cpu.TILE_ROWS, cpu.PANEL = cpu.TARGET.rows, cpu.TARGET.panel


def digests():
    """Of all answers and the whole state: for every variant, and for shapes that end in the middle of a tile."""
    from tests.core.snapshots import answer_bits, reloaded, snapshot
    from tests.core.story import LABELS, X, new_model, play
    from tests.core.variants import VARIANTS, name_of
    from voronoid import Model

    def digest(model, *answers):
        return hashlib.sha256(repr((snapshot(model), answer_bits(*answers))).encode()).hexdigest()

    found = {}
    for variant in VARIANTS:
        model, answers, *_ = play(new_model(*variant), cuts=[1000, 1001])
        model = reloaded(model)
        found[name_of(variant)] = digest(model, *answers)
        model.fit(X[:300], LABELS[:300], epochs=3, per_epoch=variant[0] != "lvq")
        found[f"{name_of(variant)}, fitted"] = digest(model, model.classify(X[:300]))
    rng = np.random.default_rng(0)
    for neurons, dim in ((1, 1), (37, 33), (1001, 3), (150, 1100)):
        for metric in ("euclidean", "cosine"):
            model = Model("kohonen", weights=rng.normal(3, 1, (neurons, dim)), metric=metric)
            answers = model.learn(rng.normal(3, 1, (101, dim)), rng.integers(3, size=101).astype(np.int8))
            found[f"{neurons} x {dim} {metric}"] = digest(model, answers)
    return found


def main():
    if "--neon" in sys.argv:
        compile_as_for_neon()
    from voronoid.kernels import cpu
    from voronoid.warm_up import warm_up

    with event.install_recorder("numba:compile") as early:
        warm_up()
    with event.install_recorder("numba:compile") as late:
        found = digests()
    report = {
        "source": cpu.__file__,
        "instruction": cpu.TARGET.pair_instruction,
        "compiled in warm-up": bool(early.buffer),
        "compiled later": sorted({repr(record.data["dispatcher"]) for _, record in late.buffer}),
        "digests": found,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main()
