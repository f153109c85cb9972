"""A lossy section: a base layer, the residual layer that keeps a promise on top of it, or both."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sigedge.board.codec.entropy.neighbours import Layout
from sigedge.board.codec.entropy.planes import get_plane, put_plane
from sigedge.board.codec.gan.decoder import CarriedDecoder
from sigedge.board.codec.gan.layer import GanLayer
from sigedge.board.codec.packets.scaling import Scaling
from sigedge.board.codec.prediction.predictor import Prediction, get_predicted
from sigedge.board.codec.primitives.wire import Reader, Writer
from sigedge.board.codec.transform.lapped import TransformLayer
from sigedge.core.arrays import Array

Base = TransformLayer | GanLayer | None

# A section starts with the number of its kind.
SECTION_KINDS = ("lossless", "prediction", "transform", "GAN")
EXACT, _PREDICTION, _TRANSFORM, _GAN = range(4)
_NO_RESIDUAL, _PREDICTED, _PLAIN = range(3)


@dataclass(frozen=True)
class Residual:
    """What the base layer leaves, in whole `unit`s. No float reaches its coder, so it decodes anywhere."""

    unit: float
    units: Prediction | Array


@dataclass(frozen=True)
class Layers:
    """A section, ready to store, with its errors in the scans' units."""

    scaling: Scaling
    base: Base
    residual: Residual | None
    squared_errors: Array  # of each column
    max_error: float

    def put(self, out: Writer) -> None:
        out.count(
            _PREDICTION if self.base is None else _GAN if isinstance(self.base, GanLayer) else _TRANSFORM
        )
        self.scaling.put(out)
        if self.base:
            self.base.put(out)
        if self.residual is None:
            out.count(_NO_RESIDUAL)
            return
        units = self.residual.units
        out.count(_PREDICTED if isinstance(units, Prediction) else _PLAIN)
        out.array(self.residual.unit, np.float64)
        if isinstance(units, Prediction):
            units.put(out)
        else:
            put_plane(out, units)


def add_residual(base_signal: Array | None, units: Array, unit: float, scaling: Scaling) -> Array:
    """The signal of both layers. The base's rows may be longer than a scan."""
    signal = units.astype(scaling.float_type)
    signal *= unit
    if base_signal is not None:
        signal += base_signal[:, : units.shape[1]]
    return signal


def get_layers(
    source: Reader,
    kind: int,
    scans: int,
    samples: int,
    dtype: np.dtype,
    decoders: Mapping[bytes, CarriedDecoder],
) -> Array:
    """The scans of a section that `Layers.put` stored, read from after its kind."""
    scaling, signal = Scaling.get(source, dtype), None
    if kind == _TRANSFORM:
        signal = TransformLayer.get(source, scans, samples).decode()
    elif kind == _GAN:
        signal = GanLayer.get(source, scans, samples, decoders).decode()
    if residual := source.count(_PLAIN, least=int(signal is None)):
        unit = float(source.finite(1, np.float64)[0])
        plain = residual == _PLAIN
        units = get_plane(source, Layout(scans, samples)) if plain else get_predicted(source, scans, samples)
        signal = add_residual(signal, units, unit, scaling)
    assert signal is not None
    return scaling.restore(signal[:, :samples])
