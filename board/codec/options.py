"""What a user can ask of the codec."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from sigedge.board.codec.container import MAX_PACKET_SCANS
from sigedge.board.codec.packets.promise import MAX_SNR_DB, Promise
from sigedge.core.errors import SigedgeError
from sigedge.core.options import Options, pair


class CodecOptions(Options):
    """Without `snr_db`, `max_error` or `preview`, compression is lossless."""

    snr_db: float | None = Field(None, ge=0, le=MAX_SNR_DB, description="Hold this SNR in each packet.")
    max_error: float | None = Field(None, ge=0, description="Hold every sample within this, in stored units.")
    gate: Annotated[tuple[int, int], BeforeValidator(pair)] | None = Field(
        None, title="START:STOP", description="Hold the SNR in these samples of each scan too."
    )
    method: Literal["auto", "gan"] = Field("auto", description="gan is the neural codec.")
    preview: bool = Field(False, description="With the method gan: the latents alone, which promise nothing.")
    packet_scans: int | None = Field(
        None,
        ge=1,
        le=MAX_PACKET_SCANS,
        description="Scans to a packet; fewer lose less to damage and cost bytes.",
    )
    axis: int = Field(-1, description="The axis of the samples; MATLAB files often need 0.")

    def model_post_init(self, context: Any) -> None:
        if (self.snr_db is not None) + (self.max_error is not None) + self.preview > 1:
            raise SigedgeError("snr_db, max_error and preview exclude each other. Give at most one.")
        if self.preview and self.method != "gan":
            raise SigedgeError("A preview is the GAN's latent stream. Ask for it with method 'gan'.")
        if self.gate and not 0 <= self.gate[0] < self.gate[1]:
            raise SigedgeError(f"gate is {self.gate}. Give its first sample and the one after its last.")
        if self.gate and self.snr_db is None:
            raise SigedgeError("A gate says where snr_db must hold. Give snr_db too, or leave the gate out.")

    @property
    def promise(self) -> Promise:
        return Promise(self.snr_db, self.max_error, self.gate, self.method, self.preview)
