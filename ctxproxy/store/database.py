"""Connections and transactions."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError
from ctxproxy.store.damage import replacing
from ctxproxy.store.markers import Markers

VERSION = 3
"""How many migrations there are. Known here so that opening a current store need not import sqlite-utils."""
_GLANCE_MILLISECONDS = 50
_MOST_WAITS = 6


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.patience = 20.0
        """Seconds to wait for another writer that shows no progress."""
        self._is_stuck = False
        """Waiting was in vain the last time, so nobody waits until a write has succeeded."""
        self._local = threading.local()

    @property
    def connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is not None and not connection.in_transaction and self._local.file != self._file():
            # It was set aside or deleted.
            connection = None
        if connection is None:
            self.close()
            connection = self._local.connection = self._open()
        return connection

    def run(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        connection = self.connection
        if connection.in_transaction:
            return connection.execute(sql, parameters)
        return self._wait_to_run(connection, sql, parameters)

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.run(sql, *parameters)]

    def value(self, sql: str, *parameters: Any) -> Any:
        return next(iter(self.column(sql, *parameters)), None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Holds the write lock from the start, so that what is read inside stays true. May be nested."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        self._wait_to_run(connection, "BEGIN IMMEDIATE", ())
        self._is_stuck = False
        try:
            yield
            connection.execute("COMMIT")
        finally:
            if connection.in_transaction:
                connection.execute("ROLLBACK")

    def close(self) -> None:
        """Closes this thread's connection."""
        if connection := getattr(self._local, "connection", None):
            del self._local.connection
            connection.close()

    def fold_log(self) -> None:
        """Moves the write-ahead log into the file, and gives its room back. It waits for no reader or writer."""
        connection = self.connection
        # The slow part first, which locks nobody out.
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        connection.execute("PRAGMA busy_timeout = 0")
        self._local.timeout = 0
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def size(self) -> int:
        files = (self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def _wait_to_run(self, connection: sqlite3.Connection, sql: str, parameters: Sequence[Any]) -> sqlite3.Cursor:
        timeout = _GLANCE_MILLISECONDS if self._is_stuck else round(self.patience * 1000)
        if timeout != self._local.timeout:
            connection.execute(f"PRAGMA busy_timeout = {timeout}")
            self._local.timeout = timeout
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

    def _file(self) -> int | None:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return None

    def _open(self) -> sqlite3.Connection:
        private_folder(self.path.parent)
        if self._file() is None:
            with replacing(self.path):
                # Closing any descriptor of the file drops this process's locks on it, so one in use is never opened.
                if self._file() is None:
                    self.path.touch(0o600)
        self._local.file, self._local.timeout = self._file(), None
        seconds = _GLANCE_MILLISECONDS / 1000 if self._is_stuck else self.patience
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw", timeout=seconds, isolation_level=None, uri=True
        )
        try:
            version = self._version(connection)
            if version > VERSION:
                raise CtxproxyError(f"{self.path} was written by a newer ctxproxy. Upgrade ctxproxy to use it.")
            if version < VERSION:
                self._migrate(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA journal_size_limit = 4000000")
            # Each thread has a connection, and the system caches the file anyway.
            connection.execute("PRAGMA cache_size = -512")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        return int(self._wait_to_run(connection, "PRAGMA user_version", ()).fetchone()[0])

    def _migrate(self, connection: sqlite3.Connection) -> None:
        from ctxproxy.store.migrations import migrate

        with replacing(self.path):
            if self._version(connection) == 0:
                # Whatever became of the store before this one, its rules are not in here.
                Markers(self.path.with_name("spliced")).lose_all()
            migrate(self.path)


def placeholders(values: Sequence[Any]) -> str:
    return ",".join("?" * len(values))
