"""Asking a daemon for its report, and putting a report into words. This imports nothing heavy."""

import json
import time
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
            _shown(one.get("last_frame_age_s")),
            *(f"{one['counts'][f'{name}_frames']:,}" for name in counts),
            *(_shown(one["latency"][name]) for name in ("p50_ms", "p99_ms", "max_ms")),
            _shown(one["budget_ms"]),
        )
        for one in report["pipelines"]
    ]
    named = (name.replace("_", " ") for name in counts)
    return ("pipeline", "state", "last frame, s ago", *named, "p50 ms", "p99 ms", "max ms", "budget ms"), rows


def remarks(report: Report) -> list[str]:
    readings = [f"{name} {value:.1f} °C" for name, value in report["temperatures_c"].items()]
    readings += [f"{name} {value:.2f} W" for name, value in report["powers_w"].items()]
    lines = [f"{one['name']}: {text}" for one in report["pipelines"] for text in _sentences(one)]
    return [", ".join(readings), *lines] if readings else lines


def _sentences(pipeline: Report) -> list[str]:
    sentences = [*pipeline["problems"], *pipeline.get("warnings", ()), *pipeline["remarks"]]
    if (compression := pipeline.get("compression")) and compression["ratio"]:
        sentences.append(
            f"It compresses {compression['ratio']:.2f} times, with the promise: {compression['promise']}."
        )
    for outage in pipeline.get("outages", ()):
        if outage["end_s"]:
            began = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(outage["start_s"]))
            sentences.append(
                f"From {began} UTC, for {outage['end_s'] - outage['start_s']:,.1f} s: {outage['cause']}"
            )
    return sentences


def _shown(number: float | None) -> str:
    return "-" if number is None else f"{number:.1f}"
