"""The --report option."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from phasecast.base.files import replacing


def _not_a_stream(_: object, path: Path | None) -> None:
    if str(path).startswith("-"):  # a lone hyphen, or the next option
        raise ValueError("Standard output holds the results. Name a file.")


Report = Annotated[
    Path | None,
    Parameter(
        help="Also write a self-contained HTML page to this file.", allow_leading_hyphen=True, validator=_not_a_stream
    ),
]


@contextmanager
def writing_report(path: Path | None, page: Callable[[], str]) -> Iterator[None]:
    """Draft the page first and put it in place last, so that a failure on either side changes no file."""
    if path is None:
        yield
        return
    html = page().encode(errors="replace")
    with replacing(path) as file:
        file.write(html)
        file.flush()
        yield
