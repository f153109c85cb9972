"""The daemon's report as Prometheus metrics."""

from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from sigedge.board.daemon.tally import COUNTS

_GAUGES: dict[str, tuple[str, Callable[[dict[str, Any]], float | None]]] = {
    "healthy": ("1 while the pipeline has no problem", lambda one: not one["problems"]),
    "queue_bytes": ("Input that waits for the model", lambda one: one["queue_bytes"]),
    "last_frame_age_seconds": ("Since the source's last frame", lambda one: one["last_frame_age_s"]),
    "backlog_frames": ("Frames that wait on disk for the model", lambda one: one["backlog_frames"]),
    "outbox_frames": ("Frames that wait for a broker", lambda one: one["outbox_frames"]),
    "disk_full_in_seconds": ("Until only the reserve is left", lambda one: one["disk_full_in_s"]),
    "budget_seconds": ("The latency budget", lambda one: one["budget_ms"] and one["budget_ms"] / 1e3),
    "delay_seconds": ("The model's own delay", lambda one: one["delay_ms"] and one["delay_ms"] / 1e3),
}


class _ReportCollector(Collector):
    def __init__(self, report: dict[str, Any]) -> None:
        self._report = report

    def collect(self) -> Iterator[Metric]:
        report, pipelines = self._report, self._report["pipelines"]
        yield GaugeMetricFamily("sigedge_ready", "1 once the models are warm", report["state"] == "running")
        for name, meaning in COUNTS.items():
            counter = CounterMetricFamily(f"sigedge_{name}", meaning, labels=["pipeline"])
            for one in pipelines:
                counter.add_metric([one["name"]], one["counts"][name])
            yield counter
        for name, (meaning, value_of) in _GAUGES.items():
            yield _gauge(name, meaning, "pipeline", {one["name"]: value_of(one) for one in pipelines})
        meaning = "From the arrival of the last frame that a result needs, to its output"
        histogram = HistogramMetricFamily("sigedge_latency_seconds", meaning, labels=["pipeline"])
        for one in pipelines:
            latency = one["latency"]
            buckets = [(f"{edge_s:g}", count) for edge_s, count in latency["results_within_s"]]
            histogram.add_metric([one["name"]], [*buckets, ("+Inf", latency["results"])], latency["sum_s"])
        yield histogram
        yield _gauge("temperature_celsius", "Of a thermal zone", "zone", report["temperatures_c"])
        yield _gauge("power_watts", "Of a power rail", "rail", report["powers_w"])


def metrics_text(report: dict[str, Any]) -> bytes:
    registry = CollectorRegistry()
    registry.register(_ReportCollector(report))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _gauge(name: str, meaning: str, label: str, values: dict[str, float | None]) -> Metric:
    gauge = GaugeMetricFamily(f"sigedge_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            gauge.add_metric([key], value)
    return gauge
