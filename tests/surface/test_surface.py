"""The files beside this one are promises. A line is added or widened, and never cut."""

from pathlib import Path

from click.testing import CliRunner

import parabel
from model_store.store.changes import publish
from parabel.cli.main import parabel as parabel_command
from tests.catalogue.ads import editor, write_ads
from tests.clicks.logs import train_small
from tests.servers import running_server
from tests.surface import facts


def assert_promised(name, found):
    promised = set(Path(__file__).with_name(f"{name}.txt").read_text().splitlines())
    found = set(found)
    assert sorted(promised - found) == [], "programs that rely on these would break"
    assert sorted(found - promised) == [], f"add these to {name}.txt, if they are to stay for good"


def print_json(*arguments):
    words = [*map(str, arguments), "--json"]
    return CliRunner().invoke(parabel_command, words, catch_exceptions=False).stdout


def test_python_names_and_signatures():
    assert_promised("python", facts.python_facts())


def test_commands_and_flags():
    assert_promised("commands", facts.command_facts())


def test_routes_fields_and_error_codes(text_server):
    assert_promised("http", facts.http_facts(text_server))


def test_metric_names_and_labels(store, other_file, tmp_path):
    (tmp_path / "blocklist").write_text("cheap\n")
    (tmp_path / "ads.csv").write_text("label\ndrill\n")
    publish(other_file, store, canary=5)
    editor(store).set(tmp_path / "ads.csv")
    with running_server("serve", store, "--blocklist", tmp_path / "blocklist") as server:
        assert server.predict(text="cordless drill").status == 200
        assert_promised("metrics", facts.metric_facts(server))


def test_keys_of_printed_json(store, other_file, pages, pages_file, shop_file, tmp_path):
    commands = {
        "inspect": [store],
        "predict": [store, "cordless drill zzz", "--explain"],
        "evaluate": [store, pages_file, "-k", 1, "--min-score", 0.1],
        "compare": [store, other_file, pages_file, "-k", 1],
        "sweep": [pages_file, pages_file, "-k", 1, "--trees", 1, "--rerank", "no"],
    }
    printed = {name: print_json(name, *rest) for name, rest in commands.items()}
    (tmp_path / "new.jsonl").write_text('{"text": "gefrierfach", "labels": ["german"]}')
    of_new = print_json("evaluate", shop_file, tmp_path / "new.jsonl", "-k", 1)
    found = [*facts.output_facts(printed), *facts.output_facts({"evaluate": of_new})]
    kept = [row for row in zip(*pages, strict=True) if "drill" not in " ".join(row[1])]
    parabel.train(*zip(*kept, strict=True), rerank=False).save(tmp_path / "no drills")
    of_less = print_json("compare", store, tmp_path / "no drills", pages_file, "-k", 1)
    found += facts.output_facts({"compare": of_less})
    publish(other_file, store, canary=5)
    editor(store).set(write_ads(tmp_path / "ads.jsonl", [{"label": "drill", "bid": 1}]))
    commands = {
        "catalogue": [store],
        "inspect": [store],
        "predict": [store, "drill", "--fields", "bid"],
        "evaluate": [store, pages_file, "-k", 1],
    }
    printed = {name: print_json(name, *rest) for name, rest in commands.items()}
    found += facts.output_facts(printed)
    (tmp_path / "log.csv").write_text("text,label\nhat,a\ncap,a\n")
    train_small(["hat"], ["a"]).save(tmp_path / "clicks")
    model, measured = tmp_path / "clicks", [tmp_path / "log.csv", "-k", 1, "--per-click"]
    commands = {
        "inspect": [model],
        "evaluate": [model, *measured],
        "compare": [model, model, *measured],
    }
    printed = {name: print_json(name, *rest) for name, rest in commands.items()}
    assert_promised("outputs", [*found, *facts.output_facts(printed)])
