import asyncio

from service.http.bodies import BodyReader
from service.http.encodings import JSON
from service.http.errors import RefusalError
from service.http.options import ServerOptions
from service.http.routes.infer import InferRoute
from service.http.routes.route import Exchange


def test_bodies_that_are_arriving_share_a_limit_which_is_given_back():
    async def upload(reader):
        pieces = [(b"a" * 90, True), (b"b", False)]

        async def receive():
            await asyncio.sleep(0)
            return dict(zip(("body", "more_body"), pieces.pop(0), strict=True), type="http.request")

        try:
            return len(await reader.read(receive, b""))
        except RefusalError as refusal:
            return refusal.body.code

    async def twice():
        reader = BodyReader(ServerOptions(max_body=100, max_queue=0))  # room for two
        return [await asyncio.gather(*(upload(reader) for _ in range(3))) for _ in range(2)]

    assert asyncio.run(twice()) == [[91, 91, "overloaded"]] * 2


def test_content_length_may_end_in_a_space():
    async def receive():
        return {"type": "http.request", "body": b"", "more_body": False}

    assert asyncio.run(BodyReader(ServerOptions()).read(receive, b"0 ")) == b""


def test_size_of_the_json_before_binary_tensors_may_end_in_a_space():
    body = b'{"inputs": [{"name": "text", "shape": [1], "datatype": "BYTES", "data": ["drill"]}]}'
    headers = {b"inference-header-content-length": b"%d " % len(body)}
    call = InferRoute(1, 1).read(body, Exchange("/v2/models/ads/infer", headers, JSON, JSON))
    assert call.requests[0].text == "drill"
