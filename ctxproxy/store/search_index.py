"""The full-text index. It is a file of its own and holds nothing that the store does not, so it may go at any time."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from ctxproxy import jsonio
from ctxproxy.config import private_folder
from ctxproxy.history.model import Node

_SCHEMA = """
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text);
CREATE TABLE IF NOT EXISTS pieces (id INTEGER PRIMARY KEY, session, frame, seq, kind, tool, passage);
CREATE TABLE IF NOT EXISTS covered (session, frame, half, PRIMARY KEY (session, frame, half)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS stamps (session PRIMARY KEY, stamp);
"""
_PIECE_LENGTH = 8000
"""Long texts go in pieces, since making a snippet takes time in the square of a text's matches."""
_OPEN, _CLOSE = "\ue000", "\ue001"
_UNSTORABLE = re.compile(f"[\0{_OPEN}{_CLOSE}\ud800-\udfff]")
_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Passage:
    kind: str
    text: str
    tool: str = ""


@dataclass(frozen=True)
class Hit:
    frame: str
    kind: str
    tool: str
    snippet: str
    highlights: list[tuple[int, int]]
    """Where the matches start and end in the snippet."""


class SearchIndex:
    def __init__(self, path: Path) -> None:
        _create_privately(path)
        # With mode=rw, a file that has just been deleted is an error, and is not made again for all to read.
        self._db = sqlite3.connect(
            f"{path.as_uri()}?mode=rw", timeout=_PATIENCE_SECONDS, isolation_level=None, uri=True
        )
        try:
            self._db.executescript(_SCHEMA)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def is_current(self, session_id: str, stamp: str) -> bool:
        sql = "SELECT 1 FROM stamps WHERE session = ? AND stamp = ?"
        return self._db.execute(sql, (session_id, stamp)).fetchone() is not None

    @contextmanager
    def updating(self, session_id: str, stamp: str) -> Iterator[set[tuple[str, str]]]:
        """Gives the frame and the half of each `add` so far."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield set(self._db.execute("SELECT frame, half FROM covered WHERE session = ?", (session_id,)))
            self._db.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?)", (session_id, stamp))

    def add(self, node: Node, half: str, passages: Iterable[Passage]) -> None:
        """A frame comes in two halves, because the results of its calls arrive with the next one."""
        self._db.execute("INSERT INTO covered VALUES (?, ?, ?)", (node.session, node.id, half))
        for number, passage in enumerate(passages):
            place = (node.session, node.id, node.seq, passage.kind, _storable(passage.tool), number)
            for piece in _pieces(_storable(passage.text)):
                row = self._db.execute("INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?, ?, ?)", place).lastrowid
                self._db.execute("INSERT INTO texts (rowid, text) VALUES (?, ?)", (row, piece))

    def find(self, query: str, sessions: Collection[str], limit: int) -> list[Hit]:
        """Newest first, and one hit for each passage."""
        if not (expression := _expression(query)):
            return []
        rows = self._db.execute(
            "SELECT min(id), frame, kind, tool FROM texts CROSS JOIN pieces ON id = texts.rowid"
            " WHERE texts MATCH ? AND session IN (SELECT value FROM json_each(?))"
            " GROUP BY seq, kind, passage ORDER BY seq DESC, 1 LIMIT ?",
            (expression, jsonio.dumps(list(sessions)).decode(), limit),
        ).fetchall()
        return [Hit(frame, kind, tool, *self._snippet(expression, row)) for row, frame, kind, tool in rows]

    def _snippet(self, expression: str, row: int) -> tuple[str, list[tuple[int, int]]]:
        sql = "SELECT snippet(texts, 0, ?, ?, '…', 24) FROM texts WHERE texts MATCH ? AND rowid = ?"
        (marked,) = self._db.execute(sql, (_OPEN, _CLOSE, expression, row)).fetchone()
        return _unmarked(" ".join(marked.split()))


def first_matches(query: str, text: str) -> list[tuple[int, int]]:
    """Where the matches start and end, in the first piece of the text that a search would find."""
    if not (expression := _expression(query)):
        return []
    sql = "SELECT highlight(texts, 0, ?, ?) FROM texts WHERE texts MATCH ?"
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(_SCHEMA)
        offset = 0
        for piece in _pieces(_storable(text)):
            db.execute("INSERT INTO texts (text) VALUES (?)", (piece,))
            if found := db.execute(sql, (_OPEN, _CLOSE, expression)).fetchone():
                return [(offset + start, offset + end) for start, end in _unmarked(found[0])[1]]
            db.rollback()
            offset += len(piece)
    return []


def delete_index(path: Path) -> None:
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink(missing_ok=True)


def _create_privately(path: Path) -> None:
    if not path.exists():
        # Not opened under its own name: closing that descriptor would drop another thread's locks on it.
        with NamedTemporaryFile(dir=private_folder(path.parent), prefix=".search-") as draft, suppress(FileExistsError):
            path.hardlink_to(draft.name)


def _expression(query: str) -> str:
    """Every word, or a word that starts with it, and each quoted phrase. Nothing typed is FTS syntax."""
    terms = re.findall(r'"([^"]+)"|([^\s"]+)', _storable(query))
    return " ".join(
        f'"{phrase}"' if phrase else f'"{word}"*' for phrase, word in terms if re.search(r"[^\W_]", phrase or word)
    )


def _unmarked(marked: str) -> tuple[str, list[tuple[int, int]]]:
    text, highlights = "", []
    for number, run in enumerate(re.split(f"[{_OPEN}{_CLOSE}]", marked)):
        if number % 2:
            highlights.append((len(text), len(text) + len(run)))
        text += run
    return text, highlights


def _storable(text: str) -> str:
    return _UNSTORABLE.sub(" ", text)


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + _PIECE_LENGTH
        if end < len(text):
            breaks = (text.rfind(mark, start + _PIECE_LENGTH // 2, end) + 1 for mark in "\n ,")
            end = next(filter(None, breaks), end)
        yield text[start:end]
        start = end
