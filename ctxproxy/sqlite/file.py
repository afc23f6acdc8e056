"""A private SQLite file that threads and processes share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError
from ctxproxy.sqlite.locks import file_lock
from ctxproxy.sqlite.migrations import apply_migrations, migrations_in

_SHORT_WAIT_SECONDS = 0.05
_MOST_WAITS = 6
_PAGES_PER_VACUUM = 2000
_PRAGMAS = "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 4000000; PRAGMA secure_delete = ON"


class _Connection(sqlite3.Connection):
    inode: int | None = None
    timeout: float | None = None

    def wait_at_most(self, seconds: float) -> None:
        if seconds != self.timeout:
            self.execute(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
            self.timeout = seconds

    def __del__(self) -> None:
        # Runs when the thread that owns it ends.
        with suppress(sqlite3.ProgrammingError):
            self.close()


class SqliteFile:
    """Each thread has its own connection. The file is created and migrated at the first use."""

    schema: ModuleType
    """The package that holds the migrations."""
    patience = 20.0
    """Seconds to wait for another writer that shows no progress."""
    cache_kilobytes = 512
    """Small, because each thread has its own, and the system caches the file anyway."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_stuck = False
        """The last wait for the lock timed out, so waits are short until a write succeeds."""
        self._local = threading.local()

    @property
    def connection(self) -> _Connection:
        connection: _Connection | None = getattr(self._local, "connection", None)
        # Another inode means that the file was set aside or deleted.
        if connection is None or not (connection.in_transaction or connection.inode == self._inode()):
            self.close()
            with self.explained():
                connection = self._open()
        return connection

    def run(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        connection = self.connection
        if connection.in_transaction:
            return connection.execute(sql, parameters)
        return self._wait_to_run(connection, sql, parameters)

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self.explained():
            return self.run(sql, *parameters).fetchall()

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.query(sql, *parameters)]

    def value(self, sql: str, *parameters: Any) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """Holds the write lock from the start, so that what is read inside stays true.

        It may be nested, unless it is durable: then it, and all before it, survives a power cut once it has ended.
        """
        connection = self.connection
        if connection.in_transaction and not durable:
            yield connection
            return
        with self.explained(), _synced(connection) if durable else nullcontext():
            self._wait_to_run(connection, "BEGIN IMMEDIATE", ())
            self._is_stuck = False
            with connection:
                yield connection

    def fold_log(self, wait_seconds: float = 0) -> None:
        """Moves the write-ahead log into the file and empties it, unless it stays in use for longer than this."""
        with self.explained():
            connection = self.connection
            # The slow part first, which locks nobody out.
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            connection.wait_at_most(wait_seconds)
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink(self) -> None:
        """Gives free pages back to the disk, in slices, so that no writer waits long."""
        with self.explained():
            for _ in range(0, self.value("PRAGMA freelist_count"), _PAGES_PER_VACUUM):
                self.connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_VACUUM})")
        self.fold_log(wait_seconds=2)

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal", "-shm")]

    def size(self) -> int:
        total = 0
        for file in self.files()[:2]:
            with suppress(FileNotFoundError):
                total += file.stat().st_size
        return total

    def close(self) -> None:
        """Closes this thread's connection."""
        if connection := self._local.__dict__.pop("connection", None):
            connection.close()

    def explained(self) -> AbstractContextManager[None]:
        """Wraps queries and transactions. A subclass may reword SQLite's errors here."""
        return nullcontext()

    def migrate(self, version: int) -> None:
        """Runs inside a transaction. `version` is 0 for a new file."""
        apply_migrations(self, version)

    def _wait_to_run(self, connection: _Connection, sql: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        connection.wait_at_most(_SHORT_WAIT_SECONDS if self._is_stuck else self.patience)
        waits = 0
        while True:
            started, waits = time.time(), waits + 1
            try:
                return connection.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
                if waits == _MOST_WAITS or not self._was_written_since(started):
                    self._is_stuck = True
                    raise

    def _was_written_since(self, moment: float) -> bool:
        try:
            return os.stat(f"{self.path}-wal").st_mtime > moment
        except OSError:
            return False

    def _inode(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except (FileNotFoundError, NotADirectoryError):
            return None

    def _open(self) -> _Connection:
        private_folder(self.path.parent)
        if self._inode() is None:
            with replacing(self.path):
                # Closing any descriptor of the file drops this process's locks on it, so one in use is never opened.
                if self._inode() is None:
                    self.path.touch(0o600)
        inode, uri = self._inode(), f"{self.path.absolute().as_uri()}?mode=rw"
        connection = sqlite3.connect(uri, isolation_level=None, check_same_thread=False, factory=_Connection, uri=True)
        connection.inode, self._local.connection = inode, connection
        try:
            is_current = self._version(connection) == len(migrations_in(self.schema))
            connection.executescript(f"{_PRAGMAS}; PRAGMA cache_size = -{self.cache_kilobytes}")
            if not is_current:
                self._upgrade(connection)
        except BaseException:
            self.close()
            raise
        return connection

    def _version(self, connection: _Connection) -> int:
        version = int(self._wait_to_run(connection, "PRAGMA user_version", ()).fetchone()[0])
        if version > len(migrations_in(self.schema)):
            raise CtxproxyError(f"{self.path} was written by a newer ctxproxy. Upgrade ctxproxy to use it.")
        return version

    def _upgrade(self, connection: _Connection) -> None:
        # Two processes that switch a new file to WAL at once collide, whatever the busy timeout.
        with replacing(self.path):
            version = self._version(connection)
            # If the file was replaced meanwhile, the next use opens its successor.
            if version < len(migrations_in(self.schema)) and connection.inode == self._inode():
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
                self._wait_to_run(connection, "BEGIN IMMEDIATE", ())
                with connection:
                    self.migrate(version)


def replacing(path: Path) -> AbstractContextManager[None]:
    """Held while a database file is created, migrated or moved."""
    return file_lock(path.with_name(f"{path.name}.replacing"))


@contextmanager
def _synced(connection: sqlite3.Connection) -> Iterator[None]:
    # On macOS only `fullfsync` gets the data past the drive's cache.
    connection.execute("PRAGMA synchronous = FULL").execute("PRAGMA fullfsync = ON")
    try:
        yield
    finally:
        connection.execute("PRAGMA synchronous = NORMAL").execute("PRAGMA fullfsync = OFF")
