"""The routes and the socket: FastAPI under uvicorn."""

import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from numbers import Integral
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import JSONResponse
from pydantic_core import from_json, to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from glassboost.data.records import RowError
from glassboost.errors import DataError, SettingError
from glassboost.server.answering import RequestScorer, TooLargeError
from glassboost.server.openapi import describe_api

_QUICK_BYTES = 8192  # so few rows are scored in less time than handing them to a thread takes
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_is_host_pattern = re.compile(r"\*|(\*\.)?[\w.-]+|\[[\da-fA-F:.]+\]").fullmatch


@dataclass(frozen=True)
class _Endpoint:
    """One POST route, as plain ASGI.

    FastAPI's own validation of a row would cost several times its prediction.
    """

    answer: Callable[[list[Any], int, Any], dict[str, Any]]
    most_bytes: int
    quick_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, is_coming = bytearray(), True
        while is_coming and len(body) <= self.most_bytes:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            is_coming = message.get("more_body", False)
        if len(body) > self.most_bytes:
            status, text = _problem(
                413, f"The body is over {self.most_bytes:,} bytes. Send fewer rows at a time."
            )
        elif len(body) <= self.quick_bytes and b'"reasons"' not in body:  # which take SHAP values
            status, text = self._reply(body)
        else:
            status, text = await run_in_threadpool(self._reply, body)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(text))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": text})

    def _reply(self, body: bytearray) -> tuple[int, bytes]:
        try:
            content = from_json(body.removeprefix(b"\xef\xbb\xbf"))
        except ValueError as error:
            return _problem(400, f"The body is not JSON: {error}.")
        if type(content) is not dict or type(content.get("rows")) is not list:
            return _problem(422, 'The body must have the form {"rows": [{"column": value, ...}, ...]}.')
        if type(reasons := content.get("reasons", 0)) is not int or reasons < 0:
            return _problem(422, "reasons must be a whole number of at least 0.")
        try:
            answer = self.answer(content["rows"], reasons, content.get("interval"))
            return 200, to_json(answer, inf_nan_mode="null", fallback=str)
        except RowError as error:
            return _problem(422, str(error), row=error.row, column=error.column)
        except (DataError, SettingError) as error:
            return _problem(413 if isinstance(error, TooLargeError) else 422, str(error))


def _problem(status: int, detail: str, **place: Any) -> tuple[int, bytes]:
    """Return the status and the JSON body of an error response."""
    return status, to_json({"detail": detail} | {name: at for name, at in place.items() if at is not None})


def app_around(scorer: RequestScorer, most_bytes: int) -> FastAPI:
    """Return the FastAPI application with the three routes, its kernels already loaded."""
    model, description = scorer.model, describe_api(scorer, most_bytes)
    scorer.warm_up()

    async def health(request: Request) -> JSONResponse:
        about = {"target": model.target, "loss": model.loss.name, "rounds": model.rounds}
        return JSONResponse({"status": "ok", **about})

    app = FastAPI(title="Glassboost", redoc_url=None)
    app.openapi = lambda: description  # type: ignore[method-assign]
    app.state.endpoints = {
        "/predict": _Endpoint(scorer.predict, most_bytes, _QUICK_BYTES),
        "/explain": _Endpoint(scorer.explain, most_bytes, 0),
    }
    for path, endpoint in app.state.endpoints.items():
        app.add_route(path, endpoint, ["POST"])
    app.add_route("/health", health, ["GET"])
    return app


def run_app(app: FastAPI, host: str, port: int, allow_hosts: Sequence[str], ready: Any) -> None:
    """Run the application under uvicorn until it is asked to stop."""
    endpoints = app.state.endpoints
    allow_hosts = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    if wrong := [name for name in allow_hosts if not _is_host_pattern(name)]:
        raise SettingError(
            f"An allowed host is a name such as example.org or *.example.org, not {wrong[0]!r}."
        )

    async def direct(scope: Scope, receive: Receive, send: Send) -> None:
        """Send a POST straight to its endpoint, since FastAPI's layers take as long as a prediction."""
        await (endpoints.get(scope["path"], app) if scope["method"] == "POST" else app)(scope, receive, send)

    with _listening(host, port) as listener:
        address, port = listener.getsockname()[:2]
        shown = f"[{address}]" if ":" in address else address
        front: ASGIApp = direct
        if allow_hosts or ip_address(address).is_loopback:
            # Otherwise a web page could reach the model, by pointing its own name at this machine.
            front = TrustedHostMiddleware(direct, [*_LOOPBACK_NAMES, shown, host, *allow_hosts], False)
        off: dict[str, Any] = {"access_log": False, "proxy_headers": False, "ws": "none", "lifespan": "off"}
        config = uvicorn.Config(front, log_level="warning", timeout_graceful_shutdown=10, **off)
        if ready:
            ready(f"http://{shown}:{port}")
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    """Return a socket that listens on the host and port, or raise a SettingError."""
    if not host or not (isinstance(port, Integral) and 0 <= port < 2**16):
        raise SettingError(f"The server needs a host and a port from 0 to 65535, not {host!r} and {port!r}.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise SettingError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener
