"""How the codec's hot loops are compiled.

A first run waits for the compiler, and each NumPy function in a kernel adds tenths of a second to that. So
kernels are plain loops, and their callers make the arrays.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.cpython.unsafe import numbers
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Inside a kernel these give machine numbers, which mix freely with Python's, whatever their stubs say.
int32: Any = np.int32
int64: Any = np.int64
uint16: Any = np.uint16
uint32: Any = np.uint32
unsigned: Any = np.uint64  # an index of this type is not checked for wrapping, so its loop can be vectorised
float32: Any = np.float32
leading_zeros: Any = numbers.leading_zeros

# Without `_nrt` a kernel can make no arrays, and spends no time counting references to them.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


class _QuickCache(FunctionCache):
    """Spares a command a third of its start-up: to load a kernel, numba would ready its whole compiler."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if found := self._load_overload(sig, target_context):
                return found
        _explain_wait()
        return None


@cache
def _explain_wait() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("Compiling the codec for this machine. That takes some seconds, and is kept.", file=sys.stderr)


def _compiled(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, **_OPTIONS, **options)(function)
    compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Other threads run meanwhile.

    The cache does not see edits to another file, so a kernel calls only its own file and `tokens`.
    """
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder float sums to vectorise them, so its last bits differ between machines."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def subkernel(function: Function) -> Function:
    """For kernels alone to call. It sums as its caller does."""
    return register_jitable(**_OPTIONS)(function)
