"""Listen, until told to stop."""

import signal
import socket
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware

from hanka.errors import HankaError, check_count
from hanka.serving.app import application
from hanka.thread_pools import blas

_GRACE = 20  # Seconds for the requests in hand, once told to stop.


def serve(
    model: object, host: str, port: int, most_bytes: int, ready: Callable[[str], None]
) -> None:
    """Serve a model. `ready` is given the address, once requests will be answered."""
    check_count("port", port, 65_535, least=0)
    check_count("largest request", most_bytes, 2**32)
    app: Any = application(model, most_bytes)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        raise HankaError(
            "Cannot listen on {host}, port {port}: {cause}.",
            host=host, port=str(port), cause=error.strerror,
        ) from None  # fmt: skip
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    if address.startswith("127."):
        # Or a web page could reach it, by pointing a name of its own at this address.
        app = TrustedHostMiddleware(app, ["localhost", address, host])
    server = uvicorn.Server(
        uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", proxy_headers=False,
            server_header=False, timeout_graceful_shutdown=_GRACE,
        )
    )  # fmt: skip
    for stop in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises them again, once it has finished.
        signal.signal(stop, server.handle_exit)
    ready(f"http://{f'[{address}]' if ':' in address else address}:{port}")
    with listener, blas().limit(limits=1):
        server.run([listener])
