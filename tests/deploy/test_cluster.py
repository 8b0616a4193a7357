"""The files for a cluster: Prometheus's against real workers, and Kubernetes's as far as they can be without it."""

import json
import re
import shlex
import shutil

import typer
import yaml

from tests.deploy.support import DEPLOY, Outside, needs
from tests.deploy.test_prometheus import prometheus
from tests.service.cluster.support import SETTINGS, names_for, plain_workers, wait_for_workers
from tests.service.guarded import token_of, write_tokens
from tests.service.support import ROOT, clusters, wait_until
from voronoid_cli import cluster
from voronoid_client import Client

RAY, SERVICE = yaml.safe_load_all((DEPLOY / "kubernetes/ray-cluster.yml").read_text())
(NODES,) = RAY["spec"]["workerGroupSpecs"]
POD = NODES["template"]["spec"]
(CONTAINER,) = POD["containers"]
MANUAL = (ROOT / "docs/cluster.md").read_text().replace("\\\n", "")


def test_the_manifest_agrees_with_itself_and_with_the_manuals_command():
    words = shlex.split(re.search(r"-- voronoid cluster start (.*)", MANUAL)[1])
    start = typer.main.get_command(cluster.app).commands["start"].make_context("start", words)
    flags = dict(zip(start.args[::2], start.args[1::2], strict=True))
    cluster._parse(start.args)

    ports = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
    assert (flags["--listen"], flags["--http"]) == (f"0.0.0.0:{ports['grpc']}", f"0.0.0.0:{ports['http']}")
    assert {port["targetPort"] for port in SERVICE["spec"]["ports"]} == ports.keys()
    assert SERVICE["spec"]["selector"] == NODES["template"]["metadata"]["labels"]
    (resources,) = shlex.split(NODES["rayStartParams"]["resources"])  # KubeRay writes it into a shell's command
    assert json.loads(resources) == {start.params["resource"]: 1}
    (mount,), (volume,) = CONTAINER["volumeMounts"], POD["volumes"]
    assert flags["--tokens"] == f"{mount['mountPath']}/{volume['secret']['items'][0]['path']}"
    assert f"ray=={RAY['spec']['rayVersion']}" in (ROOT / "constraints.txt").read_text().split()
    for group in (RAY["spec"]["headGroupSpec"], NODES):
        assert group["rayStartParams"]["disable-usage-stats"] == "true"


@needs("prometheus")
def test_prometheus_finds_the_workers_and_a_models_counters_stay_one_series_when_it_moves(
    postgres, tmp_path, monkeypatch
):
    store, (name,), (x, _) = postgres.new_store(), names_for("b", "ab"), clusters(10)
    tokens = write_tokens(tmp_path / "tokens.toml", {"admin": {"role": "admin"}})
    outside = Outside(tmp_path)
    outside.path("/run/voronoid/prometheus/token").write_text(token_of("admin"))
    files = shutil.copytree(DEPLOY / "prometheus", tmp_path / "deploy/prometheus")
    monkeypatch.setattr("tests.deploy.test_prometheus.DEPLOY", files.parent)

    with plain_workers(store, "ab", "--lease", "30", "--tokens", str(tokens)) as workers:
        wait_for_workers(store, 2)
        discovery = workers["a"].metrics_url.replace("127.0.0.1", "localhost").replace("/metrics", "/workers")
        text = (files / "cluster.yml").read_text().replace("http://voronoid:9464/workers", discovery)
        (files / "prometheus.yml").write_text(text)
        (files / "cluster.yml").unlink()
        with Client(workers["a"].address, token=token_of("admin")) as client, prometheus(outside) as api:

            def values(query):
                return [float(row["value"][1]) for row in api("query", query=query)["result"]]

            model = client.create(name, "kohonen", **SETTINGS)
            model.learn(x)
            wait_until(lambda: values("up") == [1, 1] and values("voronoid_learned_vectors_total") == [10])
            workers["b"].process.terminate()
            workers["b"].process.wait()
            model.learn(x)
            wait_until(lambda: values("up") == [1] and values("voronoid_learned_vectors_total") == [20])
            assert values("max_over_time(voronoid_learned_vectors_total[1h])") == [20]
