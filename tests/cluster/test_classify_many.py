"""`classify-many` as a real process, on a real Ray."""

import json
import signal
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ray.cluster_utils import Cluster

from tests.clients.cli.support import free_address, run, started
from tests.clients.cli.test_docs import blocks
from voronoid import Model

FILES = 150


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def address():
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    try:
        cluster.add_node(num_cpus=1)
        yield cluster.address
    finally:
        cluster.shutdown()


def train(labels=("idle", "=hot", "007")):
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=3000)
    model = Model("lvq", feature_names=["speed", "heat"])
    model.learn(rng.normal(size=(3000, 2)) + kinds[:, None] * 2, [labels[kind] for kind in kinds])
    model.save("model.npz")


def save(name, columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)


def finished(command):
    with started(command) as process:
        printed, said = process.communicate()
    assert printed == b""
    return process.returncode, said.decode()


def listing():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize("labels", [("idle", "=hot", "007"), (0, -1, 2**62 + 1)])
def test_each_file_gets_the_answers_of_the_plain_command(address, labels):
    train(labels)
    rng = np.random.default_rng(1)
    sizes = {"a.parquet": 40_000, "day=2/a.parquet": 7, "day=2/empty.parquet": 0, "b.pq": 500}
    for name, rows in sizes.items():
        columns = {"Heat": rng.normal(2, 3, rows), "speed": rng.normal(2, 3, rows), "winner": np.arange(rows)}
        save(f"in/{name}", dict(reversed(columns.items())) if rows == 7 else columns)
    Path("in/_SUCCESS").touch()
    flags = "--model model.npz --carry winner"
    code, said = finished(f"classify-many in {flags} --output out --ray-address {address}")
    assert code == 0, said
    assert said.endswith("out: 40,507 rows in 4 files\n")
    assert said.count("2 features: 'speed', 'Heat'") == 1
    assert {str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file()} == set(sizes)
    assert len({pq.read_schema(f"out/{name}") for name in sizes}) == 1
    for name in sizes:
        written = pq.ParquetFile(f"out/{name}").read()
        plain = [json.loads(line) for line in run(f"classify in/{name} {flags} --json").stdout.splitlines()]
        assert written.equals(pa.Table.from_pylist(plain, written.schema))


def test_a_bad_cell_is_named_and_nothing_is_left(address):
    train()
    save("in/a.parquet", {"speed": [1.0, 2.0], "heat": [1.0, 2.0]})
    save("in/b.parquet", {"speed": [1.0, 2.0], "heat": [1.0, None]})
    code, said = finished(f"classify-many in --model model.npz --output out --ray-address {address}")
    assert code == 1
    assert f"voronoid: {Path('in/b.parquet').absolute()}, row 2, column 'heat': " in said
    assert "Traceback" not in said
    assert listing() == ["in", "model.npz"]


@contextmanager
def under_way(flags):
    train()
    for at in range(FILES):
        save(f"in/{at}.parquet", {"speed": [1.0], "heat": [1.0]})
    with started(f"classify-many in --model model.npz --output out {flags}") as process:
        while not list(Path().glob(".out.*/*.parquet")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        yield process


@pytest.mark.parametrize(("number", "own_ray"), [(signal.SIGTERM, False), (signal.SIGINT, True)])
def test_a_signal_leaves_nothing(address, number, own_ray):
    with under_way("" if own_ray else f"--ray-address {address}") as process:
        process.send_signal(number)
        said = process.communicate()[1].decode()
    assert process.returncode == 128 + number, said
    assert "Traceback" not in said
    assert listing() == ["in", "model.npz"]


def test_a_worker_loads_the_model_once(address):
    with under_way(f"--ray-address {address} --workers 1") as process:
        next(Path().glob(".out.*/.model")).unlink()
        said = process.communicate()[1].decode()
    assert process.returncode == 0, said


def test_another_worker_takes_over_from_a_killed_one(address):
    with under_way(f"--ray-address {address} --workers 1") as process:
        (worker,) = (child for child in psutil.Process().children(recursive=True) if is_worker(child))
        worker.kill()
        said = process.communicate()[1].decode()
    assert process.returncode == 0, said
    assert said.endswith(f"out: {FILES} rows in {FILES} files\n")
    assert [pq.read_metadata(path).num_rows for path in Path("out").iterdir()] == [1] * FILES


def is_worker(process):
    with suppress(psutil.Error):
        return "MapWorker" in " ".join(process.cmdline())


def test_a_wrong_address_is_named():
    train()
    save("a.parquet", {"speed": [1.0], "heat": [1.0]})
    command, closed = "classify-many a.parquet --model model.npz --output out --ray-address", free_address()
    assert finished(f"{command} {closed}") == (3, f"voronoid: cannot reach Ray at {closed}: Connection refused\n")
    assert "HOST:PORT" in finished(f"{command} 127.0.0.1")[1]
    assert listing() == ["a.parquet", "model.npz"]


def test_the_manuals_example_starts_its_own_ray():
    train()
    for day in ("monday", "tuesday"):
        save(f"days/{day}.parquet", {"Pump": ["north", "south"], "Heat": [0, 4], "Speed": [0, 4]})
    code, said = finished(blocks("command-line.md", "sh").removeprefix("voronoid "))
    assert code == 0, said
    assert len([line for line in said.splitlines() if "RAY_BACKEND_LOG_LEVEL" not in line]) == 3, said
    answers = pq.read_table("answers", columns=["Pump", "label"])
    assert answers.to_pydict() == {"Pump": ["north", "south"] * 2, "label": ["idle", "007"] * 2}
