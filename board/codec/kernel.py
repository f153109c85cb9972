"""How the codec's hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.cpython.unsafe import numbers

Function = TypeVar("Function", bound=Callable[..., Any])

# Inside a kernel these give machine numbers, which mix freely with Python's, whatever their stubs say.
int64: Any = np.int64
float32: Any = np.float32
leading_zeros: Any = numbers.leading_zeros


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Other threads run meanwhile.

    A kernel calls only kernels of its own file, because numba's cache does not see edits to others.
    """
    return numba.njit(cache=True, nogil=True, error_model="numpy")(function)  # type: ignore[return-value]


def inlined(function: Function) -> Function:
    """Part of each kernel that calls it, so that constant arguments cost nothing."""
    return numba.njit(inline="always", error_model="numpy")(function)  # type: ignore[return-value]


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder float sums to vectorise them, so its last bits differ between machines."""
    compile_ = numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
    )
    return compile_(function)  # type: ignore[return-value]
