from dataclasses import asdict

import numpy as np
import pytest

from tests.core.snapshots import reloaded
from voronoid import InvalidInput, Model
from voronoid.settings import RULES, SCOPES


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
        ("kohonen", {"dim": 3}, {"upkeep": True, "update_every": 1, "grid": None, "window": None}),
        ("kohonen", {"weights": [[1]]}, {"upkeep": False, "start": "weights"}),
        ("lvq", {"dim": 3}, {"rule": "adaptive", "learn_relevance": True, "upkeep": None}),
        ("lvq", {"dim": 3, "metric": "cosine"}, {"learn_relevance": False}),
        ("lvq", {"feature_names": ["a", "b"]}, {"dim": 2, "feature_names": ("a", "b")}),
        ("som", {"dim": 3, "grid": [2, 5]}, {"grid": (2, 5), "neurons": 10, "max_neurons": 10, "rule": None}),
        ("som", {"dim": 3, "radius": 2}, {"min_radius": 2}),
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


@pytest.mark.parametrize("kind", ["kohonen", "som", "lvq"])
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
        ("feature_names", ["ab", ["a", "a"], ["a", 1], [], {"a", "b"}, ["a", "x" * 257]]),
        ("allow_missing", [1]),
        ("start", ["zeros"]),
        ("update_every", [0, 1.0]),
        ("upkeep", ["on"]),
        ("grid", [4, (4,), (0, 3), (2, 2, 2), (2.0, 2), "44"]),
        ("topology", ["triangular"]),
        ("neighbourhood", ["mexican hat"]),
        ("radius", [-1, np.nan, np.inf]),
        ("half_life", [0]),
        ("window", [0, 1]),
        ("epsilon", [0, 1]),
        ("max_pending", [-1, 10**9]),
        ("max_pending_bytes", [-1, 2**40]),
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
        ("kohonen", {"dim": 2, "start": "pca"}, 'start "pca" does not apply to a kohonen model'),
        ("kohonen", {"dim": 2, "start": "weights"}, "needs weights"),
        ("kohonen", {"weights": [[1]], "start": "random"}, "has no use for weights"),
        ("kohonen", {"dim": 3, "feature_names": ["a"]}, "dim is 3, but feature_names has 1"),
        ("kohonen", {"dim": 16_384, "max_neurons": 5000, "update_every": 2}, "the limit with update_every"),
        ("som", {"dim": 2, "start": "random"}, 'start "random" does not apply to a som model'),
        ("som", {"weights": [[1], [2]]}, "give the map's shape"),
        ("som", {"weights": [[1], [2]], "grid": (1, 3)}, "a grid of 1 x 3 has 3 neurons, not 2"),
        ("som", {"dim": 2, "grid": (1000, 1000)}, "units in the grid"),
        ("som", {"dim": 2, "grid": (3, 4), "topology": "hexagonal", "toroidal": True}, "even number of rows"),
        ("som", {"dim": 2, "radius": 1, "min_radius": 2}, "above the radius"),
        ("lvq", {"dim": 2, "metric": "cosine", "learn_relevance": True}, "learn_relevance applies only to metric"),
        ("lvq", {"weights": [[1, 2]]}, "needs weight_labels"),
        ("lvq", {"weights": [[1, 2]], "weight_labels": ["a", "b"]}, "weight_labels has 2 entries for 1 rows"),
        ("lvq", {"weights": [[1], [2]], "weight_labels": ["a", 1]}, "weight_labels: row 1"),
    ],
)
def test_settings_that_do_not_fit_together_are_refused_with_the_cause(kind, settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        Model(kind, **settings)


METHODS = [(kind, rule) for kind, rules in RULES.items() for rule in rules or [None]]
# A value for each setting that only some models have, and the kinds or rules that have it.
SPECIAL = {
    "update_every": (2, ["kohonen", "som"]),
    "upkeep": (False, ["kohonen"]),
    "grid": ((2, 2), ["som"]),
    "topology": ("hexagonal", ["som"]),
    "toroidal": (False, ["som"]),
    "neighbourhood": ("bubble", ["som"]),
    "radius": (1, ["som"]),
    "min_radius": (1, ["som"]),
    "half_life": (100, ["som"]),
    "window": (0.2, ["lvq2.1", "lvq3"]),
    "epsilon": (0.2, ["lvq3"]),
    "learn_relevance": (False, ["adaptive"]),
}


@pytest.mark.parametrize("name", [name for name in SCOPES if name != "rule"])
def test_a_setting_is_taken_where_it_applies_and_refused_by_name_elsewhere(name):
    value, owners = SPECIAL[name]
    for kind, rule in METHODS:
        if kind in owners or rule in owners:
            assert getattr(settings_of(kind, dim=2, rule=rule, **{name: value}), name) == value
        else:
            with pytest.raises(InvalidInput, match=f"^{name} does not apply to .+, only to .*{owners[0]}"):
                Model(kind, dim=2, rule=rule, **{name: value})


def test_a_map_takes_no_rule():
    with pytest.raises(InvalidInput, match=r"^rule does not apply to a som model"):
        Model("som", dim=2, rule="subtractive")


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
@pytest.mark.parametrize(("kind", "rule"), [("kohonen", "subtractive"), ("lvq", "olvq1"), ("lvq", "adaptive")])
def test_settings_at_the_ends_of_their_ranges_work(kind, rule, settings):
    rng = np.random.default_rng(0)
    model = Model(kind, dim=1, rule=rule, **settings)
    model.learn(rng.normal(size=(3000, 1)), rng.integers(3, size=3000))
    model.rebaseline()
    model.learn(rng.normal(size=(3000, 1)), rng.integers(3, size=3000))
    assert reloaded(model).drift().ready
    assert np.isfinite(model.weights).all()
