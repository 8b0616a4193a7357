"""The plain float64 search that the fast one must agree with."""

import numpy as np

# Two orders of summation may round a float64 sum of a thousand squares this far apart.
ROUNDING = 1e-13


def as_points(x, cosine):
    points = np.asarray(x, np.float32).astype(np.float64)
    return points / np.sqrt(np.nansum(points**2, axis=-1, keepdims=True)) if cosine else points


def squared_distances(point, weights, feature_weights=1.0):
    """A missing component adds nothing."""
    return np.nansum((point - weights.astype(np.float64)) ** 2 * feature_weights, axis=1)


def assert_exact(answers, x, neurons, cosine):
    """Winner, runner-up and activation are those of a full search of `neurons`. Ties go to the lowest id."""
    place = {neuron_id: at for at, neuron_id in enumerate(neurons.ids.tolist())}
    for row, point in enumerate(as_points(x, cosine)):
        distances = squared_distances(point, neurons.weights, neurons.feature_weights)
        order = np.lexsort((neurons.ids, distances))
        chosen = [int(answers.winner[row]), int(answers.runner_up[row])]
        assert chosen[0] != chosen[1]
        assert chosen[len(order) :] == [-1] * (2 - len(order))
        for neuron_id, best in zip(chosen, order, strict=False):
            if place[neuron_id] != best:
                _assert_rounding_tie(distances, neurons, place[neuron_id], best, chosen, cosine, row)
        least = distances[order[0]]
        activation = 1 - least / 2 if cosine else 1 / (1 + np.sqrt(least))
        np.testing.assert_allclose(answers.activation[row], activation, rtol=1e-6, atol=1e-6 if cosine else 1e-44)


def _assert_rounding_tie(distances, neurons, given, best, chosen, cosine, row):
    message = f"row {row}: neuron {neurons.ids[given]} was chosen over {neurons.ids[best]}"
    # Normalising rounds the point itself, which moves a distance by that much however short it is.
    slack = ROUNDING * distances[best] + (1e-15 * np.sqrt(distances[best]) if cosine else 0)
    assert abs(distances[given] - distances[best]) <= slack, message
    # Copies of one vector tie under any rounding, so among them only the id may decide.
    copies = neurons.ids[(neurons.weights == neurons.weights[given]).all(axis=1)]
    assert set(copies[copies < neurons.ids[given]].tolist()) <= set(chosen[: chosen.index(neurons.ids[given])]), message
