"""`voronoid demo`, as a new user runs it."""

import re
import subprocess
import sys

from typer.testing import CliRunner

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
