"""Comparing sample rates."""

import math

_TOLERANCE = 0.01


def rates_differ(one_hz: float | None, other_hz: float | None) -> bool:
    """Whether both are known, and further apart than two clocks of one nominal rate would be."""
    return bool(one_hz and other_hz and not math.isclose(one_hz, other_hz, rel_tol=_TOLERANCE))
