"""How the GAN codec learns."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from sigedge.sdk.codec import losses
from sigedge.sdk.codec.dataset import ScanPool
from sigedge.sdk.codec.networks import Autoencoder, CodecShape
from sigedge.sdk.training.trainer import Trainer

# Of the other three losses, beside the error in time. A measurement must be right before it looks right.
_MEL_WEIGHT, _ADVERSARIAL_WEIGHT, _FEATURE_WEIGHT = 0.3, 0.003, 0.01


@dataclass(frozen=True)
class Preset:
    shape: CodecShape
    excerpt_samples: int
    batch: int
    rate: float
    mel_windows: tuple[int, ...]
    discriminator_windows: tuple[int, ...]
    discriminator_width: int
    discriminator_scans: int  # how many scans of a batch the discriminator sees
    warm_up_share: float  # of the run, before the discriminator joins in


PRESETS = {
    "edge": Preset(
        CodecShape(widths=(8, 12, 20, 32, 32), dimensions=12),
        excerpt_samples=256,
        batch=16,
        rate=3e-3,
        mel_windows=(32, 128),
        discriminator_windows=(32, 64, 128),
        discriminator_width=8,
        discriminator_scans=3,
        warm_up_share=0.8,
    ),
    "paper": Preset(
        CodecShape(widths=(32, 48, 64, 96, 128), dimensions=16, pooling=True, stages=4),
        excerpt_samples=2048,
        batch=4,
        rate=1e-3,
        mel_windows=tuple(2**power for power in range(5, 12)),
        discriminator_windows=(128, 256, 512),
        discriminator_width=16,
        discriminator_scans=4,
        warm_up_share=0.0,
    ),
}


class CodecTrainer(Trainer):
    """Generator and discriminator take turns, each with its own Adam."""

    validate_every_steps = 500
    patience_validations = 40  # the score dips when the discriminator joins in

    def __init__(self, preset: Preset, pools: tuple[ScanPool, ScanPool], adversarial: bool) -> None:
        self.preset, self.adversarial = preset, adversarial
        self.pool, held_out = pools
        self.held_out = held_out.draw(np.random.default_rng(0), 16 * preset.batch, preset.excerpt_samples)
        self.autoencoder = Autoencoder(preset.shape)
        self.discriminator = losses.Discriminator(preset.discriminator_windows, preset.discriminator_width)
        self.mel_loss = losses.MelLoss(preset.mel_windows, self.pool.centre_cycles())
        self.module = nn.ModuleDict({"autoencoder": self.autoencoder, "discriminator": self.discriminator})
        self.optimizers = [
            torch.optim.Adam(network.parameters(), preset.rate, betas=(0.8, 0.99), fused=True)
            for network in (self.autoencoder, self.discriminator)
        ]
        self.identity = f"codec {preset} {adversarial} {self.pool.digest()}"
        self._warmed_up = False

    def rate_factor(self, share_done: float, flat_validations: int) -> float:
        self._warmed_up = share_done >= self.preset.warm_up_share
        return super().rate_factor(share_done, flat_validations)

    def step(self, rng: np.random.Generator) -> float:
        scans = self.tensor(self.pool.draw(rng, self.preset.batch, self.preset.excerpt_samples))
        decoded, penalty = self.autoencoder(scans)
        loss = losses.time_loss(scans, decoded) + _MEL_WEIGHT * self.mel_loss(scans, decoded) + penalty
        if self.adversarial and self._warmed_up:
            loss = loss + self._adversarial_step(
                scans[: self.preset.discriminator_scans], decoded[: self.preset.discriminator_scans]
            )
        self._update(self.optimizers[0], self.autoencoder, loss)
        return loss.item()

    def validate(self) -> float:
        scans = self.tensor(self.held_out)
        error = self.autoencoder(scans)[0] - scans
        return 10 * torch.log10(scans.square().mean() / error.square().mean()).item()

    def _adversarial_step(self, scans: Tensor, decoded: Tensor) -> Tensor:
        """Update the discriminator, and return the two losses that it sets the generator."""
        real = self.discriminator(scans)
        hinge = losses.discriminator_loss(real, self.discriminator(decoded.detach()))
        self._update(self.optimizers[1], self.discriminator, hinge)
        with torch.no_grad():
            real = self.discriminator(scans)
        fake = self.discriminator(decoded)
        return _ADVERSARIAL_WEIGHT * losses.adversarial_loss(fake) + _FEATURE_WEIGHT * losses.feature_loss(
            real, fake
        )

    @staticmethod
    def _update(optimizer: torch.optim.Optimizer, network: nn.Module, loss: Tensor) -> None:
        optimizer.zero_grad()
        loss.backward(inputs=list(network.parameters()))
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
