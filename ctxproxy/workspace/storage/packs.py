"""Where blobs lie. Many are compressed together in one pack, which is quicker and smaller than a row for each.

A row of `blobs` gives a slice of a pack. With a `depth` above 0 the slice is a list of chunks: see `objects`.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import zstandard

from ctxproxy import jsonio
from ctxproxy.workspace.storage.database import Database

DIGEST_BYTES = 32

# Reading one blob decompresses its whole pack.
_PACK_BYTES = 128_000
_PACKS_PER_TRANSACTION = 16
# The blobs whose digests `_as_parameters` gives. `key` is a digest's place in that list.
_GIVEN = f"json_each(?2) CROSS JOIN blobs ON digest = substr(?1, key * {DIGEST_BYTES} + 1, {DIGEST_BYTES})"
_SLICES = f"""
SELECT (SELECT CAST(data AS BLOB) FROM packs WHERE name = pack), json_group_array(json_array(key, start, stop, depth))
FROM {_GIVEN} GROUP BY pack"""

Blob = tuple[bytes, int]
"""Its bytes and its depth."""


class Packed(NamedTuple):
    """Rows for the tables of the same names."""

    packs: list[tuple[bytes, bytes]]
    blobs: list[tuple[bytes, bytes, int, int, int]]


class _Codecs(threading.local):
    def __init__(self) -> None:
        # On source files, passing over short matches saves a quarter of the time and costs 3% in size.
        settings = zstandard.ZstdCompressionParameters.from_level(1, source_size=_PACK_BYTES, min_match=7)
        self.compressor = zstandard.ZstdCompressor(compression_params=settings)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def compress(data: bytes) -> bytes:
    return _codecs.compressor.compress(data)


def decompress(data: bytes | None) -> bytes:
    """Damaged data gives nothing or nonsense, which the caller finds out by its digest."""
    try:
        # As a stream, because a damaged header may claim any size.
        return _codecs.decompressor.decompressobj().decompress(data or b"")
    except zstandard.ZstdError:
        return b""


# Keyed by the stored bytes, so that it never hides a pack that has been changed or damaged since.
_decompress_cached = lru_cache(maxsize=32)(decompress)


def read(db: Database, digests: Sequence[bytes]) -> dict[bytes, Blob]:
    """Those that are stored, unchecked. It is one query, so it sees no pack half rewritten."""
    found = {}
    for stored, listed in db.query(_SLICES, *_as_parameters(digests)):
        data = None
        for at, start, stop, depth in jsonio.loads(listed):
            # A blob of the first release is a whole pack, of any size.
            data = data or (decompress if stop is None else _decompress_cached)(stored)
            found[digests[at]] = data[start:stop], depth
    return found


def pack_new(db: Database, blobs: dict[bytes, Blob]) -> Packed:
    """Compresses those that are not stored yet."""
    if digests := list(blobs):
        for at in jsonio.loads(db.value(f"SELECT json_group_array(key) FROM {_GIVEN}", *_as_parameters(digests))):
            del blobs[digests[at]]
    return _pack(blobs)


def insert(db: Database, packed: Packed) -> None:
    """Call it inside a transaction."""
    db.insert("packs", packed.packs)
    if db.insert("blobs", sorted(packed.blobs)) < len(packed.blobs):
        # Another process has stored some of them since `pack_new`.
        db.insert("stale_packs", [(name,) for name, _ in packed.packs])


def rewrite_stale(db: Database) -> None:
    """Erases the bytes of deleted blobs. Each short transaction moves the other blobs of a few packs to new ones."""
    stale = db.column("SELECT name FROM stale_packs JOIN packs USING (name) ORDER BY packs.rowid")
    held: dict[bytes, list[bytes]] = defaultdict(list)
    for name, digest in db.query("SELECT pack, digest FROM blobs WHERE pack IN stale_packs ORDER BY start"):
        held[name].append(digest)
    # Empty packs first: on a full disk they make room for the rest.
    stale.sort(key=lambda name: name in held)
    for first in range(0, len(stale), _PACKS_PER_TRANSACTION):
        names = stale[first : first + _PACKS_PER_TRANSACTION]
        digests = [digest for name in names for digest in held[name]]
        with db.transaction() as sql:
            found = read(db, digests)
            packed = _pack({digest: found[digest] for digest in digests if digest in found})
            sql.executemany("DELETE FROM blobs WHERE digest = ?", [(digest,) for digest in found])
            for table in ("packs", "stale_packs"):
                sql.executemany(f"DELETE FROM {table} WHERE name = ?", [(name,) for name in names])
            insert(db, packed)


def _pack(blobs: Mapping[bytes, Blob]) -> Packed:
    packed, name, parts, start = Packed([], []), os.urandom(8), [], 0
    for digest, (data, depth) in blobs.items():
        parts.append(data)
        packed.blobs.append((digest, name, start, start := start + len(data), depth))
        if start > _PACK_BYTES or len(packed.blobs) == len(blobs):
            packed.packs.append((name, compress(b"".join(parts))))
            name, parts, start = os.urandom(8), [], 0
    return packed


def _as_parameters(digests: Sequence[bytes]) -> tuple[bytes, str]:
    """The digests end to end, and a JSON list of the same length for `json_each` to count them with."""
    return b"".join(digests), f"[{','.join('0' * len(digests))}]"
