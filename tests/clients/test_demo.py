"""`voronoid demo`, as a new user runs it."""

import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import ExitStack

import numpy as np
import psutil
from typer.testing import CliRunner

from tests.service.support import PATIENCE, metric, wait_until
from voronoid_cli import live_demo
from voronoid_cli.live_demo import CALM_BATCHES, FAULTS_A_ROUND, MODEL, Rounds
from voronoid_cli.local_server import local_server
from voronoid_cli.main import app

ROW = re.compile(r"^ +\d+ +(\d+)% +\d+% +(\d+|-)%? +(\d+|-)%? +(.+)$", re.MULTILINE)


def test_the_demo_shows_accuracy_flags_a_promotion_and_drift_and_then_ends():
    demo = subprocess.run([sys.executable, "-m", "voronoid_cli", "demo"], capture_output=True, text=True)
    assert (demo.returncode, demo.stderr) == (0, "")
    _, learning, arrival, review, afterwards, events, metrics = re.split(r"^\d\. ", demo.stdout, flags=re.MULTILINE)

    accuracy, _, _, drift = ROW.findall(learning)[-1]
    assert int(accuracy) >= 90
    assert float(drift.split()[0]) < 1
    batches = [int(accuracy) for accuracy, *_ in ROW.findall(learning)]  # of 100 rows each
    assert f"Live accuracy from /metrics: {sum(batches) / len(batches):.1f}%" in learning

    _, new_right, new_flagged, drift = ROW.findall(arrival)[-1]
    assert int(new_right) == 0
    assert int(new_flagged) > 50
    assert drift.endswith("drifting")
    assert float(drift.split()[0]) > 1

    assert re.search(r"Promoted to neuron \d+, label 4", review)
    recognised = [int(new_right) for _, new_right, _, _ in ROW.findall(afterwards)]
    assert sum(recognised) / len(recognised) > 50

    assert all(kind in events for kind in ("candidate_ready", "drift_began", "neuron_added (promotion)"))
    assert 'voronoid_drift_score{model="digits"' in metrics
    assert 'voronoid_vectors_total{model="digits"} 1797' in metrics


def test_without_scikit_learn_the_demo_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    result = CliRunner().invoke(app, ["demo"])
    assert result.exit_code == 1
    assert "pip install scikit-learn" in result.stderr


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return response.read().decode()


def test_the_live_demo_prints_its_page_shows_a_candidate_and_drift_and_stops_on_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "voronoid_cli", "demo", "--live", "--rate", "3000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}, process_group=0, **pipes) as demo:
        try:
            page = re.fullmatch(r"The page is at (http://127\.0\.0\.1:\d+/)\n", demo.stdout.readline())[1]
            (server,) = psutil.Process(demo.pid).children()
            assert "<html" in fetch(page)
            wait_until(lambda: f'voronoid_drifting{{model="{MODEL}"}} 1' in fetch(page + "metrics"))
            wait_until(lambda: re.search(r"voronoid_candidates\S+ [1-9]", fetch(page + "metrics")))
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # a terminal sends it to the server too
        said = demo.stderr.read()
    assert demo.returncode == 0
    assert said.endswith("Stopped.\n")
    assert "Traceback" not in said
    assert not server.is_running()
    assert list(tmp_path.iterdir()) == []


def test_the_live_demo_waits_through_a_restart_of_a_given_server(tmp_path):
    with ExitStack() as stack:
        with local_server("--data-dir", str(tmp_path)) as server:
            command = [sys.executable, "-m", "voronoid_cli", "demo", "--live", "--server", server.address]
            demo = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(demo.terminate)
            wait_until(lambda: metric(server, "voronoid_vectors_total"))
        assert any(line.startswith("Waiting for the server") for line in demo.stderr)
        with local_server("--data-dir", str(tmp_path), "--listen", server.address) as server:
            stored = metric(server, "voronoid_vectors_total")
            wait_until(lambda: metric(server, "voronoid_vectors_total") > stored)
        demo.terminate()
        said = demo.stderr.read()
    assert demo.returncode == 0, said


def steps(rounds, count):
    for _ in range(count):
        rounds.step()


def test_each_fault_brings_one_candidate_and_a_new_round_clears_them(client, monkeypatch):
    monkeypatch.setattr(live_demo, "BATCHES_A_FAULT", 40)
    rounds = Rounds(client, np.random.default_rng(0))
    steps(rounds, CALM_BATCHES)
    model = client.model(MODEL)
    assert (model.drift().ready, model.drift().events, model.candidates()) == (True, 0, [])
    for faults in range(1, FAULTS_A_ROUND + 1):
        steps(rounds, 40)
        assert (len(model.candidates()), model.drift().drifting) == (faults, True)
    announced = [event.candidate_id for event in model.events(kinds="candidate_ready").events]
    assert sorted(announced) == sorted(candidate.id for candidate in model.candidates())
    steps(rounds, CALM_BATCHES + 1)
    assert (model.drift().drifting, model.candidates()) == (False, [])


def test_the_live_demo_starts_again_if_its_model_is_deleted(client):
    rounds = Rounds(client, np.random.default_rng(0))
    rounds.step()
    client.delete(MODEL)
    steps(rounds, 2)
    assert client.model(MODEL).drift().ready


def test_the_live_demo_leaves_another_model_of_its_name_alone(server, client):
    model = client.create(MODEL, "lvq", dim=8)
    result = CliRunner().invoke(app, ["demo", "--live", "--server", server.address])
    assert result.exit_code == 1
    assert "that the demo did not make" in result.stderr
    assert model.info().observed == 0
