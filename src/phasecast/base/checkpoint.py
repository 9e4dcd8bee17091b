"""Finished pieces of a long run, kept so that the run can resume."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from phasecast.base.errors import InputError
from phasecast.base.files import PathLike

_APPLICATION_ID = 0x70636B70


class Checkpoint:
    """Results by a key that names all that they depend on. SQLite keeps each whole, whenever the process dies."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: str) -> bytes | None:
        row = self._database.execute("SELECT result FROM results WHERE key = ?", (_release() + key,)).fetchone()
        return row[0] if row else None

    def put(self, key: str, result: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (_release() + key, result))


@contextmanager
def open_checkpoint(path: PathLike | None) -> Iterator[Checkpoint]:
    """The checkpoint in `path`, which is created if need be; with no path, one that ends with the block."""
    try:
        with closing(sqlite3.connect("" if path is None else Path(path).absolute(), isolation_level=None)) as database:
            (marked,) = database.execute("PRAGMA application_id").fetchone()
            (tables,) = database.execute("SELECT count(*) FROM sqlite_master").fetchone()
            if tables and marked != _APPLICATION_ID:
                raise sqlite3.DatabaseError("it is another program's database")
            database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            database.execute("CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result BLOB)")
            yield Checkpoint(database)
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot keep the run's progress in {path}: {error}. Free or remove it, or name another."
        ) from error


@cache
def _release() -> str:
    """A hash of phasecast's source, so that results of another version are not taken for this one's."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
