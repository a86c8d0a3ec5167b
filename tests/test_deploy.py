"""The alerts and the dashboard, run by the real Prometheus on the real service."""

import json
import math
import re
import shutil
import subprocess
import time
import urllib.parse
from pathlib import Path

import psutil
import pytest
import yaml

import parabel
from model_store.store.changes import publish
from model_store.store.storage.contract import LEDGER_NAME
from parabel.catalogues import recompiler
from tests.catalogue.ads import editor, write_ads
from tests.servers import Server, running_server, wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
PROMETHEUS = ROOT / "deploy" / "prometheus"
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
]

PARTLY_KNOWN = "drill qqq qqq qqq"
needs_prometheus = pytest.mark.skipif(not shutil.which("promtool"), reason="needs Prometheus")


@needs_prometheus
@pytest.mark.parametrize("command", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(command):
    result = subprocess.run(["promtool", *command.split()], cwd=PROMETHEUS, capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


def test_every_alert_has_a_case():
    cases = re.findall(r'alertname="(\w+)"', (PROMETHEUS / "alerts.test.yml").read_text())
    assert set(cases) == {rule["alert"] for rule in RULES}


def test_down_alert_knows_the_manifests_pods_by_their_labels():
    manifests = yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / "parabel.yaml").read_text())
    (pod,) = (one["spec"]["template"] for one in manifests if one["kind"] == "Deployment")
    ((name, value),) = pod["metadata"]["labels"].items()
    (down,) = (rule["expr"] for rule in RULES if rule["alert"] == "ParabelDown")
    assert f'up{{{re.sub("[./]", "_", name)}="{value}"}} == 0' in down


def test_manifest_serves_a_bucket_and_shares_no_volume():
    manifests = yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / "parabel.yaml").read_text())
    (pod,) = (one["spec"]["template"]["spec"] for one in manifests if one["kind"] == "Deployment")
    assert pod["containers"][0]["args"][1].startswith("s3://")
    assert pod["volumes"] == [{"name": "tmp", "emptyDir": {}}]


def test_compose_publishes_ports_on_loopback_only():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"].values()
    hosts = [port.split(":")[0] for service in services for port in service.get("ports", [])]
    assert hosts == ["127.0.0.1"] * 3


def test_compose_keeps_dask_on_a_closed_network_with_one_work_folder():
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())
    joined = {n: s for n, s in compose["services"].items() if "cluster" in s.get("networks", [])}
    assert joined.keys() == {"scheduler", "worker", "trainer"}
    assert compose["networks"]["cluster"]["internal"]
    for service in joined.values():
        assert (service["networks"], service["profiles"]) == (["cluster"], ["cluster"])
    assert all("work:/work" in joined[name]["volumes"] for name in ("worker", "trainer"))


class Prometheus(Server):
    def query(self, expression):
        """The values, by their labels' values. Those of the scrape are left out."""
        reply = self.get(f"/api/v1/query?query={urllib.parse.quote(expression)}")
        assert reply.status == 200, (expression, reply.raw)
        values = {}
        for result in reply.body["data"]["result"]:
            names = sorted(result["metric"].keys() - {"__name__", "job", "instance"})
            values[" ".join(map(result["metric"].get, names))] = float(result["value"][1])
        return values


