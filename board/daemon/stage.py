"""The streams of all tasks, behind one interface that takes [frames, width]."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sigedge.board.codec.container import Kind, PacketHead, find_records
from sigedge.board.denoise.contract import require_contract
from sigedge.board.journal.blocks import Signal
from sigedge.board.model import Model
from sigedge.calibration.sensor.calibration import Calibration
from sigedge.core.arrays import MAX_MAGNITUDE, Array
from sigedge.core.recording import Recording


class Piece(NamedTuple):
    frames: int
    data: Array | bytes


class _Step(NamedTuple):
    """From [frames, width] to the frames that are finished."""

    push: Callable[[Array], Array]
    flush: Callable[[], Array] | None = None


class Stage:
    """A model and a calibration at work on one signal, through the same `stream` as the API's."""

    def __init__(
        self, raw: Signal, model: Model | None, calibration: Calibration | None, options: dict[str, Any]
    ) -> None:
        self.delay_frames = 0
        self.result_frames = 0  # the next result needs that many frames from its first; 0 if unknown
        self.period_frames = 1  # a stream of images must start on a multiple of this
        self.stream: Any = None
        self._steps: list[_Step] = []
        self._raw, task = raw, task_of(model, calibration)
        self.signal = replace(raw, task=task, raw_fits=calibration is None)
        if calibration and calibration.unit:
            self.signal = replace(
                self.signal, units=(calibration.unit,) * (raw.width if raw.kind == "time" else 1)
            )
        self._check(model, calibration)
        if calibration and task != "denoise":
            self._add_calibration(calibration)
        if model:
            self.signal = replace(self.signal, made_by=model.manifest.name)
            self._add_model(
                model, options | ({"calibration": calibration} if calibration and task == "denoise" else {})
            )

    @property
    def compresses(self) -> bool:
        return self.signal.task == "compress"

    def push(self, values: Array) -> list[Piece]:
        if self._steps and values.dtype.kind == "f" and not (is_sane := _is_sane(values)).all():
            values = np.where(is_sane, values, np.nan)  # one garbled float must not stop a live model
        for step in self._steps:
            values = step.push(values) if len(values) else values
        return self._pieces(values)

    def flush(self) -> list[Piece]:
        """All that is held. A time series then starts anew."""
        rest = np.empty((0, 0))
        for step in self._steps:
            parts = [step.push(rest)] if len(rest) else []
            parts += [step.flush()] if step.flush else []
            rest = np.concatenate(parts) if parts else rest
        return self._pieces(rest) + self.flush_packet()

    def flush_packet(self) -> list[Piece]:
        """The scans that wait for a packet to fill. Nothing starts anew."""
        return _packets(self.stream.flush()) if self.compresses else []

    def denoising(self) -> tuple[dict[str, Any] | None, list[str]]:
        """What a denoiser has removed lately, as figures and in words. Any thread may ask."""
        if self.signal.task != "denoise":
            return None, []
        report, raw = self.stream.report(), self._raw
        units = (raw if raw.kind == "time" else self.signal).units
        return report.model_dump(), report.summary(raw.names, units) + report.remarks(raw.names)

    def _pieces(self, values: Array) -> list[Piece]:
        if not len(values):
            return []
        if not self.compresses:
            return [Piece(len(values), values)]
        packets = _packets(self.stream.push(values))
        if packets and not self._steps:
            self.result_frames = packets[0].frames
        return packets

    def _check(self, model: Model | None, calibration: Calibration | None) -> None:
        raw = self._raw
        rate_hz = raw.rate_hz if raw.kind == "time" else None
        axis = np.array(raw.axis) if raw.axis else None
        # A denoiser of time series sees them before their correction; all other models see them after.
        units = raw.units if (self.signal.task, raw.kind) == ("denoise", "time") else self.signal.units
        described = Recording(np.empty((0, 0)), rate_hz, axis, names=raw.names, units=units)
        if calibration:
            calibration.check(described)
        if model:
            require_contract(model.manifest, described)

    def _add_calibration(self, calibration: Calibration) -> None:
        if self._raw.kind == "time":
            self._add_series(calibration.stream(self._raw.width, self._raw.rate_hz))
        else:
            self._steps.append(_Step(calibration.correct_spectra))

    def _add_model(self, model: Model, options: dict[str, Any]) -> None:
        raw = self._raw
        if self.compresses:
            self.stream = model.stream(**options)
            self.signal = replace(self.signal, preamble=self.stream.preamble)
        elif raw.kind != "time":
            self.stream = model.stream(**options)
            self._steps.append(_Step(self.stream.push))
        else:
            self.stream = model.stream(channels=raw.width, rate_hz=raw.rate_hz, **options)
            self._add_series(self.stream)
            if len(self._steps) == 1 and "calibration" not in options:  # hops in series need not line up
                self.result_frames = self.delay_frames + (self.signal.task == "separate")
        if self.signal.task == "separate":
            self._name_sources(self.stream.names)
            if len(model.manifest.settings["shape"]) > 1:
                self.period_frames = self.stream.delay_samples + 1

    def _add_series(self, stream: Any) -> None:
        self.delay_frames += stream.delay_samples
        self._steps.append(_Step(lambda values: stream.push(values.T).T, lambda: stream.flush().T))

    def _name_sources(self, suffixes: tuple[str, ...]) -> None:
        signal, each = self.signal, len(suffixes) // self.signal.width
        stems = signal.names or [f"channel {number + 1}" for number in range(signal.width)]
        names = tuple(f"{stems[row // each]} {suffix}" for row, suffix in enumerate(suffixes))
        units = tuple(unit for unit in signal.units for _ in range(each))
        self.signal = replace(signal, width=len(names), names=names, units=units, raw_fits=False)


def task_of(model: Model | None, calibration: Calibration | None) -> str:
    return model.manifest.task if model else "calibrate" if calibration else ""


def _is_sane(values: Array) -> Array:
    return ~(np.abs(values) > MAX_MAGNITUDE) if values.itemsize == 8 else ~np.isinf(values)


def _packets(output: bytes) -> list[Piece]:
    records = (record for record in find_records(memoryview(output)) if record.kind == Kind.PACKET)
    pieces = (
        Piece(len(PacketHead.from_bytes(record.head).scans), output[record.span.start : record.span.stop])
        for record in records
    )
    return [piece for piece in pieces if piece.frames]  # the daemon's own framing needs no end mark
