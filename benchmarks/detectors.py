"""Voronoid and the textbook tests, given one reference and then the same traffic."""

import io
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from benchmarks.traffic import Vectors
from benchmarks.two_sample import STEP, WINDOW_BLOCKS, KolmogorovSmirnov, MaximumMeanDiscrepancy, permutation_threshold
from voronoid import Model

STANDARD_LEVEL = 0.05
CALIBRATED_LEVEL = 0.001  # ten tests in a million vectors, near the rate that Voronoid aims for


class Detectors:
    def __init__(self, model: Model, reference: Vectors, rng: np.random.Generator) -> None:
        model.rebaseline()
        model.classify(reference)
        assert model.drift().ready
        self.saved = io.BytesIO()
        model.save(self.saved)

        ks = KolmogorovSmirnov(reference)
        mmd = MaximumMeanDiscrepancy(reference, standardise=not model.info().settings.cosine, rng=rng)
        self.thresholds = {
            ks: {
                "KS, standard": ks.bonferroni_threshold(STANDARD_LEVEL),
                "KS, calibrated": permutation_threshold(ks, reference, CALIBRATED_LEVEL, rng),
            },
            mmd: {
                "MMD, standard": permutation_threshold(mmd, rng.permutation(reference), STANDARD_LEVEL, rng),
                "MMD, calibrated": permutation_threshold(mmd, reference, CALIBRATED_LEVEL, rng),
            },
        }

    def alarms(self, lead_in: Vectors, chunks: Iterable[Vectors]) -> dict[str, NDArray[np.bool_]]:
        """Whether each detector is in alarm after each `STEP` rows of the chunks. `lead_in` fills the first window."""
        model = Model.load(io.BytesIO(self.saved.getvalue()))
        model.classify(lead_in)
        latest = {test: test.summarise(lead_in) for test in self.thresholds}
        alarms = defaultdict(list)
        for x in chunks:
            for block in np.split(x, len(x) // STEP):
                model.classify(block)
                alarms["Voronoid"].append(model.readings().drift.drifting)
            for test, thresholds in self.thresholds.items():
                blocks = latest[test] = np.concatenate([latest[test][1 - WINDOW_BLOCKS :], test.summarise(x)])
                distances = np.array([test.distance(blocks[at : at + WINDOW_BLOCKS]) for at in range(len(x) // STEP)])
                for name, threshold in thresholds.items():
                    alarms[name].extend(distances > threshold)
        return {name: np.array(states) for name, states in alarms.items()}
