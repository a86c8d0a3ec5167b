"""The controls over HTTP and on the command line, and the server's blocklist."""

import json

import pytest

import parabel
from tests.servers import assert_error, run_parabel, running_server, wait_until

pytestmark = pytest.mark.slow

DRILL = "18v cordless drill with battery zzz"
PAGE = f"<title>{DRILL}</title><nav>sofa</nav>"


def as_reply(predictions):
    def given(thing, *names):
        return {name: getattr(thing, name) for name in names if getattr(thing, name) is not None}

    rows = [given(p, "label", "score", "because", "found_by") for p in predictions]
    return {"predictions": rows} | given(predictions, "reason", "unknown_words", "read_as")


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        (
            {"exclude_labels": ["DRILL", "18v drill"], "tail": 0.5},
            "--exclude-labels|DRILL,18v drill|--tail|0.5",
        ),
        (
            {"negative_keywords": ["drill", "saw"]},
            "--negative-keywords|drill|--negative-keywords|saw",
        ),
        ({"candidates": ["sofa", "drill"], "explain": True}, "--candidates|sofa, drill|--explain"),
        ({"candidates": []}, "--candidates|"),
    ],
)
def test_python_the_command_and_every_route_agree(
    text_model, text_file, text_server, options, flags
):
    expected = as_reply(text_model.predict(DRILL, **options))
    assert expected != as_reply(text_model.predict(DRILL))
    whole = {"model": "default", "model_id": text_model.model_id} | expected
    assert text_server.predict(text=DRILL, **options).body == whole
    assert text_server.predict(html=PAGE + "<br>" * 20_000, **options).body == whole
    assert text_server.batch([{"html": PAGE} | options] * 2).body["results"] == [expected] * 2
    result = run_parabel("predict", text_file, "--json", "--html", *flags.split("|"), input=PAGE)
    assert json.loads(result.stdout) == whole
    tensor = {"name": "html", "shape": [1], "datatype": "BYTES", "data": [PAGE]}
    body = json.dumps({"inputs": [tensor], "parameters": options | {"explain": False}})
    labels = text_server.request("POST", "/v2/models/default/infer", body).body["outputs"][0][
        "data"
    ]
    assert list(filter(None, labels)) == [p["label"] for p in expected["predictions"]]


def test_command_shows_words_and_reads_a_pages_file(text_file, tmp_path):
    (tmp_path / "page.html").write_text(PAGE)
    result = run_parabel("predict", text_file, "--html", tmp_path / "page.html", "--explain", "-k1")
    title, line, unknown = result.stdout.splitlines()
    assert (title, unknown) == (DRILL, "  unknown words: zzz")
    assert "drill" in line.partition("(")[2]
    assert run_parabel("predict", text_file, "--html", "absent.html").returncode == 2


def test_command_reads_a_page_in_the_named_encoding(text_file, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(f"<title>{DRILL} café</title>", "cp1252")
    refusal = run_parabel("predict", text_file, "--html", page)
    assert refusal.returncode == 2
    assert "it is not UTF-8; name its --encoding" in refusal.stderr
    result = run_parabel("predict", text_file, "--html", page, "--encoding", "cp1252")
    assert result.stdout.startswith(f"{DRILL} café")


def test_command_does_not_split_a_label_at_its_comma(tmp_path):
    parabel.train(["oak shelf", "long shelf"], ["shelf", "shelf, 4 ft"]).save(tmp_path / "m")
    result = run_parabel(
        "predict", tmp_path / "m", "shelf", "--json", "--exclude-labels", "Shelf, 4 FT"
    )
    assert [p["label"] for p in json.loads(result.stdout)["predictions"]] == ["shelf"]


@pytest.mark.parametrize("field", ["exclude_labels", "negative_keywords", "candidates"])
def test_lists_have_a_limit(text_server, field):
    assert text_server.predict(text=DRILL, **{field: ["drill"] * 10_000}).status == 200
    request = {"text": DRILL, field: ["drill"] * 10_001}
    assert_error(text_server.predict(**request), 413, "filter_too_large", field)
    assert text_server.batch([request]).body["results"][0]["code"] == "filter_too_large"
    assert_error(text_server.predict(text=DRILL, **{field: "drill"}), 422, "invalid_request", field)


def test_blocklist_is_followed_and_outlives_a_broken_file_and_a_worker(
    text_model, text_file, tmp_path
):
    path = tmp_path / "blocklist.txt"
    path.write_bytes(b"\xef\xbb\xbfCordless\r\n[drill]\r\n")

    def answers(server):
        return server.predict(text=DRILL).body.get("predictions")

    def expected(**options):
        return as_reply(text_model.predict(DRILL, **options))["predictions"]

    def gauges(server):
        return tuple(
            server.metrics()[f"blocklist_{name}", "default"] for name in ("entries", "stale")
        )

    first = expected(negative_keywords=["cordless"], exclude_labels=["drill"])
    with running_server("serve", text_file, "--blocklist", path) as server:
        assert (answers(server), gauges(server)) == (first, (2, 0))
        assert server.batch([{"text": DRILL}] * 2).body["results"][1]["predictions"] == first
        assert server.predict(text=DRILL, candidates=["drill"]).body["reason"] == "filtered"
        path.write_text("sofa", "utf-16")
        wait_until(lambda: gauges(server) == (2, 1))
        path.unlink()
        wait_until(lambda: len(server.events("blocklist_failed")) == 2)
        server.workers()[0].kill()
        wait_until(lambda: server.events("worker_replaced"))
        assert answers(server) == first
        most = [label for label in text_model.labels if "sofa" not in label]  # needs a wider beam
        path.write_text("".join(f"[{label}]\n" for label in most))
        wait_until(lambda: answers(server) == expected(exclude_labels=most))
        path.write_text("")
        wait_until(lambda: answers(server) == expected())
        assert gauges(server) == (0, 0)


def test_server_does_not_start_without_its_blocklist(text_file, tmp_path):
    result = run_parabel("serve", text_file, "--port", 0, "--blocklist", tmp_path / "absent")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "cannot read the blocklist" in result.stderr
