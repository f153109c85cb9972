"""Which network to train, and how to get it back from a bundle."""

from dataclasses import dataclass
from typing import Any

from torch import nn

from sigedge.board.denoise.denoiser import GRAPH
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.export.graph import restore_weights
from sigedge.sdk.unet.activations import ACTIVATIONS
from sigedge.sdk.unet.series_networks import EdgeSeriesNetwork, PaperSeriesNetwork
from sigedge.sdk.unet.spectrum_networks import EdgeSpectrumNetwork, PaperSpectrumNetwork

PAPER_WIDTHS = (64, 128, 256, 512, 1024)

# By runner and preset: the network and its usual widths.
_NETWORKS: dict[tuple[str, str], tuple[Any, tuple[int, ...]]] = {
    ("series", "edge"): (EdgeSeriesNetwork, (32, 48, 48)),
    ("series", "paper"): (PaperSeriesNetwork, PAPER_WIDTHS),
    ("spectrum", "edge"): (EdgeSpectrumNetwork, (32, 56, 64)),
    ("spectrum", "paper"): (PaperSpectrumNetwork, PAPER_WIDTHS),
}


@dataclass(frozen=True)
class Design:
    preset: str = "edge"
    activation: str = "apstf"
    widths: tuple[int, ...] | None = None  # channels of each level; None for the preset's

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise SigedgeError(f"There is no activation {self.activation!r}. Use {', '.join(ACTIVATIONS)}.")
        if self.preset not in ("edge", "paper"):
            raise SigedgeError(f"There is no preset {self.preset!r}. Use edge or paper.")

    @classmethod
    def of(cls, bundle: Bundle, runner: str) -> "Design":
        """The design of a bundle that is to be trained further for `runner`."""
        manifest = bundle.manifest
        if (manifest.method, manifest.runner) != ("unet", runner):
            raise SigedgeError(
                f"{manifest.name} is a {manifest.method} model for the {manifest.runner} runner, "
                "and these data "
                f"need a unet for the {runner} runner. Start from another model, or leave out --from."
            )
        return cls(manifest.preset, manifest.network["activation"], tuple(manifest.network["widths"]))

    def described(self, runner: str) -> dict[str, Any]:
        """The manifest's `network` entry."""
        return {"activation": self.activation, "widths": self.widths or _NETWORKS[runner, self.preset][1]}

    def build(self, runner: str, start: Bundle | None = None) -> nn.Module:
        network = _NETWORKS[runner, self.preset][0](**self.described(runner))
        if start:
            restore_weights(network, start.graph(GRAPH))
        return network
