"""Run joblib's work on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from phasecast.base.errors import InputError

_PATIENCE = 5  # seconds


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
        raise InputError("--cluster needs Dask: install phasecast with its cluster extra.") from error
    try:
        client = distributed.Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}. Start one with: dask scheduler") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=2 * _PATIENCE)
        except TimeoutError as error:
            raise InputError(f"The scheduler has no workers. Start one with: dask worker {address}") from error
        with joblib.parallel_config(backend="dask"):
            yield
