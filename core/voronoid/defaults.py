"""Checks the arguments of `Model` against each other, and fills in the defaults."""

import difflib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.allowed import one_of
from voronoid.errors import InvalidInput, quoted
from voronoid.frames import column_names, is_frame
from voronoid.labels import LabelColumn, as_labels
from voronoid.limits import MAX_DEFERRED_WEIGHTS, MAX_WEIGHTS
from voronoid.settings import ALLOWED, RULES, SCOPES, Settings
from voronoid.vectors import as_vectors, check_rows

Given = dict[str, Any]

_PLAIN_DEFAULTS = {
    "allow_missing": False,
    "update_every": 1,
    "topology": "rectangular",
    "toroidal": False,
    "neighbourhood": "gaussian",
    "window": 0.3,
    "epsilon": 0.1,
    "max_pending": 100_000,
    "max_pending_bytes": 64 * 2**20,
    "flag_rate": 0.01,
    "growth": "review",
    "learn_novel": False,
    "seed": 0,
}
_STARTS = {"kohonen": ("samples", "random"), "som": ("pca", "samples"), "lvq": ("samples",)}  # the default comes first
_RATES = {  # start, floor
    "subtractive": (0.3, 0.01),
    "additive": (0.3, 0.01),
    "som": (0.5, 0.03),
    "adaptive": (0.3, 0.3),
    "lvq1": (0.1, 0.01),
    "olvq1": (0.3, 0.05),
    "lvq2.1": (0.1, 0.01),
    "lvq3": (0.1, 0.01),
    "glvq": (0.3, 0.05),
}
_LEAST_RADIUS = {"gaussian": 0.75, "bubble": 1.0}


class Codebook(NamedTuple):
    """A given codebook."""

    weights: NDArray[np.float32]
    labels: LabelColumn | None


def resolve(kind: str, keywords: dict[str, Any]) -> tuple[Settings, Codebook | None]:
    """A keyword set to None counts as not given."""
    settings = {name: value for name, value in keywords.items() if name not in ("weights", "weight_labels")}
    given = _checked(settings | {"kind": kind})
    codebook = _read_codebook(given, keywords.get("weights"), keywords.get("weight_labels"))
    resolved = _complete(given)
    if codebook:
        check_rows(codebook.weights, resolved.cosine, name="weights")
    return resolved, codebook


def stored_settings(values: dict[str, Any]) -> Settings:
    return _complete(_checked(values))


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InvalidInput(message)


def _checked(values: dict[str, Any]) -> Given:
    for name in values:
        if name not in ALLOWED:
            known = [*(other for other in ALLOWED if other != "kind"), "weights", "weight_labels"]
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(known)}"
            raise InvalidInput(f"unknown setting {quoted(name)}; {hint}")
    given = {name: ALLOWED[name].check(name, v) for name, v in values.items() if v is not None or name == "kind"}
    if "feature_names" in given:
        count = len(given["feature_names"])
        dim = given.setdefault("dim", ALLOWED["dim"].check("the number of feature_names", count))
        _require(dim == count, f"dim is {dim}, but feature_names has {count} entries")
    return given


def _read_codebook(given: Given, weights: Any, weight_labels: Any) -> Codebook | None:
    if weights is None:
        _require(weight_labels is None, "weight_labels needs weights")
        _require(given.get("start") != "weights", 'start "weights" needs weights')
        return None
    _require(given.setdefault("start", "weights") == "weights", f'start "{given["start"]}" has no use for weights')
    if is_frame(weights) and (names := column_names(weights, "weights")):
        given.setdefault("feature_names", ALLOWED["feature_names"].check("the names of the columns of weights", names))
    vectors = as_vectors(weights, given.get("dim"), "weights", given.get("feature_names"))
    count, dim = vectors.shape
    _require(count > 0, "weights has no rows")
    _require(given.get("neurons", count) == count, f"neurons is {given.get('neurons')}, but weights has {count} rows")
    _require(weight_labels is not None or given["kind"] != "lvq", "an lvq model needs weight_labels with its weights")
    given.update(dim=ALLOWED["dim"].check("dim", dim), neurons=ALLOWED["neurons"].check("neurons", count))
    return Codebook(vectors, as_labels(weight_labels, count, "weight_labels"))


def _applies(name: str, given: Given) -> bool:
    return name not in SCOPES or given.get(SCOPES[name].setting) in SCOPES[name].values


def _complete(given: Given) -> Settings:
    _require("dim" in given, "give dim, the width of a vector, or weights to start from")
    _fill_method(given)
    for name, default in _PLAIN_DEFAULTS.items():
        if _applies(name, given):
            given.setdefault(name, default)
    _fill_geometry(given)
    if given["kind"] == "som":
        _fill_map(given)
    _fill_sizes(given)
    _fill_rates(given)
    _fill_monitoring(given)
    return Settings(**given)


