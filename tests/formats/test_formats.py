"""Files that were written earlier still open, and give the answers that they gave then."""

import gzip
import io
import json

import pytest

from tests.formats.make import FILES, KINDS, PROBES, answers_of
from tests.service.store.harness import numbered, play
from voronoid import Model, model_file
from voronoid_service.servicers.vectors import VectorServicer
from voronoid_service.store import folder, tables


def kept(pattern):
    return pytest.mark.parametrize("file", sorted(FILES.glob(pattern)), ids=lambda file: file.stem)


def read(file):
    return gzip.decompress(file.read_bytes()), json.loads(file.with_suffix(".json").read_text())


def assert_answers(model, recorded):
    assert answers_of(model) == recorded | {"activation": pytest.approx(recorded["activation"], rel=1e-6)}


def test_the_present_versions_have_their_files():
    names = [f"{kind}-{model_file.VERSION}.npz" for kind in KINDS] + [f"store-{tables.VERSION}-{model_file.VERSION}.db"]
    assert set(names) <= {file.stem for file in FILES.glob("*.gz")}


@kept("*.npz.gz")
def test_a_model_file(file):
    data, recorded = read(file)
    model = Model.load(io.BytesIO(data))
    assert_answers(model, recorded)
    assert model.feedback([19, 5], ["a", "a"]) == ["learned", "expired"]


@kept("*.db.gz")
def test_a_store(file, tmp_path):
    async def scenario(registry):
        served = registry.get("m")
        assert_answers(served.model, recorded["live"])
        assert all(event.time for event in served.timeline.with_times(served.model.events()).events)
        replies = [await VectorServicer(registry).Learn(numbered(PROBES, sequence)) for sequence in (7, 8)]
        assert [reply.repeated for reply in replies] == [True, False]
        await registry.roll_back("m", "early")
        counts = [*recorded["early"]["counts"][:-1], served.info.latest_event]  # event numbers go on
        assert_answers(served.model, recorded["early"] | {"counts": counts})

    data, recorded = read(file)
    (tmp_path / folder.STORE_FILE).write_bytes(data)
    play(tmp_path, scenario)
