"""Points that people have named."""

from dataclasses import dataclass

from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table


@dataclass(slots=True)
class Mark:
    workspace: str
    name: str
    time: float
    snapshot: str | None
    mark: int
    git_head: str | None
    session: str | None
    node: str | None


class Marks:
    def __init__(self, database: Database) -> None:
        self._table = Table(database, "marks", Mark)

    def set(self, mark: Mark) -> None:
        self._table.insert(mark, "REPLACE")

    def find(self, workspace: str, name: str) -> Mark | None:
        return self._table.first("WHERE workspace = ? AND name = ?", workspace, name)

    def of(self, workspace: str) -> list[Mark]:
        return self._table.select("WHERE workspace = ? ORDER BY time", workspace)
