"""The files of a deployment folder that install it on a board and explain it."""

from importlib import resources
from pathlib import Path

from sigedge.board.deployment.records import Deployment
from sigedge.board.model import Model
from sigedge.export.wheel import write_wheel

_RUNTIME_FOLDER = "runtime"
# The keys of a source that is usual for each kind of input.
_EXAMPLE_SOURCES = {
    "time": 'type = "serial"\nport = "/dev/ttyUSB0"\nbaud = 921600\n'
    "channels = {width}\nrate_hz = {rate_hz!r}\n# text = {{ counter_column = 1 }}",
    "spectrum": 'type = "folder"\npath = "/srv/spectra"\nprogress_directory = "/var/lib/sigedge"',
    "scans": 'type = "udp"\nport = 5000\npoints = {width}\n'
    'binary = {{ sync = "A55A", counter = "uint32", dtype = "int16" }}',
}


def write_installation(folder: Path, model: Model, deployment: Deployment) -> None:
    (folder / _RUNTIME_FOLDER).mkdir()
    write_wheel(folder / _RUNTIME_FOLDER)
    for name, text in _text_files(model, deployment).items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    for script in folder.glob("*.sh"):
        script.chmod(0o755)


def _text_files(model: Model, deployment: Deployment) -> dict[str, str]:
    """The content of each file, by its path in the folder."""
    signal = model.usual_signal
    kept = [precision for precision, verdict in deployment.verdicts.items() if verdict.passed]
    return {
        "README.md": _template("README.md").format(
            task=model.manifest.task, target=deployment.target, precisions=", ".join(kept)
        ),
        **{name: _template(name) for name in ("install.sh", "install-service.sh", "sigedge.service")},
        "daemon.toml": _template("daemon.toml").format(
            budget=f"budget_ms = {deployment.budget_ms!r}" if deployment.budget_ms else "# budget_ms = 20",
            source=_EXAMPLE_SOURCES[signal.kind].format(width=signal.width, rate_hz=signal.rate_hz or 1000),
        ),
        f"{_RUNTIME_FOLDER}/jetpack6.txt": _template("jetpack6.txt"),
        f"{_RUNTIME_FOLDER}/jetpack7.txt": _template("jetpack7.txt"),
    }


def _template(name: str) -> str:
    return (resources.files("sigedge.export") / "templates" / name).read_text(encoding="utf-8")
