"""One source, its stages and its sinks: a thread that acquires, and one that processes."""

import math
import threading
import time
from contextlib import ExitStack
from queue import SimpleQueue

from sigedge.board.daemon.acquisition import Acquisition
from sigedge.board.daemon.config import PipelineConfig
from sigedge.board.daemon.monitor.traces import Traces
from sigedge.board.daemon.processing import Processor
from sigedge.board.daemon.queues import BlockQueue
from sigedge.board.daemon.sinks import sink_class
from sigedge.board.daemon.sinks.base import Context, Sink
from sigedge.board.daemon.tally import RECENT_S, Tally
from sigedge.board.deployment.routes import check_references
from sigedge.board.devices import make_source
from sigedge.board.pipeline.blocks import Block, joined
from sigedge.board.pipeline.chain import Chain
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import SigedgeError, blaming

_BATCH_BYTES = 1 << 18
_WAITING_QUEUE_BYTES = 1 << 20  # a source that can wait needs no more
_TICK_S = 0.1
_LONGEST_NAP_MS = 2.5
_STORED_AFTER_S = 3.0  # by then what was read is in the sinks' files


class ServedPipeline:
    """Making one checks the configuration and warms the models, but opens no device or port."""

    def __init__(self, config: PipelineConfig) -> None:
        self.config, self.settings = config, config.settings
        pipeline = config.load(config.settings.threads)
        with blaming(f"{config.key}.source"):
            self.source = make_source(config.source, next(iter(pipeline.takes), None))
        self._trial = self._warmed(pipeline)
        self.delay_frames = self._trial.delay_frames(self.settings.packet_wait_s)
        self.tally, self.traces = Tally(config.settings.name), Traces(self._trial.step_frames)
        self.acquisition = Acquisition(self.source, self.tally, self._deliver, self._commit)
        patience = self.acquisition.stopping if self.source.waits_for_room else None
        context = Context(self.tally, self.source.live, pipeline.task, self._trial.keeps_numbers, patience)
        self.sinks: list[Sink] = []
        for number, settings in enumerate(config.sinks, 1):
            with blaming(f"{config.key}.sinks[{number}]"):
                self.sinks.append(sink_class(settings.type)(settings, context))
        self.queue = BlockQueue(1e6 * self.settings.queue_mb if self.source.live else _WAITING_QUEUE_BYTES)
        self.processor = Processor(pipeline, self.tally, self._emit, self.settings.packet_wait_s)
        self.source.pace(
            min(_LONGEST_NAP_MS, (self.settings.budget_ms or math.inf) / 8) / 1e3,
            lambda: self.acquisition.continuity.frames_before(self.processor.due_frame),
        )
        self.failed = False
        self._beat_s = time.monotonic()
        self._swaps: SimpleQueue[Pipeline] = SimpleQueue()
        self._acquirer = threading.Thread(target=self._acquire, name=f"{self.tally.name} source", daemon=True)
        self._worker = threading.Thread(target=self._work, name=f"{self.tally.name} model", daemon=True)

    @property
    def is_running(self) -> bool:
        return self._worker.is_alive()

    @property
    def stalled_s(self) -> float:
        """For how long one of its threads has been stuck in a call. Waiting for room is not that."""
        if self._waits_for_room:
            return 0.0
        beats_s = [self._beat_s] if self.is_running else []
        beats_s += [self.acquisition.beat_s] if self._acquirer.is_alive() else []
        return max((time.monotonic() - beat_s for beat_s in beats_s), default=0.0)

    def open(self, on_failure: ExitStack) -> None:
        for number, sink in enumerate(self.sinks, 1):
            with blaming(f"{self.config.key}.sinks[{number}]"):
                sink.open()
            on_failure.callback(sink.close)

    def start(self) -> None:
        self._beat_s = time.monotonic()
        self._worker.start()
        self._acquirer.start()

    def stop(self) -> None:
        """Ask it to drain."""
        self.acquisition.stopping.set()

    def join(self, wait_s: float | None = None) -> bool:
        """Whether it has drained within `wait_s`."""
        self._worker.join(wait_s)
        return not self.is_running

    def reload(self, config: PipelineConfig) -> None:
        """Load and warm the configured stages beside the running ones, then swap. Raises on a misfit."""
        with ExitStack() as on_failure:
            pipeline = on_failure.enter_context(config.load(config.settings.threads))
            if pipeline.task != self.processor.pipeline.task:
                raise SigedgeError("The new model has another task than the old one. Restart the daemon.")
            trial = self._warmed(pipeline)
            if trial.step_frames != self._trial.step_frames:
                raise SigedgeError("The new stages give another rate than the old ones. Restart the daemon.")
            on_failure.pop_all()
        self.delay_frames = trial.delay_frames(self.settings.packet_wait_s)
        self._swaps.put(pipeline)

    @property
    def _waits_for_room(self) -> bool:
        return any(sink.waits_for_room for sink in self.sinks)

    def _commit(self, older_than_s: float = _STORED_AFTER_S) -> None:
        try:
            if not self._waits_for_room:
                self.source.commit(older_than_s)
        except OSError as error:
            text = f"Cannot note which input is stored, so a restart would repeat some: {error.strerror}."
            self.tally.report("commit", text, RECENT_S)

    def _warmed(self, pipeline: Pipeline) -> Chain:
        """A chain for the source that has been checked, and has run on random frames."""
        signal = self.source.signal
        with blaming(f"{self.config.key}.source"):
            signal = signal.with_width(signal.width) if signal.width else signal
        chain = pipeline.open(signal)
        for entry in pipeline.entries:
            with blaming(f"{entry.place}.model"):
                if entry.model:
                    if entry.model.runs_on.endswith("fp32"):  # a deployment checks the others as it opens
                        check_references(entry.model)
                    entry.model.warm_up()
        with blaming(self.config.key):
            chain.warm(self.source.dtype)
        return chain

    def _acquire(self) -> None:
        try:
            self.acquisition.run()
        finally:
            self.queue.close()
            self.source.release()

    def _deliver(self, block: Block) -> None:
        # The input goes to the sinks from here, so that it is kept even while the model is stuck.
        for sink in self.sinks:
            sink.send_input(block)
        self.traces.raw.add(block)
        while not self.queue.put(block, 0 if self.source.live else _TICK_S):
            if self.source.live or self.failed:
                self.tally.count("dropped_frames", block.frames)
                self.tally.report("queue", "The queue is full, so frames are dropped.", RECENT_S)
                return
            self.acquisition.beat_s = time.monotonic()

    def _work(self) -> None:
        try:
            while not self.queue.ended:
                self._step()
            self.processor.finish()
        except BaseException as error:
            self.failed = True
            self.tally.report("failure", f"The pipeline has failed: {error!r}")
            self.stop()
            raise
        finally:
            for sink in self.sinks:
                sink.close()
            self.processor.pipeline.close()
        self._commit(0)

    def _step(self) -> None:
        blocks = self.queue.take(_TICK_S, _BATCH_BYTES if self.source.live else _WAITING_QUEUE_BYTES)
        self._beat_s = time.monotonic()
        while not self._swaps.empty():
            self.processor.swap(self._swaps.get())
            self.tally.count("reloads")
        # Raw frames have no place among results that are numbered otherwise.
        passes = self.settings.overload == "pass" and self._trial.keeps_numbers
        for block in joined(blocks):
            lag_ms = 1e3 * (time.monotonic() - block.arrived_s)
            if lag_ms > self.settings.max_lag_ms and self.source.live and self.processor.pipeline.task:
                fate = "passed through raw" if passes else "dropped"
                self.tally.report("overload", f"The model is behind, so frames are {fate}.", RECENT_S)
                self.processor.bypass(block, passes)
            else:
                self.processor.process(block, passes)
        self.processor.tick()

    def _emit(self, block: Block) -> None:
        for sink in self.sinks:
            sink.send(block)
        if self.source.timed:
            latency_s = time.monotonic() - block.arrived_s
            self.tally.latencies.add(latency_s)
            if self.settings.budget_ms and 1e3 * latency_s > self.settings.budget_ms:
                self.tally.count("late_results")
        self.traces.result.add(block)
