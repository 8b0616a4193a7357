"""Reads pandas and Polars frames by the names of their columns. Neither library is imported."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.columns import as_list, is_whole
from voronoid.errors import InvalidInput, quoted


def is_frame(values: Any) -> bool:
    """Whether the components have names. One row of a pandas frame is a Series, and has them as its index."""
    kind = type(values)
    return kind is not np.ndarray and hasattr(kind, "__array__") and (_is_pandas(values) or hasattr(kind, "columns"))


def _is_pandas(frame: Any) -> bool:
    return hasattr(type(frame), "iloc")


def _headings(frame: Any, name: str) -> list[Any]:
    if _is_pandas(frame):
        return list(frame.axes[-1].tolist())
    if not hasattr(frame, "to_series"):
        raise InvalidInput(f"{name} must be an array, or a pandas or Polars frame, not {type(frame).__name__}")
    return list(frame.columns)


def _are_positions(headings: list[Any]) -> bool:
    """pandas numbers the columns of a frame that was given no names."""
    return all(map(is_whole, set(map(type, headings)))) and sorted(headings) == list(range(len(headings)))


def column_names(frame: Any, name: str = "x") -> list[str] | None:
    headings = _headings(frame, name)
    return None if _are_positions(headings) else list(map(str, headings))


def frame_values(frame: Any, features: Sequence[str] | None, name: str) -> NDArray[Any]:
    """The features' columns in their order, with NaN for a missing value."""
    headings = _headings(frame, name)
    names = list(map(str, headings))
    if _are_positions(headings) and not (features and set(features) <= set(names)):
        features = list(map(str, range(len(names))))
    elif features is None:
        raise InvalidInput(
            f"{name} has named columns, but there are no feature_names to match them with. Create the model with "
            f"feature_names=list({name}.columns), or pass {name}.to_numpy() to take the columns by position"
        )
    places = _places(names, features, name)
    return _pandas_values(frame, places, name) if _is_pandas(frame) else _polars_values(frame[:, places], name)


def _places(names: list[str], features: Sequence[str], name: str) -> list[int]:
    counts = Counter(names)
    if missing := [feature for feature in features if feature not in counts]:
        raise InvalidInput(f"{name} has no column for the features {quoted(missing)}; its columns are {quoted(names)}")
    if repeated := [feature for feature in features if counts[feature] > 1]:
        raise InvalidInput(f"{name} has {counts[repeated[0]]} columns named {quoted(repeated[0])}")
    place_of = {column: place for place, column in enumerate(names)}
    return [place_of[feature] for feature in features]


def _not_numbers(column: Any, held: str, name: str) -> InvalidInput:
    return InvalidInput(f"{name}: column {quoted(column)} holds {held}, not real numbers")


def _pandas_values(frame: Any, places: list[int], name: str) -> NDArray[Any]:
    frame = (frame.to_frame().T if frame.ndim == 1 else frame).iloc[:, places]
    odd = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub"]
    for place in odd:
        column = frame.iloc[:, place]
        if column.dtype.name == "category" or column.dtype.kind != "O":
            raise _not_numbers(column.name, str(column.dtype), name)
        # NumPy would read "007" as 7.
        for row, value in enumerate(as_list(column)):
            if not isinstance(value, Real | Decimal | np.bool_ | None):
                raise _not_numbers(column.name, f"{quoted(value)} in row {row}", name)
    if odd:
        return np.asarray(frame.to_numpy(object, na_value=np.nan))
    with np.errstate(over="ignore"):  # the infinity is reported with its row
        return np.asarray(frame.to_numpy(np.float32, na_value=np.nan))


def _polars_values(frame: Any, name: str) -> NDArray[Any]:
    odd = {column: dtype for column, dtype in frame.schema.items() if not dtype.is_float()}
    for column, dtype in odd.items():
        if not (dtype.is_numeric() or dtype.to_python() in (bool, type(None))):
            raise _not_numbers(column, str(dtype), name)
    # Left to itself, Polars finds one type for all columns, which may be an object or drop the fractions.
    return np.asarray(frame.with_columns(frame[column].cast(float) for column in odd).to_numpy())
