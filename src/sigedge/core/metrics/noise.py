"""How noisy a recording is, judged from the recording alone."""

import numpy as np

from sigedge.core.arrays import Array

MEDIAN_TO_DEVIATION = 1.4826  # from the median magnitude of Gaussian noise


def roughness(row: Array) -> float:
    """The deviation of white noise with the second differences of [samples]: an upper bound on its noise."""
    curvature = np.diff(row, 2)
    curvature = curvature[~np.isnan(curvature)]
    return float(np.sqrt(np.mean(curvature**2) / 6)) if curvature.size else 0.0
