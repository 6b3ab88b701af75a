"""Running the server."""

import json
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from threadpoolctl import threadpool_limits

from workbench.base.errors import WorkbenchError
from workbench.base.values import Result


@dataclass(frozen=True)
class Service:
    """A saved model as a web application, and the body of a request that it would answer."""

    app: Any
    example: dict[str, Any]
    stamp: str  # of the model
    notes: Sequence[str] = ()


class Serving(Result):
    """A running server, and a request that it would answer."""

    url: str
    example: str
    stamp: str  # of the model
    notes: list[str] = []


def serve(
    load: Callable[[], Service], host: str, port: int, ready: Callable[[Serving], None]
) -> Serving:
    """Answer requests until a signal says stop. Port 0 takes any free one."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise WorkbenchError(
            "Serving needs FastAPI and uvicorn, from the `serve` extra: "
            "`uv sync --extra serve`, or `pip install '.[serve]'`."
        )
    import uvicorn

    service = load()
    with _listening(host, port) as listener, threadpool_limits(1):
        address = f"[{host}]" if ":" in host else host
        serving = Serving(
            url=f"http://{address}:{listener.getsockname()[1]}",
            example=json.dumps(service.example, ensure_ascii=False),
            stamp=service.stamp,
            notes=list(service.notes),
        )
        ready(serving)
        uvicorn.Server(uvicorn.Config(service.app, log_level="warning")).run([listener])
    return serving


def _listening(host: str, port: int) -> socket.socket:
    if not host.strip():
        raise WorkbenchError("The host is empty. To listen on every address, give 0.0.0.0.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise WorkbenchError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    # Or a reply, which leaves in two writes, would wait 40 ms for the first to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
