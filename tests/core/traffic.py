"""Seeded data for the tests."""

import numpy as np

NAMES = ["a", "b", "c", "d"]


class Blobs:
    """Round classes of unit spread, around centres that lie well apart."""

    def __init__(self, classes=4, dim=8, seed=0):
        self.rng = np.random.default_rng(seed)
        self.centres = self.rng.normal(0, 6, (classes, dim))
        self.dim = dim

    def labelled(self, rows, shares=None):
        classes = self.rng.choice(len(self.centres), rows, p=shares)
        return self.around(self.centres[classes], rows), classes

    def named(self, rows):
        """Like `labelled`, with text for labels."""
        x, classes = self.labelled(rows)
        return x, np.array(NAMES, object)[classes]

    def rows(self, rows, shares=None):
        return self.labelled(rows, shares)[0]

    def around(self, centre, rows, spread=1.0):
        return (centre + self.rng.normal(0, spread, (rows, self.dim))).astype(np.float32)

    def mixed_with(self, strangers, rows):
        """`rows` rows with the strangers spread evenly among ordinary ones, and the places of the strangers."""
        x = self.rows(rows)
        places = np.linspace(0, rows - 1, len(strangers)).astype(int)
        x[places] = strangers
        return x, places
