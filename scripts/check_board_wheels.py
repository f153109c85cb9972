"""Checks that a board can install sigedge without a compiler: python scripts/check_board_wheels.py

Resolves the installed sigedge's dependencies, and what each JetPack adds, to aarch64 wheels.
"""

import tempfile
from pathlib import Path

from sigedge.export.wheel import write_wheel
from sigedge.export.wheelhouse import JETPACKS, download_wheels

for jetpack in JETPACKS:
    with tempfile.TemporaryDirectory() as scratch:
        download_wheels(write_wheel(Path(scratch)), ["seabreeze"], jetpack, Path(scratch) / "wheels")
    print(f"{jetpack}: every dependency has an aarch64 wheel")
