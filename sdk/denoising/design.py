"""Which network to train, and how to get it back from a bundle."""

from dataclasses import dataclass, replace
from typing import Any

from sigedge.board.denoise.denoiser import GRAPH
from sigedge.core.bundle import Bundle
from sigedge.core.errors import SigedgeError
from sigedge.export.graph import restore_weights
from sigedge.sdk.cyclegan.networks import PaperGeneratorNetwork
from sigedge.sdk.unet.activations import ACTIVATIONS
from sigedge.sdk.unet.series_networks import EdgeSeriesNetwork, PaperSeriesNetwork
from sigedge.sdk.unet.spectrum_networks import EdgeSpectrumNetwork, PaperSpectrumNetwork

_PAPER_WIDTHS = (64, 128, 256, 512, 1024)

# By method, preset and runner: the network, with its usual widths and activation.
_NETWORKS: dict[tuple[str, str, str], tuple[Any, tuple[int, ...], str]] = {
    ("unet", "edge", "series"): (EdgeSeriesNetwork, (32, 48, 48), "relu"),
    ("unet", "paper", "series"): (PaperSeriesNetwork, _PAPER_WIDTHS, "apstf"),
    ("unet", "edge", "spectrum"): (EdgeSpectrumNetwork, (32, 48, 64, 64), "relu"),
    ("unet", "paper", "spectrum"): (PaperSpectrumNetwork, _PAPER_WIDTHS, "apstf"),
    ("cyclegan", "edge", "series"): (EdgeSeriesNetwork, (32, 48, 48), "relu"),
    ("cyclegan", "paper", "series"): (PaperGeneratorNetwork, (64, 128, 256), "relu"),
}


@dataclass(frozen=True)
class Design:
    """None stands for the preset's usual choice."""

    preset: str = "edge"
    activation: str | None = None
    widths: tuple[int, ...] | None = None  # channels of each level
    method: str = "unet"

    def __post_init__(self) -> None:
        if self.activation not in (None, *ACTIVATIONS):
            raise SigedgeError(f"There is no activation {self.activation!r}. Use {', '.join(ACTIVATIONS)}.")
        if self.preset not in ("edge", "paper"):
            raise SigedgeError(f"There is no preset {self.preset!r}. Use edge or paper.")

    def continuing(self, start: Bundle | None, runner: str) -> "Design":
        """The design that can take the weights of `start`; without one, this design."""
        if not start:
            return self
        manifest = start.manifest
        theirs = _NETWORKS.get((manifest.method, manifest.preset, manifest.runner), [None])[0]
        if theirs is not _NETWORKS[self.method, manifest.preset, runner][0]:
            raise SigedgeError(
                f"{manifest.name} is a {manifest.method} model for the {manifest.runner} runner, "
                f"and this job needs a {self.method} for the {runner} runner. "
                "Start from another model, or leave out --from."
            )
        network = manifest.network
        return replace(
            self, preset=manifest.preset, activation=network["activation"], widths=tuple(network["widths"])
        )

    def described(self, runner: str) -> dict[str, Any]:
        """The manifest's `network` entry."""
        _, widths, activation = _NETWORKS[self.method, self.preset, runner]
        return {"activation": self.activation or activation, "widths": self.widths or widths}

    def build(self, runner: str, start: Bundle | None = None) -> Any:
        network = _NETWORKS[self.method, self.preset, runner][0](**self.described(runner))
        if start:
            restore_weights(network, start.graph(GRAPH))
        return network
