"""Serves `/health` and `/metrics` for a long-running process."""

import errno
import json
import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from sqlalchemy import Engine

from baitwatch.errors import BaitwatchError, SettingsError
from baitwatch.settings import Settings

log = logging.getLogger(__name__)

# A check passes unless it raises a BaitwatchError.
Checks = Mapping[str, Callable[[], object]]
# Several processes on one machine take the ports that follow the first.
PORTS_TRIED = 64


def check_database(engine: Engine) -> None:
    # The pool pings a connection before it lends it.
    engine.connect().close()


@contextmanager
def monitored(settings: Settings, checks: Checks, level: int = logging.INFO) -> Iterator[int]:
    """Serve during the block, and yield the port. The address is logged at `level`."""
    with _bind(settings.monitoring.host, settings.monitoring.port, checks) as server:
        port = server.server_address[1]
        address = f"http://{settings.monitoring.host}:{port}"
        log.log(level, "health and metrics are at %s", address, extra={"port": port})
        threading.Thread(target=server.serve_forever, name="monitoring", daemon=True).start()
        try:
            yield port
        finally:
            server.shutdown()


def _bind(host: str, first_port: int, checks: Checks) -> ThreadingHTTPServer:
    for port in range(first_port, first_port + PORTS_TRIED):
        try:
            return ThreadingHTTPServer((host, port), partial(_Handler, checks))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise SettingsError(
                    f"cannot listen on {host}:{port} ({error.strerror}):"
                    " check monitoring.host and monitoring.port"
                ) from None
    raise SettingsError(f"ports {first_port} to {port} are taken: set another monitoring.port")


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, checks: Checks, *request: Any) -> None:
        self._checks = checks
        super().__init__(*request)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            self._answer(HTTPStatus.OK, CONTENT_TYPE_PLAIN_0_0_4, generate_latest())
        elif path == "/health":
            states = {name: _state(check) for name, check in self._checks.items()}
            well = all(state == "ok" for state in states.values())
            status = HTTPStatus.OK if well else HTTPStatus.SERVICE_UNAVAILABLE
            self._answer(status, "application/json", json.dumps(states).encode())
        else:
            self._answer(HTTPStatus.NOT_FOUND, "text/plain", b"Try /health or /metrics.")

    def _answer(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            log.debug("a probe gave up before its answer")

    def log_message(self, format: str, *args: object) -> None:
        log.debug(format, *args)


def _state(check: Callable[[], object]) -> str:
    try:
        check()
    except BaitwatchError as error:
        return str(error)
    return "ok"
