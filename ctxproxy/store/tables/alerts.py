"""The alerts that have been raised."""

from dataclasses import dataclass

from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table, cell, current_number, next_number


@dataclass(slots=True)
class Alert:
    key: str
    """Names the cause, so that each raises one alert."""
    time: float
    kind: str
    workspace: str
    message: str
    session: str | None = None
    node: str | None = None
    seq: int = 0


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._table = Table(database, "alerts", Alert)

    def add(self, alert: Alert) -> bool:
        """False if its cause has raised one before."""
        with self._database.transaction():
            if self.was_raised(alert.key):
                return False
            alert.seq = next_number(self._database, "alerts")
            return self._table.insert(alert)

    def was_raised(self, key: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM alerts WHERE key = ?", cell(key)))

    def of(self, workspace: str, after: int = 0) -> list[Alert]:
        """Oldest first."""
        return self._table.select("WHERE workspace = ? AND seq > ? ORDER BY seq", workspace, after)

    def newest_seq(self) -> int:
        return current_number(self._database, "alerts")
