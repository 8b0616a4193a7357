"""Parquet, JSON Lines and .npy, as their own libraries write them."""

import datetime
import gzip
import json
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.clients.cli.support import contents, read, read_in_pieces, refusal, write
from voronoid import InvalidInput

X = [[1.5, 7], [-2.25, 3], [4, 9]]
FRAME = pd.DataFrame(X, columns=["a", "b"], index=[9, 4, 6]).assign(note="x", label=["NA", "007", None])


def save(name):
    if name.endswith("parquet"):
        FRAME.astype({"label": "category", "b": "int8"}).to_parquet(name)
    elif name.endswith("jsonl"):
        FRAME.to_json(name, orient="records", lines=True)
    else:
        np.save(
            name,
            np.array(
                [(*row, label) for row, label in zip(X, ["NA", "007", ""], strict=True)],
                [("a", ">f4"), ("b", "i2"), ("label", "U3")],
            ),
        )
    return Path(name).read_bytes()


FILES = pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl", "rows.npy"])


@FILES
def test_named_columns_plain_and_gzipped(name):
    for data in (read(save(name), name), read(gzip.compress(save(name)), f"{name}.gz")):
        assert contents(data) == (X, ["NA", "007", None])
        assert data.feature_names == ["a", "b"]


@FILES
def test_a_damaged_file_is_read_or_refused_by_name(name):
    whole, rng, refused = save(name), random.Random(0), 0
    for _ in range(120):
        at = rng.randrange(len(whole))
        try:
            read(whole[:at] + bytes([rng.randrange(256)]) + whole[at + 1 : rng.choice([None, None, at + 9])], name)
        except InvalidInput as error:
            refused += str(error).startswith(name)
    assert refused > 20


@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl"])
def test_lists_and_structs_become_columns(name):
    def written(vectors):
        frame = pl.DataFrame({"e": vectors, "at": [{"x": 5}, {"x": 1}, {"x": 2}], "label": [3, None, -1]})
        (frame.write_parquet if name.endswith("parquet") else frame.write_ndjson)(name)

    vectors = [[1.5, 7.0], [-2.25, 3.0], [4.0, 9.0]]
    written(vectors)
    assert read(name=name).feature_names == ["e[0]", "e[1]", "at.x"]
    assert contents(read(name=name, feature=["E"])) == (X, [3, None, -1])
    written([vectors[0], None, vectors[2]])
    assert " 2, column 'e[0]': the value is missing" in refusal(name=name)
    written([*vectors[:2], [1.0]])
    assert " 3, column 'e" in refusal(name=name)


def test_parquet_types_decide_what_is_a_feature():
    columns = {"zip": ["01", "07"], "on": [True, False], "day": [datetime.date(2024, 1, 2)] * 2, "tags": [["a"], []]}
    pl.DataFrame(columns | {"cost": [Decimal("1.50"), Decimal("2.25")]}).write_parquet("rows.parquet")
    assert read(name="rows.parquet").x.tolist() == [[1.5], [2.25]]
    assert read(name="rows.parquet", feature=["on", "zip"]).x.tolist() == [[1, 1], [0, 7]]
    assert "row 1, column 'tags'" in refusal(name="rows.parquet", feature=["tags"])


@pytest.mark.parametrize("order", "CF")
def test_an_array_takes_labels_from_a_column_or_a_second_file(order):
    np.save("x.npy", np.array(X, np.float16, order=order))
    np.save("y.npy", np.array(["a", "b", "a"]))
    assert contents(read(name="x.npy", labels=Path("y.npy"))) == (X, ["a", "b", "a"])
    assert contents(read(name="x.npy", label_column="2")) == ([[1.5], [-2.25], [4]], [7, 3, 9])
    assert refusal(name="x.npy", label_column="1").startswith("x.npy, row 1, column 1: the label 1.5 is not")
    np.save("y.npy", [1, 2])
    assert refusal(name="x.npy", labels=Path("y.npy")) == "y.npy: it has shape (2,), but x.npy has 3 rows"


