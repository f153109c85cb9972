"""The options of the denoisers."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from sigedge.board.denoise.windows import MAX_DELAY_SAMPLES, MIN_DELAY_SAMPLES
from sigedge.calibration.sensor.calibration import Calibration, as_calibration
from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.options import Options, pair


def _one_or_more(value: Any) -> Any:
    return value if isinstance(value, tuple) else (value,)


class DenoiseOptions(Options):
    rate_hz: PositiveFloat | None = Field(None, description="The sample rate, where the input states none.")
    despike: bool = Field(False, description="Remove spikes of one or two samples, such as cosmic rays.")
    noise_rms: Annotated[tuple[PositiveFloat, ...], BeforeValidator(_one_or_more)] | None = Field(
        None,
        title="A,B,C",
        description="The sensor's white noise, in the data's unit: one value, or one a channel or point.",
    )
    calibration: Annotated[Calibration | None, BeforeValidator(as_calibration)] = Field(
        None, title="FILE", description="A file from `sigedge calibrate`."
    )

    def stated_noise(self, count: int, what: str) -> Array | None:
        """`noise_rms` as [count], for that many channels or points."""
        if self.noise_rms is None:
            return None
        if len(self.noise_rms) not in (1, count):
            raise SigedgeError(
                f"noise_rms has {len(self.noise_rms)} values, and there are {count} {what}. "
                "Give one for all, or one for each."
            )
        return np.broadcast_to(self.noise_rms, count)


class SeriesOptions(DenoiseOptions):
    mains_hz: PositiveFloat | None = Field(
        None, description="Remove hum near this frequency and its harmonics."
    )
    delay_samples: int | None = Field(
        None,
        ge=MIN_DELAY_SAMPLES,
        description=f"Look ahead no further than a stream with this delay; {MAX_DELAY_SAMPLES} by default.",
    )
    keep_hz: Annotated[tuple[NonNegativeFloat, PositiveFloat], BeforeValidator(pair)] | None = Field(
        None, title="LOW:HIGH", description="A band that passes unchanged."
    )
