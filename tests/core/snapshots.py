"""What a user can see of a model, as plain values that are equal only if every bit is."""

import io
from dataclasses import asdict

import numpy as np

from voronoid import Model

ANSWER_FIELDS = ("winner", "runner_up", "activation", "novelty", "novel", "label", "confidence")


def bits(array):
    return array.tolist() if array.dtype == object else (array.dtype.str, array.shape, array.tobytes())


def answer_bits(*parts):
    """Of the answers to one or more calls, laid end to end."""
    return {name: bits(np.concatenate([getattr(part, name) for part in parts])) for name in ANSWER_FIELDS}


def saved(model):
    file = io.BytesIO()
    model.save(file)
    return file.getvalue()


def saved_arrays(model):
    with np.load(io.BytesIO(saved(model)), allow_pickle=False) as archive:
        return dict(archive)


def load_arrays(arrays, write=np.savez):
    file = io.BytesIO()
    write(file, **arrays)
    return Model.load(file)


def reloaded(model):
    return Model.load(io.BytesIO(saved(model)))


def snapshot(model):
    """Every report, and every array of the model file."""
    neurons = model.neurons()
    return {
        "info": model.info(),
        "ids": bits(neurons.ids),
        "weights": bits(neurons.weights),
        "neuron labels": bits(neurons.labels),
        "feature weights": bits(neurons.feature_weights),
        "hits": bits(neurons.hits),
        "relevances": bits(neurons.relevances),
        "wins": bits(model.readings().wins),
        "candidates": [asdict(candidate) | {"centre": bits(candidate.centre)} for candidate in model.candidates()],
        "drift": model.drift(),
        "events": model.events(limit=1000),
        **{f"file: {name}": bits(array) for name, array in saved_arrays(model).items()},
    }


def differences(first, second):
    """The keys at which two snapshots differ. pytest would take minutes to print the values."""
    return sorted(key for key in first.keys() | second.keys() if first.get(key) != second.get(key))
