"""Frames give the bits of the arrays that they stand for, whatever the order of their columns."""

import copy
import datetime
import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from voronoid import InvalidInput, Model
from voronoid.columns import as_ids
from voronoid.labels import as_labels
from voronoid.vectors import as_vectors

NAMES = ["speed", "^heat$", "*"]  # Polars reads the last two as patterns in an expression
X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 100]
Y = np.where(X[:, 0] > 0, "high", "low")
NAN = np.nan


@pytest.fixture(params=[pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def make(request):
    return request.param


def columns(order=(0, 1, 2), x=X):
    return {NAMES[place]: x[:, place] for place in order}


def saved(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("names", [NAMES, None])
@pytest.mark.parametrize("verb", ["learn", "fit"])
def test_frames_in_any_order_teach_what_arrays_do(make, names, verb):
    model, plain = Model("lvq", dim=3, feature_names=names), Model("lvq", feature_names=NAMES)
    getattr(model, verb)(make(columns()), Y)
    getattr(plain, verb)(X, Y)
    model = Model.load(io.BytesIO(saved(model)))
    mixed = make({"kind": Y, **columns((2, 0, 1)), "spare": X[:, 0]})
    assert model.evaluate(mixed, mixed["kind"]) == plain.evaluate(X, Y)
    assert np.array_equal(model.learn(mixed, mixed["kind"]).activation, plain.learn(X, Y).activation)
    assert np.array_equal(model.classify(mixed).activation, plain.classify(X).activation)
    model.add_neuron(mixed[:1], "own")
    plain.add_neuron(X[0], "own")
    assert saved(model) == saved(plain)


def test_a_frame_that_waits_for_feedback_names_the_features(make):
    model = Model("lvq", dim=3)
    model.classify(make(columns()), ids=range(300))
    model.feedback([0], ["low"])
    assert model.classify(make(columns((2, 1, 0)))).activation[0] == 1


def test_a_random_start_does_not_tie_the_columns_down(make):
    model = Model("kohonen", dim=3, start="random")
    model.learn(make(columns()))
    assert model.info().settings.feature_names == tuple(NAMES)


def test_a_call_that_leaves_no_trace_or_is_refused_names_nothing(make):
    model, frame = Model("lvq", dim=3), make(columns())
    before = saved(model)
    model.classify(frame, observe=False)
    model.evaluate(frame, Y)
    for verb in (model.learn, model.fit):
        with pytest.raises(InvalidInput, match="row 0 has NaN"):
            verb(make(columns(x=X * NAN)), Y)
        with pytest.raises(InvalidInput, match="labels has 2 entries"):
            verb(frame, Y[:2])
        with pytest.raises(InvalidInput, match="width 4, but the model's dim is 3"):
            verb(make({**columns(), "spare": X[:, 0]}), Y)
        with pytest.raises(InvalidInput, match="names of the columns must be different texts of at most 256"):
            verb(make({**columns((0, 1)), "n" * 257: X[:, 0]}), Y)
    assert saved(model) == before


@pytest.mark.parametrize(
    "use",
    [
        lambda model: model.learn(X, Y, observe=False),
        lambda model: model.classify(X, ids=range(300)),
        lambda model: model.add_neuron(X[0], "low"),
    ],
)
def test_a_model_that_took_rows_by_position_refuses_names(make, use):
    use(model := Model("lvq", dim=3))
    for verb in (model.learn, model.classify, model.fit, model.evaluate):
        with pytest.raises(InvalidInput, match=r"feature_names=list\(x.columns\), or pass x.to_numpy\(\)"):
            verb(make(columns()))


def test_only_one_of_two_first_frames_names_the_features():
    frames = [pd.DataFrame(columns(order, X[:1])) for order in [(0, 1, 2), (2, 0, 1)]]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            list(pool.map((model := Model("kohonen", dim=3)).learn, frames))
            assert model.info().neurons == 1  # both are the same row


def test_a_served_model_keeps_the_names_that_it_took(client):
    local = Model("lvq", dim=3)
    local.learn(pd.DataFrame(columns()), Y)
    remote, mixed = client.upload("m", io.BytesIO(saved(local))), pl.DataFrame({"kind": Y, **columns((2, 0, 1))})
    assert np.array_equal(remote.learn(mixed, mixed["kind"]).activation, local.learn(X, Y).activation)
    with pytest.raises(InvalidInput, match="no feature_names"):
        client.create("bare", "lvq", dim=3).learn(pd.DataFrame(columns()), Y)


def test_a_missing_column_is_refused_even_where_values_may_be_missing(make):
    with pytest.raises(InvalidInput, match=r"no column for the features \['speed'\]; its columns are \['Speed'"):
        Model("kohonen", feature_names=NAMES, allow_missing=True).learn(make({"Speed": X[:, 0], **columns((1, 2))}))


def test_a_repeated_name_is_refused_only_if_it_is_a_feature():
    frame = pd.DataFrame([[1, 2, 3]], columns=["a", "b", "b"])
    assert as_vectors(frame, 1, features=["a"]).tolist() == [[1]]
    with pytest.raises(InvalidInput, match="2 columns named 'b'"):
        as_vectors(frame, 2, features=["a", "b"])
    with pytest.raises(InvalidInput, match="must be different texts"):
        Model("kohonen", dim=3).learn(frame)


@pytest.mark.parametrize(
    ("headings", "features", "expected"),
    [
        ([2, 0, 1], None, [20, 30, 10]),
        ([2, 0, 1], ["a", "b", "c"], [20, 30, 10]),
        ([0, 1, 2], ["2", "1"], [30, 20]),
        ([500, 400, 600], ["400", "500", "600"], [20, 10, 30]),
    ],
)
def test_numbered_columns_are_positions_or_else_names(headings, features, expected):
    frame = pd.DataFrame([[10, 20, 30]], columns=headings)
    assert as_vectors(frame, len(expected), features=features).tolist() == [expected]


def test_one_row_of_a_pandas_frame_is_matched_by_name():
    row = pd.DataFrame({"kind": ["low"], "b": [2.5], "a": [1]}).iloc[0]
    assert as_vectors(row, 2, features=["a", "b"]).tolist() == [[1, 2.5]]


@pytest.mark.parametrize(
    "column",
    [
        *(pd.Series([1, None], dtype=dtype) for dtype in ("Int8", "UInt64", "Float32", "boolean", "Sparse[float]")),
        pd.Series([Decimal(1), pd.NA]),
        pd.Series([True, None]),
        *(pl.Series([1, None]).cast(dtype) for dtype in (pl.Int8, pl.Int128, pl.Float32, pl.Boolean, pl.Decimal(5, 2))),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_null_is_a_missing_value(column):
    frame = (pd if isinstance(column, pd.Series) else pl).DataFrame({"*": column, "b": [0.125, 2], "c": [3, 4]})
    np.testing.assert_array_equal(as_vectors(frame, 3, features=["b", "*", "c"]), [[0.125, 1, 3], [2, NAN, 4]])
    with pytest.raises(InvalidInput, match=r"row 1 has NaN in column 0 \('\*'\)"):
        Model("kohonen", feature_names=["*"]).learn(frame)


def test_a_column_of_nothing_but_nulls_and_a_frame_of_no_rows(make):
    np.testing.assert_array_equal(as_vectors(make({"a": [None], "b": [1]}), 2, features=["a", "b"]), [[NAN, 1]])
    assert len(Model("lvq", dim=3).learn(make(columns())[:0], [])) == 0


@pytest.mark.parametrize(
    "value", ["007", b"7", datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1), datetime.timedelta(1), [1.0]]
)
def test_a_column_that_holds_no_numbers_is_named(make, value):
    with pytest.raises(InvalidInput, match=r"x: column 'b' holds .*, not real numbers"):
        Model("kohonen", dim=2).learn(make({"a": [1.5], "b": [value]}))


@pytest.mark.parametrize("column", [pd.Categorical([1]), [1j]])
def test_categories_and_complex_numbers_are_refused(column):
    with pytest.raises(InvalidInput, match="column 'a' holds c"):
        Model("kohonen", dim=1).learn(pd.DataFrame({"a": column}))


def test_a_number_too_large_is_reported_with_its_row(make):
    with pytest.raises(InvalidInput, match="row 1 has infinity, or a number too large"):
        Model("kohonen", dim=1).learn(make({"a": [1.0, 1e300]}))


def test_other_tables_are_not_taken_by_position():
    class Table:
        columns = ("a",)

        def __array__(self, dtype=None, copy=None):
            return np.ones((1, 1))

    for table in (Table(), pl.LazyFrame({"a": [1]})):
        with pytest.raises(InvalidInput, match=f"not {type(table).__name__}"):
            Model("kohonen", feature_names=["a"]).learn(table)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        *((pd.Series(["NA", None], dtype=dtype), ["NA", None]) for dtype in (object, "str", "string", "category")),
        *((pd.Series([7, None], dtype=dtype), [7, None]) for dtype in (object, float, "float32", "Int64", "category")),
        (pd.Series([2**62 + 1, None], dtype="Int64"), [2**62 + 1, None]),
        (pd.Series([7, 8], index=[1, 0]), [7, 8]),
        (pd.Index(["a", None]), ["a", None]),
        (pd.Categorical(["a", None]), ["a", None]),
        (pl.Series(["NA", None]), ["NA", None]),
        (pl.Series(["a", None], dtype=pl.Categorical), ["a", None]),
        (pl.Series([2**62 + 1, None]), [2**62 + 1, None]),
        (pl.Series([7.0, NAN]), [7, None]),
    ],
)
def test_a_missing_value_in_a_series_is_no_label(column, expected):
    assert repr(as_labels(column, 2).decode().tolist()) == repr(expected)


def test_series_that_are_no_labels_or_ids(make):
    frame = make({"part": [1.0, 1.5], "rounded": [1.0, 2.0**53], "gap": ["a", None], "fine": [7, 8]})
    for column in ("part", "rounded"):
        with pytest.raises(InvalidInput, match="labels: row 1 is"):
            as_labels(frame[column], 2)
    with pytest.raises(InvalidInput, match=r"flat sequence with one entry a row, not DataFrame of shape \(2, 1\)"):
        as_labels(frame[["fine"]], 2)
    with pytest.raises(InvalidInput, match="ids: row 1 is None"):
        as_ids(frame["gap"], 2)
    with pytest.raises(InvalidInput, match=r"ids: row 0 is \(1, 2\)"):
        as_ids(pd.MultiIndex.from_tuples([(1, 2)]), 1)
    assert as_ids(frame["fine"], 2) == ["7", "8"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_goes_on_as_the_original_would(duplicate):
    model = Model("lvq", dim=3)
    model.learn(pd.DataFrame(columns()), Y)
    twin = duplicate(model)
    twin.learn(X, Y)
    assert saved(twin) != saved(model)
    model.learn(X, Y)
    assert saved(twin) == saved(model)


def test_neither_library_is_imported():
    code = "import sys, voronoid.model; sys.exit(bool({'pandas', 'polars'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_frame_of_weights_names_the_features_or_is_matched_to_their_names():
    weights = pd.DataFrame({"b": [1.0, 2.0], "a": [3.0, 4.0]})
    assert Model("kohonen", weights=weights).info().settings.feature_names == ("b", "a")
    assert Model("kohonen", weights=weights, feature_names=["a", "b"]).weights.tolist() == [[3, 1], [4, 2]]
