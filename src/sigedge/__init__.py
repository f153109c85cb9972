"""Signal models that run beside the sensor."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sigedge.api import Recording, SigedgeError, decompress, load, read, subscribe, write

# ONNX Runtime reads this when it is imported. Without it, it stores a device id and reports to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Recording", "SigedgeError", "decompress", "load", "read", "subscribe", "write"]


def __getattr__(name: str) -> Any:
    # Lazy, so that `sigedge --help` does not wait for NumPy.
    if name not in __all__:
        raise AttributeError(f"module 'sigedge' has no attribute {name!r}")
    return getattr(importlib.import_module("sigedge.api"), name)
