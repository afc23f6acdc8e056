"""The SQLite file behind the store: its schema, and one connection that threads take turns on."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.locks import file_lock

# A migration's number is its place here, counted from 1. Append only.
MIGRATIONS = (
    """
    CREATE TABLE blobs (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE manifests (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE stat_cache (root BLOB, path BLOB, manifest BLOB NOT NULL, data BLOB NOT NULL,
                             PRIMARY KEY (root, path));
    CREATE TABLE pins (holder TEXT, digest BLOB, is_tree INTEGER NOT NULL, expires REAL NOT NULL,
                       PRIMARY KEY (holder, digest));
    CREATE TABLE still_ignored (root BLOB, path BLOB, PRIMARY KEY (root, path));
    CREATE TABLE journals (root BLOB PRIMARY KEY, tag TEXT NOT NULL, token TEXT NOT NULL, edits BLOB NOT NULL);
    CREATE TABLE damage (digest BLOB NOT NULL);
    """,
)

_BUSY_SECONDS = 60
_WAL_BYTES = 4_000_000


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.locks = path.with_name(path.name + ".locks")
        self._turn = threading.RLock()
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Two processes that switch a new file to WAL at once collide, whatever the busy timeout.
            with file_lock(self.locks / "schema"):
                with suppress(FileExistsError):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                self._connection = sqlite3.connect(
                    path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                try:
                    self._migrate()
                except BaseException:
                    self._connection.close()
                    raise
        self.script(f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {_WAL_BYTES}")

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._turn, self._explained():
            return self._connection.execute(sql, parameters).fetchall()

    def script(self, sql: str) -> None:
        with self._turn, self._explained():
            self._connection.executescript(sql)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """A durable transaction, and all before it, is on the disk when it ends."""
        with self._turn, self._explained():
            self._connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def shrink(self) -> None:
        # In slices, so that a snapshot never waits long for its turn to write.
        free = self.query("PRAGMA freelist_count")[0][0]
        for _ in range(0, free, 2000):
            self.script("PRAGMA incremental_vacuum(2000)")
        with self._turn:
            # Truncating waits for readers and holds writers up meanwhile. If it gives up, the next one catches up.
            self.script("PRAGMA busy_timeout = 500")
            try:
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.script(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal", "-shm")]

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    def _migrate(self) -> None:
        version = self.query("PRAGMA user_version")[0][0]
        if version > len(MIGRATIONS):
            raise CtxproxyError(
                f"The snapshot store {self.path} was written by a newer ctxproxy (format {version}; this one reads up "
                f"to {len(MIGRATIONS)}). Upgrade ctxproxy."
            )
        if version == 0:
            self.script("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            self.script(f"BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {number}; COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                advice = "`ctxproxy doctor --set-aside` starts a new one; earlier turns then lose their files."
            else:
                advice = "Check that its disk has space and is writable; `ctxproxy gc` frees space."
            raise CtxproxyError(f"Cannot use the snapshot store {self.path}: {error}. {advice}") from error
