"""Turns the confidence of an answer into a probability for every class, which other libraries expect."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAD = 1e-6  # over an even share, so that the likeliest class is always the answer


def class_probabilities(answered: ArrayLike, confidence: NDArray[np.float32], classes: int) -> NDArray[np.float64]:
    """The answered class, given by its column, gets the confidence. The others share the rest evenly."""
    own = np.minimum(np.fmax(confidence.astype(np.float64), 1 / classes + _LEAD), 1)[:, None]
    return np.where(np.arange(classes) == np.asarray(answered)[:, None], own, (1 - own) / max(1, classes - 1))
