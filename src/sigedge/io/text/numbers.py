"""Spelling many numbers at once."""

import numpy as np

from sigedge.core.arrays import Array


def spelled(values: Array, gap: str) -> list[str]:
    """The fewest digits that give each of [samples] back, and no fraction if all are whole."""
    from pydantic_core import to_json  # eight times as fast as repr

    if not values.size:
        return []
    text = to_json(values.tolist(), inf_nan_mode="constants").decode()[1:-1] + ","
    if values.dtype.kind == "f":
        is_whole = np.array_equal(np.rint(values), values, equal_nan=True)
        text = (text.replace(".0,", ",") if is_whole else text).replace("NaN", gap).replace("Infinity", "inf")
    return text.split(",")[:-1]
