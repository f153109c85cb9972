"""The spectral axis of a source, as its configuration gives it."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, ValidationInfo

from sigedge.core.errors import SigedgeError
from sigedge.core.records import Record


class Axis(Record):
    values: tuple[float, ...] = ()
    polynomial: tuple[float, ...] = ()  # in the point's number from 0, lowest power first, as makers state it
    unit: str = ""

    def places(self, points: int) -> tuple[float, ...]:
        if bool(self.values) == bool(self.polynomial):
            raise SigedgeError("Give axis as a list of numbers, as a file, or as { polynomial = [...] }.")
        places = self.values or np.polynomial.polynomial.polyval(np.arange(points), self.polynomial)
        if len(places) != points:
            raise SigedgeError(
                f"axis has {len(places):,} values, and a spectrum {points:,}. Give one for each."
            )
        if not ((np.diff(places) > 0).all() or (np.diff(places) < 0).all()):
            raise SigedgeError("axis must rise or fall from each point to the next. Correct it.")
        return tuple(np.asarray(places).tolist())


def _as_table(given: Any, info: ValidationInfo) -> Any:
    if isinstance(given, str | Path):
        from sigedge.board.inputs import read  # which a source of bytes otherwise never needs

        spectra = read((info.context or Path()) / Path(given).expanduser())
        values = spectra.values.ravel() if spectra.axis is None else spectra.axis
        return {"values": values.tolist(), "unit": spectra.axis_unit}
    return {"values": list(given)} if isinstance(given, list | tuple | np.ndarray) else given


ConfiguredAxis = Annotated[Axis | None, BeforeValidator(_as_table)]
