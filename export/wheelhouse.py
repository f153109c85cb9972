"""The wheels of all that a board installs, for one that has no network."""

import subprocess
import sys
import zipfile
from collections.abc import Collection, Iterator
from importlib import metadata
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from sigedge.core.errors import SigedgeError
from sigedge.export.templating import template

Board = Literal["jetpack6", "jetpack7", "this-machine"]
# The Python, and the minor version of glibc, of each JetPack's Ubuntu.
JETPACKS = {"jetpack6": ("3.10", 35), "jetpack7": ("3.12", 39)}


def download_wheels(sigedge: Path, extras: Collection[str], board: Board, folder: Path) -> None:
    """Fill `folder` with pip, and with what the wheel `sigedge` and `extras` need on the board."""
    if board == "this-machine":
        return _download(folder, [str(sigedge), "pip", *extras])
    if board not in JETPACKS:
        raise SigedgeError(f"wheels cannot be {board!r}. Give one of: {', '.join(JETPACKS)}, this-machine.")
    python, glibc = JETPACKS[board]
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, glibc + 1))]
    options = [f"--python-version={python}", *(f"--platform={one}_aarch64" for one in platforms)]
    pinned = [line for line in template(f"{board}.txt").splitlines() if not line.startswith("#")]
    wanted = [str(sigedge), "pip", *extras, *pinned]
    environment = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
    environment |= {"platform_machine": "aarch64", "sys_platform": "linux", "platform_system": "Linux"}
    # pip judges a marker such as `python_version < "3.11"` by this machine, and so may leave a package out.
    _download(folder, [*options, *wanted])
    while missing := [one for one in _missing(folder, environment) if one not in wanted]:
        _download(folder, [*options, *(wanted := wanted + missing)])
    return None


def _download(folder: Path, arguments: list[str]) -> None:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", f"--dest={folder}"]
    ended = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    if ended.returncode:
        cause = (
            " ".join(line for line in ended.stderr.splitlines() if line.startswith("ERROR")) or ended.stderr
        )
        raise SigedgeError(f"pip could not get the wheels. {cause} Check the network, or leave out --wheels.")
    for copy in folder.glob("sigedge-*.whl"):
        copy.unlink()


def _missing(folder: Path, environment: dict[str, str]) -> Iterator[str]:
    """The requirements of the wheels in `folder` that hold on the board, and that none of them meets."""
    versions = [parse_wheel_filename(path.name)[:2] for path in folder.iterdir()]
    for path in sorted(folder.iterdir()):
        with zipfile.ZipFile(path) as wheel:
            described = next(one for one in zipfile.Path(wheel).iterdir() if one.name.endswith(".dist-info"))
            requirements = metadata.PathDistribution(described).requires or ()
        for one in map(Requirement, requirements):
            is_met = any(
                name == canonicalize_name(one.name) and version in one.specifier for name, version in versions
            )
            if one.marker and one.marker.evaluate(environment) and not is_met:
                yield f"{one.name}{one.specifier}"
