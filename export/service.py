"""`install-service`: a deployment as a systemd service, confined to the paths that its daemon.toml uses."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.deployment.records import SelfTest
from sigedge.board.deployment.routes import ENGINE_FOLDER
from sigedge.board.loading import named_from
from sigedge.core.errors import SigedgeError

_USER, _STATE_FOLDER = "sigedge", Path("/var/lib/sigedge")
_GROUPS = ("dialout", "video", "render", "plugdev")
_UNIT, _CHECK_UNIT = (
    Path("/etc/systemd/system/sigedge.service"),
    Path("/run/systemd/system/sigedge-check.service"),
)
_TEMPORARY = (Path("/tmp"), Path("/var/tmp"))
# CUDA remembers a failed start for the life of a process, so other processes wait for the GPU.
_AWAIT_GPU = (
    "ExecStartPre=-/bin/sh -c 'for try in $$(seq 20); do {folder}/venv/bin/python -c "
    '"from sigedge.board.backends.tensorrt.library import find_gpu; find_gpu()" 2>/dev/null && break; '
    "sleep 2; done'"
)


class Service:
    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.resolve()
        if not re.fullmatch(r"[A-Za-z0-9/._-]+", str(folder)):
            raise SigedgeError(f"{folder} has characters that mean something in a unit. Use /opt/sigedge.")
        if not (folder / "sigedge.service").is_file():
            raise SigedgeError(f"{folder} is no deployment. Give a folder that `sigedge export` wrote.")
        os.environ |= {"HOME": str(_STATE_FOLDER), "STATE_DIRECTORY": str(_STATE_FOLDER)}  # as the service's
        self._pipelines = read_config(folder / "daemon.toml").pipelines
        self._models = sorted({one for pipeline in self._pipelines for one in _deployed_models(pipeline)})
        written = {one.resolve() for pipeline in self._pipelines for one in pipeline.written_folders}
        self._written = sorted(written)

    def unit(self) -> str:
        text = (self.folder / "sigedge.service").read_text(encoding="utf-8")
        read = [Path(path) for one in self._pipelines if (path := getattr(one.source, "path", None))]
        used = sorted({self.folder, *self._models, *self._written, *(one.resolve() for one in read)})
        lines = [
            "",
            "# What follows comes from daemon.toml. Run install-service.sh again after changing that.",
            "[Unit]",
        ]
        # A folder that is only read may be a share that comes and goes, so its mount is not required.
        lines += [f"RequiresMountsFor={_quoted(one)}" for one in (self.folder, *self._written)]
        lines += ["After=local-fs.target remote-fs.target", "[Service]"]
        if any(one.is_relative_to(temporary) for one in used for temporary in _TEMPORARY):
            lines.append("PrivateTmp=no")  # or what it records there would vanish with it
        lines += dict.fromkeys(map(_access, [*self._written, *(one / ENGINE_FOLDER for one in self._models)]))
        if any(one.source.type == "iio" for one in self._pipelines):
            lines += ["ProtectKernelTunables=no", "ReadWritePaths=/sys/devices"]
        if any(map(_chose_gpu, self._models)):
            lines.append(_AWAIT_GPU.format(folder=self.folder))
        return text.partition("\n")[2].replace("/opt/sigedge", str(self.folder)) + "\n".join([*lines, ""])

    def install(self) -> None:
        """Checks the configuration as the service will run it, and only then replaces and restarts that."""
        if os.geteuid():
            raise SigedgeError("Installing a service takes root. Run it with sudo.")
        if not Path("/run/systemd/system").is_dir():
            raise SigedgeError("systemd does not run here. Start `sigedge serve` in another way.")
        if subprocess.run(["id", _USER], capture_output=True, check=False).returncode:
            _run(
                "useradd",
                "--system",
                "--user-group",
                f"--home-dir={_STATE_FOLDER}",
                "--shell=/usr/sbin/nologin",
                _USER,
            )
        for group in _GROUPS:
            _run("groupadd", "--system", "--force", group)
        for folder in (one for one in (_STATE_FOLDER, *self._written) if not one.exists()):
            if folder == _STATE_FOLDER or not folder.is_relative_to(_STATE_FOLDER):
                _run("install", "-d", "-o", _USER, "-g", _USER, "-m", "750", folder)
        for engines in (one / ENGINE_FOLDER for one in self._models):  # shared with the deployment's owner
            _run("install", "-d", "-o", engines.parent.stat().st_uid, "-g", _USER, "-m", "2775", engines)
        self._check(unit := self.unit())
        _UNIT.write_text(unit, encoding="utf-8")
        _run("systemctl", "daemon-reload")
        _run("systemctl", "enable", _UNIT.stem)
        self._restart()

    def _check(self, unit: str) -> None:
        with tempfile.NamedTemporaryFile("r", dir="/run", encoding="utf-8") as log:
            once = ["[Service]", "Type=oneshot", "Restart=no", "WatchdogSec=0", "ExecReload=", "ExecStart="]
            once += [f"StandardOutput=file:{log.name}", "StandardError=inherit"]
            once += [f"ExecStart={self.folder}/venv/bin/sigedge serve --check {self.folder}/daemon.toml", ""]
            _CHECK_UNIT.write_text(unit + "\n".join(once), encoding="utf-8")
            overrides = _CHECK_UNIT.with_name(f"{_CHECK_UNIT.name}.d")  # those of `systemctl edit sigedge`
            if (edited := _UNIT.with_name(f"{_UNIT.name}.d")).is_dir():
                shutil.copytree(edited, overrides, dirs_exist_ok=True)
            try:
                _run("systemctl", "daemon-reload")
                _run("systemctl", "start", _CHECK_UNIT.name)
            except SigedgeError as error:
                said = log.read().strip() or f"{error} The user {_USER} must be able to read {self.folder}."
                raise SigedgeError(
                    f"The service would not start, and was not changed. It said:\n{said}"
                ) from error
            finally:
                subprocess.run(
                    ["systemctl", "reset-failed", _CHECK_UNIT.name], capture_output=True, check=False
                )
                shutil.rmtree(overrides, ignore_errors=True)
                _CHECK_UNIT.unlink()
                _run("systemctl", "daemon-reload")

    def _restart(self) -> None:
        try:
            _run("systemctl", "restart", _UNIT.stem)
        except SigedgeError as error:  # such as a port that is taken, which no check opens
            _run("systemctl", "stop", _UNIT.stem)
            said = _run("journalctl", "--unit", _UNIT.stem, "--lines=8", "--output=cat", "--no-pager")
            raise SigedgeError(
                f"The service did not start, and was stopped. Its log ends:\n{said}"
            ) from error


def _deployed_models(pipeline: PipelineConfig) -> list[Path]:
    named = (stage["model"] for stage in pipeline.stages.values() if "model" in stage)
    models = (named_from(pipeline.path.parent, one) for one in named)
    return [one.resolve() for one in models if isinstance(one, Path) and one.is_dir()]


def _chose_gpu(model: Path) -> bool:
    try:
        choice = SelfTest.read(model).choice
    except SigedgeError:  # the daemon then says why it runs on the CPU
        return False
    return bool(choice and choice.route.backend == "tensorrt")


def _access(folder: Path) -> str:
    """The line that lets the service write into a folder, also after a reboot has emptied /run and /tmp."""
    if folder.is_relative_to(_STATE_FOLDER):
        return "StateDirectory=sigedge"
    is_in_memory = folder.parent.is_relative_to("/run") and folder.parts[2] not in ("media", "mount", "user")
    # systemd takes such a folder over, and would empty it at each stop.
    if is_in_memory and (not folder.exists() or _USER in (folder.owner(), folder.parts[2])):
        named = f"RuntimeDirectory={_quoted(folder.relative_to('/run'))}"
        return f"{named}\nRuntimeDirectoryMode=0750\nRuntimeDirectoryPreserve=yes"
    opened = next((one for one in _TEMPORARY if folder.is_relative_to(one)), folder)
    return f"ReadWritePaths={_quoted(f'-{opened}')}"  # if it is missing, the daemon's message is the clearer


def _quoted(path: Path | str) -> str:
    if re.search(r'[\x00-\x1f\x7f"\\]', str(path)):
        raise SigedgeError(
            f"A unit cannot name the path {str(path)!r}. Use one without quotes or backslashes."
        )
    return f'"{str(path).replace("%", "%%")}"'


def _run(*command: object) -> str:
    ended = subprocess.run([str(one) for one in command], capture_output=True, text=True, check=False)
    if ended.returncode:
        raise SigedgeError(f"`{' '.join(map(str, command))}` failed: {ended.stderr.strip()}")
    return ended.stdout
