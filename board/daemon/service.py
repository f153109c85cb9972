"""The daemon: starts the pipelines, answers signals, and drains."""

import gc
import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.daemon.monitor.panels import View
from sigedge.board.daemon.monitor.report import STALLED_S, daemon_report
from sigedge.board.daemon.monitor.server import Monitor
from sigedge.board.daemon.served import ServedPipeline
from sigedge.board.daemon.systemd import notify, watchdog_period_s
from sigedge.core.errors import SigedgeError, blaming

_TICK_S = 0.1
_ENDED = 0  # among the signals: all sources have ended
_OPEN_S, _DRAIN_S, _WATCH_DISKS_S = 5.0, 30.0, 5.0
_FIRST_ROUTE_RETRY_S, _LAST_ROUTE_RETRY_S = 5.0, 3600.0
_SWITCH_S = 0.001  # by default a thread may keep another waiting for 5 ms
_FAILURES = ("passed_raw_frames", "dropped_frames", "undelivered_frames")

_log = logging.getLogger("sigedge.daemon")


class Daemon:
    def __init__(self, path: Path) -> None:
        self.path, self.config = path, read_config(path)
        self.state = "starting"
        self.pipelines: list[ServedPipeline] = []
        self.monitor = Monitor(self.config.monitor, self.report, self.traces)
        self._started_s = time.monotonic()
        self._reloading = threading.Lock()

    def prepare(self) -> None:
        """Build engines, check reference outputs and warm the models."""
        with blaming(str(self.path)):
            self.pipelines = [ServedPipeline(config) for config in self.config.pipelines]

    def start(self) -> None:
        with blaming(str(self.path)), ExitStack() as on_failure:
            for pipeline in self.pipelines:
                pipeline.open(on_failure)
            on_failure.pop_all()
        for pipeline in self.pipelines:
            pipeline.start()
        deadline_s = time.monotonic() + _OPEN_S
        for pipeline in self.pipelines:
            pipeline.acquisition.tried_opening.wait(deadline_s - time.monotonic())
        self.state = "running"
        threading.Thread(target=self.retry_routes, name="routes", daemon=True).start()

    def stop(self) -> None:
        """Deliver all that has been received."""
        self.state = "stopping"
        for pipeline in self.pipelines:
            pipeline.stop()
        deadline_s = time.monotonic() + _DRAIN_S
        if stuck := [one.tally.name for one in self.pipelines if not one.join(deadline_s - time.monotonic())]:
            raise SigedgeError(
                f"{', '.join(stuck)} did not drain in {_DRAIN_S:g} s. The last results are lost."
            )

    def reload(self) -> None:
        """Swap in the stages that the file names now, unless they fail."""
        with self._reloading:
            for pipeline in filter(lambda pipeline: pipeline.is_running, self.pipelines):
                try:
                    pipeline.reload(self._reread(pipeline))
                except Exception as error:  # nothing about a new model may stop the old one
                    pipeline.tally.count("failed_reloads")
                    pipeline.tally.report("reload", f"The reload failed, and the old model goes on. {error}")
                else:
                    pipeline.tally.clear("reload")
                    pipeline.tally.note("Reloaded.")

    def retry_routes(self) -> None:
        """Goes on, ever more seldom, until no model is off its chosen route."""
        wait_s = _FIRST_ROUTE_RETRY_S
        while self.state == "running" and any(one.is_running and one.missed_routes for one in self.pipelines):
            time.sleep(wait_s)
            wait_s = min(2 * wait_s, _LAST_ROUTE_RETRY_S)
            with self._reloading:
                for pipeline in (one for one in self.pipelines if one.is_running and one.missed_routes):
                    pipeline.retry_routes()

    def report(self, with_remarks: bool = True) -> dict[str, Any]:
        return daemon_report(self.state, time.monotonic() - self._started_s, self.pipelines, with_remarks)

    def traces(self, name: str, view: View) -> dict[str, Any] | None:
        return next((one.traces.drawn(view) for one in self.pipelines if one.tally.name == name), None)

    def watch_disks(self) -> None:
        for sink in (sink for one in self.pipelines if one.is_running for sink in one.sinks):
            sink.figures()

    def _reread(self, pipeline: ServedPipeline) -> PipelineConfig:
        old, configs = pipeline.config, read_config(self.path).pipelines
        new = next((config for config in configs if config.settings.name == old.settings.name), None)
        if new is None:
            raise SigedgeError("The pipeline is no longer in the configuration. Restart the daemon.")
        if new.fixed != old.fixed or len(configs) != len(self.pipelines):
            pipeline.tally.note("Only stages and their options reload. The rest needs a restart.")
        return new


