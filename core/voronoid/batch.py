"""Turns a caller's vectors and labels into a batch for the kernels, at kernel speed."""

from typing import Any

import numpy as np

from voronoid.columns import check_count
from voronoid.kernels.arrays import Floats
from voronoid.kernels.codebook import NONE
from voronoid.kernels.distinct import number_rows
from voronoid.kernels.points import Batch, measure_rows
from voronoid.labels import LabelBook, LabelColumn, as_labels
from voronoid.limits import MAX_LABELS
from voronoid.settings import Settings
from voronoid.vectors import unusable_row


def make_batch(x: Floats, settings: Settings, labels: Any, book: LabelBook, name: str = "labels") -> Batch:
    """Check the rows, then the labels. New labels enter the book, so nothing may be refused after this."""
    factors = np.empty(len(x))
    bad_row = measure_rows(x, settings.cosine, settings.allow_missing, factors)
    if bad_row != NONE:
        raise unusable_row(x, bad_row, settings.allow_missing, features=settings.feature_names)
    if labels is not None and (column := as_labels(_numbered(labels, len(x), name), len(x), name)) is not None:
        return Batch(x, factors, book.encode(column, name))
    codes = np.empty(len(x), np.int32)
    codes.fill(NONE)  # np.full takes three times as long
    return Batch(x, factors, codes)


def _numbered(labels: Any, rows: int, name: str) -> Any:
    """Code an array of text or whole numbers without making a Python object of each row. Leave other labels be."""
    if type(labels) is not np.ndarray or labels.dtype.kind not in "iuU" or rows == 0:
        return labels
    check_count(labels, rows, name)
    wide = np.ascontiguousarray(labels if labels.itemsize >= 4 else labels.astype(np.int32))
    words = wide.view(np.uint32).reshape(rows, -1)
    words.setflags(write=False)
    most = min(rows, MAX_LABELS)
    table = np.empty(2 << (most - 1).bit_length(), np.int32)
    codes, firsts = np.empty(rows, np.int32), np.empty(most, np.int32)
    count = number_rows(words, table, codes, firsts)
    return labels if count == NONE else LabelColumn.of(labels[firsts[:count]].tolist(), codes)
