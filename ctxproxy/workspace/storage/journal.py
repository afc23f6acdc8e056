"""The record of a restore in progress. It is written before the first change, and dropped after the last."""

import os
from dataclasses import astuple, dataclass

from ctxproxy import jsonio
from ctxproxy.workspace.model import Change, Entry
from ctxproxy.workspace.repository.moves import GitMoves
from ctxproxy.workspace.storage.database import Database


@dataclass(frozen=True)
class Journal:
    tag: str
    # Names this restore's scratch files.
    token: str
    edits: list[Change]
    git: GitMoves | None


def begin(db: Database, root: bytes, tag: str, edits: list[Change], git: GitMoves | None = None) -> Journal:
    journal = Journal(tag, os.urandom(4).hex(), edits, git)
    encoded = [
        [edit.path.hex(), *(side and astuple(side) for side in (edit.before, edit.after)), edit.source.hex()]
        for edit in edits
    ]
    with db.transaction(durable=True) as sql:
        row = (root, tag, journal.token, jsonio.dumps(encoded), git.encode() if git else None)
        sql.execute("INSERT INTO journals VALUES (?, ?, ?, ?, ?)", row)
    return journal


def is_open(db: Database, root: bytes) -> bool:
    return bool(db.query("SELECT 1 FROM journals WHERE root = ?", root))


def load(db: Database, root: bytes) -> Journal | None:
    for tag, token, encoded, git in db.query("SELECT tag, token, edits, git FROM journals WHERE root = ?", root):
        edits = [
            Change(bytes.fromhex(path), before and Entry(*before), after and Entry(*after), *map(bytes.fromhex, source))
            for path, before, after, *source in jsonio.loads(encoded)
        ]
        return Journal(tag, token, edits, GitMoves.decode(git) if git else None)
    return None


def end(db: Database, root: bytes) -> None:
    with db.transaction() as sql:
        sql.execute("DELETE FROM journals WHERE root = ?", (root,))


def roots(db: Database) -> list[bytes]:
    return [root for (root,) in db.query("SELECT root FROM journals ORDER BY root")]
