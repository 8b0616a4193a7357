"""Both clients match the columns of pandas and Polars frames by name."""

import io

import pandas as pd
import polars as pl
import pytest

from tests.service.support import assert_same_answers, clusters, file_of, state_of
from voronoid import InvalidInput, Model

NAMES = ["heat", "flow", "load"]


def shuffled(kind, x):
    return kind({"note": ["text"] * len(x), "load": x[:, 2], "heat": x[:, 0], "flow": x[:, 1]})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_every_verb_takes_columns_in_any_order(connect, server, kind):
    x, labels = clusters(9000, dim=3)
    frame, local = shuffled(kind, x), Model("kohonen", feature_names=NAMES)
    with connect(server.address) as client:
        model = client.create("m", "kohonen", feature_names=NAMES)
        assert_same_answers([model.learn(frame, kind({"y": labels})["y"])], local.learn(x, labels))
        assert_same_answers([model.classify(frame[:1])], local.classify(x[:1]))
        assert_same_answers(list(model.stream([frame[:5], frame[5:9]], learn=True)), local.learn(x[:9]))
        assert model.evaluate(frame[:50], labels[:50]) == local.evaluate(x[:50], labels[:50])
        assert model.add_neuron(frame[:1]) == local.add_neuron(x[0])
        assert state_of(model) == state_of(local)
        with pytest.raises(InvalidInput, match=r"no column for the features \['flow'\]"):
            model.classify(frame[["heat", "load"]])


def test_columns_are_matched_with_the_model_that_has_the_name_now(client):
    model = client.create("m", "kohonen", feature_names=["a", "b"])
    successor = Model("kohonen", weights=[[1, 9], [9, 1]], feature_names=["b", "a"])
    client.upload("m", io.BytesIO(file_of(successor)), replace=True)
    assert model.classify(pd.DataFrame({"a": [9], "b": [1]})).winner.tolist() == [0]


def test_a_model_without_names_does_not_guess(client):
    with pytest.raises(InvalidInput, match="feature_names"):
        client.create("m", "kohonen", dim=2).learn(pd.DataFrame({"a": [9], "b": [1]}))
