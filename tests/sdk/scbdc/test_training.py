import numpy as np
import pytest
from PIL import Image

import sigedge
from sigedge import SigedgeError
from sigedge.board.loading import find_bundle
from sigedge.core.mixing import remix
from sigedge.core.simulate.sources import drift, machinery, scribbles
from sigedge.sdk.scbdc import recipes
from sigedge.sdk.scbdc.examples import Images, Signals, checked_kinds
from sigedge.sdk.scbdc.mixtures import draw_batch
from sigedge.sdk.scbdc.training import train_separator
from sigedge.sdk.training.loop import Plan

QUICKLY = "--width", 8, "--threads", 1


def test_a_model_learns_the_users_signals_and_keeps_their_rate(cli, rng):
    for name, make in (("pump", machinery), ("earth", drift)):
        rows = np.array([make(rng, 2000) for _ in range(4)])
        sigedge.write(f"{name}.npz", sigedge.Recording(rows, rate_hz=100))
    kinds = "--signals", "pump.npz", "--signals", "earth.npz"
    cli("train", "scbdc", *kinds, "--window", 128, "--steps", 60, *QUICKLY, "-o", "own.sigedge")
    model = sigedge.load("own.sigedge")
    assert model.manifest.scores["SI-SDR over an even split, 2 sources, dB"] > 6
    assert model.settings.kinds == ("earth", "pump")
    with pytest.raises(SigedgeError, match="100 Hz"):
        model.separate(np.arange(300), rate_hz=200)


def test_a_prior_from_png_files_runs_the_search_and_is_exported(cli, rng, tmp_path):
    (tmp_path / "ink").mkdir()
    images = scribbles(rng, 20, (8, 12))
    for number, image in enumerate(images):
        Image.fromarray(np.uint8(255 * image)).save(tmp_path / "ink" / f"{number}.png")
    paper = "--preset", "paper", "--restarts", 2
    cli("train", "scbdc", "--images", "ink", *paper, "--steps", 3, *QUICKLY, "-o", "prior.sigedge")
    found = sigedge.load("prior.sigedge").separate(images[0] + images[1], refine_steps=5)
    assert found.sources.shape == (2, 8, 12)
    assert found.remix_snr_db > 3
    cli("export", "prior.sigedge", "--target", "jetson", "-o", "deployed")
    deployed = sigedge.load("deployed").separate(images[0] + images[1], refine_steps=5)
    np.testing.assert_allclose(deployed.sources, found.sources, atol=0.05)


def test_a_model_that_has_learned_nothing_says_so(cli, rng):
    np.save("ink.npy", scribbles(rng, 20, (8, 8)))
    printed = cli("train", "scbdc", "--images", "ink.npy", "--steps", 1, *QUICKLY, "-o", "own.sigedge")
    assert "no better than an even split" in printed


def test_bytes_in_wide_integers_are_not_taken_for_black_images(cli, rng):
    np.save("ink.npy", (255 * scribbles(rng, 20, (8, 8))).astype(np.int64))
    assert "nearly black" in cli("train", "scbdc", "--images", "ink.npy", "-o", "own.sigedge", fails=True)


def test_fine_tuning_starts_from_the_built_ins_weights(rng):
    sources = scribbles(rng, 200, (28, 28))
    tuned = train_separator([Images("ink", sources)], Plan(steps=1, threads=1), start=find_bundle("digits"))
    assert tuned.manifest.scores["PSNR over an even split, 2 sources, dB"] > 2
    with pytest.raises(SigedgeError, match="leave out --from"):
        train_separator([Images("ink", sources)], Plan(steps=1), start=find_bundle("signals"))


def test_training_signals_remix_to_their_mixture_and_skip_gaps(rng):
    gapped = machinery(rng, 3000)
    gapped[::400] = np.nan
    kinds = checked_kinds([Signals("tone", [gapped], 128), Signals("drift", [drift(rng, 3000) + 5e4], 128)])
    batch = draw_batch(rng, kinds, np.tile([2, 3, 4], 20))
    errors = (remix(batch.sources, batch.filters) - batch.mixtures)[batch.noise == 0, 3:-3]
    assert np.abs(errors).max() < 1e-6


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Images("a", np.ones((5, 27, 28))), "multiples of 4"),
        (lambda: Images("a", np.full((5, 28, 28), 255.0)), "from 0 to at most 1"),
        (lambda: Images("a", np.full((5, 28, 28), np.nan)), "without NaN"),
        (lambda: Images("a", np.ones((1, 28, 28))).split(), "one image"),
        (lambda: Signals("a", [np.arange(100.0)]), "no stretch"),
        (lambda: Signals("a", [np.ones(5000)]), "no stretch"),
        (lambda: checked_kinds([]), "0 kinds"),
        (
            lambda: checked_kinds([Images("a", np.ones((5, 8, 8))), Images("b", np.ones((5, 8, 12)))]),
            "differ",
        ),
    ],
)
def test_unusable_examples_are_refused(make, message):
    with pytest.raises(SigedgeError, match=message):
        make()


def test_characters_are_rendered_within_their_frame(rng):
    try:
        images = recipes.printed_characters(rng, 50)
    except SigedgeError as error:
        pytest.skip(str(error))
    assert np.all(images.sum(axis=(1, 2)) > 10)
    assert images[:, 1:-1, 1:-1].sum() > 0.99 * images.sum()
