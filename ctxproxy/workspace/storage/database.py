"""The SQLite file behind the store: its schema, and one connection that threads take turns on."""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.storage.locks import file_lock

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


@contextmanager
def unused(path: Path) -> Iterator[None]:
    """While this is held no process takes a snapshot, restores, collects or opens the file, so it may be moved."""
    locks = _locks_of(path.resolve())
    with file_lock(locks / "collect"), file_lock(locks / "schema"):
        yield


class Database:
    def __init__(self, path: Path, on_corruption: Callable[[], None] | None = None) -> None:
        self.path = path
        self.locks = _locks_of(path)
        self._turn = threading.RLock()
        self._on_corruption = on_corruption
        self._connection, self._inode = self._open()

    def follow(self) -> None:
        """Goes over to a new file, if the one that is open was set aside or deleted."""
        if self._inode not in (None, self._inode_now()):
            with self._turn:
                if self._inode not in (None, self._inode_now()):
                    old = self._connection
                    self._connection, self._inode = self._open()
                    old.close()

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
            if sys.platform == "darwin":
                # There a plain fsync leaves the data in the drive's cache.
                self._connection.execute(f"PRAGMA fullfsync = {int(durable)}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                yield self._connection

    def shrink(self) -> None:
        # In slices, so that a snapshot never waits long for its turn to write.
        free = self.query("PRAGMA freelist_count")[0][0]
        for _ in range(0, free, 2000):
            self.script("PRAGMA incremental_vacuum(2000)")
        self.fold_log(milliseconds=500)

    def fold_log(self, milliseconds: int = 0) -> None:
        """Moves the write-ahead log into the file, and gives its room back."""
        with self._turn:
            # Truncating waits for readers and holds writers up meanwhile. If it gives up, the next one catches up.
            self.script(f"PRAGMA busy_timeout = {milliseconds}")
            try:
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.script(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + suffix) for suffix in ("", "-wal", "-shm")]

    def close(self) -> None:
        with self._turn:
            self._connection.close()
            self._inode = None

    def _inode_now(self) -> int:
        try:
            return os.stat(self.path).st_ino
        except OSError:
            return -1

    def _open(self) -> tuple[sqlite3.Connection, int | None]:
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Two processes that switch a new file to WAL at once collide, whatever the busy timeout.
            with file_lock(self.locks / "schema"):
                with suppress(FileExistsError):
                    os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
                connection = sqlite3.connect(
                    self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
                )
                try:
                    self._migrate(connection)
                    connection.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {_WAL_BYTES}")
                except BaseException:
                    connection.close()
                    raise
                return connection, self._inode_now()

    def _migrate(self, connection: sqlite3.Connection) -> None:
        [(version,)] = connection.execute("PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise CtxproxyError(
                f"The snapshot store {self.path} was written by a newer ctxproxy (format {version}; this one reads up "
                f"to {len(MIGRATIONS)}). Upgrade ctxproxy."
            )
        if version == 0:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for number, migration in enumerate(MIGRATIONS[version:], version + 1):
            connection.executescript(f"BEGIN IMMEDIATE; {migration}; PRAGMA user_version = {number}; COMMIT")

    @contextmanager
    def _explained(self) -> Iterator[None]:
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


def _locks_of(path: Path) -> Path:
    return path.with_name(path.name + ".locks")
