"""Operations, and the rules that they put in force."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from ctxproxy import jsonio
from ctxproxy.history.model import Move
from ctxproxy.jsonio import Json
from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table, cell, next_number


def new_operation_id() -> str:
    return f"op-{secrets.token_hex(3)}"


@dataclass(slots=True)
class Operation:
    kind: str
    session: str
    time: float
    description: str
    id: str = field(default_factory=new_operation_id)
    seq: int = 0
    after: int = 0
    """The `seq` of the newest node at the time."""
    mark: int = 0
    """The newest span of file changes before its own."""
    moves: bool = False
    """It moved the session's head from `source` to `target`, while the agent's history ended at `tip`."""
    tip: str | None = None
    source: str | None = None
    target: str | None = None
    undoes: str | None = None
    undone: bool = False
    details: Json = field(default_factory=dict)


class Rules:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._table = Table(database, "operations", Operation, details=dict)

    def operations(self, session_id: str) -> list[Operation]:
        """Newest first."""
        return self._table.select("WHERE session = ? ORDER BY seq DESC", session_id)

    def find(self, operation_id: str) -> Operation | None:
        return self._table.first("WHERE id = ?", operation_id)

    def add(self, operation: Operation) -> None:
        operation.seq = next_number(self._database, "operations")
        self._table.insert(operation)

    def update(self, operation_id: str, **changes: Any) -> None:
        self._table.update(operation_id, changes)

    def moves(self, session_id: str, after: int) -> list[Move]:
        sql = "SELECT tip, source, target FROM operations WHERE session = ? AND after >= ? AND moves ORDER BY seq"
        return [Move(*row) for row in self._database.run(sql, session_id, after)]

    def changed_since(self, session_id: str, after: int) -> bool:
        sql = "SELECT 1 FROM operations WHERE session = ? AND after >= ? AND kind != 'fork' LIMIT 1"
        return bool(self._database.value(sql, session_id, after))

    def substitutions(self, session_id: str) -> dict[tuple[str, str], str]:
        rows = self._database.run(
            "SELECT owner, key, text FROM substitutions LEFT JOIN operations ON operations.id = operation"
            " WHERE substitutions.session = ? AND undone IS NOT 1 ORDER BY substitutions.id",
            session_id,
        )
        return {(owner, key): jsonio.decode(text) if isinstance(text, bytes) else text for owner, key, text in rows}

    def evicted(self, session_id: str) -> set[tuple[str, str]]:
        """The owner and key of each block that is replaced by a stub."""
        rows = self._database.run(
            "SELECT owner, key FROM substitutions LEFT JOIN operations ON operations.id = operation"
            " WHERE substitutions.session = ? AND operation IS NOT NULL AND undone IS NOT 1",
            session_id,
        )
        return set(rows)

    def substitute(self, session_id: str, owner: str, key: str, text: str, operation: str | None = None) -> None:
        """One with no operation holds for good."""
        sql = "INSERT INTO substitutions (session, operation, owner, key, text) VALUES (?, ?, ?, ?, ?)"
        self._database.run(sql, session_id, operation, owner, key, cell(text))

    def mention(self, text: str) -> bool:
        """Whether any substitution holds this text."""
        return bool(self._database.value("SELECT 1 FROM substitutions WHERE instr(text, ?) LIMIT 1", cell(text)))

    def inherit(self, heir: str, session_id: str) -> None:
        """Gives a session the substitutions that are in force in another, so that their shared past reads the same."""
        evicted = self.evicted(session_id)
        for (owner, key), text in self.substitutions(session_id).items():
            self.substitute(heir, owner, key, text, "inherited" if (owner, key) in evicted else None)
