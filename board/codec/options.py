"""What a user can ask of the codec."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from sigedge.core.errors import SigedgeError

METHODS = ("auto", "gan")
MAX_PACKET_SCANS = 1024
MAX_SNR_DB = 300


@dataclass(frozen=True)
class Options:
    """Without `snr_db`, `max_error` or `preview`, compression is lossless."""

    snr_db: float | None = None  # the variance of each packet over its mean squared error
    max_error: float | None = None  # of any sample, in the units of the scans
    gate: tuple[int, int] | None = None  # first sample, and the one after the last: `snr_db` holds there too
    method: str = "auto"
    preview: bool = False  # the GAN's latents alone: a fixed rate, and no promise
    packet_scans: int | None = None  # smaller packets cost bytes, but wait less and lose less to damage
    axis: int = -1  # the one along which the samples of a scan lie

    @staticmethod
    def given(keywords: dict[str, Any]) -> "Options":
        known = [field.name for field in fields(Options)]
        if unknown := [name for name in keywords if name not in known]:
            raise SigedgeError(f"The codec has no option {unknown[0]!r}. Use any of: {', '.join(known)}.")
        return Options(**keywords)

    def __post_init__(self) -> None:
        self._check_number("snr_db", Real, 0, MAX_SNR_DB)
        self._check_number("max_error", Real, 0, math.inf)
        self._check_number("packet_scans", Integral, 1, MAX_PACKET_SCANS)
        if not isinstance(self.axis, Integral):
            raise SigedgeError(f"axis is {self.axis!r}. Give the number of the axis that holds the samples.")
        if self.method not in METHODS:
            raise SigedgeError(f"method is {self.method!r}. Use one of: {', '.join(METHODS)}.")
        if (self.snr_db is not None) + (self.max_error is not None) + bool(self.preview) > 1:
            raise SigedgeError("snr_db, max_error and preview exclude each other. Give at most one.")
        if self.preview and self.method != "gan":
            raise SigedgeError("A preview is the GAN's latent stream. Ask for it with method 'gan'.")
        if self.gate is not None:
            self._check_gate()

    @property
    def lossless(self) -> bool:
        return self.snr_db is None and not self.max_error and not self.preview

    @property
    def uses_gan(self) -> bool:
        """A network's floats differ between machines, so lossless packets are made without it."""
        return self.method == "gan" and not self.lossless

    def _check_number(self, name: str, kind: type, least: float, most: float) -> None:
        value = getattr(self, name)
        if value is None:
            return
        wrong_kind = isinstance(value, bool) or not isinstance(value, kind)
        if wrong_kind or not least <= getattr(self, name) <= min(most, 1e308):
            noun = "whole number" if kind is Integral else "finite number"
            span = f"from {least} to {most}" if most < math.inf else f"from {least} up"
            raise SigedgeError(f"{name} is {value!r}. Give a {noun} {span}.")
        object.__setattr__(self, name, (int if kind is Integral else float)(getattr(self, name)))

    def _check_gate(self) -> None:
        gate = self.gate if isinstance(self.gate, tuple | list) else ()
        if len(gate) != 2 or not all(isinstance(one, Integral) for one in gate) or not 0 <= gate[0] < gate[1]:
            raise SigedgeError(
                f"gate is {self.gate!r}. Give its first sample and the one after its last, as in (100, 400)."
            )
        if self.snr_db is None:
            raise SigedgeError("A gate says where snr_db must hold. Give snr_db too, or leave the gate out.")
        object.__setattr__(self, "gate", (int(gate[0]), int(gate[1])))
