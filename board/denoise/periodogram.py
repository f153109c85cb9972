"""Quick spectral estimates in float32."""

from typing import Final

import numpy as np

from sigedge.core.arrays import Array

FLOAT32_NORM: Final = "forward"  # NumPy's default computes float32 transforms in float64
FRAME_SAMPLES = 64
_TAPER = np.hanning(FRAME_SAMPLES + 1)[1:].astype(np.float32)  # 0 at the step into the next frame
_STEP_POWER = 4 * np.sin(np.pi * np.arange(1, FRAME_SAMPLES // 2 + 1) / FRAME_SAMPLES) ** 2
# The median of a periodogram's bin is ln 2 of its mean.
_TO_DENSITY = (FRAME_SAMPLES**2 / (np.log(2) * np.sum(_TAPER**2) * _STEP_POWER)).astype(np.float32)


def steps_of(rows: Array) -> Array:
    """The differences along [rows, samples], ending in 0: padding inside the transform would slow it."""
    steps = np.zeros(rows.shape, rows.dtype)
    np.subtract(rows[:, 1:], rows[:, :-1], out=steps[:, :-1])
    return steps


def power(spectrum: Array) -> Array:
    return spectrum.real**2 + spectrum.imag**2


def quick_median(values: Array) -> Array:
    """The upper median along the last axis. On short rows, sorting is far quicker than np.median."""
    return np.sort(values, axis=-1)[..., values.shape[-1] // 2]


def typical_density(rows: Array) -> Array:
    """[rows, 32]: the median frame's power at 1/64 to 1/2 cycle a sample. White noise gives its variance."""
    # Differencing keeps a strong slow signal from leaking into the upper bins.
    steps = steps_of(rows[:, : rows.shape[1] // FRAME_SAMPLES * FRAME_SAMPLES]).reshape(
        len(rows), -1, FRAME_SAMPLES
    )
    steps *= _TAPER
    per_frame = power(np.fft.rfft(steps, norm=FLOAT32_NORM))[..., 1:]
    return quick_median(np.ascontiguousarray(per_frame.transpose(0, 2, 1))) * _TO_DENSITY
