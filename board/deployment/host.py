"""Which machine this is."""

import platform
import re
import subprocess
from pathlib import Path

from sigedge.core.records import Record

_JETPACK_OF_L4T = {
    "35.": "5.1",
    "36.3": "6.0",
    "36.4": "6.1 or 6.2",
    "36.5": "6.2",
    "38.": "7.0 or 7.1",
    "39.2": "7.2",
}


class Host(Record):
    board: str
    jetpack: str | None = None  # None on anything but a Jetson
    power_mode: str | None = None

    def __str__(self) -> str:
        if self.jetpack is None:
            return f"{self.board}, not a Jetson"
        return f"{self.board}, JetPack {self.jetpack}, power mode {self.power_mode or 'unknown'}"


def describe_host(root: Path = Path("/")) -> Host:
    """The machine whose file system starts at `root`."""
    release = re.search(r"R(\d+) \(release\), REVISION: ([\d.]+)", _text(root / "etc/nv_tegra_release"))
    if release is None:
        return Host(board=board_name(root))
    l4t = ".".join(release.groups())
    jetpack = next((name for start, name in _JETPACK_OF_L4T.items() if l4t.startswith(start)), "unknown")
    return Host(board=board_name(root), jetpack=f"{jetpack} (L4T {l4t})", power_mode=_power_mode())


def board_name(root: Path = Path("/")) -> str:
    """The board's model, or on a PC the processor's."""
    processor = re.search(r"^model name\s*: (.+)", _text(root / "proc/cpuinfo"), re.MULTILINE)
    model = _text(root / "sys/firmware/devicetree/base/model").strip("\0\n ")
    return model or (processor[1] if processor else platform.machine())


def _power_mode() -> str | None:
    try:
        answer = subprocess.run(["nvpmodel", "-q"], capture_output=True, text=True, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return None
    mode = re.search(r"NV Power Mode: *(\S+)", answer.stdout)
    return mode[1] if mode else None


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
