"""Writes a small file of each format, and the answers that it gives: `python -m tests.formats.make`.

Run it when a format changes. Files of the other versions stay, for later releases to open.
"""

import asyncio
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np

from tests.service.store.harness import numbered, serving
from tests.service.support import clusters, file_of, strangers
from voronoid import Model, model_file
from voronoid_proto.v1.snapshots_pb2 import CreateSnapshotRequest
from voronoid_service.servicers.snapshots import SnapshotServicer
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import folder, tables

FILES = Path(__file__).with_name("files")
KINDS = {"kohonen": {"neurons": 6}, "som": {"grid": (2, 3)}, "lvq": {"max_neurons": 12}}
PROBES = [[0, 0, 0], [1, -2, 3], [-6, 4, 0.5], [7, 3, -3], [40, 40, 40]]


def answers_of(model):
    answers, info = model.classify(PROBES, observe=False), model.info()
    return {
        "winner": answers.winner.tolist(),
        "label": answers.label.tolist(),
        "novel": answers.novel.tolist(),
        "activation": answers.activation.tolist(),
        "candidates": [candidate.id for candidate in model.candidates()],
        "counts": [info.learned, info.observed, info.pending, info.latest_event],
    }


def _trained(kind):
    model = Model(kind, dim=3, baseline_size=200, drift_window=50, max_pending=8, flag_rate=0.05, **KINDS[kind])
    x, which = clusters(1500, dim=3)
    model.learn(x, np.array(list("abcd"))[which])
    model.classify(strangers(20, at=40, dim=3), ids=range(20))
    return model


def _keep(name, data, recorded):
    (FILES / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))
    (FILES / f"{name}.json").write_text(json.dumps(recorded) + "\n")


async def _fill_store(path):
    async with serving(path) as registry:
        served = await registry.add("m", lambda: _trained("lvq"), created=True)
        early = answers_of(served.model)
        await SnapshotServicer(registry).CreateSnapshot(CreateSnapshotRequest(model="m", name="early"))
        await VectorServicer(registry).Learn(numbered(PROBES, 7, labels={"texts": "abcde"}))
        return {"live": answers_of(served.model), "early": early}


def main():
    FILES.mkdir(exist_ok=True)
    for kind in KINDS:
        model = _trained(kind)
        _keep(f"{kind}-{model_file.VERSION}.npz", file_of(model), answers_of(model))
    with tempfile.TemporaryDirectory() as path:
        recorded = asyncio.run(_fill_store(Path(path)))
        name = f"store-{tables.VERSION}-{model_file.VERSION}.db"
        _keep(name, Path(path, folder.STORE_FILE).read_bytes(), recorded)


if __name__ == "__main__":
    main()
