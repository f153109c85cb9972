"""The running sigedge as a wheel. It is on no index, and its source may be long gone."""

import zipfile
from importlib import metadata, resources
from pathlib import Path

from wheel.wheelfile import WheelFile

from sigedge.core.errors import SigedgeError

_WHEEL = "Wheel-Version: 1.0\nGenerator: sigedge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    try:
        installed = metadata.distribution("sigedge")
    except metadata.PackageNotFoundError as error:
        raise SigedgeError(
            "sigedge is not installed, so its dependencies are unknown. Install it."
        ) from error
    name = f"sigedge-{installed.version}"
    # An editable install may be found through its .egg-info, which keeps the dependencies in another file.
    fields = {"Metadata-Version": "2.1", "Name": "sigedge", "Version": installed.version}
    described = [*fields.items(), ("Requires-Python", installed.metadata["Requires-Python"])]
    described += [("Requires-Dist", one) for one in installed.requires or () if "extra ==" not in one]
    scripts = "".join(f"{one.name} = {one.value}\n" for one in installed.entry_points)
    texts = {
        "METADATA": "".join(f"{field}: {value}\n" for field, value in described),
        "WHEEL": _WHEEL,
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    members = _package_files() | {f"{name}.dist-info/{file}": text.encode() for file, text in texts.items()}
    path = folder / f"{name}-py3-none-any.whl"
    with WheelFile(path, "w", zipfile.ZIP_STORED) as archive:  # its bulk, the built-ins, is deflated already
        for file, content in members.items():
            archive.writestr(file, content)
    return path


def _package_files() -> dict[str, bytes]:
    """Only the listed files are read: an editable checkout may hold a user's own beside them."""
    root = Path(str(resources.files("sigedge")))
    names = (root / "export" / "wheel_contents.txt").read_text(encoding="utf-8").split()
    try:
        return {f"sigedge/{name}": (root / name).read_bytes() for name in names}
    except OSError as error:
        raise SigedgeError(
            f"Cannot read {error.filename}: {error.strerror}. Install sigedge again."
        ) from error
