import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

from tests.core.watched import watched
from voronoid.divergences import jensen_shannon, stability_index


def counts(*values):
    return np.array(values, float)


def psi_less_chance(first, second):
    """PSI is the sum of the two Kullback-Leibler divergences."""
    return entropy(first, second) + entropy(second, first) - (len(first) - 1) * (1 / sum(first) + 1 / sum(second))


def test_disjoint_equal_and_empty_counts():
    first, others = counts(8, 0, 0), [counts(0, 8, 0), counts(4, 0, 0), counts(0, 0, 0)]
    assert [jensen_shannon(first, other) for other in others] == [1, 0, None]
    assert [jensen_shannon(other, first) for other in others] == [1, 0, None]
    disjoint, equal, empty = (stability_index(first, other) for other in others)
    assert 1 < disjoint < np.inf
    assert (equal, empty) == (0, None)


@pytest.mark.parametrize("cells", [2, 10, 128])
def test_both_agree_with_scipy(cells):
    rng = np.random.default_rng(cells)
    first, second = rng.integers(4, size=(2, cells)) * rng.integers(1, 500, (2, cells)) + np.eye(2, cells)
    assert jensen_shannon(first, second) == pytest.approx(jensenshannon(first, second, base=2) ** 2)
    first, second = first + 20, second + 20  # the plain PSI is infinite with an empty cell
    assert stability_index(first, second) == pytest.approx(psi_less_chance(first, second))


def test_sampling_alone_leaves_psi_well_below_the_warning_level():
    rng = np.random.default_rng(0)
    pairs = [[rng.multinomial(rows, [1 / 128] * 128).astype(float) for rows in (20_000, 500)] for _ in range(100)]
    assert np.mean([stability_index(*pair) for pair in pairs]) < 0.05


def test_the_report_compares_the_winners_of_the_reference_and_of_the_latest_window():
    model, blobs = watched(rows=0, baseline_size=4000, drift_window=200)
    model.rebaseline()
    reference = np.bincount(model.classify(blobs.rows(4000)).winner[400:])  # the first tenth are samples
    window = np.bincount(model.classify(blobs.rows(1000, [0.55, 0.25, 0.1, 0.1])).winner[-200:])
    drift = model.drift()
    assert drift.jensen_shannon == pytest.approx(jensenshannon(reference, window, base=2) ** 2)
    assert drift.psi == pytest.approx(psi_less_chance(reference, window))
