"""One source, its stages and its sinks: a thread that acquires, and one that processes."""

import math
import threading
import time
from contextlib import ExitStack, suppress
from itertools import groupby
from queue import SimpleQueue

from sigedge.board.daemon.acquisition import Acquisition
from sigedge.board.daemon.backlog import Backlog, Shelf
from sigedge.board.daemon.config import PipelineConfig
from sigedge.board.daemon.disk import cause_of, require_writable
from sigedge.board.daemon.monitor.traces import Traces
from sigedge.board.daemon.processing import Patience, Processor
from sigedge.board.daemon.queues import BlockQueue
from sigedge.board.daemon.receipts import Receipts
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
_CATCH_UP_S = 15.0  # after a stop; what is left of a backlog then waits for the next start


class ServedPipeline:
    """Making one checks the configuration and warms the models, but opens no device or port."""

    def __init__(self, config: PipelineConfig) -> None:
        self.config = self._loaded = config  # a reload changes the second
        self.settings = config.settings
        pipeline, settings = config.load(config.settings.threads), config.settings
        with blaming(f"{config.key}.source"):
            self.source = source = make_source(config.source, next(iter(pipeline.takes), None))
            for folder in config.source.written_folders():
                require_writable(folder)
        self._trial = self._warmed(pipeline)
        self.delay_frames = self._trial.delay_frames(settings.packet_wait_s)
        self.tally, self.traces = Tally(settings.name), Traces(self._trial.step_frames, self.delay_frames)
        self.acquisition = Acquisition(source, self.tally, self._deliver)
        self.sinks = self._made_sinks(pipeline.task)
        waits, queue_bytes = settings.overload == "wait", 1e6 * settings.queue_mb
        self.backlog = None
        if waits and source.live:
            self.backlog = Backlog(
                queue_bytes, config.state_folder / "backlog", settings.max_lag_ms / 1e3, self.tally
            )
            try:
                require_writable(config.state_folder)
            except SigedgeError as error:
                self.tally.warn(
                    "state", f"Under overload, frames would be lost. Give a state_directory. {error}"
                )
        self.queue = self.backlog or BlockQueue(queue_bytes if source.live else _WAITING_QUEUE_BYTES)
        self._receipts = Receipts([store for sink in self.sinks for store in sink.stores])
        self._skipped = Shelf(config.state_folder / "skipped")
        patience = Patience(self._works, self._set_aside, source.live or source.resumes) if waits else None
        self.processor = Processor(pipeline, self.tally, self._emit, settings.packet_wait_s, patience)
        source.check = lambda signal: self.processor.pipeline.open(signal)
        source.pace(
            min(_LONGEST_NAP_MS, (settings.budget_ms or math.inf) / 8) / 1e3,
            lambda: self.acquisition.continuity.frames_before(self.processor.due_frame),
        )
        self.failed = self.has_ended = False
        self._beat_s, self._stopped_s = time.monotonic(), math.inf
        self._swaps: SimpleQueue[Pipeline] = SimpleQueue()
        self._acquirer = threading.Thread(target=self._acquire, name=f"{self.tally.name} source", daemon=True)
        self._worker = threading.Thread(target=self._work, name=f"{self.tally.name} model", daemon=True)

    @property
    def is_running(self) -> bool:
        return self._worker.is_alive()

    @property
    def stalled_s(self) -> float:
        """For how long one of its threads has been stuck in a call. Waiting for room is not that."""
        if self._receipts.waits_for_room:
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
        if self.backlog:
            self.backlog.start()
        self._acquirer.start()
        self._worker.start()

    def stop(self) -> None:
        """Ask it to drain."""
        self._stopped_s = min(self._stopped_s, time.monotonic())
        self.acquisition.stopping.set()

    def join(self, wait_s: float | None = None) -> bool:
        """Whether it has drained within `wait_s`."""
        self._worker.join(wait_s)
        return not self.is_running

    @property
    def missed_routes(self) -> int:
        """How many of its models could not open the route that their self-test chose."""
        return _missed_routes(self.processor.pipeline)

    def retry_routes(self) -> None:
        """Swaps in the same stages if more now open on their chosen route, as when the GPU came late."""
        with suppress(SigedgeError):
            self.reload(self._loaded, most_missed_routes=self.missed_routes - 1)
            self.tally.note("A model has moved to the route that its self-test chose.")

    def reload(self, config: PipelineConfig, most_missed_routes: float = math.inf) -> None:
        """Load and warm the configured stages beside the running ones, then swap. Raises on a misfit."""
        with ExitStack() as on_failure:
            pipeline = on_failure.enter_context(config.load(config.settings.threads))
            if _missed_routes(pipeline) > most_missed_routes:
                raise SigedgeError("The chosen route still fails.")
            if pipeline.task != self.processor.pipeline.task:
                raise SigedgeError("The new model has another task than the old one. Restart the daemon.")
            trial = self._warmed(pipeline)
            if trial.step_frames != self._trial.step_frames:
                raise SigedgeError("The new stages give another rate than the old ones. Restart the daemon.")
            on_failure.pop_all()
        self.delay_frames = trial.delay_frames(self.settings.packet_wait_s)
        self._loaded = config
        self._swaps.put(pipeline)

    def _made_sinks(self, task: str) -> list[Sink]:
        source, config, sinks = self.source, self.config, []
        traits = (source.live, source.timed, source.resumes, self.acquisition.stopping)
        context = Context(self.tally, *traits, task, self._trial.keeps_numbers, config.state_folder)
        for number, settings in enumerate(config.sinks, 1):
            place = sum(one.type == settings.type for one in config.sinks[:number])
            with blaming(f"{config.key}.sinks[{number}]"):
                for folder in settings.written_folders():
                    require_writable(folder)
                sinks.append(sink_class(settings.type)(settings, context._replace(place=place)))
        return sinks

    def _commit(self) -> None:
        """Tells the source or the backlog how many of its frames have results that every sink has stored."""
        origin = self.source if self.source.resumes else self.backlog
        if origin is None or (origin is self.backlog and not origin.awaits_commit):
            return
        try:
            origin.commit(self._receipts.confirmed(self.processor.counted_frames))
        except OSError as error:
            text = f"Cannot note which input is stored, so a restart reads some again: {error.strerror}."
            self.tally.report("commit", text, RECENT_S)

    def _works(self, pipeline: Pipeline) -> bool:
        try:
            self._warmed(pipeline)
        except Exception:  # the failure that made it ask has been reported
            return False
        return True

    def _set_aside(self, blocks: list[Block]) -> None:
        try:
            for _, alike in groupby(blocks, lambda block: id(block.signal)):
                self._skipped.write(list(alike))
            text = f"The model failed on some frames. They are kept in {self._skipped.folder}."
        except (OSError, SigedgeError) as error:
            text = f"The model failed on some frames, which cannot be kept on disk: {cause_of(error)}."
        self.tally.report("skipped", text, RECENT_S)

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
            if self.source.live:
                self.tally.count("dropped_frames", block.frames)
                self.tally.report("queue", "The queue is full, so frames are dropped.", RECENT_S)
                return
            self.acquisition.beat_s = time.monotonic()

    def _work(self) -> None:
        try:
            while not self._is_done():
                self._step()
            self.processor.finish()
        except BaseException as error:
            self.failed = True
            self.tally.report("failure", f"The pipeline has failed: {error!r}")
            self.stop()
            raise
        finally:
            self._postpone()
            for sink in self.sinks:
                sink.close()
            self.processor.pipeline.close()
            self.has_ended = True
        self._commit()

    def _is_done(self) -> bool:
        if self.processor.waiting:  # for a model that does not work
            return self.acquisition.stopping.is_set() or not self._acquirer.is_alive()
        return self.queue.ended or bool(self.backlog and time.monotonic() - self._stopped_s > _CATCH_UP_S)

    def _postpone(self) -> None:
        """Leaves what has no result to the next start."""
        unfinished = list(self.processor.waiting)
        if self.backlog:
            self._acquirer.join(_CATCH_UP_S / 3)
            if frames := self.backlog.end(unfinished):
                self.tally.count("postponed_frames", frames)
                self.tally.note(
                    f"{frames:,} frames wait on disk for the model. The next start processes them."
                )
            return
        while not self.queue.ended:
            unfinished += self.queue.take(_TICK_S)
        if not self.source.resumes:
            self.tally.count("dropped_frames", sum(block.frames for block in unfinished))

    def _step(self) -> None:
        most_bytes = _BATCH_BYTES if self.source.live else _WAITING_QUEUE_BYTES
        blocks = [] if self.processor.waiting else self.queue.take(_TICK_S, most_bytes)
        self._beat_s = time.monotonic()
        while not self._swaps.empty():
            self.processor.swap(self._swaps.get())
            self.tally.count("reloads")
        # Raw frames have no place among results that are numbered otherwise.
        passes = self.settings.overload == "pass" and self._trial.keeps_numbers
        can_skip = self.settings.overload != "wait" and self.source.live and self.processor.pipeline.task
        for block in joined(blocks):
            if can_skip and 1e3 * (time.monotonic() - block.arrived_s) > self.settings.max_lag_ms:
                fate = "passed through raw" if passes else "dropped"
                self.tally.report("overload", f"The model is behind, so frames are {fate}.", RECENT_S)
                self.processor.bypass(block, passes)
            else:
                self.processor.process(block, passes)
        if self.processor.waiting:
            time.sleep(_TICK_S)
        self.processor.tick()
        self._commit()

    def _emit(self, block: Block) -> None:
        for sink in self.sinks:
            sink.send(block)
        if self.source.timed:
            latency_s = time.monotonic() - block.arrived_s
            self.tally.latencies.add(latency_s)
            if self.settings.budget_ms and 1e3 * latency_s > self.settings.budget_ms:
                self.tally.count("late_results")
        self.traces.result.add(block)


def _missed_routes(pipeline: Pipeline) -> int:
    return sum(model.missed_route for model in pipeline.models)
