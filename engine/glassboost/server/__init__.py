"""A model behind HTTP. FastAPI and uvicorn load only when one of these is called."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from glassboost.errors import SettingError
from glassboost.extras import require
from glassboost.model.model import Model
from glassboost.server.answering import Answerer

if TYPE_CHECKING:
    from fastapi import FastAPI

MOST_MEGABYTES = 10


def server_app(model: Model, max_body: float = MOST_MEGABYTES) -> "FastAPI":
    """The ASGI application. `max_body` is in megabytes."""
    require("server", "fastapi", "uvicorn")
    from glassboost.server.web import app_around

    if not isinstance(model, Model):
        raise SettingError(f"The server needs a Model, as from `load`, not {type(model).__name__}.")
    if not (isinstance(max_body, Real) and 0 < float(max_body) < 1e6):
        raise SettingError(f"The largest body must be a number of megabytes above 0, not {max_body!r}.")
    return app_around(Answerer(model), round(max_body * 1_000_000))


def serve(
    model: Model,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    max_body: float = MOST_MEGABYTES,
    allow_hosts: Sequence[str] = (),
    ready: Callable[[str], Any] | None = None,
) -> None:
    """Serve until Ctrl-C or SIGTERM. `ready` is called with the address; port 0 picks a free one."""
    app = server_app(model, max_body)
    from glassboost.server.web import run_app

    run_app(app, host, port, allow_hosts, ready)
