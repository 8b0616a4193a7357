"""The compose file and its credentials."""

import json
import re
import subprocess
import sys

import yaml

from tests.deploy.support import DEPLOY, SERVICES, Outside, instructions, needs
from tests.service.support import ROOT


def resolved(*flags):
    command = ["docker-compose", *flags, "config", "--format", "json"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    return json.loads(run.stdout)["services"]


def mounts(service):
    return {target: source for source, target, *_ in (volume.split(":") for volume in SERVICES[service]["volumes"])}


@needs("docker-compose")
def test_compose_accepts_the_file_and_starts_the_demo_only_under_its_profile():
    assert resolved().keys() == {"credentials", "voronoid", "prometheus", "grafana"}
    assert resolved("--profile", "demo").keys() - resolved().keys() == {"demo"}


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}
    assert all(service.get("network_mode") != "host" for service in SERVICES.values())


def test_the_image_runs_as_a_user_who_owns_its_volumes():
    _, adding, owning = instructions("RUN")
    uid = re.search(r"--uid ([1-9]\d+)", adding)[1]
    assert instructions("USER") == [f"{uid}:{uid}"]
    assert {*mounts("credentials"), *mounts("voronoid")} <= set(owning.split())
    assert set(json.loads(*instructions("VOLUME"))) <= mounts("voronoid").keys()


def test_each_service_mounts_its_own_credentials_and_no_others():
    made = mounts("credentials")
    for service, folder in [("voronoid", "server"), ("prometheus",) * 2, ("grafana",) * 2, ("demo",) * 2]:
        assert [target for target, _ in mounts(service).items() & made.items()] == [f"/run/voronoid/{folder}"]


def test_grafana_finds_its_dashboard_its_password_and_prometheus(tmp_path):
    def on_host(path):
        (target,) = [target for target in mounts("grafana") if path.startswith(target)]
        return ROOT / path.replace(target, mounts("grafana")[target], 1)

    def provisioned(file):
        return yaml.safe_load(on_host(f"/etc/grafana/provisioning/{file}").read_text())

    environment = SERVICES["grafana"]["environment"]
    home = on_host(environment["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    (provider,) = provisioned("dashboards/voronoid.yml")["providers"]
    assert home in on_host(provider["options"]["path"]).iterdir()

    (source,) = provisioned("datasources/prometheus.yml")["datasources"]
    service, port = source["url"].removeprefix("http://").split(":")
    assert f"--web.listen-address=0.0.0.0:{port}" in SERVICES[service]["command"]
    scraping = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]

    assert tmp_path / environment["GF_SECURITY_ADMIN_PASSWORD__FILE"][1:] in make_credentials(tmp_path)


def make_credentials(root):
    folder = Outside(root).path("/run/voronoid")
    subprocess.run([sys.executable, DEPLOY / "credentials.py", folder], check=True)
    return {file: file.read_text() for file in folder.glob("*/*")}


def test_credentials_are_random_and_are_made_only_once(tmp_path):
    first, other = make_credentials(tmp_path / "first"), make_credentials(tmp_path / "other")
    assert len({*first.values(), *other.values()}) == 10
    assert make_credentials(tmp_path / "first") == first
    assert {file.parent.name for file in first if file.stat().st_mode & 0o077} == {"prometheus", "grafana"}
