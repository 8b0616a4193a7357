"""Gets the kernels ready ahead of their first real use."""

import subprocess
import sys

import numpy as np

from voronoid.kernels.edits import remove
from voronoid.kernels.jit import awaits_caching
from voronoid.model import Model


def warm_up() -> None:
    """Compile every kernel, or load it from the cache, so that no later call waits for that."""
    x = np.arange(30)[:, None]
    model = Model("lvq", weights=x[:2], weight_labels=[0, 1], baseline_size=20)
    model.fit(x[:2], [0, 1], epochs=1, progress=False)
    model.learn(x % 2, x[:, 0] % 2)
    model.classify(x + 100)
    model.rebaseline()
    model.relabel_neuron(0, 1)
    model.remove_neuron(0)


def warm_up_apart() -> None:
    """Like `warm_up`, but another process fills the cache. The compiler would leave 250 MB behind in this one."""
    if awaits_caching(remove):  # the last to be compiled
        subprocess.run([sys.executable, "-P", "-m", __name__], stdin=subprocess.DEVNULL, capture_output=True)
    warm_up()


if __name__ == "__main__":
    warm_up()
