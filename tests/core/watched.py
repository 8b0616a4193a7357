"""A model that knows its ordinary traffic, for the tests of the monitors."""

from tests.core.traffic import Blobs
from voronoid import Model

NAMES = ["a", "b", "c", "d"]


def watched(kind="kohonen", rows=10_000, dim=8, **settings):
    """One labelled neuron on each class, after `rows` of ordinary traffic. Returns the traffic's source too."""
    blobs = Blobs(dim=dim)
    model = Model(kind, weights=blobs.centres, weight_labels=NAMES, **settings)
    model.classify(blobs.rows(rows))
    return model, blobs
