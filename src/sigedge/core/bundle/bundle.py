"""The bundle: a zip of a manifest, ONNX graphs and reference arrays. See docs/bundle-format.md."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sigedge.core.arrays import Array
from sigedge.core.bundle.manifest import FORMAT_VERSION, Manifest, Precision
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import PathLike, whole_file

SUFFIX = ".sigedge"
MAX_UNPACKED_BYTES = 1 << 30
_MANIFEST = "manifest.json"
_CHECKSUMS = "sha256.json"


def graph_member(graph: str, precision: Precision) -> str:
    return f"graphs/{graph}.{precision}.onnx"


def reference_member(graph: str) -> str:
    return f"reference/{graph}.npz"


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    """The bytes of a member that `Bundle.arrays` reads."""
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@dataclass(frozen=True, eq=False)
class Bundle:
    """A trained model: the one thing that passes from training to running."""

    manifest: Manifest
    members: Mapping[str, bytes]

    def graph(self, name: str, precision: Precision = "fp32") -> bytes:
        return self._member(graph_member(name, precision))

    def arrays(self, member: str) -> dict[str, Array]:
        return dict(np.load(io.BytesIO(self._member(member)), allow_pickle=False))

    def reference(self, graph: str) -> tuple[dict[str, Array], list[Array]]:
        """Inputs of a graph, and the outputs that the trained network gave for them."""
        arrays, spec = self.arrays(reference_member(graph)), self.manifest.graphs[graph]
        return {one.name: arrays[one.name] for one in spec.inputs}, [arrays[name] for name in spec.outputs]

    def updated(self, members: Mapping[str, bytes] | None = None, **manifest_fields: Any) -> "Bundle":
        """A copy with more members or other manifest fields."""
        manifest = Manifest(**{**dict(self.manifest), **manifest_fields})
        return Bundle(manifest, {**self.members, **(members or {})})

    def with_settings(self, settings: Mapping[str, Any]) -> "Bundle":
        return self.updated(settings={**self.manifest.settings, **settings})

    def save(self, path: PathLike) -> None:
        described = {"format_version": FORMAT_VERSION, **self.manifest.model_dump(mode="json")}
        members = {_MANIFEST: json.dumps(described, indent=1).encode(), **self.members}
        members[_CHECKSUMS] = json.dumps(_checksums(members), indent=1).encode()
        with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, content in members.items():
                # ZipInfo's fixed date gives equal models equal bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    def _member(self, name: str) -> bytes:
        if name not in self.members:
            raise SigedgeError(f"The model {self.manifest.name} lacks {name}. Train or export it again.")
        return self.members[name]


def read_bundle(path: PathLike) -> Bundle:
    """Open a bundle and verify its version and checksums."""
    try:
        members = _unzip(Path(path))
        described = json.loads(members[_MANIFEST])
        version = described.pop("format_version")
        if version > FORMAT_VERSION:
            raise SigedgeError(
                f"{path} has bundle format {version}, and this sigedge reads up to {FORMAT_VERSION}. "
                "Upgrade sigedge."
            )
        if json.loads(members.pop(_CHECKSUMS)) != _checksums(members):
            raise ValueError("a checksum differs")
        del members[_MANIFEST]
        if (described["runner"], described["preset"]) == ("separator", "paper"):  # as format 1 named it
            described["runner"] = "search"
        return Bundle(Manifest(**described), members)
    except OSError as error:
        raise SigedgeError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
        LookupError,
        ValueError,
        TypeError,
    ) as error:
        raise SigedgeError(
            f"{path} is damaged, cut short or not a sigedge bundle ({error}). Copy or export it again."
        ) from error


def _unzip(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise SigedgeError(f"{path} unpacks to over 1 GiB, the limit for a bundle. Use a smaller model.")
        return {name: archive.read(name) for name in archive.namelist()}


def _checksums(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
