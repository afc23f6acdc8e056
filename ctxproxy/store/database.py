"""Connections and transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError

VERSION = 1
"""How many migrations there are. Known here so that opening a current store need not import sqlite-utils."""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.patience = 20.0
        """Seconds to wait for another writer."""
        self._local = threading.local()

    @property
    def connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = self._local.connection = self._open()
        return connection

    def run(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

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
        connection.execute("BEGIN IMMEDIATE")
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

    def size(self) -> int:
        files = (self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def _open(self) -> sqlite3.Connection:
        private_folder(self.path.parent)
        if not self.path.exists():
            # Closing any descriptor of the file drops this process's locks on it, so it is not opened for this.
            draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}")
            draft.touch(0o600)
            try:
                os.link(draft, self.path)
            except OSError:
                pass
            finally:
                draft.unlink()
        connection = sqlite3.connect(self.path, timeout=self.patience, isolation_level=None)
        try:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise CtxproxyError(f"{self.path} was written by a newer ctxproxy. Upgrade ctxproxy to use it.")
            if version < VERSION:
                from ctxproxy.store.migrations import migrate

                migrate(self.path)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA journal_size_limit = 4000000")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection


def placeholders(values: Sequence[Any]) -> str:
    return ",".join("?" * len(values))
