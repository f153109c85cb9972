import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sigedge
from sigedge.core.metrics.separation import psnr_db
from sigedge.core.mixing import remix
from sigedge.core.simulate.filters import plain_filters
from sigedge.core.simulate.sources import scribbles


@pytest.fixture
def inked(rng):
    sources = scribbles(rng, 2, (28, 28))[None]
    return sources, remix(sources, plain_filters(2)[None, :2])[0]


def test_the_guides_opening_examples_run(cli):
    guide = (Path(__file__).parents[2] / "docs/separation.md").read_text()
    python, console = (
        re.search(f"```{kind}\n(.*?)```", guide, re.DOTALL)[1] for kind in ("python", "console")
    )
    exec(python, {})
    for line in console.splitlines():
        assert "Warning" not in cli(*line.split()[1:])


def test_a_recording_keeps_its_rate_names_and_units(cli):
    time = np.arange(1500)
    rows = np.array([np.sin(time / 200) + np.sin(time / 4)] * 2)
    sigedge.write("in.csv", sigedge.Recording(rows, rate_hz=100, names=("Bx", "By"), units=("nT", "uT")))
    assert "drift, machinery" in cli("separate", "in.csv", "-o", "out.csv", "--plot", "plot.png")
    written = sigedge.read("out.csv")
    assert written.names == ("Bx source1", "Bx source2", "By source1", "By source2")
    assert (written.units, written.rate_hz) == (("nT", "nT", "uT", "uT"), pytest.approx(100))
    assert np.corrcoef(written.values[1], np.sin(time / 4))[0, 1] > 0.98
    assert Image.open("plot.png").width > 500


@pytest.mark.parametrize(("dtype", "flags"), [(np.uint8, ()), (np.uint16, ()), (np.uint8, ("--invert",))])
def test_a_png_is_separated_without_being_told_its_scale(cli, inked, dtype, flags):
    sources, mixture = inked
    Image.fromarray(np.round(np.abs(len(flags) - mixture / 2) * np.iinfo(dtype).max).astype(dtype)).save(
        "in.png"
    )
    cli("separate", "in.png", "-o", "out.npz", *flags)
    assert psnr_db(sources, np.load("out.npz")["sources"]) > 20


def test_an_array_of_images_becomes_a_sheet_and_a_plot(cli, inked, rng):
    np.save("in.npy", [inked[1], rng.random((28, 28))])
    printed = cli(
        "separate", "in.npy", "-o", "out.png", "--model", "digits", "--sources", 3, "--plot", "p.png"
    )
    assert "unlike the training data" in printed
    assert Image.open("out.png").size == (3 * 28, 2 * 28)
    assert Path("p.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("in.png", "-o", "in.png"), "never overwritten"),
        (("in.png", "-o", "out.npz", "--plot", "in.png"), "never overwritten"),
        (("in.png", "-o", "out.png", "--plot", "out.png"), "both"),
        (("in.png", "-o", "out.csv"), ".npz"),
        (("in.png", "-o", "out.npz", "--plot", "plot.txt"), ".svg"),
        (("in.png", "-o", "out.npz", "--sources", 5), "from 2 to 4"),
        (("in.png", "-o", "out.npz", "--sources", 0), "from 2 to 4"),
        (("in.png", "-o", "out.npz", "--model", "signals"), "--model digits"),
        (("in.csv", "-o", "out.csv", "--invert"), "for PNG files"),
        (("large.png", "-o", "out.npz"), "(30, 40)"),
        (("cut.png", "-o", "out.npz"), "Cannot read"),
        (("absent.png", "-o", "out.npz"), "Cannot read"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(cli, arguments, message):
    Image.new("L", (28, 28), 9).save("in.png")
    Image.new("L", (40, 30), 9).save("large.png")
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:45])
    assert message in cli("separate", *arguments, fails=True)
    assert sorted(path.name for path in Path().iterdir()) == ["cut.png", "in.png", "large.png"]
