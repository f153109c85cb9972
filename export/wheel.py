"""The running sigedge as a wheel. It is on no index, and its source may be long gone."""

import base64
import hashlib
import os
import zipfile
from importlib import metadata, resources
from pathlib import Path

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
    record = f"{name}.dist-info/RECORD"
    listed = "".join(
        f"{file},sha256={_digest(content)},{len(content)}\n" for file, content in members.items()
    )
    members[record] = f"{listed}{record},,\n".encode()

    path = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:  # not deflated: its bulk, the built-ins, already is
        for file, content in members.items():
            archive.writestr(zipfile.ZipInfo(file), content)
    return path


def _package_files() -> dict[str, bytes]:
    root = Path(str(resources.files("sigedge")))
    paths = []
    for parent, folders, names in os.walk(root, followlinks=True):  # in a checkout, the parts are links
        folders[:] = [one for one in folders if not one.startswith((".", "__pycache__"))]
        paths += [Path(parent, one) for one in names if not one.startswith(".")]
    return {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in sorted(paths)}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
