"""Dropping what no snapshot needs any more, while other processes go on taking snapshots."""

import time
from collections.abc import Callable, Iterable

from ctxproxy.sqlite.locks import file_lock
from ctxproxy.workspace.model import MissingData
from ctxproxy.workspace.storage import manifest, objects, packs
from ctxproxy.workspace.storage.database import Database

# A pin covers the time between handing out a digest and the caller recording it.
PIN_SECONDS = 600
PINS_PER_HOLDER = 8

_BLOBS_PER_ROUND = 5000


def pin(db: Database, holder: str, digest: str, *, is_tree: bool) -> None:
    with db.transaction() as sql:
        sql.execute(
            "INSERT OR REPLACE INTO pins VALUES (?, ?, ?, ?)",
            (holder, objects.key(digest), is_tree, time.time() + PIN_SECONDS),
        )
        sql.execute(
            "DELETE FROM pins WHERE rowid IN "
            "(SELECT rowid FROM pins WHERE holder = ? AND is_tree ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (holder, PINS_PER_HOLDER),
        )


def unpin(db: Database, holder: str) -> None:
    with db.transaction() as sql:
        sql.execute("DELETE FROM pins WHERE holder = ?", (holder,))


def collect(db: Database, keep: Callable[[], Iterable[str]]) -> None:
    live = _Live(db)
    # The long walk happens before the lock. Under it, only what is new since then is left to mark.
    live.mark(keep())
    live.mark_chunks()
    finished = False
    while not finished:
        with file_lock(db.locks / "collect"):
            # Pins first: a snapshot is recorded before its pin is dropped, so this order misses none.
            live.mark_pinned()
            live.mark(keep())
            live.mark_chunks()
            finished = _sweep(db, live)
    packs.rewrite_stale(db)
    db.shrink()


class _Live:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.manifests: set[str] = set()
        self.blobs: set[str] = set()
        self._missing: set[str] = set()
        self._expanded: set[tuple[bytes, bytes]] = set()

    def mark_chunks(self) -> None:
        # With its pack, since a damaged list that a snapshot has stored again must be read again.
        for digest, pack in self._db.query("SELECT digest, pack FROM blobs WHERE depth"):
            if digest.hex() in self.blobs and (digest, pack) not in self._expanded:
                self._expanded.add((digest, pack))
                self.blobs.update(chunk.hex() for chunk in objects.chunks_of(self._db, digest))

    def mark_pinned(self) -> None:
        pins = self._db.query("SELECT digest, is_tree FROM pins WHERE expires > ?", time.time())
        self.blobs.update(digest.hex() for digest, is_tree in pins if not is_tree)
        self.mark(digest.hex() for digest, is_tree in pins if is_tree)

    def mark(self, trees: Iterable[str]) -> None:
        # A snapshot may have stored a damaged folder again since, below one that is marked already.
        waiting, self._missing = [*trees, *self._missing], set()
        while waiting:
            tree = waiting.pop()
            if tree in self.manifests:
                continue
            try:
                rows = manifest.decode(objects.load(self._db, "manifests", tree))
            except MissingData:
                self._missing.add(tree)
                continue
            self.manifests.add(tree)
            for row in rows.values():
                if content := manifest.content_of(row):
                    self.blobs.add(content)
                elif subtree := manifest.subtree_of(row):
                    waiting.append(subtree)


def _sweep(db: Database, live: _Live) -> bool:
    """Drops every dead manifest and one round's worth of dead content. True if that was all."""
    with db.transaction() as sql:
        dead = [row for row in sql.execute("SELECT digest FROM manifests") if row[0].hex() not in live.manifests]
        sql.executemany("DELETE FROM manifests WHERE digest = ?", dead)
        sql.execute("DELETE FROM stat_cache WHERE manifest NOT IN (SELECT digest FROM manifests)")
        sql.execute("DELETE FROM pins WHERE expires <= ?", (time.time(),))
        # Lists before their chunks, so that a blob that is still there after a kill is whole.
        stored = sql.execute("SELECT digest FROM blobs ORDER BY depth DESC")
        dead = [row for row in stored if row[0].hex() not in live.blobs]
        sql.executemany("DELETE FROM blobs WHERE digest = ?", dead[:_BLOBS_PER_ROUND])
    return len(dead) <= _BLOBS_PER_ROUND
