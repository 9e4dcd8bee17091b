"""Where results go: data to standard output or a file, and words to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from cyclopts import Parameter

from phasecast.base.errors import InputError
from phasecast.base.files import replacing

if TYPE_CHECKING:
    import pandas as pd

Flag = Annotated[bool, Parameter(negative=())]
Output = Annotated[
    Path | None,
    Parameter(name=["--output", "-o"], allow_leading_hyphen=True, help="Write the data here, not to standard output."),
]


def notify(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def data_stream(output: Path | None) -> Iterator[BinaryIO]:
    """Standard output, or a file that is replaced only if the block succeeds."""
    if output is None or str(output) == "-":
        yield sys.stdout.buffer
    else:
        with replacing(output) as file:
            yield file


def write_table(table: pd.DataFrame, output: Path | None) -> None:
    from phasecast.tables import write_csv

    with data_stream(output) as stream:
        write_csv(table, stream)


def check_targets(targets: Iterable[Path | None], sources: Iterable[str | Path | None] = ()) -> None:
    """Before any work, refuse outputs that cannot be written or that would overwrite an input or each other."""
    taken = [Path(source).resolve() for source in sources if source and source != "-"]
    for target in targets:
        if target is None or str(target) == "-":
            continue
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"Cannot write {target}: it is a folder, or its folder does not exist.")
        if target.resolve() in taken:
            raise InputError(f"{target} is also an input or another output of this command. Choose another name.")
        taken.append(target.resolve())