@pytest.mark.parametrize("array", [np.array([[{}]]), np.ones(3), np.ones((2, 2, 2)), np.ones((2, 2), complex)])
def test_an_array_that_is_not_rows_of_numbers_is_refused(array):
    np.save("x.npy", array)
    assert refusal(name="x.npy").startswith("x.npy: it ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"e": [1, 2], "a": 1', ": not JSON Lines"),
        ("[1, 2]", ": not JSON Lines"),
        pytest.param("[" * 1_000_000, ": the row is nested too deeply", id="deep"),
        pytest.param(
            '{"e": [1, 2], "a": 1, "label": ["a", ' + '{"a":' * 20_000 + "1" + "}" * 20_000 + "]}",
            ": the row is nested too deeply",
            id="deep in a list of texts",
        ),
        ('{"e": [1, 2], "a": 1, "a": 2}', ": not JSON Lines, with one whole row a line: 'a' is given twice"),
        ('{"e": [1, 2]}', ", column 'a': the value is missing"),
        ('{"e": [1, 2], "a": true}', ", column 'a': 'true' is not a number"),
        ('{"e": [1, 2], "a": 1' + "0" * 99 + "}", ", column 'a': the number is infinite"),
        ('{"e": [1, 2, 3], "a": 1}', ": 'e[2]' makes this vector longer"),
        ('{"e": [1, 2], "a": 1, "label": "\\ud800"}', ": an escape in this row is not valid Unicode"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_of_json_is_named(line, message):
    good = '{"e": [0.5, 2], "a": 5, "label": "x"}\n'
    assert refusal(good * 1000 + "\n" + line, "rows.jsonl").startswith("rows.jsonl, line 1002" + message)


def test_json_arrays_are_rows_without_names():
    data = read("".join(json.dumps([*row, "x"]) + "\r\n" for row in X), "rows.ndjson", label_column="3")
    assert (contents(data), data.feature_names) == ((X, ["x"] * 3), None)


@pytest.mark.parametrize("piece", [24, 1000])
def test_json_labels_are_text_if_any_is(piece, monkeypatch):
    read_in_pieces(monkeypatch, piece)
    text = "".join(json.dumps({"a": 0.5, "label": label}) + "\n" for label in (7, "x", 7))
    assert read(text, "rows.jsonl").labels.decode().tolist() == ["7", "x", "7"]


def test_a_workbook_is_refused_by_name():
    assert "save them as CSV" in refusal(name=write("rows.xlsx", "PK"))


@pytest.mark.parametrize(
    ("save", "advice"),
    [
        (lambda frame, file: frame.to_parquet(file), "give --format parquet"),
        (lambda frame, file: np.save(file, frame.to_numpy()), "give --format npy"),
        (lambda frame, file: frame.to_csv(file, compression="gzip"), "looks gzipped"),
        (lambda frame, file: frame.to_csv(file, compression="zip"), "zip archive"),
        (lambda frame, file: frame.to_json(file, orient="records", lines=True), "give --format jsonl"),
    ],
)
def test_another_format_that_is_taken_for_csv_is_named(save, advice):
    with open("rows", "wb") as file:
        save(pd.DataFrame({"a": [1.5, 7], "b": [2.5, 4]}), file)
    assert advice in refusal(name="rows")


@pytest.mark.parametrize(("first", "flags"), [("PAR1", {}), ('{"a"}', {"format": "csv"})])
def test_a_csv_may_begin_as_another_format_does(first, flags):
    assert contents(read(f"{first},b\n1.5,2\n7,4\n", **flags))[0] == [[1.5, 2], [7, 4]]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", [[{"a": 1}, {"a": 5}], [[1, 2], [5, 4]]])
def test_one_json_array_of_rows_is_named(rows, indent):
    assert "this is one JSON array, not JSON Lines" in refusal(json.dumps(rows, indent=indent), "rows.json")
