from dataclasses import asdict

import numpy as np
import pytest

from tests.core.snapshots import reloaded
from voronoid import InvalidInput, Model


def settings_of(kind, **settings):
    return Model(kind, **settings).info().settings


def test_invalid_input_is_a_value_error():
    assert issubclass(InvalidInput, ValueError)


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("kohonen", {"dim": 3}, {"metric": "euclidean", "scale": "standard", "rule": "subtractive"}),
        ("lvq", {"dim": 3}, {"max_neurons": 1024, "flag_rate": 0.01, "learn_novel": False, "seed": 0}),
        ("kohonen", {"dim": 3, "rule": "additive"}, {"metric": "cosine", "scale": "none"}),
        ("kohonen", {"weights": [[1, 2, 3]] * 2}, {"dim": 3, "neurons": 2, "scale": "none"}),
        ("kohonen", {"dim": 3, "neurons": 2000}, {"max_neurons": 2000}),
        ("kohonen", {"dim": 3, "max_neurons": 5}, {"neurons": 5}),
        ("kohonen", {"dim": 3, "learning_rate": 0.2}, {"min_learning_rate": 0.2}),
        ("kohonen", {"dim": 3, "min_learning_rate": 0.9}, {"learning_rate": 0.9}),
        ("kohonen", {"dim": 3, "metric": None, "weights": None}, {"metric": "euclidean"}),
    ],
    ids=str,
)
def test_defaults_follow_from_what_is_given(kind, settings, expected):
    assert asdict(settings_of(kind, **settings)).items() >= expected.items()


@pytest.mark.parametrize("given", [{"baseline_size": 20}, {"drift_window": 10}, {"drift_window": 100_000}], ids=str)
def test_either_drift_size_alone_gets_a_partner_that_fits(given):
    settings = settings_of("kohonen", dim=2, **given)
    assert settings.drift_window < settings.baseline_size


def test_numpy_scalars_are_taken_as_plain_values():
    model = Model("lvq", dim=np.int8(100), flag_rate=np.float32(0.25), learn_novel=np.True_, metric=np.str_("cosine"))
    assert reloaded(model).info().settings == settings_of(
        "lvq", dim=100, flag_rate=0.25, learn_novel=True, metric="cosine"
    )


@pytest.mark.parametrize("kind", ["kohonen", "lvq"])
def test_reported_settings_make_the_same_model_again(kind):
    settings = settings_of(kind, dim=4, learning_rate=0.1)
    assert settings_of(**asdict(settings)) == settings


@pytest.mark.parametrize("kind", ["tree", "", None, 3, np.array(["lvq", "lvq"])], ids=repr)
def test_an_unknown_kind_is_refused(kind):
    with pytest.raises(InvalidInput, match=r'kind must be .*"kohonen"'):
        Model(kind, dim=2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dim", [0, -1, 2.0, "2", True, 16_385, 10**5000]),
        ("metric", ["manhattan", 1, ["cosine"]]),
        ("scale", ["minmax", False]),
        ("rule", ["hebbian"]),
        ("neurons", [0, 1.5, 10**9]),
        ("max_neurons", [0, 10**9]),
        ("learning_rate", [0, 1, -0.1, np.nan, np.inf, "0.1", True]),
        ("min_learning_rate", [0, 1, np.nan]),
        ("flag_rate", [0, 0.51, np.nan]),
        ("learn_novel", [1, "yes"]),
        ("baseline_size", [0, 19, 10**9]),
        ("drift_window", [0, 9, 10**9]),
        ("seed", [-1, 2**63, 0.5]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_value_out_of_range_is_refused_with_the_name_and_the_range(name, values):
    for value in values:
        with pytest.raises(InvalidInput, match=f"^{name} must be .+, not "):
            Model("kohonen", **{"dim": 2, name: value})


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("kohonen", {}, "give dim"),
        ("kohonen", {"dim": 2, "learningrate": 0.1}, "unknown setting 'learningrate'; did you mean learning_rate"),
        ("kohonen", {"dim": 2, "zzz": None}, "unknown setting 'zzz'; the settings are dim, "),
        ("kohonen", {"dim": 2, "rule": "lvq1"}, "does not apply to a kohonen model"),
        ("lvq", {"dim": 2, "rule": "additive"}, "does not apply to a lvq model"),
        ("kohonen", {"dim": 2, "rule": "additive", "metric": "euclidean"}, 'needs metric "cosine"'),
        ("kohonen", {"dim": 2, "metric": "cosine", "scale": "standard"}, 'only to metric "euclidean"'),
        ("kohonen", {"dim": 2, "neurons": 9, "max_neurons": 8}, "max_neurons is 8, fewer than the 9"),
        ("kohonen", {"dim": 16_384, "max_neurons": 100_000}, r"max_neurons \* dim"),
        ("kohonen", {"dim": 2, "learning_rate": 0.1, "min_learning_rate": 0.2}, "above the learning_rate"),
        ("kohonen", {"dim": 2, "baseline_size": 50, "drift_window": 60}, "longer than the baseline_size"),
        ("kohonen", {"dim": 2, "weight_labels": ["a"]}, "weight_labels needs weights"),
        ("kohonen", {"weights": []}, "weights has no rows"),
        ("kohonen", {"weights": [[]]}, "dim must be"),
        ("kohonen", {"weights": [[1, 2], [3]]}, "weights: row 1 has width 1"),
        ("kohonen", {"weights": [[1, 2]], "dim": 3}, "weights: row 0 has width 2"),
        ("kohonen", {"weights": [[1, 2]], "neurons": 3}, "neurons is 3, but weights has 1 rows"),
        ("kohonen", {"weights": [[1], [2]], "max_neurons": 1}, "max_neurons is 1"),
        ("kohonen", {"weights": [[1, 2], [3, np.nan]]}, "weights: row 1 has NaN in column 1"),
        ("kohonen", {"weights": [[1, 2], [0, 0]], "metric": "cosine"}, "weights: row 1 is a zero vector"),
        ("lvq", {"weights": [[1, 2]]}, "needs weight_labels"),
        ("lvq", {"weights": [[1, 2]], "weight_labels": ["a", "b"]}, "weight_labels has 2 entries for 1 rows"),
        ("lvq", {"weights": [[1], [2]], "weight_labels": ["a", 1]}, "weight_labels: row 1"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused_with_the_cause(kind, settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        Model(kind, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"flag_rate": 0.5, "baseline_size": 20, "drift_window": 20},
        {"flag_rate": 0.0001, "baseline_size": 20, "drift_window": 10, "seed": 2**63 - 1, "neurons": 100},
        {"max_neurons": 1, "baseline_size": 20, "learning_rate": 0.999999},
        {"learning_rate": 1e-300, "baseline_size": 20},
    ],
    ids=str,
)
@pytest.mark.parametrize(("kind", "rule"), [("kohonen", "subtractive"), ("lvq", "olvq1")])
def test_settings_at_the_ends_of_their_ranges_work(kind, rule, settings):
    rng = np.random.default_rng(0)
    model = Model(kind, dim=1, rule=rule, **settings)
    model.learn(rng.normal(size=(3000, 1)), rng.integers(3, size=3000))
    model.rebaseline()
    model.learn(rng.normal(size=(3000, 1)), rng.integers(3, size=3000))
    assert reloaded(model).drift().ready
    assert np.isfinite(model.weights).all()
