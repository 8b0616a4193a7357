import numpy as np
import pytest

from tests.core.refusals import refused
from tests.core.snapshots import answer_bits
from voronoid import Model

X = np.float32([[1, 0, 1], [0, 1, 1], [1, 1, 0], [0, 0, 1]])


@pytest.fixture
def model():
    return Model("kohonen", weights=[[1, 0, 0], [0, 2, 0], [0, 0, 3]])


FORMS = {
    "lists": X.tolist(),
    "a list of arrays": list(X),
    "float64": X.astype(np.float64),
    "float16": X.astype(np.float16),
    "uint8": X.astype(np.uint8),
    "bool": X.astype(bool),
    "objects": X.astype(object),
    "big-endian": X.astype(">f4"),
    "column-major": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": X[::-1].copy()[::-1],
    "read-only bytes": np.frombuffer(X.tobytes(), np.float32).reshape(X.shape),
    "unaligned": np.frombuffer(b"-" + X.tobytes(), np.float32, offset=1).reshape(X.shape),
    "masked, with nothing hidden": np.ma.array(X),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_same_numbers_gets_the_same_answers(model, form):
    assert answer_bits(model.classify(FORMS[form])) == answer_bits(model.classify(X))


def test_one_flat_vector_is_one_row(model):
    assert answer_bits(model.classify(X[0])) == answer_bits(model.classify(X[:1]))


def test_input_is_rounded_to_float32_before_the_search():
    assert Model("kohonen", weights=[[0], [2]]).classify([[1 + 1e-12]]).winner[0] == 0


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_callers_array_is_left_as_it_was(metric):
    x = X.copy()
    Model("kohonen", dim=3, metric=metric).learn(x)
    assert x.flags.writeable
    assert np.array_equal(x, X)


def test_answers_are_not_overwritten_by_later_calls(model):
    answers = model.learn(X, ["a", "b", "c", "d"])
    before = answer_bits(answers)
    model.learn(X[::-1], ["e", "f", "g", "h"])
    assert answer_bits(answers) == before


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([[1, 2]], "row 0 has width 2, but the model's dim is 3"),
        ([[1, 2, 3], [1, 2]], "row 1 has width 2"),
        ([[1, 2, 3], 4], "row 1 is 4, not a vector"),
        ([[1, 2, [3]]], "nothing nested deeper"),
        (np.zeros((2, 3, 3)), r"rows of numbers, not ndarray of shape \(2, 3, 3\)"),
        (None, "rows of numbers, not NoneType"),
        ("abc", "rows of numbers, not str"),
        (iter([[1, 2, 3]]), "rows of numbers, not list_iterator"),
        ([["1", "2", "3"]], "real numbers"),
        ([[1j, 2, 3]], "real numbers"),
        ([[1, 2, {}]], "real numbers"),
        ([[1, 2, 10**400]], "real numbers"),
        ([[1, 2, 3], [1, None, 3]], "row 1 has NaN in column 1"),
        ([[1, 2, 3], [1, 2, 1e39]], "row 1 has infinity, or a number too large for float32, in column 2"),
        (np.ma.masked_equal([[1, 2, 3], [4, 5, 6]], 4), "row 1 has NaN in column 0"),
    ],
)
def test_what_is_not_rows_of_finite_numbers_is_refused_with_the_cause(model, x, cause):
    with refused(model, cause):
        model.learn(x)


@pytest.mark.parametrize("dim", [1, 15, 16, 17, 100])
def test_a_nan_is_found_in_any_column(dim):
    model = Model("kohonen", dim=dim)
    for column in {0, dim // 2, dim - 1}:
        x = np.ones((3, dim), np.float32)
        x[2, column] = np.nan
        with refused(model, f"row 2 has NaN in column {column}$"):
            model.learn(x)


def test_a_row_that_rounds_to_zero_has_no_direction():
    model = Model("kohonen", dim=2, metric="cosine")
    with refused(model, "row 1 is a zero vector"):
        model.learn([[1e-45, 0], [1e-60, 0]])
