"""Compressed bytes, found by their SHA-256: file content in `blobs`, folders in `manifests`.

A stored manifest always has all that it names. Writers store children first, and collection drops manifests first.
"""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

import zstandard

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.model import MissingData
from ctxproxy.workspace.storage.database import Database
from ctxproxy.workspace.storage.manifest import digest_of

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Table = Literal["blobs", "manifests"]
_Batch = dict[Table, dict[bytes, bytes]]

_BATCH_BYTES = 8_000_000
_THREADS = 2
# Below the number of parameters that any SQLite allows in one statement.
_KEYS_PER_QUERY = 500


def key(digest: str) -> bytes:
    try:
        return bytes.fromhex(digest)
    except ValueError:
        return b""


def exists(db: Database, table: Table, digest: str) -> bool:
    return bool(db.query(f"SELECT 1 FROM {table} WHERE digest = ?", key(digest)))


def load(db: Database, table: Table, digest: str) -> bytes:
    found = db.query(f"SELECT CAST(data AS BLOB) FROM {table} WHERE digest = ?", key(digest))
    if not found:
        raise missing(digest, "is no longer stored")
    with suppress(zstandard.ZstdError):
        # As a stream, because a damaged header may claim any size.
        data = zstandard.ZstdDecompressor().decompressobj().decompress(found[0][0])
        if digest_of(data) == digest:
            return data
    with suppress(CtxproxyError):
        report_damage(db, table, digest)
    raise missing(digest, "is damaged")


def report_damage(db: Database, table: Table, digest: str) -> None:
    """Makes every folder read its files afresh, which stores the content again if it still exists."""
    with db.transaction() as sql:
        sql.execute(f"DELETE FROM {table} WHERE digest = ?", (key(digest),))
        sql.execute("DELETE FROM stat_cache")
        sql.execute("INSERT INTO damage VALUES (?)", (key(digest),))


def damage_count(db: Database) -> int:
    return int(db.query("SELECT count(*) FROM damage")[0][0])


def missing(digest: str, state: str) -> MissingData:
    return MissingData(
        f"Snapshot data {digest[:12]} {state}. Choose a later point, or leave the files as they are with "
        "`--only conversation`."
    )


class Writer:
    """Adds objects in short transactions, so that a long first snapshot holds no other writer up."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: _Batch = {"blobs": {}, "manifests": {}}
        self._waiting_bytes = 0

    def add(self, table: Table, data: bytes) -> str:
        digest = sha256(data).digest()
        self._waiting[table][digest] = data
        self._waiting_bytes += len(data) + len(digest)
        if self._waiting_bytes > _BATCH_BYTES:
            self._hand_over(self._take())
        return digest.hex()

    def flush(self) -> None:
        _store(self._db, self._take())

    def _hand_over(self, batch: _Batch) -> None:
        _store(self._db, batch)

    def _take(self) -> _Batch:
        batch, self._waiting, self._waiting_bytes = self._waiting, {"blobs": {}, "manifests": {}}, 0
        return batch


class BackgroundWriter(Writer):
    """One batch is being read while a second is compressed and a third is stored. It must be closed."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._pool: ThreadPoolExecutor | None = None
        self._storing: list[Future[None]] = []

    def flush(self) -> None:
        batch, earlier, self._storing = self._take(), self._storing, []
        _store(self._db, batch, earlier)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _hand_over(self, batch: _Batch) -> None:
        from concurrent.futures import ThreadPoolExecutor

        if len(self._storing) == _THREADS:
            self._storing.pop(0).result()
        self._pool = self._pool or ThreadPoolExecutor(_THREADS)
        self._storing.append(self._pool.submit(_store, self._db, batch, tuple(self._storing)))


def _store(db: Database, batch: _Batch, earlier: "Sequence[Future[None]]" = ()) -> None:
    # On source files, level 3 takes a fifth longer to save a fortieth.
    compress = zstandard.ZstdCompressor(level=1).compress
    rows: dict[Table, list[tuple[bytes, bytes]]] = {}
    for table, objects in batch.items():
        keys = sorted(objects)
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = keys[start : start + _KEYS_PER_QUERY]
            for (stored,) in db.query(
                f"SELECT digest FROM {table} WHERE digest IN ({','.join('?' * len(some))})", *some
            ):
                del objects[stored]
        rows[table] = [(digest, compress(objects[digest])) for digest in keys if digest in objects]
    for each in earlier:
        # A manifest in this batch may name what is in that one.
        each.result()
    if any(rows.values()):
        with db.transaction() as sql:
            for table, new in rows.items():
                sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", new)
