"""A run's state on disk, as plain arrays and JSON."""

import json
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch

from sigedge.core.bundle import pack_arrays
from sigedge.core.errors import SigedgeError
from sigedge.core.storage import whole_file
from sigedge.sdk.training.trainer import Trainer

_FORMAT_VERSION = 1

Weights = dict[str, torch.Tensor]


@dataclass
class RunState:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    best_db: float = -np.inf
    flat_validations: int = 0
    stopping_since_step: int | None = None
    history: list[tuple[int, float]] = field(default_factory=list)  # (step, validation score in dB)


def save_checkpoint(path: Path, trainer: Trainer, state: RunState, best: Weights) -> None:
    tensors = {f"best/{name}": value for name, value in best.items()}
    tensors |= {f"latest/{name}": value for name, value in trainer.module.state_dict().items()}
    for index, optimizer in enumerate(trainer.optimizers):
        for parameter, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer{index}/{parameter}/{name}": value for name, value in moments.items()}
    header = {"format_version": _FORMAT_VERSION, "identity": trainer.identity, "state": asdict(state)}
    arrays = {name: value.cpu().numpy() for name, value in tensors.items()}
    with whole_file(path) as scratch:
        scratch.write_bytes(pack_arrays({"header": json.dumps(header), **arrays}))


def load_checkpoint(path: Path, trainer: Trainer) -> tuple[RunState, Weights]:
    """Put `trainer` back as it was saved. Returns the run's state and its best weights so far."""
    try:
        with np.load(path, allow_pickle=False) as stored:
            arrays = dict(stored)
        header = json.loads(str(arrays.pop("header")))
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise SigedgeError(f"The checkpoint {path} is damaged. Delete it to start afresh.") from error
    if (header["format_version"], header["identity"]) != (_FORMAT_VERSION, trainer.identity):
        raise SigedgeError(
            f"The checkpoint {path} is from a run with other data or settings. "
            "Repeat that command to resume it, or delete the file to start afresh."
        )

    def under(prefix: str) -> Weights:
        names = (name for name in arrays if name.startswith(prefix))
        return {name.removeprefix(prefix): torch.from_numpy(arrays[name]) for name in names}

    trainer.module.load_state_dict(under("latest/"))
    for index, optimizer in enumerate(trainer.optimizers):
        moments: dict[int, Weights] = {}
        for key, value in under(f"optimizer{index}/").items():
            parameter, name = key.split("/")
            moments.setdefault(int(parameter), {})[name] = value
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return RunState(**header["state"]), under("best/")
