"""Starts that do not simply copy rows of the stream."""

import numpy as np

from voronoid.kernels.arrays import Floats
from voronoid.kernels.codebook import NONE
from voronoid.kernels.layer import PLACED, Layer
from voronoid.maps import positions
from voronoid.settings import Settings
from voronoid.vectors import as_vectors

_MOST_PCA_ROWS = 2048


def random_unit_vectors(settings: Settings) -> Floats:
    vectors = np.random.default_rng(settings.seed).standard_normal((settings.neurons or 0, settings.dim))
    return as_vectors(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), settings.dim)


def arrange_map(layer: Layer, settings: Settings) -> None:
    """Lay a map of samples out on the plane of their two principal components, with their spread along each."""
    weights, scale = layer.book.vectors[: settings.neurons, : settings.dim], np.sqrt(layer.book.metric[: settings.dim])
    samples = weights[:_MOST_PCA_ROWS].astype(np.float64)
    mean = samples.mean(axis=0)
    _, sizes, axes = np.linalg.svd((samples - mean) * scale, full_matrices=False)
    # An axis has no sign of its own, so its largest component decides.
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(axis=1, keepdims=True), axis=1))
    spreads = sizes[:2, None] / np.sqrt(len(samples)) * axes[:2] / scale

    places = positions(settings)
    places -= places.mean(axis=0)
    places = places[:, np.argsort(-places.std(axis=0), kind="stable")]  # the longer side takes the first component
    places /= np.maximum(places.std(axis=0), 1e-9)
    arranged = mean + places[:, : len(spreads)] @ spreads
    if settings.cosine:
        lengths = np.linalg.norm(arranged, axis=1, keepdims=True)
        arranged = np.divide(arranged, lengths, out=weights.astype(np.float64), where=lengths > 0)
    free = layer.neurons["origin"] != PLACED  # what a user has put in stays
    weights[free] = arranged[free].clip(-np.finfo(np.float32).max, np.finfo(np.float32).max)

    layer.book.status["indexed"] = layer.population[:] = 0
    for name, blank in (("label", NONE), ("tallied", NONE), ("tallies", 0), ("hits", 0), ("judged", 0)):
        layer.neurons[name][free] = blank
    labels = layer.neurons["label"]
    np.add.at(layer.population, labels[labels != NONE], 1)
