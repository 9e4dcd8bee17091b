"""SciPy's LAPACK, called without the interpreter lock that `scipy.linalg.lapack` holds, so that threads overlap."""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from phasecast.base.arrays import Array


@cache
def _routine(library: str, name: str, argument_count: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * argument_count)(address)


@cache
def _integer() -> Any:
    """The type of LAPACK's integers, which depends on how SciPy was built: by how much of its version it writes."""
    version = np.full((3, 2), -1, np.int32)
    _routine("lapack", "ilaver", len(version))(*(part.ctypes.data for part in version))
    return ctypes.c_int32 if version[0, 1] == -1 else ctypes.c_int64


def _call(library: str, name: str, *arguments: Array | bytes | int | float) -> None:
    def pointer(argument: Array | bytes | int | float) -> Any:
        if isinstance(argument, np.ndarray):
            return argument.ctypes.data
        if isinstance(argument, bytes):
            return argument
        return ctypes.byref(ctypes.c_double(argument) if isinstance(argument, float) else _integer()(argument))

    _routine(library, name, len(arguments))(*map(pointer, arguments))


def extend_triangle(triangle: Array, rows: Array, *, rows_are_triangular: bool = False) -> None:
    """Turn `triangle`, in Fortran order, into the R of the QR factorisation of itself stacked on `rows`."""
    count, width = rows.shape
    panel = min(width, 16 if width < 400 else 32 if width < 2000 else 64)
    block, reflectors, work = np.array(rows, np.float64, order="F"), np.empty(panel * width), np.empty(panel * width)
    sizes = count, width, count if rows_are_triangular else 0, panel
    _call("lapack", "dtpqrt", *sizes, triangle, width, block, count, reflectors, panel, work, 0)


def extend_gram(gram: Array, rows: Array) -> None:
    """Add rowsᵀ rows to the upper triangle of `gram`, which is in Fortran order."""
    count, width = rows.shape
    block = np.ascontiguousarray(rows, np.float64)
    _call("blas", "dsyrk", b"U", b"N", width, count, 1.0, block, width, 1.0, gram, width)
