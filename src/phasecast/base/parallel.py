"""Independent work on several cores, with the same result as on one."""

import ctypes
import os
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from numbers import Integral
from typing import Any

import joblib
import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded before the libraries are listed)
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from phasecast.base.cluster import run_on_cluster
from phasecast.base.errors import InputError
from phasecast.base.progress import show_progress, track

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def _limited() -> Any:
    return _libraries().limit(limits=1, user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS on one thread, whose rounding does not depend on the number of cores."""
    global _holders
    # OpenBLAS has one limit for the process, so the first caller sets it and the last one lifts it.
    with _lock:
        if not _holders:
            _limit.enter_context(_limited_by_own_thread())
        _holders += 1
    try:
        with _limited():  # MKL has one for each thread
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@contextmanager
def _limited_by_own_thread() -> Iterator[None]:
    """threadpoolctl lets only the thread that set a limit lift it, and the first caller may not be the last."""
    limited, finished = Future[None](), threading.Event()

    def hold() -> None:
        try:
            with _limited():
                limited.set_result(None)
                finished.wait()
        except Exception as error:
            limited.set_exception(error)

    holder = threading.Thread(target=hold, daemon=True)
    holder.start()
    try:
        limited.result()
        yield
    finally:
        finished.set()
        holder.join()


def check_jobs(n_jobs: object) -> int:
    """The number of workers, counted as in scikit-learn: None is one and -1 is all cores."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise InputError(f"n_jobs (--jobs) must be a number of cores, or -1 for all of them, not {n_jobs!r}.")
    return int(joblib.effective_n_jobs(n_jobs))


def map_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """`function` of each item, in order. Kernels and solvers release the interpreter, so threads run side by side."""
    workers = check_jobs(n_jobs)
    with one_blas_thread():
        if workers == 1:
            return [function(item) for item in items]
        return joblib.Parallel(workers, require="sharedmem")(joblib.delayed(function)(item) for item in items)


def map_runs[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    description: str,
    prefer: str = "threads",
    if_killed: Result | None = None,
) -> Iterator[tuple[int, Result]]:
    """Each item's position and result, as they finish. The runs go to a Dask cluster where joblib is set to use one.

    An item that kills the process that runs it gets the result `if_killed`, and without one raises `BrokenExecutor`.
    """
    backend = get_active_backend()[0]
    if hasattr(backend, "client"):
        execute = partial(run_on_cluster, backend)
    else:
        execute = partial(_run_locally, check_jobs(n_jobs), prefer)
    waiting = deque(range(len(items)))
    unfinished: dict[int, Callable[[], tuple[int, Result]]] = {}

    def start() -> Iterator[Callable[[], tuple[int, Result]]]:
        while waiting:
            number = waiting.popleft()
            unfinished[number] = partial(_run, function, number, items[number])
            yield unfinished[number]

    with track(description, len(items)) as report:
        while waiting:
            for number, result in execute(start()):
                del unfinished[number]
                yield number, result
                report(1)
            # A dying worker takes the runs beside it along, so only a run that also dies alone is to blame.
            for number in list(unfinished):
                alone = list(execute(iter([unfinished.pop(number)])))
                if alone:
                    yield alone[0]
                elif if_killed is not None:
                    yield number, if_killed
                else:
                    raise BrokenExecutor("A run kills the process that runs it, perhaps for lack of memory.")
                report(1)


def _run_locally[Result](workers: int, prefer: str, runs: Iterator[Callable[[], Result]]) -> Iterator[Result]:
    """The results of `runs` as they finish, until a worker process dies."""
    parallel = joblib.Parallel(workers, prefer=prefer, return_as="generator_unordered", batch_size=1)
    with suppress(BrokenExecutor):
        yield from parallel(joblib.delayed(run)() for run in runs)


def _run[Item, Result](function: Callable[[Item], Result], number: int, item: Item) -> tuple[int, Result]:
    _reuse_freed_memory()
    with one_blas_thread(), show_progress(False):
        return number, function(item)


@cache
def _reuse_freed_memory() -> None:
    """Dask starts workers with a setting under which glibc maps every array afresh, which doubles a fit's time."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        # These are the values to which glibc raises them by itself without that setting.
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)
        ctypes.CDLL(None).mallopt(trim_threshold, 64 * 2**20)
