"""The read-only web server."""

import json
import logging
import socket
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from socketserver import ThreadingTCPServer
from typing import Any

from sigedge.board.daemon.config import MonitorSettings
from sigedge.board.devices.addresses import address_family, is_loopback
from sigedge.core.errors import SigedgeError

_MOST_CLIENTS = 16
_JSON, _TEXT = "application/json", "text/plain; version=0.0.4; charset=utf-8"
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:"
)

Getter = Callable[..., dict[str, Any]]
_log = logging.getLogger("sigedge.daemon")


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False

    def __init__(self, settings: MonitorSettings, report: Getter, traces: Getter) -> None:
        self.address_family = address_family(settings.host)
        self.report, self.traces, self.is_local = report, traces, is_loopback(settings.host)
        self._places = threading.Semaphore(_MOST_CLIENTS)
        super().__init__((settings.host, settings.port), _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._places.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            super().finish_request(request, client_address)
        finally:
            self._places.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # a client that hangs up is no news
            _log.exception("A request failed.")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5

    def do_GET(self) -> None:
        status, kind, body = self._answer(self.path.partition("?")[0])
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        # A foreign page can point its own name at 127.0.0.1, but the browser still sends that name.
        host = self.headers.get("Host", "localhost")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.server.is_local and not is_loopback(name):
            return HTTPStatus.FORBIDDEN, _TEXT, b"Use localhost, or set monitor.host.\n"
        if path == "/":
            page = (resources.files(__package__) / "page.html").read_bytes()
            return HTTPStatus.OK, "text/html; charset=utf-8", page
        if path == "/metrics":
            from sigedge.board.daemon.monitor.metrics import metrics_text  # most daemons are never scraped

            return HTTPStatus.OK, _TEXT, metrics_text(self.server.report(with_remarks=False))
        if path in ("/status", "/traces"):
            content = self.server.report() if path == "/status" else self.server.traces()
            return HTTPStatus.OK, _JSON, json.dumps(content).encode()
        if path == "/health":
            report = self.server.report(with_remarks=False)
            problems = {one["name"]: one["problems"] for one in report["pipelines"] if one["problems"]}
            body = json.dumps({"state": report["state"], "healthy": report["healthy"], "problems": problems})
            return (
                HTTPStatus.OK if report["healthy"] else HTTPStatus.SERVICE_UNAVAILABLE,
                _JSON,
                body.encode(),
            )
        return HTTPStatus.NOT_FOUND, _TEXT, b"There are /, /health, /metrics, /status and /traces.\n"

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks twice a second, for months."""


class Monitor:
    """Serves while it is entered."""

    def __init__(self, settings: MonitorSettings, report: Getter, traces: Getter) -> None:
        self.url = ""
        self._settings, self._getters = settings, (report, traces)
        self._server: _Server | None = None

    def __enter__(self) -> "Monitor":
        settings = self._settings
        if not settings.enabled:
            return self
        try:
            self._server = _Server(settings, *self._getters)
        except OSError as error:
            cause = f"Cannot listen on {settings.host}:{settings.port} ({error.strerror})."
            if settings.model_fields_set - {"enabled"}:
                raise SigedgeError(f"{cause} Change monitor.host or monitor.port.") from error
            # A second daemon on one machine should still record.
            _log.warning("%s Going on without the page and metrics; set monitor.port to have them.", cause)
            return self
        threading.Thread(target=self._server.serve_forever, name="monitor", daemon=True).start()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        self.url = f"http://{host}:{self._server.server_address[1]}"
        return self

    def __exit__(self, *exception: object) -> None:
        if self._server:
            self._server.socket.shutdown(socket.SHUT_RDWR)  # wakes its thread at once
            self._server.shutdown()
            self._server.server_close()
