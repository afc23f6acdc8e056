"""Sessions."""

from typing import Any

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table


class Sessions:
    def __init__(self, database: Database) -> None:
        self._table = Table(database, "sessions", Session, command=list)

    def find(self, session_id: str | None) -> Session | None:
        return self._table.first("WHERE id = ?", session_id)

    def get(self, session_id: str) -> Session:
        if session := self.find(session_id):
            return session
        raise CtxproxyError(
            f"Session {session_id} is no longer in the store. `ctxproxy sessions` lists those that are."
        )

    def recent(self, workspace: str | None, limit: int = -1) -> list[Session]:
        """Newest first, of every workspace if none is named."""
        if workspace is None:
            return self._table.select("ORDER BY updated DESC LIMIT ?", limit)
        return self._table.select("WHERE workspace = ? ORDER BY updated DESC LIMIT ?", workspace, limit)

    def started_in(self, folder: str) -> list[Session]:
        """The latest whose agent was started there, if there is one."""
        return self._table.select("WHERE cwd = ? ORDER BY updated DESC LIMIT 1", folder)

    def matching(self, text: str) -> list[Session]:
        """By name, or by the start of the id."""
        return self._table.select("WHERE name = ?1 OR substr(id, 1, length(?1)) = ?1 ORDER BY updated DESC", text)

    def forks_of(self, session_id: str) -> list[Session]:
        return self._table.select("WHERE forked_from = ? ORDER BY created, name", session_id)

    def add(self, session: Session) -> None:
        self._table.insert(session)

    def update(self, session: Session, **changes: Any) -> None:
        self._table.update(session.id, changes)
        for name, value in changes.items():
            setattr(session, name, value)
