"""What a client that pipelines, or never ends a request, can cost. The transport is a stand-in."""

import asyncio

from uvicorn.server import ServerState

from tests.fuzz.targets.http_streams import connect

REQUEST = b"POST /predict HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}"


def test_no_more_is_read_until_a_pipeline_has_been_answered():
    async def talk():
        protocol, transport = connect(ServerState())
        protocol.data_received(REQUEST * 20)
        while transport.is_paused:
            await asyncio.sleep(0)
        return transport.sent.count(b" 200 ")

    assert asyncio.run(talk()) >= 19


def test_nothing_is_written_for_a_pipeline_whose_client_has_left():
    async def talk():
        state = ServerState()
        protocol, transport = connect(state)
        protocol.data_received(REQUEST * 2)
        protocol.connection_lost(ConnectionResetError())
        await asyncio.wait(state.tasks)
        return transport.sent

    assert asyncio.run(talk()) == b""


def test_endless_trailer_is_refused():
    async def talk():
        protocol, transport = connect(ServerState())
        protocol.data_received(b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n")
        for _ in range(2):
            protocol.data_received(b"A: b\r\n" * 6000)
        return transport.sent

    assert asyncio.run(talk()).startswith(b"HTTP/1.1 400 ")
