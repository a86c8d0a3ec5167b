"""Running the app under uvicorn."""

import contextlib
import socket
import threading
from collections.abc import Callable
from typing import Any

import uvicorn

from model_store.errors import OptionError
from service.http.app import App
from service.http.options import ServerOptions
from service.http.protocol import Protocol

# Longer than a load balancer idles, or it would reuse connections that we have just closed.
_KEEP_ALIVE_SECONDS = 120
_SHUTDOWN_SECONDS = 10

# The settings that matter for speed. "auto" would fall back to slower parts in silence.
UVICORN_SETTINGS: dict[str, Any] = {
    "loop": "uvloop",
    "http": Protocol,
    "ws": "none",
    "access_log": False,
    "proxy_headers": False,
    "server_header": False,
    "log_level": "warning",
}


def bind(options: ServerOptions) -> socket.socket:
    """Take the port before any slow work, so that a port in use is an error at once."""
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        return socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise OptionError(
            f"cannot listen on {options.host} port {options.port}: {reason}; "
            "choose another --port or --host"
        ) from None


def serve(app: App, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` is given the address once requests are taken."""
    config = uvicorn.Config(
        app,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        **UVICORN_SETTINGS,
    )
    server = uvicorn.Server(config)
    host, port = listener.getsockname()[:2]
    failures: list[BaseException] = []

    def warm_up() -> None:
        try:
            app.warm_up()
            on_ready(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        except Exception as error:
            failures.append(error)
            server.should_exit = True

    # Beside the server, because a first compile takes longer than a liveness probe waits.
    threading.Thread(target=warm_up, daemon=True).start()
    with contextlib.suppress(KeyboardInterrupt):  # uvicorn raises the signal again, once drained
        server.run([listener])
    if failures:
        raise failures[0]
