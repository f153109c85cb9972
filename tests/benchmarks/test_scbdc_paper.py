import pytest

from sigedge import SigedgeError
from sigedge.benchmarks.papers import scbdc
from sigedge.sdk.scbdc import recipes
from sigedge.sdk.training.loop import Plan


def test_an_untrained_prior_trails_the_built_in_and_reproduces_nothing(monkeypatch):
    monkeypatch.setattr(recipes, "_GLYPHS", 100)
    try:
        psnr, *leads = scbdc.findings(Plan(steps=2, threads=1))
    except SigedgeError as error:
        if "fonts" not in str(error):
            raise
        pytest.skip(str(error))
    assert psnr.paper.value < psnr.claimed == 10.4 < psnr.edge.value
    assert "2 steps" in psnr.paper.training
    assert "width 64 of 512" in psnr.paper.training
    assert all(one.paper.value < min(0, one.edge.value) and not one.paper.in_full for one in leads)


def test_missing_fonts_are_named_before_any_training(monkeypatch):
    monkeypatch.setattr(recipes, "findSystemFonts", list)
    with pytest.raises(SigedgeError, match="apt install fonts-wqy-microhei"):
        scbdc.findings(Plan(minutes=60))
