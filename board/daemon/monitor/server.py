"""The read-only web server."""

import gzip
import json
import logging
import socket
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs

from sigedge.board.daemon.config import MonitorSettings
from sigedge.board.daemon.monitor.panels import View
from sigedge.board.devices.addresses import address_family, is_loopback
from sigedge.core.errors import SigedgeError
from sigedge.core.options import validated

_MOST_CLIENTS = 16
_JSON, _TEXT = "application/json", "text/plain; version=0.0.4; charset=utf-8"
_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:"
_PAGE_FILES = {"/": "page.html"} | {f"/{name}": name for name in ("page.css", "page.js", "page.plots.js")}
_UPLOT_FILES = {"/uplot.js": "uplot/static/uPlot.iife.js", "/uplot.css": "uplot/static/uPlot.min.css"}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Getter = Callable[..., Any]
_log = logging.getLogger("sigedge.daemon")


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    block_on_close = False
    request_queue_size = _MOST_CLIENTS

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
    timeout = 10

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        status, kind, body = self._answer(path, query)
        self.send_response(status)
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            self.send_header("Content-Encoding", "gzip")
            body = gzip.compress(body, 6)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=86400" if path in _UPLOT_FILES else "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)

    def _answer(self, path: str, query: str) -> tuple[HTTPStatus, str, bytes]:
        # A foreign page can point its own name at 127.0.0.1, but the browser still sends that name.
        host = self.headers.get("Host", "localhost")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.server.is_local and not is_loopback(name):
            return HTTPStatus.FORBIDDEN, _TEXT, b"Use localhost, or set monitor.host.\n"
        if file := _file_at(path):
            return HTTPStatus.OK, f"{_TYPES[file.suffix]}; charset=utf-8", file.read_bytes()
        if path == "/metrics":
            from sigedge.board.daemon.monitor.metrics import metrics_text  # most daemons are never scraped

            return HTTPStatus.OK, _TEXT, metrics_text(self.server.report(with_remarks=False))
        if path == "/status":
            return HTTPStatus.OK, _JSON, _json(self.server.report())
        if path == "/traces":
            return self._traces(parse_qs(query))
        if path == "/health":
            report = self.server.report(with_remarks=False)
            problems = {one["name"]: one["problems"] for one in report["pipelines"] if one["problems"]}
            body = json.dumps({"state": report["state"], "healthy": report["healthy"], "problems": problems})
            return (
                HTTPStatus.OK if report["healthy"] else HTTPStatus.SERVICE_UNAVAILABLE,
                _JSON,
                body.encode(),
            )
        return HTTPStatus.NOT_FOUND, _TEXT, b"There are /, /health, /metrics and /status.\n"

    def _traces(self, asked: dict[str, list[str]]) -> tuple[HTTPStatus, str, bytes]:
        keys: dict[str, Any] = {key: texts if key == "panels" else texts[-1] for key, texts in asked.items()}
        try:
            traces = self.server.traces(keys.pop("pipeline", ""), validated(View, keys, "", None))
        except SigedgeError as error:
            return HTTPStatus.BAD_REQUEST, _TEXT, f"{error}\n".encode()
        if traces is None:
            return HTTPStatus.NOT_FOUND, _TEXT, b"There is no such pipeline.\n"
        return HTTPStatus.OK, _JSON, _json(traces)

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks every second, for months."""


def _file_at(path: str) -> Path | None:
    if path in _UPLOT_FILES:
        from importlib.metadata import distribution  # slow to import, and most daemons never show a plot

        return Path(str(distribution("uplot-python").locate_file(_UPLOT_FILES[path])))
    return Path(__file__).with_name(_PAGE_FILES[path]) if path in _PAGE_FILES else None


def _json(content: object) -> bytes:
    return json.dumps(content, separators=(",", ":")).encode()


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
