"""A whole task, as its author would add it: it reports the level of each window of a time series."""

import numpy as np
from doubles.toy import parse
from pydantic import Field

from sigedge.board.model import Model
from sigedge.board.pipeline.stage import TableStage
from sigedge.board.tasks import Runner
from sigedge.core.bundle import (
    Bundle,
    Graph,
    GraphInput,
    Manifest,
    graph_member,
    pack_arrays,
    reference_member,
)
from sigedge.core.metrics.score import Score
from sigedge.core.options import Options
from sigedge.core.signal import Signal

ROW = Runner("doubles.toy_task:LevelMeter", "doubles.toy_task:make_trial")
WINDOW = 50


class LevelOptions(Options):
    above: float = Field(0, ge=0, description="Report only the windows with a higher mean magnitude.")


class LevelStage(TableStage):
    delay_frames = WINDOW - 1

    def __init__(self, given, model, above):
        super().__init__(given, {"level": given.units[0] if given.units else ""})
        self._model, self._above = model, above
        self._finish()

    def _advance(self, frames):
        self._samples = np.append(self._samples, frames[:, 0])
        count = len(self._samples) // WINDOW
        levels = self._model.measure(self._samples[: count * WINDOW].reshape(count, WINDOW))
        starts = self._done + WINDOW * np.arange(count)
        self._samples, self._done = self._samples[count * WINDOW :], self._done + count * WINDOW
        return np.column_stack([starts, levels])[levels > self._above]

    def _finish(self):
        self._samples, self._done = np.empty(0), 0
        return np.empty((0, 2))


class LevelMeter(Model):
    Options = LevelOptions
    takes = ("time",)
    usual_signal = Signal("time", 1)

    def measure(self, windows):
        run = self.backend("level").run
        return np.array([run({"x": np.float32(window)[None, None]})[0].item() for window in windows])

    def stream(self):
        raise NotImplementedError("it runs in pipelines")

    def stage(self, given, options, reports_all):
        return LevelStage(given, self, options.above)

    def example(self):
        return np.random.default_rng(0).standard_normal((100, WINDOW))

    def usual_call(self):
        return "one window", lambda: self.measure(np.ones((1, WINDOW)))


def make_trial(bundle, recordings, part):
    windows = np.random.default_rng(part == "held_out").standard_normal((64, WINDOW))
    truth = np.sqrt(2 / np.pi)
    return lambda model: {"error": Score(float(np.abs(model.measure(windows) - truth).mean()), "nT", False)}


def level_bundle(gain=1.0):
    weights = {"mean": np.full((1, 1, WINDOW), gain / WINDOW, np.float32)}
    graph = parse("a = Abs(x) y = Conv(a, mean)", weights, f"(float[1, 1, {WINDOW}] x) => (float[1, 1, 1] y)")
    x = np.random.default_rng(2).standard_normal((1, 1, WINDOW), np.float32)
    spec = Graph(
        inputs=(GraphInput(name="x", smallest=x.shape, usual=x.shape, largest=x.shape),), outputs=("y",)
    )
    manifest = Manifest(
        name="level", task="measure", runner="level", method="toy", preset="edge", graphs={"level": spec}
    )
    reference = pack_arrays({"x": x, "y": gain * np.abs(x).mean(axis=2, keepdims=True)})
    members = {graph_member("level", "fp32"): graph.SerializeToString(), reference_member("level"): reference}
    return Bundle(manifest, members)
