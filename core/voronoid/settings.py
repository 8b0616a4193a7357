"""Every setting, declared once: its meaning, its range and its default."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voronoid.errors import InvalidInput, quoted
from voronoid.labels import LabelColumn, as_labels
from voronoid.limits import MAX_DIM, MAX_NEURONS, MAX_WEIGHTS
from voronoid.vectors import as_vectors, check_rows

_RULES = {"kohonen": ("subtractive", "additive"), "lvq": ("olvq1", "lvq1")}  # the default comes first
_RATES = {
    "subtractive": (0.3, 0.01),
    "additive": (0.3, 0.01),
    "lvq1": (0.1, 0.01),
    "olvq1": (0.3, 0.05),
}  # start, floor


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]


def _one_of(*options: str) -> Allowed:
    return Allowed(" or ".join(f'"{option}"' for option in options), lambda v: isinstance(v, str) and v in options, str)


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _whole(low: int, high: int) -> Allowed:
    return Allowed(
        f"a whole number from {low:,} to {high:,}", lambda v: _is_number(v, Integral) and low <= v <= high, int
    )


_RATE = Allowed("a number above 0 and below 1", lambda v: _is_number(v, Real) and 0 < v < 1, float)
_SHARE = Allowed("a number from 0.0001 to 0.5", lambda v: _is_number(v, Real) and 0.0001 <= v <= 0.5, float)
_FLAG = Allowed("true or false", lambda v: isinstance(v, bool | np.bool_), bool)


def _setting(allowed: Allowed) -> Any:
    return field(metadata={"allowed": allowed})


@dataclass(frozen=True)
class Settings:
    """A model's settings, with the defaults filled in. `docs/library.md` explains each one."""

    kind: str = _setting(_one_of(*_RULES))
    dim: int = _setting(_whole(1, MAX_DIM))
    metric: str = _setting(_one_of("euclidean", "cosine"))
    scale: str = _setting(_one_of("standard", "none"))
    rule: str = _setting(_one_of(*(rule for rules in _RULES.values() for rule in rules)))
    neurons: int | None = _setting(_whole(1, MAX_NEURONS))
    max_neurons: int = _setting(_whole(1, MAX_NEURONS))
    learning_rate: float = _setting(_RATE)
    min_learning_rate: float = _setting(_RATE)
    flag_rate: float = _setting(_SHARE)
    learn_novel: bool = _setting(_FLAG)
    baseline_size: int = _setting(_whole(20, 10_000_000))
    drift_window: int = _setting(_whole(10, 1_000_000))
    seed: int = _setting(_whole(0, 2**63 - 1))

    @property
    def cosine(self) -> bool:
        return self.metric == "cosine"


ALLOWED: dict[str, Allowed] = {setting.name: setting.metadata["allowed"] for setting in fields(Settings)}


class Start(NamedTuple):
    """A given codebook."""

    weights: NDArray[np.float32]
    labels: LabelColumn | None


def resolve(kind: str, keywords: dict[str, Any]) -> tuple[Settings, Start | None]:
    """Check the arguments of `Model`, and fill in the defaults. A keyword set to None counts as not given."""
    given = {
        name: _checked(name, value) for name, value in keywords.items() if name not in ("weights", "weight_labels")
    }
    given = {name: value for name, value in given.items() if value is not None}
    given["kind"] = _checked("kind", "" if kind is None else kind)
    start = _read_start(given, keywords.get("weights"), keywords.get("weight_labels"))
    _require("dim" in given, "give dim, the width of a vector, or weights to start from")
    _fill_geometry(given, start)
    _fill_sizes(given)
    _fill_rates(given)
    _fill_monitoring(given)
    settings = Settings(**given)
    if start:
        check_rows(start.weights, settings.cosine, "weights")
    return settings, start


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InvalidInput(message)


def _checked(name: str, value: Any) -> Any:
    if name not in ALLOWED:
        known = [*(other for other in ALLOWED if other != "kind"), "weights", "weight_labels"]
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(known)}"
        raise InvalidInput(f"unknown setting {quoted(name)}; {hint}")
    if value is None:
        return None
    allowed = ALLOWED[name]
    _require(allowed.accepts(value), f"{name} must be {allowed.description}, not {quoted(value)}")
    return allowed.convert(value)


def _read_start(given: dict[str, Any], weights: Any, weight_labels: Any) -> Start | None:
    if weights is None:
        _require(weight_labels is None, "weight_labels needs weights")
        return None
    vectors = as_vectors(weights, given.get("dim"), "weights")
    count, dim = vectors.shape
    _require(count > 0, "weights has no rows")
    _require(given.get("neurons", count) == count, f"neurons is {given.get('neurons')}, but weights has {count} rows")
    _require(weight_labels is not None or given["kind"] != "lvq", "an lvq model needs weight_labels with its weights")
    given.update(dim=_checked("dim", dim), neurons=_checked("neurons", count))
    return Start(vectors, as_labels(weight_labels, count, "weight_labels"))


def _fill_geometry(given: dict[str, Any], start: Start | None) -> None:
    kind, rules = given["kind"], _RULES[given["kind"]]
    rule = given.setdefault("rule", rules[0])
    _require(rule in rules, f'rule "{rule}" does not apply to a {kind} model; use {_one_of(*rules).description}')
    cosine = given.setdefault("metric", "cosine" if rule == "additive" else "euclidean") == "cosine"
    _require(cosine or rule != "additive", 'rule "additive" needs metric "cosine"')
    scale = given.setdefault("scale", "none" if cosine or start else "standard")
    _require(not cosine or scale == "none", 'scale "standard" applies only to metric "euclidean"')


def _fill_sizes(given: dict[str, Any]) -> None:
    most = given.setdefault("max_neurons", max(1024, given.get("neurons", 0)))
    neurons = given.setdefault("neurons", min(64, most) if given["kind"] == "kohonen" else None)
    _require((neurons or 0) <= most, f"max_neurons is {most}, fewer than the {neurons} neurons to start with")
    weights = most * given["dim"]
    _require(weights <= MAX_WEIGHTS, f"max_neurons * dim is {weights:,}; the limit is {MAX_WEIGHTS:,}")


def _fill_rates(given: dict[str, Any]) -> None:
    first, floor = _RATES[given["rule"]]
    if "learning_rate" in given:  # alone, it gives the textbook rule: constant, or for OLVQ1 with next to no floor
        floor = given["learning_rate"] / 1000 if given["rule"] == "olvq1" else given["learning_rate"]
    rate = given.setdefault("learning_rate", max(first, given.get("min_learning_rate", 0)))
    least = given.setdefault("min_learning_rate", floor)
    _require(least <= rate, f"min_learning_rate is {least}, above the learning_rate of {rate}")


def _fill_monitoring(given: dict[str, Any]) -> None:
    for name, default in (("flag_rate", 0.01), ("learn_novel", False), ("seed", 0)):
        given.setdefault(name, default)
    window = given.setdefault("drift_window", min(500, max(10, given.get("baseline_size", 2000) // 4)))
    baseline = given.setdefault("baseline_size", max(20_000, 4 * window))
    _require(window <= baseline, f"drift_window is {window}, longer than the baseline_size of {baseline}")
