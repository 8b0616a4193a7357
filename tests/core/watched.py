"""Models that know their ordinary traffic, for the tests of the monitors. Each comes with the traffic's source."""

import numpy as np

from tests.core.traffic import NAMES, Blobs
from voronoid import Model

FAR = np.full(8, 40.0)
_SMALL = {"kohonen": {"neurons": 16}, "som": {"grid": (4, 4)}, "lvq": {}}
KINDS = list(_SMALL)


def watched(kind="kohonen", rows=10_000, dim=8, **settings):
    """One labelled neuron on each class, after `rows` of ordinary traffic."""
    blobs = Blobs(dim=dim)
    model = Model(kind, weights=blobs.centres, weight_labels=NAMES, **settings)
    model.classify(blobs.rows(rows))
    return model, blobs


def trained(kind, rows=5000, **settings):
    """A small model that has started from the stream and learned `rows` labelled rows."""
    model, blobs = Model(kind, dim=8, **_SMALL[kind], **settings), Blobs()
    model.learn(*blobs.named(rows))
    return model, blobs
