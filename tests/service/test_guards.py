"""The key, the time-outs and overload, on one server with two models and tight limits."""

import contextlib
import json
import socket
import time

import pytest

from tests.servers import as_json, assert_error, read_reply, run_parabel, running_server

pytestmark = pytest.mark.slow

KEY = {"Authorization": "Bearer s3cret"}
BODY = '{"text": "drill"}'


@pytest.fixture(scope="module")
def server(text_file, vector_file):
    limits = ["--read-timeout", 0.5, "--keep-alive", 0.5, "--max-queue", 1, "--max-body", 10**6]
    env = {"PARABEL_API_KEY": "s3cret\n", "PARABEL_MODEL": f"{text_file} 'ads={vector_file}'"}
    with running_server("serve", *limits, env=env) as server:
        yield server


def last_words(server, sent):
    """All that the server says before it closes the connection."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as client:
        heard = b""
        with contextlib.suppress(ConnectionError):
            client.sendall(sent)
            while piece := client.recv(2**16):
                heard += piece
        return heard


@pytest.mark.parametrize(
    "given", ["", "Bearer", "Bearer s3cre", "Bearer s3cret1", "Basic s3cret", "Bearer é"]
)
@pytest.mark.parametrize(
    "route",
    ["POST /predict", "POST /predict/batch", "POST /v2/models/ads/infer",
     "GET /models", "GET /v2", "GET /v2/models/ads", "GET /nothing"],
)  # fmt: skip
def test_request_without_the_key_is_401(server, route, given):
    reply = server.request(*route.split(), None, {"Authorization": given} if given else {})
    assert_error(reply, 401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"


def test_probes_metrics_and_docs_need_no_key(server):
    paths = "/livez /readyz /metrics /docs /v2/health/live /v2/health/ready /v2/models/ads/ready"
    assert {server.get(path).status for path in paths.split()} == {200}
    paths = server.get("/openapi.json").body["paths"]
    assert (paths["/predict"]["post"]["security"], paths["/livez"]["get"]["security"]) == (
        [{"key": []}],
        [],
    )


def test_empty_key_is_refused_at_the_start(text_file, monkeypatch):
    monkeypatch.setenv("PARABEL_API_KEY", "")
    result = run_parabel("serve", text_file, "--port", 0)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "PARABEL_API_KEY" in result.stderr


def test_request_chooses_among_the_models(server, text_model, vector_model):
    def predict(**fields):
        return server.request(
            "POST", "/predict", json.dumps(fields), {"Authorization": "bearer s3cret"}
        )

    assert predict(text="drill").body["predictions"] == as_json(text_model.predict("drill"))
    reply = predict(model="ads", indices=[1], values=[1]).body
    assert (reply["model"], reply["model_id"]) == ("ads", vector_model.model_id)
    assert_error(predict(model="private words", text="drill"), 404, "unknown_model", "default, ads")
    assert server.metrics()["requests_total", "(none)", "/predict", "404"] == 1
    assert "private" not in server.get("/metrics").raw.decode() + server.log.read_text()
    models = server.request("GET", "/models", None, KEY).body["models"]
    assert [model["name"] for model in models] == ["default", "ads"]


def test_body_that_trickles_is_408(server):
    head = b"POST /predict HTTP/1.1\r\nAuthorization: Bearer s3cret\r\nContent-Length: 99\r\n\r\n"
    heard = last_words(server, head + b"{")
    assert heard.startswith(b"HTTP/1.1 408 ")
    assert b'"code":"body_timeout"' in heard


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"", b""),
        (b"POST /predict HTTP/1.1\r\nHo", b""),
        (b"GET /livez HTTP/1.1\r\n\r\n", b"200"),
        (b"POST /predict HTTP/1.1\r\nContent-Length: 99\r\n\r\n{", b"401"),
    ],
    ids=["silent", "half a head", "idle", "refused mid-body"],
)
def test_connection_that_stalls_is_closed(server, sent, status):
    assert last_words(server, sent)[9:12] == status


def test_endless_head_is_refused(text_server):
    heard = last_words(text_server, b"GET /livez HTTP/1.1\r\nA: " + b"a" * 2**20 + b"\r\n\r\n")
    assert b" 200 " not in heard


def test_pipelined_requests_are_each_answered(server):
    request = (
        f"POST /predict HTTP/1.1\r\nAuthorization: Bearer s3cret\r\nContent-Length: {len(BODY)}"
    )
    assert last_words(server, f"{request}\r\n\r\n{BODY}".encode() * 3).count(b"HTTP/1.1 200 ") == 3


def test_overload_sheds_big_requests_but_not_small_ones_or_probes(server):
    big = json.dumps({"requests": [{"text": "drill", "k": 1000, "beam": 200}] * 64})
    calls = [("POST", "/predict/batch", big)] * 12 + [
        ("POST", "/predict", BODY),
        ("GET", "/readyz", None),
    ]
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(server.connect()) for _ in calls]
        with server.frozen():
            for connection, call in zip(connections, calls, strict=True):
                connection.request(*call, KEY)
        *batches, small, probe = map(read_reply, connections)
    shed = [reply for reply in batches if reply.status != 200]
    assert (small.status, probe.status) == (200, 200)
    assert 0 < len(shed) <= 10
    for reply in shed:
        assert_error(reply, 503, "overloaded")
        assert reply.headers["retry-after"] == "1"
    assert server.metrics()["shed_requests_total", "default"] == len(shed)
    assert server.request("POST", "/predict/batch", big, KEY).status == 200


def test_long_reply_that_is_being_read_is_not_idle(server):
    big = json.dumps({"requests": [{"text": "drill", "k": 1000, "id": "a" * 3000}] * 200})
    with server.connect() as connection:
        connection.request("POST", "/predict/batch", big, KEY)
        response, n_read = connection.getresponse(), 0
        while piece := response.read(2**18):
            n_read += len(piece)
            time.sleep(0.05)
    assert n_read == int(response.headers["content-length"]) > 10**7


def test_queued_request_whose_client_has_left_is_not_searched(text_server):
    def n_searched():
        return text_server.metrics()["search_seconds_count", "default"]

    big, before = json.dumps({"requests": [{"text": "drill", "k": 1000}] * 100}), n_searched()
    with text_server.frozen():
        for _ in range(20):
            with text_server.connect() as connection:
                connection.request("POST", "/predict/batch", big)
    assert text_server.request("POST", "/predict/batch", big).status == 200
    assert n_searched() - before < 100 * 10
