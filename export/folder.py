"""The files of a deployment folder that install it on a board and explain it."""

import shutil
from collections.abc import Collection
from pathlib import Path

from sigedge.board.model import Model
from sigedge.export.templating import template
from sigedge.export.wheel import write_wheel
from sigedge.export.wheelhouse import JETPACKS, Board, download_wheels

DATA_FOLDER, _RUNTIME_FOLDER = "calibrations", "runtime"
# The keys of a source that is usual for each kind of input.
_EXAMPLE_SOURCES = {
    "time": 'type = "serial"\nport = "/dev/ttyUSB0"\nbaud = 921600\n'
    "channels = {width}\nrate_hz = {rate_hz!r}\n# text = {{ counter_column = 1 }}",
    "spectrum": 'type = "folder"\npath = "/srv/spectra"',
    "scans": 'type = "udp"\nhost = "0.0.0.0"  # every network; or the board\'s address on the instrument\'s\n'
    "port = 5000\npoints = {width}\n"
    'binary = {{ sync = "A55A", counter = "uint32", dtype = "int16" }}',
}


def write_installation(folder: Path, config: str, wheels: Board | None, extras: Collection[str] = ()) -> None:
    """`config` is the text of daemon.toml, and `extras` the packages that its sources need."""
    runtime = folder / _RUNTIME_FOLDER
    runtime.mkdir()
    wheel = write_wheel(runtime)
    texts = {
        name: template(name) for name in ("README.md", "install.sh", "install-service.sh", "sigedge.service")
    }
    texts |= {f"{_RUNTIME_FOLDER}/{name}.txt": template(f"{name}.txt") for name in JETPACKS}
    texts |= {"daemon.toml": config, f"{_RUNTIME_FOLDER}/extras.txt": "".join(f"{one}\n" for one in extras)}
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    for script in folder.glob("*.sh"):
        script.chmod(0o755)
    # install.sh tells by these copies whether the user has changed a file.
    for path in [folder / "daemon.toml", folder / "sigedge.service", *folder.glob(f"{DATA_FOLDER}/*")]:
        (copy := runtime / "as-exported" / path.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    if wheels:
        download_wheels(wheel, extras, wheels, runtime / "wheels")


def example_config(model: Model, budget_ms: float | None) -> str:
    signal = model.usual_signal
    return template("daemon.toml").format(
        budget=f"budget_ms = {budget_ms!r}" if budget_ms else "# budget_ms = 20",
        source=_EXAMPLE_SOURCES[signal.kind].format(width=signal.width, rate_hz=signal.rate_hz or 1000),
    )
