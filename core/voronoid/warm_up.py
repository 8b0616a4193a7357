"""Gets the kernels ready ahead of their first real use."""

import numpy as np

from voronoid.model import Model


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, so that no later call waits for that."""
    labels = np.arange(20)
    model = Model("lvq", weights=labels[:, None], weight_labels=labels, baseline_size=20)
    model.rebaseline()
    model.learn(labels[:, None], labels)
    model.fit(labels[:, None], labels, epochs=1, progress=False)
