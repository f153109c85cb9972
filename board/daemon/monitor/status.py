"""Asking a daemon for its report, and putting a report into words. This imports nothing heavy."""

import json
from http.client import HTTPConnection, HTTPException
from typing import Any

from sigedge.core.errors import SigedgeError
from sigedge.core.tables import TextTable

DEFAULT_PORT = 9750
_TIMEOUT_S = 5

Report = dict[str, Any]


def fetch_report(address: str) -> Report:
    """From HOST:PORT, or the URL that the daemon logs."""
    host = address.removeprefix("http://").rstrip("/")
    try:
        connection = HTTPConnection(host if ":" in host else f"{host}:{DEFAULT_PORT}", timeout=_TIMEOUT_S)
        try:
            connection.request("GET", "/status")
            report = json.load(connection.getresponse())
        finally:
            connection.close()
        return {key: report[key] for key in ("state", "healthy", "pipelines")} | report
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise SigedgeError(
            f"No daemon answers at {address} ({error}). Start it, or give the address of its monitor."
        ) from error


def setup_table(report: Report) -> TextTable:
    rows = [
        (
            one["name"],
            one["source"],
            one["task"],
            f"{one['model']} on {one['runs_on']}" if one["model"] else "none",
            f"{one['delay_frames']:,} frames" + (f", {one['delay_ms']:,.1f} ms" if one["delay_ms"] else ""),
            ", ".join(one["sinks"]),
        )
        for one in report["pipelines"]
    ]
    return ("pipeline", "source", "task", "model", "model's delay", "sinks"), rows


def progress_table(report: Report) -> TextTable:
    counts = ("received", "lost", "passed_raw", "dropped", "undelivered")
    rows = [
        (
            one["name"],
            one["state"],
            *(f"{one['counts'][f'{name}_frames']:,}" for name in counts),
            *(_shown(one["latency"][name]) for name in ("p50_ms", "p99_ms", "max_ms")),
            _shown(one["budget_ms"]),
        )
        for one in report["pipelines"]
    ]
    named = (name.replace("_", " ") for name in counts)
    return ("pipeline", "state", *named, "p50 ms", "p99 ms", "max ms", "budget ms"), rows


def remarks(report: Report) -> list[str]:
    readings = [f"{name} {value:.1f} °C" for name, value in report["temperatures_c"].items()]
    readings += [f"{name} {value:.2f} W" for name, value in report["powers_w"].items()]
    lines = [
        f"{one['name']}: {text}" for one in report["pipelines"] for text in one["problems"] + one["remarks"]
    ]
    return [", ".join(readings), *lines] if readings else lines


def _shown(milliseconds: float | None) -> str:
    return "-" if milliseconds is None else f"{milliseconds:.1f}"
