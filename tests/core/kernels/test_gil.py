from concurrent.futures import ThreadPoolExecutor

import numpy as np

from voronoid import Model


def test_another_thread_runs_and_reads_the_counts_in_the_middle_of_a_batch():
    rng = np.random.default_rng(0)
    model = Model("kohonen", weights=rng.normal(size=(1024, 32)))
    x = rng.normal(size=(50_000, 32)).astype(np.float32)
    seen = set()
    with ThreadPoolExecutor(1) as pool:
        for _ in range(100):  # a busy machine may not schedule this thread during any one batch
            # Unobserved, a batch is one call of a kernel. Were the GIL held, the count would jump by whole batches.
            batch = pool.submit(model.learn, x, observe=False)
            while not batch.done():
                seen |= {model.info().learned % len(x), model.readings().info.learned % len(x)}
            batch.result()
            if seen - {0}:
                break
    assert seen - {0}
