"""Every variant of a model that the conformance suite holds to the promises. A new rule or kind is added here."""

from tests.core.traffic import Blobs

DIM = 7
_weights, _classes = Blobs(dim=DIM).labelled(12)
_CODEBOOK = {"weights": _weights, "weight_labels": [f"class {number}" for number in _classes]}
_MAP = {"grid": (4, 3)}
_COOL_COSINE = {"metric": "cosine", "half_life": 200}  # a hot map forgets classes during the story's run of one

VARIANTS = [
    ("kohonen", {}),
    ("kohonen", {"neurons": 12, "scale": "none", "learning_rate": 0.05, "upkeep": False}),
    ("kohonen", {"neurons": 12, "metric": "cosine", "start": "random"}),
    ("kohonen", {"neurons": 12, "max_neurons": 12, "update_every": 7, "allow_missing": True}),
    ("kohonen", {"weights": _weights, "scale": "standard"}),
    ("kohonen", {"rule": "additive", "neurons": 12, "update_every": 10, "max_pending": 70}),
    ("som", {"grid": (5, 6)}),
    ("som", {"grid": (6, 5), "topology": "hexagonal", "toroidal": True, "start": "samples", **_COOL_COSINE}),
    ("som", {**_MAP, "topology": "hexagonal", "neighbourhood": "bubble", "min_radius": 0.5, "allow_missing": True}),
    ("som", {**_MAP, "toroidal": True, "update_every": 9, "max_pending": 70, **_CODEBOOK}),
    ("lvq", {}),
    ("lvq", {"metric": "cosine", "allow_missing": True}),
    ("lvq", {"allow_missing": True, "max_pending": 70}),
    ("lvq", {"max_neurons": 12}),
    ("lvq", _CODEBOOK),
    ("lvq", {"rule": "lvq1", "learn_novel": True, "scale": "none"}),
    ("lvq", {"rule": "lvq1", "metric": "cosine", **_CODEBOOK}),
    ("lvq", {"rule": "olvq1", "neurons": 12, "max_neurons": 12}),
    ("lvq", {"rule": "lvq2.1", "max_pending": 70}),
    ("lvq", {"rule": "lvq3", **_CODEBOOK}),
    ("lvq", {"rule": "glvq", "allow_missing": True}),
    ("lvq", {"rule": "glvq", "metric": "cosine"}),
    ("kohonen", {"growth": "auto", "neurons": 12, "max_neurons": 14, "update_every": 3}),
    ("som", {"growth": "auto", "grid": (5, 6)}),
    ("lvq", {"growth": "auto", "metric": "cosine", "max_pending": 70}),
]


def name_of(variant):
    kind, settings = variant
    shown = (name if name in _CODEBOOK else f"{name}={value}" for name, value in settings.items())
    return " ".join([kind, *shown])
