import asyncio

from service.http.bodies import BodyReader
from service.http.errors import RefusalError
from service.http.options import ServerOptions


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
