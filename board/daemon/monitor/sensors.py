"""Temperatures and power rails, as Linux and a Jetson's INA3221 show them."""

from contextlib import suppress
from pathlib import Path

_UNREADABLE = (OSError, ValueError, TypeError)  # a zone that is powered down fails in any of these ways
_COLDEST_C = -100  # and one that is switched off reads -256


def temperatures_c(root: Path = Path("/")) -> dict[str, float]:
    found = {}
    for zone in sorted((root / "sys/class/thermal").glob("thermal_zone*")):
        with suppress(*_UNREADABLE):
            if (degrees := int((zone / "temp").read_text()) / 1e3) > _COLDEST_C:
                found[(zone / "type").read_text().strip().removesuffix("-thermal")] = degrees
    return found


def powers_w(root: Path = Path("/")) -> dict[str, float]:
    """By the label of each rail. VDD_IN, where there is one, is the whole module."""
    found = {}
    for label in sorted((root / "sys/class/hwmon").glob("hwmon*/in*_label")):
        number = label.name.removeprefix("in").removesuffix("_label")
        with suppress(*_UNREADABLE):
            millivolts, milliamps = (
                int((label.parent / f"{kind}{number}_input").read_text()) for kind in ("in", "curr")
            )
            found[label.read_text().strip()] = millivolts * milliamps / 1e6
    return found
