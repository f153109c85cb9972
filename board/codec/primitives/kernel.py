"""How the codec's hot loops are compiled.

A first run waits for the compiler, and each NumPy function in a kernel adds tenths of a second to that. So
kernels are plain loops, and their callers make the arrays.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Inside a kernel these give machine numbers, which mix freely with Python's, whatever their stubs say.
int32: Any = np.int32
int64: Any = np.int64
uint16: Any = np.uint16
uint32: Any = np.uint32
unsigned: Any = np.uint64  # an index of this type is not checked for wrapping, so its loop can be vectorised
float32: Any = np.float32

# Without `_nrt` a kernel can make no arrays, and spends no time counting references to them.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def _leading_zeros(typing_context: Any, number: Any) -> Any:
    """The zero bits above the highest set bit of an integer, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], context.get_constant(numba.boolean, False))

    return number(number), generate


leading_zeros: Any = intrinsic(_leading_zeros)


def _load_quickly(kernels: Any, usual_load: Any, signature: Any, context: Any) -> Any:
    """Loads a cached kernel without readying the whole compiler, which saves a command 0.4 s.

    That takes numba's internals. Where a release has changed them, its usual loading applies.
    """
    with suppress(Exception):
        from numba.core.runtime.nrt import rtsys

        rtsys.initialize(context)
        if found := kernels._load_overload(signature, context):
            return found
        _explain_wait()
    return usual_load(signature, context)


@cache
def _explain_wait() -> None:
    if sys.stderr and sys.stderr.isatty():
        print("Compiling the codec for this machine. That takes some seconds, and is kept.", file=sys.stderr)


def _compiled(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(cache=True, nogil=True, **_OPTIONS, **options)(function)
    with suppress(AttributeError):
        kernels = compiled._cache
        kernels.load_overload = partial(_load_quickly, kernels, kernels.load_overload)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Other threads run meanwhile.

    The cache does not see edits to another file, so a kernel calls only its own file and `entropy.tokens`.
    """
    return _compiled(function)


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder float sums to vectorise them, so its last bits differ between machines."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def subkernel(function: Function) -> Function:
    """For kernels alone to call. It sums as its caller does."""
    return register_jitable(**_OPTIONS)(function)
