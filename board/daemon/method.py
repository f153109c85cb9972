"""What a pipeline does to its frames: loading a model and a calibration, and making them ready."""

import math
from contextlib import ExitStack
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from sigedge.board.daemon.config import PipelineConfig, PipelineSettings
from sigedge.board.daemon.settings import blaming, unknown_key
from sigedge.board.daemon.stage import Stage, task_of
from sigedge.board.denoise.whole_rows import WholeRowDenoiser
from sigedge.board.deployment.routes import check_references
from sigedge.board.journal.blocks import Signal, SignalKind, unpack
from sigedge.board.loading import load
from sigedge.board.model import Model
from sigedge.calibration.sensor.calibration import Calibration, read_calibration
from sigedge.core.errors import SigedgeError

PACKET_WAIT_S = 0.5  # then a packet of scans leaves, full or not


@dataclass(frozen=True)
class Method:
    """Any part may be absent: with neither, a pipeline records."""

    model: Model | None
    calibration: Calibration | None
    options: dict[str, Any]

    @property
    def task(self) -> str:
        return task_of(self.model, self.calibration)

    @property
    def kind(self) -> SignalKind | None:
        """What it takes; None for anything."""
        if self.model is None:
            return ("spectrum" if self.calibration.spectrometer else "time") if self.calibration else None
        if self.task == "compress":
            return "scans"
        return "spectrum" if isinstance(self.model, WholeRowDenoiser) else "time"

    def stage(self, raw: Signal) -> Stage:
        return Stage(raw, self.model, self.calibration, self.options)

    def usual_width(self, raw: Signal) -> int:
        """A width to warm it with, for a source that tells its own only with its first frames."""
        calibration, axis = self.calibration, self.model.manifest.contract.axis if self.model else None
        if calibration and calibration.spectrometer:
            return calibration.spectrometer.points
        if raw.kind != "time":
            return axis[2] if axis else 2048
        if calibration and calibration.coil:
            width = max(len(calibration.coil.gains), len(calibration.coil.responses))
        else:
            width = 3 if calibration else 1
        return max(width, len(raw.names), len(raw.units))

    def warmed_delay_frames(self, raw: Signal, dtype: np.dtype[Any]) -> int:
        """Run on made-up frames like `raw`, which checks the options and compiles what must be compiled.

        Returns the most frames that a result waits for.
        """
        if self.kind not in (None, "scans", raw.kind):
            raise SigedgeError(f"The source gives the kind {raw.kind}, and the model takes {self.kind}.")
        stage, rng = self.stage(raw), np.random.default_rng(0)
        frames = 2 * stage.delay_frames + (4096 // raw.width if raw.kind == "time" else 0) + 2
        if stage.compresses:
            from sigedge.board.codec.runner import warm_up  # loads numba, which denoising must not wait for

            warm_up()  # which kernels a packet needs depends on its data
            frames = self.options.get("packet_scans") or max(1, min(512, (1 << 16) // raw.width))
        scale = 1 if dtype.kind == "f" else 100
        pieces = stage.push((scale * rng.random((frames, raw.width))).astype(dtype)) + stage.flush()
        if not stage.compresses:
            return stage.delay_frames
        unpack(stage.signal.preamble + bytes(pieces[0].data))  # the page decodes packets
        waiting_frames = pieces[0].frames - 1
        if raw.rate_hz:
            waiting_frames = min(waiting_frames, math.ceil(PACKET_WAIT_S * raw.rate_hz))
        return stage.delay_frames + waiting_frames

    def close(self) -> None:
        if self.model:
            self.model.close()


def load_method(config: PipelineConfig) -> Method:
    """With every engine built, and every graph checked against its reference outputs."""
    settings, key = config.settings, config.key
    with blaming(f"{key}.calibration"):
        calibration = read_calibration(settings.calibration) if settings.calibration else None
    for name in config.options:
        is_misspelt = get_close_matches(name, PipelineSettings.model_fields, cutoff=0.8) and name != "sources"
        if config.model is None or is_misspelt or name in ("channels", "axis"):
            raise unknown_key(f"{key}.{name}", PipelineSettings.model_fields)
    if config.model is None:
        return Method(None, calibration, {})
    with blaming(f"{key}.model"), ExitStack() as on_failure:
        model = on_failure.enter_context(load(config.model, settings.threads))
        if model.runs_on.endswith("fp32"):  # the others come from a deployment, which checks them as it opens
            check_references(model)
        on_failure.pop_all()
    return Method(model, calibration, config.options)
