"""The decorator that every numba kernel uses."""

import sys
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

as_int = cast(Callable[[Any], int], np.int64)
"""In a kernel: `int` keeps unsigned and literal types, which make floats of sums or recompile callees."""


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk."""
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them vectorise. Infinities still work."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def inlined_kernel(function: Function) -> Function:
    """A lean kernel for inner loops, where passing arrays to a real call would cost more than its work."""
    return _compile(function, forceinline=True, _nrt=False)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references, so passing it many arrays costs nothing."""
    return _compile(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A lean kernel that only other kernels may call. With no wrapper for Python, it compiles sooner."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def _compile(function: Function, **options: Any) -> Function:
    # numba watches only the kernel's own file. Its cache file is named after __qualname__, so a digest
    # there keeps it from serving code that was compiled against an older callee.
    function.__qualname__ += f"_{_source_digest(function.__module__):08x}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No cache folder is writable.
        return cast(Function, numba.njit(**options)(function))


@cache
def _source_digest(module_name: str) -> int:
    """A digest of a module and of the modules whose kernels or named tuples it imports."""
    module = sys.modules[module_name]
    imported = {
        value.__module__
        for value in vars(module).values()
        if is_jitted(value) or (isinstance(value, type) and issubclass(value, tuple))
    }
    digest = zlib.crc32(Path(str(module.__file__)).read_bytes())
    for name in sorted(imported - {module_name}):
        digest = zlib.crc32(_source_digest(name).to_bytes(4), digest)
    return digest
