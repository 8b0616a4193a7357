"""The sorts of value that a setting can take."""

from collections.abc import Callable, Mapping, Set
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from voronoid.columns import text_fault
from voronoid.errors import InvalidInput, quoted
from voronoid.limits import MAX_NEURONS, MAX_TEXT_LENGTH


class Allowed(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]

    def check(self, name: str, value: Any) -> Any:
        if not self.accepts(value):
            raise InvalidInput(f"{name} must be {self.description}, not {quoted(value)}")
        return self.convert(value)


def one_of(*options: str) -> Allowed:
    return Allowed(" or ".join(f'"{option}"' for option in options), lambda v: isinstance(v, str) and v in options, str)


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(low: int, high: int) -> Allowed:
    return Allowed(
        f"a whole number from {low:,} to {high:,}", lambda v: _is_number(v, Integral) and low <= v <= high, int
    )


def number(low: float, high: float) -> Allowed:
    return Allowed(f"a number from {low:,} to {high:,}", lambda v: _is_number(v, Real) and low <= v <= high, float)


def _is_sequence(value: Any) -> bool:
    ordered = hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping | Set)
    return ordered and getattr(value, "ndim", 1) == 1


def _is_grid(value: Any) -> bool:
    return _is_sequence(value) and len(value) == 2 and all(map(whole(1, MAX_NEURONS).accepts, value))


def _are_names(value: Any) -> bool:
    texts = _is_sequence(value) and all(isinstance(name, str) and not text_fault(name) for name in value)
    return texts and 0 < len(set(value)) == len(value)


FRACTION = Allowed("a number above 0 and below 1", lambda v: _is_number(v, Real) and 0 < v < 1, float)
FLAG = Allowed("true or false", lambda v: isinstance(v, bool | np.bool_), bool)
GRID = Allowed("two whole numbers above 0, rows and columns", _is_grid, lambda v: tuple(map(int, v)))
NAMES = Allowed(
    f"different texts of at most {MAX_TEXT_LENGTH} characters", _are_names, lambda v: tuple(map(str.__str__, v))
)
