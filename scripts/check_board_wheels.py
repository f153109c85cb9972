"""Checks that a board can install sigedge without a compiler: python scripts/check_board_wheels.py

Resolves the installed sigedge's dependencies, and what each JetPack adds, to aarch64 wheels.
"""

import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

from sigedge.export.wheel import write_wheel

# The Python, and the minor version of glibc, of each JetPack's Ubuntu.
JETPACKS = {"jetpack6": ("3.10", 35), "jetpack7": ("3.12", 39)}


def resolves(jetpack: str, folder: Path) -> bool:
    python, glibc = JETPACKS[jetpack]
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed"]
    command += ["--target", str(folder / jetpack), "--only-binary", ":all:", "--python-version", python]
    command += [f"--platform={platform}_aarch64" for platform in platforms]
    command += ["--requirement", str(resources.files("sigedge.export") / "templates" / f"{jetpack}.txt")]
    passed = subprocess.run([*command, write_wheel(folder)], check=False).returncode == 0
    print(f"{jetpack}, Python {python}: {'every dependency has an aarch64 wheel' if passed else 'FAILED'}")
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = [resolves(jetpack, Path(scratch)) for jetpack in JETPACKS]
    sys.exit(not all(results))