@pytest.fixture
def scraped(store, tmp_path):
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"]["scrape_interval"], config["rule_files"] = "200ms", []
    command = ["prometheus", "--config.file=config.yml", "--storage.tsdb.path=data"]
    with running_server(
        "serve", store, "--max-queue", 0, "--prediction-log", tmp_path / "log"
    ) as server:
        config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}"]}]
        (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
        with subprocess.Popen(
            [*command, "--web.listen-address=127.0.0.1:0"], cwd=tmp_path
        ) as process:
            try:
                sockets = psutil.Process(process.pid).net_connections
                [port] = wait_until(lambda: [s.laddr.port for s in sockets() if not s.raddr])
                prometheus = Prometheus(process, port, None)
                wait_until(lambda: prometheus.get("/-/ready").status == 200)
                wait_until(lambda: prometheus.query("up") == {"": 1})
                yield server, prometheus
            finally:
                process.kill()


def make_trouble(server, store, text_file, other_file):
    """A death, a swap, a catalogue, a canary, a failed reload, and requests that are answered,
    refused, late and shed.
    """
    server.workers()[0].kill()
    wait_until(lambda: server.events("worker_replaced"))
    publish(other_file, store)
    wait_until(lambda: server.metrics()["reloads_total", "default"])
    ads = [{"label": label} for label in parabel.load(store).labels]
    editor(store).set(write_ads(store.with_name("ads.jsonl"), ads))
    wait_until(lambda: server.metrics()["catalogue_reloads_total", "default"])
    publish(text_file, store, canary=0.000001, recompile=recompiler(1))
    wait_until(lambda: server.events("canary_loaded"))
    time.sleep(0.5)  # for a scrape of its series at 0
    (store / LEDGER_NAME).write_text("{")
    wait_until(lambda: server.events("reload_failed"))
    for fields in ({"text": PARTLY_KNOWN}, {"text": "zzz"}, {"k": 0}):
        server.predict(**fields)
    server.predict(text="late", timeout_ms=0)
    big = json.dumps({"requests": [{"text": PARTLY_KNOWN, "k": 1000}, {"text": "zzz"}] * 64})
    with server.connect() as a, server.connect() as b, server.connect() as c, server.connect() as d:
        with server.frozen():
            for connection in (a, b, c, d):
                connection.request("POST", "/predict/batch", big)
        assert 503 in [connection.getresponse().status for connection in (a, b, c, d)]


@needs_prometheus
def test_dashboard_and_alerts_show_what_happened(
    scraped, store, text_file, other_file, other_model
):
    server, prometheus = scraped
    make_trouble(server, store, text_file, other_file)
    wait_until(lambda: server.metrics()["prediction_log_lines_total", "default"])
    since = time.time()
    wait_until(lambda: prometheus.query("timestamp(up)")[""] > since)
    total = {key[0]: value for key, value in server.metrics().items() if key[1:] == ("default",)}

    panels = json.loads((ROOT / "deploy" / "grafana" / "dashboard.json").read_text())["panels"]
    shown = {
        panel["title"]: [
            prometheus.query(t["expr"].replace("$__rate_interval", "5m").replace("$model", ".*"))
            for t in panel["targets"]
        ]
        for panel in panels
    }
    assert shown.pop("Served models") == [{f"default {other_model.model_id}": 1}]
    assert shown.pop("Workers") == [{"default": 1}, {"default": 1}]
    assert shown.pop("Empty answers") == [
        {
            "default below_min_score": 0,
            "default filtered": 0,
            "default no_known_features": pytest.approx(0.5),
        }
    ]
    assert shown.pop("Ads in the catalogue") == [{"default": len(other_model.labels)}]
    assert shown.pop("Failing to load") == [{"default": 0}] * 4
    unknown = total["unknown_words_total"] / total["words_total"]
    assert shown.pop("Unknown words") == [{"default": pytest.approx(unknown)}]
    top = other_model.predict(PARTLY_KNOWN)[0].score
    assert shown["Top score"][0] == {"default": pytest.approx(top)}
    assert set(shown["Requests"][0]) == {
        "/predict 200", "/predict 422", "/predict 504", "/predict/batch 200", "/predict/batch 503"
    }  # fmt: skip
    assert all(set(series) == {"/predict", "/predict/batch"} for series in shown["Latency"])
    assert set(shown["Current and canary: requests"][0]) == {"default canary", "default current"}
    assert shown["Current and canary: top score"][0]["default current"] == pytest.approx(top)
    assert shown["Prediction log"].pop() == {"default": 0}
    for title, targets in shown.items():
        assert all(any(0 < n < math.inf for n in series.values()) for series in targets), title

    # The two that look at yesterday can only be shown to run on names that exist.
    true_now = {rule["alert"] for rule in RULES if prometheus.query(rule["expr"])} - {"ParabelSlow"}
    assert true_now == {
        "ParabelShedding", "ParabelRefusing", "ParabelWorkerDied", "ParabelReloadFailed",
        "ParabelEmptyAnswers", "ParabelMissingDeadlines",
    }  # fmt: skip
    selectors = {s for rule in RULES for s in re.findall(r"parabel_\w+(?:{.*?})?", rule["expr"])}
    assert all(prometheus.query(selector) for selector in selectors)
