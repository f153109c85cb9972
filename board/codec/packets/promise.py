"""What a packet promises of its samples."""

from typing import NamedTuple

MAX_SNR_DB = 300


class Promise(NamedTuple):
    """The fields mean what the codec's options of the same names do. The default is lossless."""

    snr_db: float | None = None
    max_error: float | None = None
    gate: tuple[int, int] | None = None
    method: str = "auto"
    preview: bool = False

    def __str__(self) -> str:
        if self.preview:
            return "none: a fixed-rate preview"
        if self.snr_db is not None:
            gate = f", also in samples {self.gate[0]} to {self.gate[1] - 1}" if self.gate else ""
            return f"an SNR of {self.snr_db:g} dB in each packet{gate}"
        return f"no error above {self.max_error:g}" if self.max_error else "lossless"

    @property
    def lossless(self) -> bool:
        return self.snr_db is None and not self.max_error and not self.preview

    @property
    def uses_gan(self) -> bool:
        """A network's floats differ between machines, so lossless packets are made without it."""
        return self.method == "gan" and not self.lossless
