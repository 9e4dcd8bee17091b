"""Files that are written whole or not at all."""

import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block ends without an error. A stream is written on."""
    try:
        if is_stream(path):
            # Opening /dev/stdout anew would start the file behind it again, so its own descriptor is used.
            descriptor = _descriptor(path)
            with io.BufferedWriter(_Stream(path if descriptor is None else os.dup(descriptor), "w")) as stream:
                yield stream
        else:
            yield from _drafting(path)
    except OSError as error:
        if error.filename is None or str(error.filename).endswith(".part"):  # the user knows it by its own name
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Wait until no other process is changing `path`, and keep others waiting until the block ends."""
    from filelock import FileLock

    target = Path(path).resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield


def is_stream(path: PathLike) -> bool:
    """Whether `path` is a pipe, a device or an open descriptor, none of which may be replaced."""
    return _descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def _descriptor(path: PathLike) -> int | None:
    """The number of the descriptor that `path` leads to, as /dev/stdout leads to 1."""
    link = Path(path)
    while link.exists():  # false for a circle of links
        if link.name.isdigit() and link.parent.resolve() == Path("/dev/fd").resolve():
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


class _Stream(io.FileIO):
    """A writer that went back, as that of zip files does, would have its corrections appended instead."""

    def seekable(self) -> bool:
        return False


def _drafting(path: PathLike) -> Iterator[BinaryIO]:
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
