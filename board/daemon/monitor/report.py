"""The state of the daemon as JSON, from which the page, the metrics and `sigedge status` are made."""

import time
from functools import cache
from typing import Any

from sigedge.board.daemon.monitor.sensors import powers_w, temperatures_c
from sigedge.board.daemon.served import ServedPipeline
from sigedge.board.daemon.tally import LATENCY_EDGES_S, STEPS_AN_OCTAVE
from sigedge.board.deployment.host import describe_host
from sigedge.board.pipeline.stage import Findings

STALLED_S = 30.0
_SINK_FIGURES = ("disk_full_in_s", "outbox_frames")


def daemon_report(
    state: str, uptime_s: float, pipelines: list[ServedPipeline], with_remarks: bool
) -> dict[str, Any]:
    """Remarks cost a measurement of recent data, so what is polled often goes without."""
    reports = [_pipeline_report(one) | (_findings(one) if with_remarks else {}) for one in pipelines]
    return {
        "state": state,
        "healthy": state == "running" and not any(report["problems"] for report in reports),
        "uptime_s": uptime_s,
        "host": _host(),
        "temperatures_c": temperatures_c(),
        "powers_w": powers_w(),
        "pipelines": reports,
    }


@cache
def _host() -> str:
    return str(describe_host())


def _pipeline_report(pipeline: ServedPipeline) -> dict[str, Any]:
    loaded, latencies = pipeline.processor.pipeline, pipeline.tally.latencies
    rate_hz = pipeline.source.signal.rate_hz
    recent_ms, budget_ms = _ms(latencies.recent_p99_s()), pipeline.settings.budget_ms
    problems = pipeline.tally.problems()
    if recent_ms and budget_ms and recent_ms > budget_ms:
        problems.append("The latency is over its budget.")
    if pipeline.stalled_s > STALLED_S:
        problems.append("The source or the model is stuck.")
    if pipeline.has_ended and not pipeline.failed:
        problems.append("The pipeline has ended.")
    figures = [sink.figures() for sink in pipeline.sinks if pipeline.is_running]
    disks_s, outboxes = ([one[key] for one in figures if one.get(key) is not None] for key in _SINK_FIGURES)
    last_frame_s = pipeline.acquisition.last_frame_s
    counts = latencies.counts.copy()
    octaves = range(0, len(LATENCY_EDGES_S), STEPS_AN_OCTAVE)
    return {
        "name": pipeline.tally.name,
        "state": "failed" if pipeline.failed else "running" if pipeline.is_running else "stopped",
        "source": pipeline.config.source.type,
        "sinks": [sink.type for sink in pipeline.config.sinks],
        "task": loaded.task or "record",
        "model": ", ".join(model.manifest.name for model in loaded.models) or None,
        "runs_on": ", ".join(dict.fromkeys(model.runs_on for model in loaded.models)) or None,
        "rate_hz": rate_hz,
        "delay_frames": pipeline.delay_frames,
        "delay_ms": _ms(pipeline.delay_frames / rate_hz) if rate_hz else None,
        "budget_ms": budget_ms,
        "latency": {
            "p50_ms": _ms(latencies.quantile_s(0.5)),
            "p99_ms": _ms(latencies.quantile_s(0.99)),
            "max_ms": _ms(latencies.max_s or None),
            "recent_p99_ms": recent_ms,
            "results": sum(counts),
            "sum_s": latencies.sum_s,
            "results_within_s": [(LATENCY_EDGES_S[step], sum(counts[: step + 1])) for step in octaves],
        },
        "queue_bytes": pipeline.queue.size_bytes,
        "last_frame_age_s": None if last_frame_s is None else time.monotonic() - last_frame_s,
        "backlog_frames": pipeline.backlog.waiting_frames if pipeline.backlog else 0,
        "outbox_frames": max(outboxes, default=None),
        "disk_full_in_s": min(disks_s, default=None),
        "counts": pipeline.tally.counts.copy(),
        "problems": problems,
        "warnings": pipeline.tally.warnings(),
        "outages": pipeline.tally.outages(),
    }


def _findings(pipeline: ServedPipeline) -> dict[str, Any]:
    chain, remarks = pipeline.processor.chain, []
    if pipeline.acquisition.is_unchecked:
        remarks.append("The source has no usable counter or timestamps, so losses may go undetected.")
    if pipeline.acquisition.wrong_rate:
        remarks.append(pipeline.acquisition.wrong_rate)
    for model in pipeline.processor.pipeline.models:
        if model.fallback:
            remarks.append(f"The model has fallen back to {model.runs_on}. {model.fallback}")
    found = chain.findings() if chain else Findings()
    return {"remarks": [*remarks, *found.remarks], "denoising": None, "compression": None, **found.figures}


def _ms(seconds: float | None) -> float | None:
    return None if seconds is None else 1e3 * seconds
