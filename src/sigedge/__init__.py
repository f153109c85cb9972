"""Signal models that run beside the sensor."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sigedge.board.codec.decoding import decompress
    from sigedge.board.daemon.client import subscribe
    from sigedge.board.devices.acquiring import acquire
    from sigedge.board.inputs import read, read_pieces
    from sigedge.board.loading import load
    from sigedge.board.pipeline.pipeline import Pipeline
    from sigedge.core.errors import SigedgeError
    from sigedge.core.recording import Recording
    from sigedge.io import write

# ONNX Runtime reads this when it is imported. Without it, it stores a device id and reports to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Pipeline",
    "Recording",
    "SigedgeError",
    "acquire",
    "decompress",
    "load",
    "read",
    "read_pieces",
    "subscribe",
    "write",
]


_MODULES = {
    "Pipeline": "board.pipeline.pipeline",
    "Recording": "core.recording",
    "SigedgeError": "core.errors",
    "acquire": "board.devices.acquiring",
    "decompress": "board.codec.decoding",
    "load": "board.loading",
    "read": "board.inputs",
    "read_pieces": "board.inputs",
    "subscribe": "board.daemon.client",
    "write": "io",
}


def __getattr__(name: str) -> Any:
    # Each name is imported on first use, so that `sigedge --help` waits for no NumPy, nor `load` for numba.
    if name not in _MODULES:
        raise AttributeError(f"module 'sigedge' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sigedge.{_MODULES[name]}"), name)
