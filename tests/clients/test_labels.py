"""A model's labels and their type, in process and over the wire."""

import numpy as np
import pytest

from voronoid import Model


@pytest.mark.parametrize(
    ("labels", "label_type"),
    [
        ([], None),
        (["b", "", "7"], "text"),
        ([0, -1, 2**63 - 1], "number"),
        ([f"{at:🐈>256}" for at in range(5000)], "text"),  # more than one message holds
    ],
)
def test_every_label_is_listed_in_order_though_one_neuron_cannot_have_them_all(client, labels, label_type):
    for model in (Model("kohonen", dim=1, max_neurons=1), client.create("m", "kohonen", dim=1, max_neurons=1)):
        model.learn(np.ones((len(labels) + 1, 1)), [*labels, None])
        assert (model.labels(), model.info().label_type) == (labels, label_type)
