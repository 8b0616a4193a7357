"""Every variant of a model that the conformance suite holds to the promises. A new rule or kind is added here."""

from tests.core.traffic import Blobs

DIM = 7
_weights, _classes = Blobs(dim=DIM).labelled(12)
_CODEBOOK = {"weights": _weights, "weight_labels": [f"class {number}" for number in _classes]}

VARIANTS = [
    ("kohonen", {}),
    ("kohonen", {"rule": "subtractive", "neurons": 12, "scale": "none", "learning_rate": 0.05}),
    ("kohonen", {"rule": "subtractive", "neurons": 12, "metric": "cosine"}),
    ("kohonen", {"rule": "subtractive", "weights": _weights, "scale": "standard"}),
    ("kohonen", {"rule": "additive", "neurons": 12}),
    ("lvq", {}),
    ("lvq", {"rule": "lvq1", "learn_novel": True}),
    ("lvq", {"rule": "lvq1", "metric": "cosine", **_CODEBOOK}),
    ("lvq", {"rule": "olvq1", "neurons": 12}),
    ("lvq", {"rule": "olvq1", "metric": "cosine"}),
    ("lvq", {"rule": "olvq1", **_CODEBOOK}),
]


def name_of(variant):
    kind, settings = variant
    shown = (name if name in _CODEBOOK else f"{name}={value}" for name, value in settings.items())
    return " ".join([kind, *shown])
