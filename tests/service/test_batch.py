import json

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.servers import as_json, assert_error

pytestmark = pytest.mark.slow

MSGPACK = {"Content-Type": "application/vnd.msgpack"}


@pytest.mark.parametrize("n_requests", [0, 1, 3, 256])
def test_results_are_in_order_in_both_encodings(text_server, text_model, pages, n_requests):
    requests = [
        {"text": text, "k": 1 + i % 3, "id": str(i)} for i, text in enumerate(pages[0][:n_requests])
    ]
    results = [
        {"predictions": as_json(text_model.predict(r["text"], r["k"])), "id": r["id"]}
        for r in requests
    ]
    expected = {"model": "default", "model_id": text_model.model_id, "results": results}
    assert text_server.batch(requests).body == expected
    packed = msgpack.packb({"requests": requests})
    assert text_server.request("POST", "/predict/batch", packed, MSGPACK).body == expected


def test_bad_item_gets_its_error_and_id_in_its_place(text_server, text_model):
    reply = text_server.batch([
        {"text": "drill", "k": 0, "id": "a"},
        {"vector": [1], "id": "b"},
        {"text": "drill", "model": "other", "id": "c"},
        {"text": "drill", "id": "\ud800"},
        {"text": "drill", "id": 5},
        "drill",
        {"text": "zzz", "id": "g"},
        {"text": "drill", "model": "default", "k": None},
    ])  # fmt: skip
    *bad, empty, good = reply.body["results"]
    assert [result.get("id") for result in bad] == ["a", "b", "c", None, None, None]
    for result, words in zip(
        bad, ["`k`", "on text", "`model`", "`id`", "`id`", "object"], strict=True
    ):
        assert result["code"] == "invalid_request"
        assert words in result["error"]
    assert empty == {"predictions": [], "reason": "no_known_features", "id": "g"}
    assert good == {"predictions": as_json(text_model.predict("drill"))}


def test_batch_takes_sparse_and_dense_rows(vector_server, vector_model):
    rows = [{"indices": [1], "values": [2]}, {"vector": [0, 2] + [0] * 118}] * 128
    expected = {"predictions": as_json(vector_model.predict(([1], [2.0])))}
    assert vector_server.batch(rows, model="ads").body["results"] == [expected] * 256


@pytest.mark.parametrize("n_requests", [257, 50_000])
def test_batch_past_the_limit_is_413(text_server, n_requests):
    assert_error(text_server.batch([{"text": "a"}] * n_requests), 413, "batch_too_large", "256")


@pytest.mark.parametrize(
    ("body", "status", "code", "words"),
    [
        ({}, 422, "invalid_request", "`requests`"),
        ([], 422, "invalid_request", "object"),
        ({"requests": {}}, 422, "invalid_request", "`requests`"),
        ({"requests": [], "k": 3}, 422, "invalid_request", "`k`"),
        ({"requests": [], "model": "none"}, 404, "unknown_model", "default"),
    ],
)
def test_wrong_batch_is_refused_whole(text_server, body, status, code, words):
    assert_error(
        text_server.request("POST", "/predict/batch", json.dumps(body)), status, code, words
    )


texts = st.text(st.characters(categories=["Ll", "Cs", "Zs"]), max_size=3)
values = st.none() | st.booleans() | st.integers() | st.floats() | texts
items = st.dictionaries(
    st.sampled_from(["text", "indices", "values", "k", "id", "model"]) | texts,
    values | st.lists(values, max_size=2),
    max_size=3,
)


@given(st.lists(items | values, max_size=3))
def test_every_item_gets_a_result(text_server, requests):
    assert len(text_server.batch(requests).body["results"]) == len(requests)


def test_large_bodies_are_decoded_alike_even_after_the_decoder_is_killed(vector_server):
    rows = [{"indices": [], "values": []}, {"indices": [120], "values": [1]}, {"k": 0, "id": "a"}]
    rows += [{"indices": [3, 1], "values": [1, 0.5]}, {"vector": [0, 2] + [0] * 118}]
    for fields in ({"requests": rows}, {"requests": rows * 60}, {"requests": 5}):
        body = json.dumps(fields, separators=",:").encode()
        small = vector_server.request("POST", "/predict/batch", body)
        large = vector_server.request("POST", "/predict/batch", body.ljust(99_000))
        assert (large.status, large.body) == (small.status, small.body)
        decoders = vector_server.workers()[0].children()
        assert decoders
        for decoder in decoders:
            decoder.kill()
