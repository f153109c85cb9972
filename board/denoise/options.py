"""The options of `denoise` and `stream`."""

import os
from typing import Any

import numpy as np
from pydantic import (
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticCustomError

from sigedge.calibration.sensor.calibration import Calibration, read_calibration
from sigedge.core.arrays import Array
from sigedge.core.bundle import Record
from sigedge.core.errors import SigedgeError


class Options(Record):
    rate_hz: PositiveFloat | None = None
    mains_hz: PositiveFloat | None = None
    despike: bool = False
    delay_samples: PositiveInt | None = None
    calibration: Calibration | None = None
    noise_rms: tuple[PositiveFloat, ...] | None = None
    keep_hz: tuple[NonNegativeFloat, PositiveFloat] | None = None

    @field_validator("noise_rms", "keep_hz", mode="before")
    @classmethod
    def _as_sequence(cls, value: Any, info: ValidationInfo) -> Any:
        values = None if value is None else np.ravel(value).tolist()
        if info.field_name == "keep_hz" and values is not None and len(values) != 2:
            raise PydanticCustomError("band", "Give the band's two edges, as (0, 2) or --keep-hz 0:2")
        return values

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


_DEFAULTS = Options()


def parse_options(options: dict[str, Any]) -> Options:
    """Checked options. `calibration` may be the path of a saved one."""
    if not options:
        return _DEFAULTS
    if isinstance(options.get("calibration"), str | os.PathLike):
        options = {**options, "calibration": read_calibration(options["calibration"])}
    try:
        return Options(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            raise SigedgeError(f"There is no option {name}. Use {', '.join(Options.model_fields)}.") from None
        raise SigedgeError(f"The option {name} is {fault['input']!r}. {fault['msg']}.") from None
