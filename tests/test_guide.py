"""The guide's commands and its script, as they stand there."""

import contextlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import parabel
from model_store.store.changes import publish
from tests.clicks.logs import START, train_small, write_log
from tests.servers import run_parabel, running_server

GUIDE = (Path(__file__).parent.parent / "docs" / "guide.md").read_text()
TEXT, RATES = 'red "hat",\n=1+1', {"007": 0.1, "1e3": 0.5}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("curl"), reason="it needs curl")
def test_every_command_runs_on_the_demos_shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    printed, port = "", None
    with contextlib.ExitStack() as stack:
        for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL):
            if block.startswith("parabel serve"):
                port = stack.enter_context(running_server(*block.split()[1:])).port
                continue
            script = block.replace(
                "localhost:8000", f"-fsS --noproxy '*' -w '\\n' 127.0.0.1:{port}"
            )
            done = subprocess.run(["sh", "-ec", script], capture_output=True, text=True)
            assert (done.returncode, "warning" in done.stderr) == (0, False), block + done.stderr
            printed += done.stdout
    assert "cordles → cordless, hedgetrimer → hedge trimmer" in printed
    replies = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    boots, (new,), drills = (reply["predictions"] for reply in replies)
    assert len({ad["fields"]["advertiser"] for ad in boots if "Boots" in ad["name"]}) == 3
    assert (new["label"], new["fields"]) == ("ad9999", {"bid": 2.5})
    assert ["Drill" in ad["name"] for ad in drills] == [True] * 3
    assert parabel.load("store").model_id == parabel.load("ads.parabel").model_id
    assert "r-81f3" in "".join(path.read_text() for path in Path("log").glob("*.jsonl"))


@pytest.mark.slow
def test_better_canary_is_found_and_its_clicks_are_taken_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for label, canary in zip(RATES, [None, 60], strict=True):
        train_small([TEXT], [label], times=[START]).save(label)
        publish(Path(label), Path("store"), canary=canary)
    rng, shown, clicked = random.Random(0), Counter(), []
    with running_server("serve", "store", "--prediction-log", "log") as server:
        for i in range(600):
            body = json.dumps({"text": TEXT, "k": 1, "key": f"user-{i % 200}"})
            reply = server.request("POST", "/predict", body, {"X-Request-Id": f"{i:05}"})
            shown[label := reply.body["predictions"][0]["label"]] += 1
            clicked += [(reply.headers["x-request-id"], label)] * (rng.random() < RATES[label])
    write_log(Path("clicked.csv"), clicked + clicked[:9], "request_id,label")

    (script,) = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    old, new, low, high, _ = (float(n) / 100 for n in re.findall(r"(-?[\d.]+)%", printed))
    clicks = Counter(label for _, label in clicked)
    assert [old, new] == pytest.approx([clicks[ad] / shown[ad] for ad in RATES], abs=1e-4)
    variance = sum(p * (1 - p) / shown[ad] for p, ad in zip([old, new], RATES, strict=True))
    assert (high - low) / 2 == pytest.approx(1.96 * variance**0.5, rel=0.25)
    assert 0 < low < 0.4 < high

    (command,) = re.findall(r"`parabel (update store/ joined.*?)`", GUIDE)
    assert run_parabel(*command.split()).returncode == 0
    fresh = parabel.load("fresh.parabel").predict(TEXT)
    assert [p.label for p in fresh] == [label for label, _ in clicks.most_common()]
