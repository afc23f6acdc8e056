"""Paths that stay ignored although a restore took back the rule that ignored them.

Otherwise the next snapshot would see them as new, and a second rewind would delete them.
"""

from collections.abc import Iterable

from ctxproxy.workspace.storage.database import Database


def load(db: Database, root: bytes) -> set[bytes]:
    return {path for (path,) in db.query("SELECT path FROM still_ignored WHERE root = ?", root)}


def add(db: Database, root: bytes, paths: Iterable[bytes]) -> None:
    _for_each(db, "INSERT OR IGNORE INTO still_ignored VALUES (?, ?)", root, paths)


def release(db: Database, root: bytes, paths: Iterable[bytes]) -> None:
    _for_each(db, "DELETE FROM still_ignored WHERE root = ? AND path = ?", root, paths)


def _for_each(db: Database, statement: str, root: bytes, paths: Iterable[bytes]) -> None:
    if rows := [(root, path) for path in paths]:
        with db.transaction() as sql:
            sql.executemany(statement, rows)
