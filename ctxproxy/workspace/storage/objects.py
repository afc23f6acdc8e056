"""Bytes, found by their SHA-256: file content in `blobs`, folders in `manifests`.

Large content is cut into chunks at places that the content itself decides (FastCDC), so two versions of a file share
all chunks but those that an edit touched. Each chunk is a blob, and the file's own blob lists their digests. A long
list is cut in the same way, and a blob's depth says how many lists lie between it and the content.

A stored manifest always has all that it names. Writers store children first, and collection drops manifests first.
"""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Literal

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace.model import MissingData
from ctxproxy.workspace.storage import packs
from ctxproxy.workspace.storage.database import Database
from ctxproxy.workspace.storage.packs import DIGEST_BYTES, Blob

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Table = Literal["blobs", "manifests"]

# Batches start small, so that the work is shared early, and grow, since each commit rewrites much of the index.
_FIRST_BATCH_BYTES, _BATCH_BYTES = 1_000_000, 8_000_000
# A chunk is about this long, and at most four times as long. What is longer than that gets cut.
_CHUNK_BYTES, _LIST_CHUNK_BYTES = 8192, 512
_LONGEST_WHOLE = 4 * _CHUNK_BYTES


def key(digest: str) -> bytes:
    try:
        return bytes.fromhex(digest)
    except ValueError:
        return b""


def exists(db: Database, table: Table, digest: str) -> bool:
    return bool(db.query(f"SELECT 1 FROM {table} WHERE digest = ?", key(digest)))


def load(db: Database, table: Table, digest: str) -> bytes:
    wanted = key(digest)
    chunks: dict[bytes, Blob] = {}
    if table == "manifests":
        stored = db.value("SELECT CAST(data AS BLOB) FROM manifests WHERE digest = ?", wanted)
        data = None if stored is None else packs.decompress(stored)
    else:
        blob = packs.read(db, [wanted]).get(wanted)
        data = blob and _join(db, *blob, chunks)
    if data is None:
        raise missing(digest, "is no longer stored")
    if sha256(data).digest() == wanted:
        return data
    with suppress(CtxproxyError):
        report_damage(db, table, digest, chunks)
    raise missing(digest, "is damaged")


def chunks_of(db: Database, digest: bytes) -> list[bytes]:
    """The digests of all the blobs that this one is made of. It reads the lists, and none of the content."""
    data, depth = packs.read(db, [digest]).get(digest, (b"", 0))
    found: list[bytes] = []
    for level in reversed(range(depth)):
        found += _digests_in(data)
        data = _join(db, data, 1, {}) if level else b""
    return found


def report_damage(db: Database, table: Table, digest: str, chunks: Iterable[bytes] = ()) -> None:
    """Makes every folder read its files afresh, which stores the content again if it still exists."""
    with db.transaction() as sql:
        if table == "blobs":
            _drop_damaged_neighbours(db, [key(digest), *chunks])
        sql.execute(f"DELETE FROM {table} WHERE digest = ?", (key(digest),))
        sql.execute("DELETE FROM stat_cache")
        sql.execute("INSERT INTO damage VALUES (?)", (key(digest),))


def damage_count(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM damage"))


def missing(digest: str, state: str) -> MissingData:
    return MissingData(
        f"Snapshot data {digest[:12]} {state}. Choose a later point, or leave the files as they are with "
        "`--only conversation`."
    )


class Writer:
    """Adds objects in short transactions, so that a long first snapshot holds no other writer up."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._blobs: dict[bytes, Blob] = {}
        self._manifests: dict[bytes, bytes] = {}
        self._waiting_bytes, self._batch_bytes = 0, min(_FIRST_BATCH_BYTES, _BATCH_BYTES)

    def add(self, table: Table, data: bytes) -> str:
        digest = sha256(data).digest()
        self._waiting_bytes += len(data) + DIGEST_BYTES
        if table == "manifests":
            self._manifests[digest] = packs.compress(data)
        else:
            self._blobs[digest] = (data, 0) if len(data) <= _LONGEST_WHOLE else self._cut(data)
        if self._waiting_bytes > self._batch_bytes:
            self._batch_bytes = min(self._batch_bytes * 3 // 2, _BATCH_BYTES)
            self._store_batch()
        return digest.hex()

    def flush(self) -> None:
        blobs, manifests = self._take()
        _insert(self._db, packs.pack_new(self._db, blobs), manifests)

    def _store_batch(self) -> None:
        self.flush()

    def _take(self) -> tuple[dict[bytes, Blob], dict[bytes, bytes]]:
        batch = self._blobs, self._manifests
        self._blobs, self._manifests, self._waiting_bytes = {}, {}, 0
        return batch

    def _cut(self, data: bytes) -> Blob:
        from pyfastcdc import FastCDC

        depth, size = 0, _CHUNK_BYTES
        while len(data) > 4 * size:
            chunks = [bytes(chunk.data) for chunk in FastCDC(size, max_size=4 * size).cut_buf(data)]
            digests = [sha256(chunk).digest() for chunk in chunks]
            self._blobs.update((digest, (chunk, 0)) for digest, chunk in zip(digests, chunks, strict=True))
            data, depth, size = b"".join(digests), depth + 1, _LIST_CHUNK_BYTES
        return data, depth


class BackgroundWriter(Writer):
    """A thread compresses and stores one batch while the next is being added. It must be closed."""

    def __init__(self, db: Database) -> None:
        super().__init__(db)
        self._pool: ThreadPoolExecutor | None = None
        self._storing: Future[None] | None = None

    def flush(self) -> None:
        blobs, manifests = self._take()
        packed = packs.pack_new(self._db, blobs)
        self._wait()
        _insert(self._db, packed, manifests)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _store_batch(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        db, (blobs, manifests) = self._db, self._take()
        # If the thread is behind, compressing here is better than waiting for it.
        packed = packs.pack_new(db, blobs) if self._storing and not self._storing.done() else None
        self._wait()
        self._pool = self._pool or ThreadPoolExecutor(1)
        self._storing = self._pool.submit(lambda: _insert(db, packed or packs.pack_new(db, blobs), manifests))

    def _wait(self) -> None:
        """A manifest may name what is in the batch before its own, so that one must have succeeded."""
        if self._storing:
            self._storing.result()


def _insert(db: Database, packed: packs.Packed, manifests: dict[bytes, bytes]) -> None:
    if packed.blobs or manifests:
        with db.transaction():
            packs.insert(db, packed)
            db.insert("manifests", sorted(manifests.items()))


def _join(db: Database, data: bytes, depth: int, seen: dict[bytes, Blob]) -> bytes:
    """Replaces a list by the chunks that it names, `depth` times. Adds those to `seen`."""
    for _ in range(depth):
        digests = _digests_in(data)
        seen |= packs.read(db, digests)
        data = b"".join([seen[digest][0] for digest in digests if digest in seen])
    return data


def _digests_in(data: bytes) -> list[bytes]:
    return [data[at : at + DIGEST_BYTES] for at in range(0, len(data) - DIGEST_BYTES + 1, DIGEST_BYTES)]


def _drop_damaged_neighbours(db: Database, digests: list[bytes]) -> None:
    """Damage to a pack hits all that it holds. A blob that stayed listed would never be stored again."""
    names = {db.value("SELECT pack FROM blobs WHERE digest = ?", digest) for digest in digests}
    neighbours = [digest for digest, name in db.query("SELECT digest, pack FROM blobs") if name in names]
    for digest, blob in packs.read(db, neighbours).items():
        if sha256(_join(db, *blob, {})).digest() != digest:
            db.run("DELETE FROM blobs WHERE digest = ?", digest)
