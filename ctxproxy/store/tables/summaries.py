"""The line counts of what finished turns and steps changed. They are slow to work out, and outlive the snapshots."""

from collections.abc import Sequence

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.store.database import IN_LIST, Database
from ctxproxy.store.rows import cell


class Summaries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def changes_known(self, step_ids: Sequence[str]) -> int:
        """A number that grows when a change is attributed to one of these steps, and shrinks only by retention."""
        sql = f"SELECT total(span) FROM span_owners WHERE step {IN_LIST} AND doubt IS NOT 'late'"
        return int(self._database.value(sql, cell(list(step_ids))))

    def find(self, step_ids: Sequence[str]) -> list[Json] | None:
        """For consecutive steps. None if there is no summary, or if they have changed more since."""
        known = self.changes_known(step_ids)
        sql = "SELECT files FROM summaries WHERE first_step = ? AND last_step = ? AND known >= ?"
        files = self._database.value(sql, step_ids[0], step_ids[-1], known)
        return list(jsonio.loads(files)) if files else None if known else []

    def save(self, step_ids: Sequence[str], known: int, files: list[Json]) -> None:
        sql = "INSERT OR REPLACE INTO summaries (first_step, last_step, known, files) VALUES (?, ?, ?, ?)"
        self._database.run(sql, step_ids[0], step_ids[-1], known, jsonio.dumps(files).decode())
