"""Checks a caller's vectors, and rounds them to float32."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voronoid.errors import InvalidInput, quoted
from voronoid.frames import frame_values, is_frame

_FLOAT32 = np.dtype(np.float32)
_CHECKED_AT_ONCE = 2**20  # components; bounds the temporaries of a large batch


def as_vectors(
    values: Any, dim: int | None, name: str = "x", features: Sequence[str] | None = None
) -> NDArray[np.float32]:
    """Return read-only, contiguous float32 rows, without a copy where possible. One vector counts as one row.

    A frame's columns are matched with `features`.
    """
    if is_frame(values):
        values = frame_values(values, features, name)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidInput(_name_ragged_row(values, dim, name)) from None
    if array.ndim == 1:
        array = array[None] if array.size else array.reshape(0, dim or 1)
    if array.ndim != 2:
        raise InvalidInput(f"{name} must be rows of numbers, not {type(values).__name__} of shape {array.shape}")
    if dim is not None and array.shape[1] != dim:
        raise InvalidInput(f"{name}: row 0 has width {array.shape[1]}, but the model's dim is {dim}")
    if array.dtype != _FLOAT32:
        array = _rounded(array, name)
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(values), np.float32("nan"), array)
    if not ((flags := array.flags).c_contiguous and flags.aligned):
        array = array.copy()
    rows = array.view()
    rows.setflags(write=False)
    return rows


def as_weights(values: Any, dim: int, cosine: bool, features: Sequence[str] | None = None) -> NDArray[np.float32]:
    """One neuron's weights, as a row."""
    vector = as_vectors(values, dim, "weights", features)
    if len(vector) != 1:
        raise InvalidInput(f"weights must be one vector, not {len(vector)}")
    check_rows(vector, cosine, name="weights", features=features)
    return vector


def _rounded(array: NDArray[Any], name: str) -> NDArray[np.float32]:
    if array.dtype.kind not in "fiubO":
        raise InvalidInput(f"{name} must hold real numbers, not {array.dtype}")
    try:
        with np.errstate(over="ignore"):  # the infinity is reported with its row
            return array.astype(np.float32, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must hold real numbers: {error}") from None


def _name_ragged_row(rows: Any, dim: int | None, name: str) -> str:
    for number, row in enumerate(rows):
        if not hasattr(row, "__len__"):
            return f"{name}: row {number} is {quoted(row)}, not a vector"
        dim = len(row) if dim is None else dim
        if len(row) != dim:
            return f"{name}: row {number} has width {len(row)}, but the model's dim is {dim}"
    return f"{name} must be rows of numbers, with nothing nested deeper"


def check_rows(
    x: NDArray[np.float32],
    cosine: bool,
    allow_missing: bool = False,
    name: str = "x",
    features: Sequence[str] | None = None,
) -> None:
    """Raise for the first row that is not finite or, under the cosine metric, has no direction."""
    step = _CHECKED_AT_ONCE // x.shape[1]
    for start in range(0, len(x), step):
        rows = x[start : start + step]
        finite = np.isfinite(rows)
        if finite.all() and (not cosine or rows.any(axis=1).all()):
            continue
        telling = finite & (rows != 0) if cosine else finite
        usable = (~np.isinf(rows) if allow_missing else finite).all(axis=1) & telling.any(axis=1)
        if not usable.all():
            raise unusable_row(x, start + int(usable.argmin()), allow_missing, name, features)


def unusable_row(
    x: NDArray[np.float32], row: int, allow_missing: bool, name: str = "x", features: Sequence[str] | None = None
) -> InvalidInput:
    columns = np.flatnonzero(np.isinf(x[row]) if allow_missing else ~np.isfinite(x[row]))
    if len(columns):
        column = int(columns[0])
        cause = "NaN" if np.isnan(x[row, column]) else "infinity, or a number too large for float32,"
        feature = f" ({quoted(features[column])})" if features else ""
        return InvalidInput(f"{name}: row {row} has {cause} in column {column}{feature}")
    if np.isnan(x[row]).all():
        return InvalidInput(f"{name}: row {row} has no values; every one is missing")
    return InvalidInput(f"{name}: row {row} is a zero vector, which has no direction under the cosine metric")
