"""Which frames hold which words. It keeps no text, only narrows a search down, and may be deleted at any time."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.history.model import Node
from ctxproxy.sqlite.file import SqliteFile
from ctxproxy.store import search_migrations

_LONGEST_TOKEN = 200
_OVERLONG = "0overlong"
"""Stands for a longer token, such as base64, which may hold any word."""
_MOST_TOKENS, _MOST_SPELLINGS = 4, 1000


class SearchIndex(SqliteFile):
    schema = search_migrations
    patience = 120.0

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # One search keeps to one file, even if that is deleted meanwhile.
        self._db = self.connection

    def migrate(self, version: int) -> None:
        if version == 0 and self.value("SELECT 1 FROM sqlite_master"):
            # The caller deletes the file and builds a new one.
            raise sqlite3.DatabaseError("it has the layout of an earlier version")
        super().migrate(version)

    def is_current(self, session_id: str, stamp: str) -> bool:
        sql = "SELECT 1 FROM stamps WHERE session = ? AND stamp = ?"
        return self._db.execute(sql, (session_id, stamp)).fetchone() is not None

    @contextmanager
    def updating(self, session_id: str, stamp: str) -> Iterator[set[tuple[str, str]]]:
        """Gives the frame and the section of each `add` so far."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield set(self._db.execute("SELECT frame, section FROM sections WHERE session = ?", (session_id,)))
            self._db.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?)", (session_id, stamp))

    def add(self, node: Node, section: str, tokens: Collection[str]) -> None:
        """A frame comes in sections, because its results and changes arrive after its answer."""
        place = node.session, node.id, section, node.seq
        row = self._db.execute("INSERT INTO sections VALUES (NULL, ?, ?, ?, ?)", place).lastrowid
        text = " ".join(token if len(token) <= _LONGEST_TOKEN else _OVERLONG for token in tokens)
        self._db.execute("INSERT INTO words (rowid, tokens) VALUES (?, ?)", (row, text))

    def candidates(self, tokens: Collection[str], sessions: Collection[str]) -> list[tuple[str, str]]:
        """The frames and sections that may hold all of these, also inside longer words. Newest first."""
        longest = sorted(tokens, key=len, reverse=True)[:_MOST_TOKENS]
        expression = " AND ".join(filter(None, map(self._any_spelling, longest)))
        narrowed = " AND id IN (SELECT rowid FROM words WHERE words MATCH :words)" if expression else ""
        return self._db.execute(
            f"SELECT frame, section FROM sections WHERE session IN (SELECT value FROM json_each(:sessions)){narrowed}"
            " ORDER BY seq DESC, id",
            {"sessions": jsonio.dumps(list(sessions)).decode(), "words": expression},
        ).fetchall()

    def _any_spelling(self, token: str) -> str | None:
        """None for one that is part of too many words to narrow anything down."""
        sql = "SELECT term FROM vocabulary WHERE instr(term, ?) LIMIT ?"
        words = [word for (word,) in self._db.execute(sql, (token, _MOST_SPELLINGS))]
        quoted = " OR ".join(f'"{word}"' for word in (_OVERLONG, *words))
        return f"({quoted})" if len(words) < _MOST_SPELLINGS else None


def delete_index(path: Path) -> None:
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink(missing_ok=True)
