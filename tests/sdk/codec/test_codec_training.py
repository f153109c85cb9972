from dataclasses import replace

import numpy as np
import pytest
import torch

import sigedge
from sigedge.board.codec.gan import latents
from sigedge.board.codec.gan.decoder import MEMBER, CarriedDecoder
from sigedge.board.codec.gan.layer import MARGIN
from sigedge.board.loading import find_bundle, on_cpu
from sigedge.core.simulate.ultrasound import ultrasound_scans
from sigedge.sdk.codec import losses
from sigedge.sdk.codec.dataset import make_pools
from sigedge.sdk.codec.networks import CodecShape, ResidualQuantiser
from sigedge.sdk.codec.trainer import PRESETS, CodecTrainer
from sigedge.sdk.codec.training import train_codec
from sigedge.sdk.training.loop import Plan

SCANS = ultrasound_scans(np.random.default_rng(2), 40, 300, 0.1)


def test_the_command_trains_a_codec_that_learns(cli):
    np.save("scans.npy", SCANS)
    cli("train", "codec", "scans.npy", "-o", "mine.sigedge", "--steps", 50, "--threads", 1)
    history = find_bundle("mine.sigedge").manifest.training["history"]
    assert history[-1][1] > history[0][1] + 4
    cli("compress", "scans.npy", "-o", "a.sgz", "--model", "mine.sigedge", "--method", "gan", "--snr-db", 25)
    cli("verify", "a.sgz", "scans.npy")


def test_the_paper_preset_runs_on_the_board_and_trains_on(monkeypatch):
    monkeypatch.setitem(
        PRESETS, "paper", replace(PRESETS["paper"], excerpt_samples=256, batch=1, discriminator_scans=1)
    )
    bundle = train_codec([SCANS], Plan(steps=2, threads=1), preset="paper")
    inputs, (expected,) = bundle.reference("decoder")
    assert np.abs(CarriedDecoder(bundle.members[MEMBER])(inputs["latents"]) - expected).max() < MARGIN / 4
    model = on_cpu(bundle)
    assert np.abs(sigedge.decompress(model.compress(SCANS, method="gan", max_error=3)) - SCANS).max() <= 3
    assert sigedge.decompress(model.compress(SCANS, method="gan", preview=True)).shape == SCANS.shape
    first_db = train_codec([SCANS], Plan(steps=1), start=bundle).manifest.training["history"][0][1]
    assert first_db == pytest.approx(bundle.manifest.training["validation_db"], abs=0.1)


@pytest.mark.parametrize("adversarial", [False, True])
def test_the_discriminator_learns_only_if_asked(rng, adversarial):
    trainer = CodecTrainer(PRESETS["edge"], make_pools([SCANS], general=False), adversarial)
    before = [weight.clone() for weight in trainer.discriminator.parameters()]
    trainer.rate_factor(0.9, 0)
    trainer.step(rng)
    unchanged = all(map(torch.equal, before, trainer.discriminator.parameters()))
    assert unchanged != adversarial


def test_the_board_quantises_as_training_does(rng):
    quantiser = ResidualQuantiser(CodecShape((1,) * 5, dimensions=4, stages=3, entries=16))
    given = torch.tensor(rng.normal(size=(8, 4, 50)), dtype=torch.float32)
    for _ in range(20):
        quantiser(given)
    found, books = quantiser.eval()(given)[0].numpy(), quantiser.codebooks.numpy()
    np.testing.assert_allclose(
        latents.dequantise(latents.quantise(given.numpy(), books), books), found, atol=1e-5
    )
    assert np.mean((found - given.numpy()) ** 2) < 0.1


def test_the_losses_vanish_for_a_perfect_decoder():
    scans = torch.tensor(latents.level(SCANS[:2] / 2048)[0])
    judge, mel_loss = losses.Discriminator((32, 64), 4), losses.MelLoss((32, 2048), 0.1)
    for loss in (losses.time_loss, mel_loss, lambda x, y: losses.feature_loss(judge(x), judge(y))):
        assert loss(scans, scans) < 1e-3 < loss(scans, scans.roll(40, -1) / 2)


def test_mel_bins_crowd_into_the_probes_band():
    centres = np.fft.rfftfreq(2048)[losses.mel_filters(2048, 0.02).argmax(axis=0)]
    assert np.mean(centres < 0.04) > 0.3  # of 8% of the band


@pytest.mark.parametrize(
    ("recordings", "cause"), [([], "nothing to train on"), ([np.ones((9, 99))], "0 scans")]
)
def test_useless_data_is_refused(recordings, cause):
    with pytest.raises(sigedge.SigedgeError, match=cause):
        train_codec(recordings, Plan(steps=1))
