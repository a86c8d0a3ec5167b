import json
import re
import shlex
import signal
import subprocess
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import parabel
from loadtests.servers import PARABEL
from parabel.cli.main import parabel as commands
from tests.servers import run_parabel, running_server, wait_until

pytestmark = pytest.mark.slow


def assert_one_line_error(result, words):
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert words in line


def test_train_writes_the_model_that_python_gives_and_sums_up(pages_file, text_file, tmp_path):
    data = tmp_path / "pages.jsonl"
    data.write_text(pages_file.read_text() + '{"text": "no labels"}\n')
    result = run_parabel("train", data, "--out", tmp_path / "m", "--max-leaf", 20)
    assert result.returncode == 0
    assert (tmp_path / "m").read_bytes() == text_file.read_bytes()
    assert re.search(
        r"2,000 rows \(1 skipped\), [\d,]+ labels .* s\.\n"
        r"Skipped rows: 1 with no label\.\n.*\nSources: trees.*\n(  .*\n){3}Wrote .* MB",
        result.stdout,
    )
    assert "1 with no label" in result.stderr


def test_summary_of_one_row_is_in_the_singular(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "labels": ["a"]}\n')
    result = run_parabel("train", "a.jsonl", "--out", "m", cwd=tmp_path)
    assert "Trained on 1 row (0 skipped), 1 label and 1 feature in" in result.stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it takes a device that is full")
def test_full_standard_output_is_named(text_file):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(
            [*PARABEL, "inspect", text_file], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 2
    assert result.stderr.endswith("cannot write to standard output: No space left on device\n")


def test_broken_line_leaves_no_model_and_no_scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "a.jsonl").write_text('{"text": "a", "labels": ["x"]}\n{"text": \n')
    result = run_parabel("train", "a.jsonl", "--out", "m", cwd=tmp_path)
    assert_one_line_error(result, "a.jsonl, line 2: ")
    assert [path.name for path in tmp_path.iterdir()] == ["a.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train absent.jsonl --out m", "absent.jsonl: cannot read"),
        ("train a.jsonl", "--out"),
        ("train a.jsonl --out nowhere/m", "there is no folder nowhere"),
        ("train a.jsonl --out a.jsonl", "overwrite the data"),
        ("train a.jsonl --out m --trees 0", "--trees"),
        ("train a.jsonl --out m --cost nan", "cost"),
        ("train a.jsonl --out m --encoding zip", "--encoding"),
        ("train a.jsonl --out m --holdout 20", "--holdout"),
        ("evaluate m a.jsonl -k 1,x", "-k"),
        ("sweep a.jsonl a.jsonl --trees 1,,3", "empty value"),
        ("sweep a.jsonl a.jsonl --rerank yes,maybe", "is not yes, no or both"),
        ("serve " + "x" * 300, "too long"),
        ("inspect a.jsonl", "a.jsonl: not a Parabel model"),
        ("serve a.jsonl --port 0", "a.jsonl: not a Parabel model"),
        ("serve . --port 0", "nor a store that holds a model"),
        ("serve", "PARABEL_MODEL"),
        ("publish a.jsonl store", "a.jsonl: not a Parabel model"),
        ("publish a.jsonl store --max-drop 1", "--check"),
        ("rollback a.jsonl", "a.jsonl: not a store"),
    ],
)
def test_mistake_is_one_line_and_status_2(tmp_path, arguments, words):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "labels": ["x"]}\n')
    assert_one_line_error(run_parabel(*arguments.split(), cwd=tmp_path), words)


def test_evaluate_prints_what_python_gives(text_file, text_model, pages_file):
    options = ["-k", "2,4", "--beam", 2, "--propensity", "0.6,2.6"]
    expected = parabel.evaluate(text_model, pages_file, k=(2, 4), beam=2, propensity=(0.6, 2.6))
    as_json = run_parabel("evaluate", text_file, pages_file, *options, "--json")
    assert json.loads(as_json.stdout) == expected
    table = run_parabel("evaluate", text_file, pages_file, *options).stdout.splitlines()
    assert table[1].split() == ["P", f"{expected['P@2']:.2f}", f"{expected['P@4']:.2f}"]