def _fill_method(given: Given) -> None:
    kind = given["kind"]
    if rules := RULES[kind]:
        rule = given.setdefault("rule", rules[0])
        _require(rule in rules, f'rule "{rule}" does not apply to a {kind} model; use {one_of(*rules).description}')
    for name, scope in SCOPES.items():
        if name in given and not _applies(name, given):
            own = f'rule "{given["rule"]}"' if scope.setting == "rule" and kind == "lvq" else f"a {kind} model"
            wanted = f"{scope.setting} {one_of(*scope.values).description}"
            raise InvalidInput(f"{name} does not apply to {own}, only to {wanted}")
    starts = _STARTS[kind]
    start = given.setdefault("start", starts[0])
    fault = f'start "{start}" does not apply to a {kind} model; use {one_of(*starts).description}'
    _require(start in (*starts, "weights"), fault)
    if kind == "kohonen":
        given.setdefault("upkeep", start != "weights")


def _fill_geometry(given: Given) -> None:
    additive = given.get("rule") == "additive"
    cosine = given.setdefault("metric", "cosine" if additive else "euclidean") == "cosine"
    _require(cosine or not additive, 'rule "additive" needs metric "cosine"')
    scale = given.setdefault("scale", "none" if cosine or given["start"] == "weights" else "standard")
    _require(not cosine or scale == "none", 'scale "standard" applies only to metric "euclidean"')
    if given.get("rule") == "adaptive":
        relevance = given.setdefault("learn_relevance", scale == "standard")
        _require(not (cosine and relevance), 'learn_relevance applies only to metric "euclidean"')


def _fill_map(given: Given) -> None:
    _require("grid" in given or "neurons" not in given, "give the map's shape as grid=(rows, columns)")
    rows, columns = given.setdefault("grid", (10, 10))
    units = ALLOWED["neurons"].check("the number of units in the grid", rows * columns)
    for name in ("neurons", "max_neurons"):
        count = given.setdefault(name, units)
        _require(count == units, f"a grid of {rows} x {columns} has {units} neurons, not {count}")
    wraps_hexagons = given["toroidal"] and given["topology"] == "hexagonal"
    _require(not wraps_hexagons or rows % 2 == 0, f"a toroidal hexagonal grid needs an even number of rows, not {rows}")
    given.setdefault("half_life", max(20 * units, 200))
    floor: Any = given.setdefault("min_radius", given.get("radius", _LEAST_RADIUS[given["neighbourhood"]]))
    # The less order a map starts with, the wider it must begin. A bubble reaches less far than a Gaussian.
    share = {"samples": 0.4, "pca": 0.25, "weights": 0}[given["start"]] * (
        2 if given["neighbourhood"] == "bubble" else 1
    )
    radius = given.setdefault("radius", max(share * max(rows, columns), floor))
    _require(floor <= radius, f"min_radius is {floor}, above the radius of {radius}")


def _fill_sizes(given: Given) -> None:
    most: Any = given.setdefault("max_neurons", max(1024, given.get("neurons", 0)))
    neurons = given.setdefault("neurons", min(64, most) if given["kind"] == "kohonen" else None)
    _require((neurons or 0) <= most, f"max_neurons is {most}, fewer than the {neurons} neurons to start with")
    weights = most * given["dim"]
    limit, where = (
        (MAX_DEFERRED_WEIGHTS, " with update_every") if given.get("update_every", 1) > 1 else (MAX_WEIGHTS, "")
    )
    _require(weights <= limit, f"max_neurons * dim is {weights:,}; the limit{where} is {limit:,}")


def _fill_rates(given: Given) -> None:
    method = given.get("rule", "som")
    first, floor = _RATES[method]
    if method == "adaptive" and given["metric"] == "cosine":  # with many features, most of a step is noise
        first = floor = first / 2
    if method == "som" and given["start"] == "weights":  # the map is in order already
        first = floor
    if "learning_rate" in given:  # alone, it gives the textbook rule: constant, or for OLVQ1 with next to no floor
        floor = given["learning_rate"] / 1000 if method == "olvq1" else given["learning_rate"]
    rate = given.setdefault("learning_rate", max(first, given.get("min_learning_rate", 0)))
    least = given.setdefault("min_learning_rate", floor)
    _require(least <= rate, f"min_learning_rate is {least}, above the learning_rate of {rate}")


def _fill_monitoring(given: Given) -> None:
    window: Any = given.setdefault("drift_window", min(500, max(10, given.get("baseline_size", 2000) // 4)))
    baseline = given.setdefault("baseline_size", max(20_000, 4 * window))
    _require(window <= baseline, f"drift_window is {window}, longer than the baseline_size of {baseline}")
