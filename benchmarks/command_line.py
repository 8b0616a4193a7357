"""`voronoid classify` beside pandas and scikit-learn's nearest neighbour: CSV to CSV, start-up included."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import make_batches, print_header, print_row
from voronoid import Model

ROWS, DIM, NEURONS = 1_000_000, 64, 256
ROUNDS = 3
NAMES = [f"f{number}" for number in range(DIM)]

# The peer writes one column to our seven.
PEER = """
import sys
import numpy as np, pandas as pd
from sklearn.neighbors import KNeighborsClassifier
with np.load("neurons.npz") as neurons:
    peer = KNeighborsClassifier(1).fit(neurons["weights"], neurons["labels"])
pd.DataFrame({"label": peer.predict(pd.read_csv("rows.csv").to_numpy())}).to_csv(sys.stdout, index=False)
"""
COMMANDS = {
    "voronoid": [sys.executable, "-m", "voronoid_cli", "classify", "rows.csv", "--model", "model.npz"],
    "peer": [sys.executable, "-c", PEER],
}


def prepare(folder: Path) -> None:
    batches = make_batches(DIM, ROWS // 1000)
    weights, labels = (column[:NEURONS] for column in batches[0])
    model = Model("lvq", rule="lvq1", weights=weights, weight_labels=labels, feature_names=NAMES)
    model.classify(weights)  # fills the cache of kernels
    model.save(folder / "model.npz")
    np.savez(folder / "neurons.npz", weights=weights, labels=labels)
    x = np.concatenate([x for x, _ in batches])[:ROWS].round(5)
    pyarrow.csv.write_csv(pa.table(list(x.T), NAMES), folder / "rows.csv")


def seconds(name: str, folder: Path) -> float:
    with (folder / f"{name}.csv").open("wb") as output:
        start = time.perf_counter()
        subprocess.run(COMMANDS[name], cwd=folder, stdout=output, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        prepare(folder)
        rounds = [[seconds(name, folder) for name in COMMANDS] for _ in range(ROUNDS)]
        ours, theirs = (pd.read_csv(folder / f"{name}.csv")["label"] for name in COMMANDS)
        assert len(ours) == ROWS
        assert (ours == theirs).mean() > 0.9999  # the peer's distances are not exact
        size = (folder / "rows.csv").stat().st_size
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    heading = f"Seconds to classify a CSV file against {NEURONS} neurons, on all cores. Target: half the peer's time."
    print_header(heading, "file", "pandas and scikit-learn", "voronoid classify", "share")
    print_row(f"{ROWS:,} x {DIM}, {size / 1e6:.0f} MB", f"{peer:.1f}", f"{own:.1f}", f"{own / peer:.2f}")
