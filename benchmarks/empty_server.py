"""An ASGI handler that does nothing, under the same uvicorn, loop and parser."""

from typing import Any

import uvicorn

from service.http.options import ServerOptions
from service.http.protocol import UVICORN_SETTINGS
from service.workers.dispatcher import bind

_HEADERS = [(b"content-type", b"application/json"), (b"content-length", b"2")]


async def app(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
    await send({"type": "http.response.body", "body": b"{}"})


if __name__ == "__main__":
    listener = bind(ServerOptions(port=0))
    print(f"Ready on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, **UVICORN_SETTINGS)).run([listener])
