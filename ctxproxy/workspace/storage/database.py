"""files.db, which holds the snapshots."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.sqlite.file import SqliteFile
from ctxproxy.sqlite.locks import file_lock
from ctxproxy.workspace.storage import migrations

_ROWS_PER_STATEMENT = 100


class Database(SqliteFile):
    schema = migrations
    patience = 60.0
    cache_kilobytes = 8000

    def __init__(self, path: Path, on_corruption: Callable[[], None] | None = None) -> None:
        super().__init__(path)
        self.locks = _locks_of(path)
        self._on_corruption = on_corruption

    def insert(self, table: str, rows: Sequence[tuple[object, ...]], conflict: str = "IGNORE") -> int:
        """Returns how many were new. Unlike `executemany`, it does not fight other threads for the GIL at each row."""
        count = 0
        for first in range(0, len(rows), _ROWS_PER_STATEMENT):
            some = rows[first : first + _ROWS_PER_STATEMENT]
            values = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            count += self.run(f"INSERT OR {conflict} INTO {table} VALUES {values}", *chain.from_iterable(some)).rowcount
        return count

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                advice = "`ctxproxy doctor --set-aside` starts a new one; earlier turns then lose their files."
                if self._on_corruption:
                    self._on_corruption()
                    advice = "It is being set aside, and a new one started."
            else:
                advice = "Check that its disk has space and is writable. Given a little room, `ctxproxy gc` makes more."
            raise CtxproxyError(f"Cannot use the snapshot store {self.path}: {error}. {advice}") from error


def unused(path: Path) -> AbstractContextManager[None]:
    """While this is held no process takes a snapshot, restores or collects, so the file may be moved."""
    return file_lock(_locks_of(path.resolve()) / "collect")


def _locks_of(path: Path) -> Path:
    return path.with_name(path.name + ".locks")
