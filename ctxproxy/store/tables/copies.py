"""The saved sessions that ctxproxy has written for agents."""

from ctxproxy.history.model import Copy
from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table


class Copies:
    def __init__(self, database: Database) -> None:
        self._database, self._table = database, Table(database, "copies", Copy, answers=list, notes=list)

    def find(self, copy_id: str | None) -> Copy | None:
        return self._table.first("WHERE id = ?", copy_id) if copy_id else None

    def of_session(self, session_id: str) -> list[Copy]:
        """Newest first."""
        return self._table.select("WHERE session = ? ORDER BY rowid DESC", session_id)

    def add(self, copy: Copy) -> None:
        self._table.insert(copy)

    def delete(self, copy_id: str) -> None:
        self._database.run("DELETE FROM copies WHERE id = ?", copy_id)
