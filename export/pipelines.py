"""`export` for a daemon's configuration: every model and calibration of its pipelines, in one folder."""

import re
import shutil
from collections.abc import MutableMapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from sigedge.board.daemon.config import PipelineConfig, read_config
from sigedge.board.deployment.records import MODELS_FOLDER, Deployment
from sigedge.board.loading import load, named_from
from sigedge.board.pipeline.pipeline import Pipeline
from sigedge.core.errors import blaming
from sigedge.core.recording import Recording
from sigedge.core.storage import PathLike, whole_folder
from sigedge.export.deploy import export_model
from sigedge.export.folder import DATA_FOLDER, write_installation
from sigedge.export.wheelhouse import Board

_SECRET_KEYS = ("credentials_file", "ca_file", "cert_file", "key_file")
_PACKAGES = {"seabreeze": "seabreeze>=2.9"}  # by the type of source

Table = MutableMapping[str, Any]


class Exported(NamedTuple):
    deployments: dict[str, Deployment]  # by their folders in models/
    remarks: list[str]


def export_config(
    config: PathLike,
    output: PathLike,
    *,
    recordings: Sequence[Recording] = (),
    wheels: Board | None = None,
    **options: Any,
) -> Exported:
    """As `export`, for each model that `config` names. Each gets `recordings` as its pipeline would."""
    path = Path(config).absolute()
    pipelines = read_config(path, is_served=False).pipelines
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    if any("sinks" in table for table in document["pipeline"]):  # else it is for `sigedge run` alone
        read_config(path)
    with whole_folder(output) as folder:
        places, inputs, remarks = _Places(path.parent), dict[str | Path, list[Recording]](), list[str]()
        for pipeline, table in zip(pipelines, document["pipeline"], strict=True):
            with blaming(str(config)), pipeline.load(1) as loaded:
                fitting = [one for one in recordings if one.kind is None or one.likely_kind in loaded.takes]
            for count, stage in enumerate(table.get("stages", [table])):
                if "model" in stage:
                    inputs.setdefault(places.source_of(stage["model"]), []).extend(
                        _fed(pipeline, count, fitting)
                    )
                    stage["model"] = places.of_model(stage["model"])
                places.copy(stage, "calibration", folder)
            places.copy(table.get("source", {}), "axis", folder)
            secrets = [sink[key] for sink in table.get("sinks", ()) for key in _SECRET_KEYS if key in sink]
            remarks += [
                f"{one} was not copied, as it may be a secret. Put it on the board." for one in secrets
            ]
        (folder / MODELS_FOLDER).mkdir()
        deployments = {}
        for source, fed in inputs.items():
            (target := folder / places.of_model(source)).mkdir()
            with blaming(str(source)):
                deployments[target.name] = export_model(source, target, recordings=fed, **options)
        extras = {_PACKAGES[one.source.type] for one in pipelines if one.source.type in _PACKAGES}
        write_installation(folder, tomlkit.dumps(document), wheels, extras)
    return Exported(deployments, remarks)


def _fed(pipeline: PipelineConfig, count: int, recordings: list[Recording]) -> list[Recording]:
    """The recordings after `count` stages, and after a calibration that comes before the next model."""
    *before, own = [*pipeline.stages.values()][: count + 1]
    if recordings and "calibration" in own:
        with load(named_from(pipeline.path.parent, own["model"]), 1) as model:
            corrects_last = "time" in model.takes and "calibration" in model.Options.model_fields
        before += [] if corrects_last else [{"calibration": own["calibration"]}]
    with blaming(pipeline.key), Pipeline(before, folder=pipeline.path.parent) as stages:
        return [stages.run(one) if before else one for one in recordings]


class _Places:
    """Where each file that a configuration names goes in the deployment. No two get the same name."""

    def __init__(self, config_folder: Path) -> None:
        self._config_folder = config_folder
        self._places: dict[str | Path, str] = {}

    def source_of(self, named: str | Path) -> str | Path:
        model = named_from(self._config_folder, named)
        return model.resolve() if isinstance(model, Path) else str(model)

    def of_model(self, named: str | Path) -> str:
        source = self.source_of(named)
        return self._place(source, MODELS_FOLDER, Path(source).name.removesuffix(".sigedge"), "")

    def copy(self, table: Table, key: str, folder: Path) -> None:
        """Copies the file that a key names, if it names one, and makes the key name the copy."""
        if isinstance(table.get(key), str):
            source = (self._config_folder / Path(table[key]).expanduser()).resolve()
            table[key] = place = self._place(source, DATA_FOLDER, source.stem, source.suffix)
            (folder / DATA_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(source, folder / place)

    def _place(self, source: str | Path, parent: str, stem: str, suffix: str) -> str:
        stem, suffix = (re.sub(r"[^A-Za-z0-9.-]", "_", one) for one in (stem.lstrip("."), suffix))
        names = (
            f"{parent}/{stem}{f'-{count}' * (count > 1)}{suffix}" for count in range(1, len(self._places) + 2)
        )
        taken = {one.lower() for one in self._places.values()}
        return self._places.setdefault(source, next(one for one in names if one.lower() not in taken))
