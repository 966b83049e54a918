"""Serving a model over HTTP. FastAPI and uvicorn are imported only when a server is made."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any

from glassboost.errors import SettingError
from glassboost.extras import require
from glassboost.model.model import Model
from glassboost.server.answering import RequestScorer

if TYPE_CHECKING:
    from fastapi import FastAPI

MOST_MEGABYTES = 10


def server_app(model: Model, max_body: float = MOST_MEGABYTES, *, interval: float | None = None) -> "FastAPI":
    """Return an ASGI application that serves a model, to mount in a larger one or run yourself.

    It has the routes ``POST /predict``, ``POST /explain`` and ``GET /health``, and needs the `server` extra.

    Parameters
    ----------
    model : Model
        A trained model.
    max_body : float, default 10
        The largest request body, in megabytes.
    interval : float, optional
        The coverage of prediction intervals to add to every answer. A request can name its own.

    Returns
    -------
    fastapi.FastAPI
        The application. Its OpenAPI description names the model's own columns.

    Examples
    --------
    >>> import glassboost as gb
    >>> from glassboost_resources.samples import SAMPLES
    >>> frame = gb.read_table(SAMPLES[1].path)
    >>> model = gb.train(frame, "rent", n_estimators=20)
    >>> sorted(gb.server_app(model).openapi()["paths"])
    ['/explain', '/health', '/predict']
    """
    require("fastapi", "uvicorn", "pyarrow", subject="The server")  # a request may need pyarrow's parsers
    from glassboost.server.web import app_around

    if not isinstance(model, Model):
        raise SettingError(f"The server needs a Model, as from `load`, not {type(model).__name__}.")
    if not (isinstance(max_body, Real) and 0 < float(max_body) < 1e6):
        raise SettingError(f"The largest body must be a number of megabytes above 0, not {max_body!r}.")
    return app_around(RequestScorer(model, interval), round(max_body * 1_000_000))


def serve(
    model: Model,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    max_body: float = MOST_MEGABYTES,
    interval: float | None = None,
    allow_hosts: Sequence[str] = (),
    ready: Callable[[str], Any] | None = None,
) -> None:
    """Serve a model over HTTP until Ctrl-C or SIGTERM.

    ``POST /predict`` and ``POST /explain`` take ``{"rows": [{"column": value, ...}, ...]}``. This needs the
    `server` extra. Rows are raw: the model computes its formulas, and marks rows outside its filters.

    Parameters
    ----------
    model : Model
        A trained model.
    host : str, default "127.0.0.1"
        The address to listen on. The default can be reached from this machine only.
    port : int, default 8000
        The port to listen on. 0 picks a free one.
    max_body : float, default 10
        The largest request body, in megabytes.
    interval : float, optional
        The coverage of prediction intervals to add to every answer, as `low` and `high`. A request can ask
        for its own, with ``"interval": 0.9`` beside its rows.
    allow_hosts : sequence of str, optional
        More names that a request's Host header may have, such as "*.example.org". The header is checked if
        any are given, or if `host` is a loopback address.
    ready : callable, optional
        Called with the server's URL once it listens.

    Examples
    --------
    >>> import glassboost as gb
    >>> gb.serve(gb.load("churn.gbm"), port=8000, ready=print)  # doctest: +SKIP
    http://127.0.0.1:8000
    """
    app = server_app(model, max_body, interval=interval)
    from glassboost.server.web import run_app

    run_app(app, host, port, allow_hosts, ready)
