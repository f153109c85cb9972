"""What `sigedge.load` returns: a bundle with the runner of its task."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ClassVar, NoReturn, TypeVar

from sigedge.board.backends.base import Backend, GraphOpener
from sigedge.board.backends.cpu import CpuBackend
from sigedge.board.pipeline.stage import Stage
from sigedge.core.arrays import Array
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.core.options import Options
from sigedge.core.recording import Recording
from sigedge.core.signal import Kind, Signal
from sigedge.core.streams import Link

Job = TypeVar("Job")
Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class Model(ABC):
    """The base of the runners. Each has the abstract methods here, and one named after its task."""

    Options: ClassVar[type[Options]] = Options
    takes: ClassVar[tuple[Kind, ...]]  # the usual kind first
    gives_packets = False  # whether its stage is a `PacketStage`

    def __init__(self, bundle: Bundle, open_graph: GraphOpener, threads: int = 1) -> None:
        self.bundle = bundle
        self.manifest = bundle.manifest
        self.threads = threads
        self.runs_on = "cpu fp32"
        self.fallback: str | None = None  # why it does not run where its deployment's self-test chose
        self.missed_route = False  # whether it could not open the route that its self-test chose
        self._open_graph = open_graph
        self._backends: dict[str, Backend] = {}
        self._replaced: list[Backend] = []  # other threads may still be running them
        self._is_closed = False
        self._opening = threading.Lock()  # or the threads of `map` would each open the graph
        self._pool = ThreadPoolExecutor(threads, "sigedge")  # starts no thread until it has work

    def denoise(self, *args: Any, **options: Any) -> Any:
        self._refuse("denoise")

    def separate(self, *args: Any, **options: Any) -> Any:
        self._refuse("separate")

    def compress(self, *args: Any, **options: Any) -> Any:
        self._refuse("compress")

    @abstractmethod
    def stream(self, **options: Any) -> Link:
        """The model's task on arrays that arrive in pieces."""

    @abstractmethod
    def stage(self, given: Signal, options: Any, reports_all: bool) -> Stage:
        """Its stage for `given`, which is of a kind that it takes. Raises if that does not fit otherwise.

        `options` are its own `Options`. The stage's remarks cover all its input if it `reports_all`, and may
        otherwise cover the latest alone.
        """

    @property
    @abstractmethod
    def usual_signal(self) -> Signal:
        """An input that it would take."""

    @abstractmethod
    def example(self) -> Array:
        """Simulated input for the call of its task, large enough to hide the fixed cost of a call."""

    @abstractmethod
    def usual_call(self) -> tuple[str, Callable[[], object]]:
        """One real-time step on simulated data, for timing: its description and the call."""

    def budget_settings(self, budget_ms: float) -> dict[str, Any]:
        """Manifest settings that fit a latency budget, for models that can trade accuracy for time."""
        return {}

    def suits(self, recording: Recording) -> bool:
        """Whether `bench` may score it on a file that the user gave for no model in particular."""
        return recording.likely_kind == self.takes[0]

    def warm_up(self) -> None:  # noqa: B027 - for most models, any input reaches all their code
        """Compile what later input may need, so that no live result waits for that."""

    def backend(self, graph: str) -> Backend:
        """The named graph, opened on first use."""
        with self._opening:
            self._require_open()
            if graph not in self._backends:
                self._backends[graph] = self._open_graph(graph)
            return self._backends[graph]

    def fall_back_to_cpu(self, reason: str) -> None:
        """Run every graph in FP32 on the CPU from now on, and say why."""
        with self._opening:
            if self._open_graph == self._open_on_cpu:
                return
            self._replaced += self._backends.values()
            self._backends, self._open_graph = {}, self._open_on_cpu
            self.runs_on, self.fallback = "cpu fp32", " ".join(filter(None, (self.fallback, reason)))
        _log.warning("%s now runs on %s. %s", self.manifest.name, self.runs_on, reason)

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        """`work` on each job, in order, on up to `threads` threads."""
        self._require_open()
        jobs = list(jobs)
        if self.threads == 1 or len(jobs) < 2:
            return [work(job) for job in jobs]
        return list(self._pool.map(work, jobs))

    def close(self) -> None:
        """Release threads and device memory."""
        self._pool.shutdown()
        self._is_closed = True
        backends, self._replaced, self._backends = [*self._replaced, *self._backends.values()], [], {}
        for backend in backends:
            backend.close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open_on_cpu(self, graph: str) -> Backend:
        return CpuBackend(self.bundle.graph(graph))

    def _require_open(self) -> None:
        if self._is_closed:
            raise SigedgeError(f"The model {self.manifest.name} is closed. Load it again.")

    def _refuse(self, task: str) -> NoReturn:
        raise SigedgeError(
            f"The model {self.manifest.name} is made to {self.manifest.task}, not to {task}. Load another."
        )
