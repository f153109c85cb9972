from pathlib import Path

import numpy as np
import pytest

import sigedge
from sigedge.core.simulate.ultrasound import ultrasound_scans


@pytest.fixture(scope="session")
def codec():
    with sigedge.load("ultrasound", threads=1) as model:
        yield model


@pytest.fixture(scope="session")
def scans():
    found = ultrasound_scans(np.random.default_rng(3), 48, 700, 0.08)
    found.flags.writeable = False
    return found


@pytest.fixture(scope="session")
def snr_db():
    def measure(original, decoded):
        known = np.isfinite(original)
        wanted, found = original[known].astype(np.longdouble), decoded[known].astype(np.longdouble)
        error = np.mean((found - wanted) ** 2) if wanted.size else 0
        return float(10 * np.log10(wanted.var() / error)) if error else np.inf

    return measure


@pytest.fixture(scope="session")
def old_archives():
    """Files that an earlier release wrote. Add to them, and never write them again."""
    return sorted((Path(__file__).parent / "archives").rglob("*.sgz"))
