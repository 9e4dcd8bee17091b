"""Progress bars. The library is silent until `show_progress` is entered, as the command line does."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_showing = ContextVar("showing", default=False)


@contextmanager
def show_progress(show: bool = True) -> Iterator[None]:
    """Within this `with` block, long work draws a progress bar on standard error if that is a terminal.

    Parameters
    ----------
    show : bool
        False hides the bars again, within a block that shows them.

    Yields
    ------
    None

    Examples
    --------
    >>> with pc.show_progress():
    ...     pc.ConceptorMemory().fit({"wave": np.sin(np.arange(300))}).names
    ['wave']
    """
    token = _showing.set(show)
    try:
        yield
    finally:
        _showing.reset(token)


@contextmanager
def track(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that reports an amount of work as done, from any thread. Only the outermost task has a bar."""
    if not (_showing.get() and sys.stderr.isatty()):
        yield lambda amount: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar, show_progress(False):
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)
