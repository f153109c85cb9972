from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import settings

from sigedge.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def measured_data():
    """A folder of public recordings beside the checkout. Tests that use it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no measured data beside the checkout")
    return folder


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `sigedge ARGUMENTS` in an empty folder, checks how it ends, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, [str(one) for one in arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    return run


@pytest.fixture
def brief_scoring(monkeypatch):
    """Fewer held-out examples, whose scoring would take longer than a test's few steps of training."""
    monkeypatch.setattr("sigedge.sdk.denoising.bundling._SCORED_SAMPLES", 12_000)
    monkeypatch.setattr("sigedge.sdk.denoising.trainer._VALIDATION_BATCHES", 3)
