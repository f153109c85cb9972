"""National Instruments' TDMS. Channels are named 'group/channel', and scaled as their properties say."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile

from sigedge.core.arrays import Array
from sigedge.core.errors import SigedgeError
from sigedge.io.damage import parsing
from sigedge.io.limits import MAX_VALUES, check_limit
from sigedge.io.named.variables import Variables
from sigedge.io.options import Options

_UNSET_BEFORE = np.datetime64("1905")  # LabVIEW counts from 1904, and writes that where it has no clock


def load(path: Path, options: Options) -> Variables:
    with parsing("TDMS"):
        listed = TdmsFile.read_metadata(path)
        values = sum(len(channel) for group in listed.groups() for channel in group.channels())
        check_limit(values, MAX_VALUES, "values")
        file = TdmsFile.read(path)
        arrays, attributes = {}, {"": _attributes(file.properties)}
        for group in file.groups():
            attributes[_name(group)] = _attributes(group.properties)
            for channel in filter(len, group.channels()):
                name, samples = f"{_name(group)}/{_name(channel)}", channel[:]
                arrays[name] = samples.astype(str) if samples.dtype.hasobject else samples
                attributes[name] = _attributes(channel.properties)
    if not arrays:
        raise SigedgeError("It holds no samples. If it is a .tdms_index file, give the .tdms file beside it.")
    return Variables(arrays, attributes)


def _name(node: Any) -> str:
    return node.name.replace("/", " ")


def _attributes(properties: Mapping[str, Any]) -> dict[str, Array]:
    return {
        key: np.asarray(
            np.datetime_as_string(value, timezone="UTC") if isinstance(value, np.datetime64) else value
        )
        for key, value in properties.items()
        if not (isinstance(value, np.datetime64) and value < _UNSET_BEFORE)
    }
