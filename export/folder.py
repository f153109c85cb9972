"""The files of a deployment folder that install it on a board and explain it."""

from importlib import resources
from pathlib import Path

from sigedge.board.deployment.records import Deployment
from sigedge.core.bundle import Manifest
from sigedge.export.wheel import write_wheel

_RUNTIME_FOLDER = "runtime"


def write_installation(folder: Path, manifest: Manifest, deployment: Deployment) -> None:
    (folder / _RUNTIME_FOLDER).mkdir()
    write_wheel(folder / _RUNTIME_FOLDER)
    for name, text in _text_files(manifest, deployment).items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    for script in folder.glob("*.sh"):
        script.chmod(0o755)


def _text_files(manifest: Manifest, deployment: Deployment) -> dict[str, str]:
    """The content of each file, by its path in the folder."""
    kept = [precision for precision, verdict in deployment.verdicts.items() if verdict.passed]
    return {
        "README.md": _template("README.md").format(
            task=manifest.task, target=deployment.target, precisions=", ".join(kept)
        ),
        **{name: _template(name) for name in ("install.sh", "install-service.sh", "sigedge.service")},
        "daemon.toml": _template("daemon.toml").format(
            budget=f"budget_ms = {deployment.budget_ms!r}" if deployment.budget_ms else "# budget_ms = 20",
            source="\n".join(_example_source(manifest)),
        ),
        f"{_RUNTIME_FOLDER}/jetpack6.txt": _template("jetpack6.txt"),
        f"{_RUNTIME_FOLDER}/jetpack7.txt": _template("jetpack7.txt"),
    }


def _example_source(manifest: Manifest) -> list[str]:
    """The lines of a source that is usual for such a model."""
    if manifest.task == "compress":
        packet = 'binary = { sync = "A55A", counter = "uint32", dtype = "int16" }'
        return ['type = "udp"', "port = 5000", "points = 2048", packet]
    if manifest.runner in ("spectrum", "fir"):
        progress = 'progress_directory = "/var/lib/sigedge"'
        return ['type = "folder"', 'path = "/srv/spectra"', progress]
    channels, rate_hz = 3 if manifest.task == "denoise" else 1, manifest.contract.rate_hz or 1000
    port = ['type = "serial"', 'port = "/dev/ttyUSB0"', "baud = 921600"]
    return [*port, f"channels = {channels}", f"rate_hz = {rate_hz!r}", "# text = { counter_column = 1 }"]


def _template(name: str) -> str:
    return (resources.files("sigedge.export") / "templates" / name).read_text(encoding="utf-8")
