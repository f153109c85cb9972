"""The simulated kinds of source behind the built-in models."""

from pathlib import Path

import numpy as np
from matplotlib.font_manager import findSystemFonts
from PIL import Image, ImageDraw, ImageFont

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.core.simulate.sources import SIGNAL_KINDS, occlusions
from sigedge.sdk.scbdc.examples import WINDOW_SAMPLES, Examples, Images, Signals

GLYPH_SHAPE = (28, 28)
# Three sans faces, a Song and a Kai, by file, with the Debian package of each.
FONTS = {
    "wqy-microhei.ttc": "fonts-wqy-microhei",
    "wqy-zenhei.ttc": "fonts-wqy-zenhei",
    "SmileySans-Oblique.ttf": "fonts-smiley-sans",
    "gbsn00lp.ttf": "fonts-arphic-gbsn00lp",
    "gkai00mp.ttf": "fonts-arphic-gkai00mp",
}
_HELD_OUT_EVERY = 5
_GLYPHS = 8000  # of each kind
_GLYPH_WEIGHT = 0.2  # beside 1 for the user's examples


def simulated_kinds(recipe: str, window: int = WINDOW_SAMPLES) -> list[Examples]:
    rng = np.random.default_rng(0)
    if recipe == "signals":
        samples = 3 * max(window, WINDOW_SAMPLES)
        return [
            Signals(name, [make(rng, samples) for _ in range(2000)], window)
            for name, make in SIGNAL_KINDS.items()
        ]
    return [
        Images("printed", printed_characters(rng, _GLYPHS), _GLYPH_WEIGHT),
        Images("occlusion", occlusions(rng, _GLYPHS, GLYPH_SHAPE), _GLYPH_WEIGHT),
    ]


def printed_characters(rng: np.random.Generator, count: int, *, held_out: bool = False) -> Array:
    """[count, 28, 28] of GB 2312's 3,755 common characters. A fifth of them is `held_out` of training."""
    codes = [bytes((0xB0 + index // 94, 0xA1 + index % 94)) for index in range(3755)]
    characters = [
        code.decode("gb2312")
        for index, code in enumerate(codes)
        if (index % _HELD_OUT_EVERY == 0) == held_out
    ]
    fonts = [ImageFont.truetype(path, size) for path in _font_paths() for size in (22, 24)]
    images = np.empty((count, *GLYPH_SHAPE))
    for index in range(count):
        image = Image.new("L", GLYPH_SHAPE)
        centre = tuple(np.divide(GLYPH_SHAPE, 2) + rng.uniform(-1, 1, 2))
        character, font = characters[rng.integers(len(characters))], fonts[rng.integers(len(fonts))]
        ImageDraw.Draw(image).text(centre, character, fill=255, font=font, anchor="mm")
        images[index] = np.asarray(image) / 255
    return images


def _font_paths() -> list[str]:
    installed = {Path(path).name: path for path in findSystemFonts()}
    missing = [package for name, package in FONTS.items() if name not in installed]
    if missing:
        raise SigedgeError(f"Rendering characters needs more fonts. Run: apt install {' '.join(missing)}")
    return [installed[name] for name in FONTS]