def test_predict_prints_the_http_reply_for_each_text(text_file, text_server):
    expected = [text_server.predict(text=text, k=2).body for text in ("drill", "zzz")]
    for result in (
        run_parabel("predict", text_file, "drill", "zzz", "-k", 2, "--json"),
        run_parabel("predict", text_file, "-k", 2, "--json", input="drill\r\nzzz\n"),
    ):
        assert list(map(json.loads, result.stdout.splitlines())) == expected


def test_labels_cannot_steer_the_terminal(tmp_path):
    parabel.train(["shoes"], ["a\x1b[2J\nb"]).save(tmp_path / "m")
    assert run_parabel("predict", tmp_path / "m", "shoes").stdout.endswith("  a\\x1b[2J\\nb\n")


def test_inspect_describes_the_model(vector_file):
    info = json.loads(run_parabel("inspect", vector_file, "--json").stdout)
    expected = {
        "model_id": vector_file.read_bytes()[-8:].hex(), "format_version": 1, "n_labels": 90,
        "n_features": 120, "n_rows": 600, "n_bytes": vector_file.stat().st_size,
        "calibrated": False,
    }  # fmt: skip
    assert expected.items() <= info.items()
    assert info["settings"]["max_leaf"] == 8
    assert expected["model_id"] in run_parabel("inspect", vector_file).stdout


def test_demo_serves_the_requests_and_the_new_ad_that_it_prints():
    def send(line):
        _, url, _, body = shlex.split(line)
        assert url == f"http://127.0.0.1:{server.port}/predict"
        return server.request("POST", "/predict", body).body["predictions"]

    with running_server("demo") as server:
        wait_until(lambda: "snowthrower" in server.log.read_text())
        output = server.log.read_text()
        misspelt, targeted, new = re.findall(r"^curl .*", output, re.MULTILINE)
        assert "synthetic" in output
        assert re.search("Cordless .*Hedge", send(misspelt)[0]["name"])
        boots = send(targeted)
        assert [("Boots" in p["name"], "mx" in p["fields"]["markets"]) for p in boots] == [
            (1, 1)
        ] * 3
        worth = [p["score"] * p["fields"]["bid"] for p in boots]
        assert worth == sorted(worth, reverse=True)
        assert "ad9999" not in [p["label"] for p in send(new)]
        subprocess.run(shlex.split(re.search(".* --upsert .*", output)[0]), check=True)
        wait_until(lambda: [p["label"] for p in send(new)[:1]] == ["ad9999"])
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(20) == 0


def test_demo_writes_over_no_file(tmp_path):
    (tmp_path / "ads.csv").write_text("mine")
    for folder, message in (tmp_path, "has ads.csv"), (tmp_path / "ads.csv", "cannot write"):
        done = run_parabel("demo", "--write", folder)
        assert (done.returncode, message in done.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("ads.csv", "mine")]


@pytest.mark.parametrize("name", commands.commands)
def test_help_lists_each_option_once_and_starts_with_a_few(name):
    command = commands.commands[name]
    sections = command.get_help(click.Context(command)).split("\nOptions:\n")[1].split("\n\n")
    listed = [re.findall(r"^  (?:-\w, )?(--[\w-]+)", part, re.MULTILINE) for part in sections]
    own = [flag for option in command.params for flag in option.opts if flag.startswith("--")]
    assert sorted(flag for part in listed for flag in part) == sorted([*own, "--help"])
    assert len(listed[0]) <= 14


@pytest.mark.parametrize(
    "arguments",
    [
        "catalogue store --set a.csv --set b.csv",
        "catalogue store --upsert a.csv --upsert b.csv",
        "catalogue store --remove a.csv --remove=b.csv",
        "evaluate m data --catalogue a.csv --catalogue b.csv",
        'predict m drill --where {"markets":"mx"} --where {"in_stock":true}',
        "predict m drill --max-per advertiser=1 --max-per brand=2",
    ],
)
def test_option_whose_first_value_would_be_lost_is_refused(arguments):
    result = CliRunner().invoke(commands, arguments.split())
    assert result.exit_code == 2
    assert "is given 2 times" in result.stderr


def test_demo_fills_only_an_empty_store(store, text_model, tmp_path):
    assert text_model.model_id in run_parabel("demo", "--publish", store).stdout
    assert run_parabel("demo", "--publish", tmp_path / "new").returncode == 0
    (ad,) = parabel.load(tmp_path / "new").predict("cordless drill", 1, where={"markets": "mx"})
    assert "Drill" in ad.name
