"""Compressed bytes, found by their SHA-256: file content in `blobs`, folders in `manifests`.

A stored manifest always has all that it names. Writers store children first, and collection drops manifests first.
"""

from contextlib import suppress
from typing import Literal

import zstandard

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.database import Database
from ctxproxy.workspace.manifest import digest_of
from ctxproxy.workspace.model import MissingData

Table = Literal["blobs", "manifests"]

_BATCH_BYTES = 4_000_000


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
        self._compressor = zstandard.ZstdCompressor(level=3)
        self._waiting: dict[Table, dict[bytes, bytes]] = {"blobs": {}, "manifests": {}}
        self._waiting_bytes = 0

    def add(self, table: Table, data: bytes) -> str:
        digest = digest_of(data)
        if key(digest) not in self._waiting[table] and not exists(self._db, table, digest):
            packed = self._waiting[table][key(digest)] = self._compressor.compress(data)
            self._waiting_bytes += len(packed)
            if self._waiting_bytes > _BATCH_BYTES:
                self.flush()
        return digest

    def flush(self) -> None:
        if not self._waiting_bytes:
            return
        with self._db.transaction() as sql:
            for table, objects in self._waiting.items():
                sql.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?, ?)", objects.items())
                objects.clear()
        self._waiting_bytes = 0
