"""The one way to compile a kernel.

Kernels are serial, release the interpreter lock and check no bounds. Each is compiled for one signature, so callers
pass writable C-ordered float64 arrays and plain Python numbers.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast, overload

import numba
from numba.core.caching import FunctionCache, NullCache
from numba.core.cpu import CPUTargetOptions
from numba.core.runtime import rtsys


@cache
def _fingerprint() -> str:
    """A hash of all files that define kernels. Numba watches only a kernel's own file, and not its callees'."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py")))
    return hashlib.sha256(b"".join(source for source in sources if b"@kernel" in source)).hexdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("phasecast").warning("Compiling phasecast's kernels. This takes some seconds, on first use only.")


@cache
def _announce_no_cache() -> None:
    logging.getLogger("phasecast").warning(
        "This phasecast cannot keep its kernels with Numba %s, so each run compiles them. Upgrade phasecast.",
        numba.__version__,
    )


class _DiskCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import all that its compiler knows, which takes longer than many a whole fit.
            rtsys.initialize(context)
            compiled = self._load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            compiled = None
            self._forget()
        if compiled is None:
            _announce_compiling()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:  # a full disk costs a compilation next time, not this result
            self._forget()

    def _forget(self) -> None:
        """Empty the index, which may be damaged or name a file that was not written."""
        with suppress(OSError):
            self.flush()


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _announce_compiling()


@overload
def kernel[Function: Callable[..., Any]](function: Function) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, inline: bool = False, reorder: bool = False, borrow: bool = False
) -> Callable[[Function], Function]: ...
def kernel[Function: Callable[..., Any]](
    function: Function | None = None, *, inline: bool = False, reorder: bool = False, borrow: bool = False
) -> Any:
    """Compile a function with Numba on first use and keep the result on disk. Write `@kernel` or `@kernel(...)`.

    Parameters
    ----------
    function : callable
        A function of numbers and arrays. Its indices are not checked against the arrays' bounds.
    inline : bool
        Merge it into its callers, so that their loops over it vectorise.
    reorder : bool
        Let sums be taken in any order, which a reduction needs to vectorise. NaN and infinity keep their meaning.
    borrow : bool
        Count no references to arrays, which dominates short calls. The kernel can then neither make nor return one.

    Returns
    -------
    callable
        The kernel, which releases the interpreter lock, or without `function` a decorator.

    Examples
    --------
    >>> square = pc.numerics.kernel(lambda x: x * x)
    >>> square(3.0)
    9.0
    """
    if function is None:
        return partial(kernel, inline=inline, reorder=reorder, borrow=borrow)
    liberties = {"contract", "reassoc"} if reorder else {"contract"}
    options = {"_nrt": not borrow} if hasattr(CPUTargetOptions, "_nrt") else {}
    dispatcher = numba.njit(
        function, nogil=True, error_model="numpy", fastmath=liberties, forceinline=inline, **options
    )
    _attach_cache(dispatcher, function)
    return cast(Function, dispatcher)


def _attach_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Numba has no public call for this. If its private parts have moved, no cache is better than a stale one."""
    try:
        disk = _DiskCache(function)
    except RuntimeError:  # no folder is writable
        dispatcher._cache = _NoCache()
        return
    parts = (dispatcher, "_cache"), (disk, "_load_overload"), (getattr(disk, "_cache_file", None), "_source_stamp")
    if all(hasattr(*part) for part in parts):
        disk._cache_file._source_stamp = _fingerprint()
        dispatcher._cache = disk
    else:
        _announce_no_cache()
