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
    (folder / "install.sh").chmod(0o755)


def _text_files(manifest: Manifest, deployment: Deployment) -> dict[str, str]:
    """The content of each file, by its path in the folder."""
    kept = [precision for precision, verdict in deployment.verdicts.items() if verdict.passed]
    return {
        "README.md": _template("README.md").format(
            task=manifest.task, target=deployment.target, precisions=", ".join(kept)
        ),
        "install.sh": _template("install.sh"),
        f"{_RUNTIME_FOLDER}/jetpack6.txt": _template("jetpack6.txt"),
        f"{_RUNTIME_FOLDER}/jetpack7.txt": _template("jetpack7.txt"),
    }


def _template(name: str) -> str:
    return (resources.files("sigedge.export") / "templates" / name).read_text(encoding="utf-8")
