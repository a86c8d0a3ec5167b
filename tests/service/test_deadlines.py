"""`timeout_ms`, and the order in which waiting requests get their turn."""

import asyncio
import json
import sys
import time

import pytest

from service.http.errors import RefusalError
from service.http.pool import N_THREADS, Pool
from service.http.waiting import Patience, WaitQueue
from tests.servers import assert_error, read_reply

LONG = "drill " * 20_000


def bodies(text, timeout_ms):
    tensor = {"name": "text", "shape": [1], "datatype": "BYTES", "data": [text]}
    row, timed, infer = {"text": text}, {"timeout_ms": timeout_ms}, "/v2/models/default/infer"
    return [
        ("/predict", row | timed),
        ("/predict", row | timed | {"explain": True}),
        ("/predict/batch", {"requests": [row] * 2} | timed),
        ("/predict/batch", {"requests": [row | timed] * 2}),
        (infer, {"inputs": [tensor], "parameters": timed}),
        (infer, {"inputs": [tensor], "parameters": {"timeout": 1000 * timeout_ms}}),
    ]


def n_searched(server):
    return server.metrics()["search_seconds_count", "default"]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["drill", LONG], ids=["small", "large"])
def test_expired_request_gets_504_and_no_search(text_server, text):
    before = n_searched(text_server)
    for path, body in bodies(text, 0.001):
        reply = text_server.request("POST", path, json.dumps(body))
        assert_error(reply, 504, "deadline_exceeded")
    assert n_searched(text_server) == before
    for path, body in bodies(text, 60_000):
        assert b"drill" in text_server.request("POST", path, json.dumps(body)).raw


@pytest.mark.slow
def test_row_of_a_batch_expires_alone(text_server):
    late, kept = text_server.batch([{"text": "a", "timeout_ms": 0}, {"text": "drill"}]).body[
        "results"
    ]
    assert (late["code"], len(kept["predictions"])) == ("deadline_exceeded", 10)
    for wrong in -1, "5", 1e30:
        reply = text_server.predict(text="drill", timeout_ms=wrong)
        assert_error(reply, 422, "invalid_request", "`timeout_ms`")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says when a request arrived")
def test_time_that_a_request_waited_to_be_read_counts(text_server):
    for path, body in [*bodies("drill", 100), ("/predict/batch", None)]:
        body = body or {"requests": [{"text": "drill", "timeout_ms": 100}, {"text": "drill"}]}
        with text_server.connect() as connection:
            with text_server.frozen():
                connection.request("POST", path, json.dumps(body))
                time.sleep(0.15)
            assert b"deadline_exceeded" in read_reply(connection).raw


def test_those_halfway_to_their_deadlines_go_last():
    queue = WaitQueue()
    for waiter, stale_at in {"a": 1, "b": 2, "c": 9, "d": 9, "e": 9}.items():
        queue.join(waiter, Patience(stale_at, 10, True))
    assert (queue.leave("d"), queue.leave("d")) == (True, False)
    assert [queue.take(5) for _ in range(len(queue))] == ["c", "e", "b", "a"]


def test_request_that_waits_for_a_thread_gives_up_at_its_deadline():
    async def hold(pool, deadline=float("inf")):
        async with pool.turn(deadline):
            await asyncio.sleep(60)

    async def wait():
        pool = Pool(max_queue=8, max_wait=60)
        holders = [asyncio.create_task(hold(pool)) for _ in range(N_THREADS)]
        await asyncio.sleep(0)
        with pytest.raises(RefusalError) as caught:
            await hold(pool, time.perf_counter() + 0.01)
        return caught.value.status, any(holder.done() for holder in holders)

    assert asyncio.run(wait()) == (504, False)
