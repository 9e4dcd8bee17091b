"""Independent runs on a Dask cluster, which may lose its workers or its scheduler at any moment."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from phasecast.base.errors import InputError, install_hint

_SCHEDULER_TIMEOUT = 5  # seconds
_WORKER_TIMEOUT = 30  # seconds: enough for Dask to restart a worker on a busy machine
_POLL_INTERVAL = 1  # seconds between two counts of the workers
_RUNS_PER_THREAD = 2  # one at work and one at hand, so that no thread waits for the network


class ClusterError(ConnectionError):
    """A cluster has lost its scheduler, or has no workers."""


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Within this block, independent runs go to the workers of the Dask scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    import joblib

    try:
        import distributed
    except ImportError as error:
        raise InputError(f"--cluster needs Dask. {install_hint('cluster')}") from error
    try:
        client = distributed.Client(address, timeout=_SCHEDULER_TIMEOUT)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}. Start one with: dask scheduler") from error
    with (
        distributed.utils.silence_logging_cmgr(logging.CRITICAL),  # it logs tracebacks when its scheduler is lost
        client,
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=_WORKER_TIMEOUT),
    ):
        yield


def run_on_cluster[Result](backend: Any, runs: Iterator[Callable[[], Result]]) -> Iterator[Result]:
    """The results of `runs` as they finish, without those that Dask gave up because their workers kept dying.

    `backend` is joblib's Dask back end, and only lends its client and settings: `joblib.Parallel` would run everything
    here if the cluster had one thread, wait for ever if it lost the last, and end at the first run that was given up.
    """
    import distributed

    client, address = backend.client, backend.client.scheduler.address
    patience = max(_WORKER_TIMEOUT, backend.wait_for_workers_timeout or 0)
    pending: set[Any] = set()
    deadline = None
    while True:
        with _reaching(client, address):
            threads = sum(client.nthreads().values())
            # Even with no worker one run is submitted, since that is what makes an adaptive cluster grow.
            room = max(_RUNS_PER_THREAD * threads, 1) - len(pending)
            pending |= {client.submit(run, pure=False, **backend.submit_kwargs) for run in islice(runs, max(room, 0))}
            if not pending:
                return
            with suppress(TimeoutError):
                distributed.wait(pending, _POLL_INTERVAL, return_when="FIRST_COMPLETED")
        for future in [future for future in pending if future.done()]:
            try:
                with _reaching(client, address):
                    result = future.result(timeout=patience)
            except TimeoutError:  # the result was lost with its worker, so it is being computed again
                continue
            except distributed.KilledWorker:
                pending.remove(future)
            else:
                pending.remove(future)
                yield result
        if threads:
            deadline = None
        elif deadline is None:
            deadline = time.monotonic() + patience
            logging.getLogger("phasecast").warning("The cluster has no workers. Waiting %g seconds for one.", patience)
        elif time.monotonic() > deadline:
            raise ClusterError(f"The scheduler has no workers. Start one with: dask worker {address}")


@contextmanager
def _reaching(client: Any, address: str) -> Iterator[None]:
    """Dask reports a lost scheduler by many kinds of error, according to the moment at which it was lost."""
    from distributed.comm import CommClosedError

    try:
        yield
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError(f"Lost the Dask scheduler at {address}. Start it again with: dask scheduler") from error