def check(path: Path) -> dict[str, Any]:
    """The report of a daemon that has done all but open its sources and sinks."""
    daemon = Daemon(path)
    daemon.prepare()
    return daemon.report()


def serve(path: Path) -> None:
    """Run until SIGTERM or SIGINT, or until all sources have ended. Call it from the main thread."""
    signals: SimpleQueue[int] = SimpleQueue()  # the one queue that a signal handler may use
    daemon = Daemon(path)
    with ExitStack() as stack:

        def queue_signal(number: int) -> None:
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: signals.put(number)))

        queue_signal(signal.SIGHUP)
        stack.enter_context(daemon.monitor)
        daemon.prepare()
        stack.enter_context(favouring_latency())
        queue_signal(signal.SIGTERM)
        queue_signal(signal.SIGINT)
        daemon.start()
        notify("READY=1")
        _log.info("Ready.%s", f" Watch it at {daemon.monitor.url}" if daemon.monitor.url else "")
        ended_by_itself = _supervise(daemon, signals)
        notify("STOPPING=1")
        daemon.stop()
    _summarise(daemon.pipelines, ended_by_itself)


@contextmanager
def favouring_latency() -> Iterator[None]:
    """The interpreter's settings while pipelines run."""
    usual_switch_s = sys.getswitchinterval()
    # A full collection over all that the imports made would pause every pipeline for tens of milliseconds.
    gc.freeze()
    sys.setswitchinterval(_SWITCH_S)
    try:
        yield
    finally:
        sys.setswitchinterval(usual_switch_s)
        gc.unfreeze()


def _supervise(daemon: Daemon, signals: "SimpleQueue[int]") -> bool:
    """Whether all pipelines ended before a signal to stop."""
    period_s, notified_s, watched_s = watchdog_period_s(), 0.0, time.monotonic()

    def await_end() -> None:
        for pipeline in daemon.pipelines:
            pipeline.join()
        signals.put(_ENDED)

    threading.Thread(target=await_end, name="end", daemon=True).start()
    while True:
        with suppress(Empty):
            if (number := signals.get(timeout=_TICK_S)) != signal.SIGHUP:
                return number == _ENDED
            # On its own thread: an engine can take minutes to build, and the watchdog must go on hearing.
            threading.Thread(target=daemon.reload, name="reload", daemon=True).start()
        if time.monotonic() - watched_s > _WATCH_DISKS_S:  # the log warns even if nobody asks for the status
            daemon.watch_disks()
            watched_s = time.monotonic()
        is_sound = all(not one.failed and one.stalled_s < STALLED_S for one in daemon.pipelines)
        if period_s and is_sound and time.monotonic() - notified_s >= period_s:
            notify("WATCHDOG=1")
            notified_s = time.monotonic()


def _summarise(pipelines: list[ServedPipeline], ended_by_itself: bool) -> None:
    incomplete = []
    for pipeline in pipelines:
        counts = pipeline.tally.counts
        named = (f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)
        pipeline.tally.note(f"Stopped after {', '.join(named) or 'no frames'}.")
        understood_nothing = counts["damaged_inputs"] and not counts["received_frames"]
        is_unfinished = ended_by_itself and (understood_nothing or counts["postponed_frames"])
        if pipeline.failed or is_unfinished or any(counts[name] for name in _FAILURES):
            incomplete.append(pipeline.tally.name)
    if incomplete:
        raise SigedgeError(f"The output of {', '.join(incomplete)} is incomplete. The log says why.")
