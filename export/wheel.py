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
    with zipfile.ZipFile(path, "w") as archive:
        for file, content in members.items():
            archive.writestr(
                zipfile.ZipInfo(file), content
            )  # not deflated: the bulk, the built-ins, already is
    return path


def _package_files() -> dict[str, bytes]:
    root = Path(str(resources.files("sigedge")))
    files = {}
    for parent, folders, names in os.walk(root, followlinks=True):  # in a checkout, the parts are links
        # Only packages and their folders of data: a checkout may hold anything else.
        folders[:] = sorted(one for one in folders if _is_shipped(Path(parent, one)))
        is_package = "__init__.py" in names
        for name in sorted(names):
            if name.endswith((".py", ".typed")) or not (is_package or name.startswith(".")):
                files[Path(parent, name).relative_to(root.parent).as_posix()] = Path(
                    parent, name
                ).read_bytes()
    return files


def _is_shipped(folder: Path) -> bool:
    return not folder.name.startswith((".", "__"))


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
