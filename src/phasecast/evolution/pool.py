"""The threads of one fit, its progress bar, and its prompt end on Ctrl-C."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from phasecast.base.parallel import check_jobs, one_blas_thread
from phasecast.base.progress import track

# Called between pieces of work, with the evaluations just spent. It raises once the fit has been abandoned.
Pace = Callable[[int], None]


@dataclass(frozen=True)
class ThreadPool:
    pace: Pace
    executor: ThreadPoolExecutor | None = None

    def map[Item, Result](self, function: Callable[[Item, ThreadPool], Result], items: Sequence[Item]) -> list[Result]:
        """`function` of each item, in order. A call gets the pool that is left for it: all, or its own thread."""
        if self.executor is None or len(items) == 1:
            return [function(item, self) for item in items]
        return list(self.executor.map(function, items, [ThreadPool(self.pace)] * len(items)))


@contextmanager
def thread_pool(n_jobs: int | None, evaluations: int) -> Iterator[ThreadPool]:
    """One pool serves a whole fit. A phase lasts a millisecond, a tenth of what joblib takes to notice its end."""
    workers, over = check_jobs(n_jobs), threading.Event()

    def pace(done: int) -> None:
        if over.is_set():
            raise CancelledError
        report(done)

    with one_blas_thread(), track("Evolving", evaluations) as report, ThreadPoolExecutor(workers) as executor:
        try:
            yield ThreadPool(pace, executor if workers > 1 else None)
        finally:
            over.set()
