"""How much work the app does for a request. It runs in this process, on a stand-in transport."""

import asyncio
import json
from unittest.mock import patch

import pytest
import uvicorn
from uvicorn.server import ServerState

from benchmarks.client import post
from model_store.model.model_file import open_model
from service.engine.eligibility.filters import make_filter
from service.engine.predictor import Predictor
from service.http.app import App
from service.http.metrics.meters import Meters
from service.http.metrics.table import Table
from service.http.models import Models, Served
from service.http.options import ServerOptions
from service.http.protocol import UVICORN_SETTINGS, Protocol
from service.http.routes.batch import BatchRoute
from service.http.routes.predict import PredictRoute
from service.roster import Roster
from service.shared_memory import new_shared_file
from tests.fuzz.targets.http_streams import Transport


@pytest.fixture
def exchange(text_file):
    """A function that sends requests at once, each on its own connection, and gives the replies."""
    models, options = Models(["ads"]), ServerOptions()
    with new_shared_file() as counts, new_shared_file() as entries:
        meters = Meters(Table(counts.fileno(), models.names, 1), 0)
        roster = Roster(entries.fileno(), models.names, 1)
    models.put(Served("ads", "", Predictor(open_model(text_file)), meters.of_model("ads")))
    models.blocklist = make_filter(["drill"], ["sofa"])

    async def talk(requests):
        app, transports = App(models, meters, roster, options, None), []
        config = uvicorn.Config(app, **UVICORN_SETTINGS | {"log_level": None})
        for request in requests:
            protocol = Protocol(config, ServerState(), options, app.shortcut, lambda: None)
            transports.append(Transport())
            protocol.connection_made(transports[-1])
            protocol.data_received(request)
        async with asyncio.timeout(120):
            while not all(transport.sent.endswith(b"}") for transport in transports):
                await asyncio.sleep(0.001)
        return [transport.sent for transport in transports]

    return lambda *requests: asyncio.run(talk(requests))


@pytest.mark.parametrize(
    ("route", "fields", "status"),
    [
        (PredictRoute, {"text": "drill"}, 200),
        (PredictRoute, {"text": "drill", "explain": True}, 200),
        (PredictRoute, {"text": "drill", "beam": 200, "candidates": ["sofa"] * 400}, 200),
        (PredictRoute, {"text": "drill", "k": 0}, 422),
        (PredictRoute, {"text": "drill", "model": "other"}, 404),
        (BatchRoute, {"requests": [{"text": "drill"}, {"text": "saw"}]}, 200),
    ],
)
def test_small_request_is_decoded_once(exchange, route, fields, status):
    with patch.object(route, "read", autospec=True, side_effect=route.read) as read:
        (reply,) = exchange(post(json.dumps(fields).encode(), route.name))
    assert (int(reply.split()[1]), read.call_count) == (status, 1)


def test_requests_of_one_turn_share_a_search_under_a_blocklist_and_controls(exchange, text_model):
    texts, options = ["cordless drill", "leather sofa", "hiking boots"], {"k": 3, "tail": 0.5}
    requests = [post(json.dumps({"text": text} | options).encode()) for text in texts]
    with patch.object(
        Predictor, "predict_few", autospec=True, side_effect=Predictor.predict_few
    ) as search:
        replies = exchange(*requests)
    assert search.call_count == 1
    for text, reply in zip(texts, replies, strict=True):
        found = text_model.predict(
            text, exclude_labels=["drill"], negative_keywords=["sofa"], **options
        )
        predictions = json.loads(reply.partition(b"\r\n\r\n")[2])["predictions"]
        assert predictions == [prediction._asdict() for prediction in found]
