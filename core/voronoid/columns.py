"""Checks on the values that come with vectors, one a row: ids, and what they share with labels."""

import math
from collections.abc import Mapping, Set
from numbers import Integral
from typing import Any, cast

import numpy as np

from voronoid.errors import InvalidInput, quoted
from voronoid.limits import MAX_TEXT_LENGTH

_TOO_MANY_DIGITS = 10**MAX_TEXT_LENGTH


def is_whole(kind: type) -> bool:
    return kind is not bool and issubclass(kind, Integral)


def check_count(values: Any, rows: int, name: str) -> None:
    if type(values) is np.ndarray and values.shape == (rows,):
        return
    ordered = hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping | Set)
    if not ordered or len(getattr(values, "shape", [rows])) != 1:
        shape = f" of shape {values.shape}" if hasattr(values, "shape") else ""
        raise InvalidInput(f"{name} must be a flat sequence with one entry a row, not {type(values).__name__}{shape}")
    if len(values) != rows:
        raise InvalidInput(f"{name} has {len(values)} entries for {rows} rows")


def as_list(values: Any) -> list[Any]:
    """The missing values of a pandas or Polars column become None."""
    if isinstance(values, np.ndarray):
        return cast(list[Any], values.tolist())
    # pandas has several marks for a missing value, and none in an index of several levels.
    if hasattr(values, "isna") and getattr(values, "nlevels", 1) == 1:
        objects = np.array(values.astype(object))
        objects[np.asarray(values.isna())] = None
        return _with_whole_numbers(objects.tolist())
    return _with_whole_numbers(values.to_list()) if hasattr(values, "to_list") else list(values)


def _with_whole_numbers(values: list[Any]) -> list[Any]:
    """One gap turns a pandas column of whole numbers into floats. Turn those back that cannot have been rounded."""
    if float not in set(map(type, values)):
        return values
    return [_exact(value) if type(value) is float else value for value in values]


def _exact(value: float) -> float | None:
    return None if math.isnan(value) else int(value) if value.is_integer() and abs(value) < 2**53 else value


def text_fault(text: str) -> str | None:
    """Why a label or id cannot be kept, if it cannot."""
    if len(text) > MAX_TEXT_LENGTH:
        return f"is {len(text):,} characters long; the limit is {MAX_TEXT_LENGTH}"
    return None if _is_unicode(text) else "is not valid Unicode"


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _as_id(value: Any, row: int) -> str:
    if isinstance(value, str):
        return str.__str__(value)  # str() would give the name of an enum member, not its text
    if not is_whole(type(value)):
        raise InvalidInput(f"ids: row {row} is {quoted(value)}; an id is text or a whole number")
    if abs(int(value)) >= _TOO_MANY_DIGITS:
        raise InvalidInput(f"ids: row {row} has more than {MAX_TEXT_LENGTH} digits")
    return str(int(value))


def as_ids(ids: Any, rows: int) -> list[str] | None:
    """Ids are text. Whole numbers are taken as their decimal digits."""
    if ids is None:
        return None
    check_count(ids, rows, "ids")
    values = as_list(ids)
    kinds = set(map(type, values))
    if kinds == {int} and min(values) > -_TOO_MANY_DIGITS and max(values) < _TOO_MANY_DIGITS:
        values = list(map(str, values))
    elif not kinds <= {str}:
        values = [_as_id(value, row) for row, value in enumerate(values)]
    if max(map(len, values), default=0) > MAX_TEXT_LENGTH or not _is_unicode("".join(values)):
        row, fault = next((row, fault) for row, fault in enumerate(map(text_fault, values)) if fault)
        raise InvalidInput(f"ids: row {row} {fault}")
    return values
