"""A body is read or refused by each route, and says the same in JSON as in msgpack."""

import json

import msgpack

from model_store.errors import ParabelError
from service.http.encodings import JSON, MSGPACK
from service.http.errors import RefusalError
from service.http.routes.batch import BatchRoute
from service.http.routes.predict import PredictRoute
from service.http.routes.route import Exchange

ROUTES = PredictRoute(max_filter=3), BatchRoute(max_batch=3, max_filter=3, first_model="a")
ROWS = [
    {"text": "drill 18v é", "k": 3, "beam": 2, "min_score": 0.5, "id": "1", "model": "a"},
    {"html": "<p>saw", "tail": 1, "explain": True, "exclude_labels": ["a"], "k": None},
    {"indices": [1, 300], "values": [1, -2e-3], "candidates": [], "negative_keywords": ["b c"]},
    {"vector": [0.5, 1]},
]


def seeds():
    bodies = [*ROWS, {"requests": ROWS[:3], "model": "a"}]
    return [*(json.dumps(body).encode() for body in bodies), *map(msgpack.packb, bodies)]


def read(route, body, encoding):
    """Whatever it is, a reply must be able to hold it."""
    try:
        call = route.read(body, Exchange(route.name, {}, encoding, encoding))
    except RefusalError as refusal:
        return JSON.encode(refusal.body) and refusal.body.code
    except ParabelError as error:
        return JSON.encode(str(error)) and "invalid_request"
    JSON.encode(getattr(call, "ids", None))
    return repr([getattr(request, "code", request) for request in call.requests])


def check(data):
    try:
        twin = msgpack.packb(json.loads(data.decode()))
    except (ValueError, OverflowError, RecursionError):
        twin = None
    for route in ROUTES:
        read(route, data, MSGPACK)
        as_json = read(route, data, JSON)
        if twin:
            assert as_json == read(route, twin, MSGPACK)
