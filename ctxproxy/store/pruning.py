"""Deleting from the store, without leaving anything that still refers to what went."""

from collections.abc import Iterable, Mapping, Sequence

from ctxproxy.store.contents import Contents
from ctxproxy.store.database import Database
from ctxproxy.store.frames import BODY_COLUMNS
from ctxproxy.store.marks import Mark
from ctxproxy.store.rows import Table, cell
from ctxproxy.store.spans import Span

_PRUNED = "retention has deleted it"


class Pruning:
    def __init__(self, database: Database, contents: Contents) -> None:
        self._database, self._contents = database, contents

    def spans(self) -> list[Span]:
        return Table(self._database, "spans", Span).select("ORDER BY seq")

    def trees(self) -> set[str]:
        """Every snapshot that something refers to."""
        sql = (
            "SELECT before FROM spans UNION SELECT after FROM spans UNION SELECT tree FROM workspaces"
            " UNION SELECT snapshot FROM frames UNION SELECT snapshot FROM marks"
            " UNION SELECT json_extract(details, '$.tree') FROM operations"
        )
        return set(self._database.column(sql)) - {None}

    def points_since(self, cutoff: float) -> list[tuple[str, int]]:
        """The workspace and place of each recent mark, and of what `undo` needs after each recent restore."""
        marks = Table(self._database, "marks", Mark).select("WHERE snapshot IS NOT NULL AND time >= ?", cutoff)
        restores = Table(self._database, "spans", Span).select("WHERE operation IS NOT NULL AND time >= ?", cutoff)
        return [(each.workspace, each.mark) for each in marks] + [(each.workspace, each.seq - 1) for each in restores]

    def drop_through(self, spans: Sequence[Span]) -> int:
        """Deletes these spans and all before them. A point that needs one of them loses its files. Returns how many."""
        horizons = {span.workspace: span.seq for span in sorted(spans, key=lambda span: span.seq)}
        with self._database.transaction():
            return sum(self._drop_before(workspace, horizon) for workspace, horizon in horizons.items())

    def drop_idle_before(self, cutoff: float) -> int:
        """Deletes every snapshot of the workspaces in which nothing has happened since."""
        with self._database.transaction():
            idle = self._database.column(
                "SELECT path FROM workspaces WHERE ?1 > (SELECT max(time) FROM ("
                " SELECT updated AS time FROM sessions WHERE workspace = path"
                " UNION ALL SELECT time FROM marks WHERE workspace = path"
                " UNION ALL SELECT time FROM spans WHERE workspace = path UNION ALL SELECT seen))",
                cutoff,
            )
            dropped = sum(self._drop_before(workspace, 2**62) for workspace in idle)
            self._delete("workspaces", "path", idle)
        return dropped

    def delete_session(self, session_id: str, workspace: str, heirs: Mapping[str, str]) -> None:
        """`heirs` names, for each node that other sessions need, the session that takes it over."""
        run = self._database.run
        for node, heir in heirs.items():
            run("UPDATE nodes SET session = ?, chain = NULL, conversation = NULL WHERE id = ?", heir, node)
            run("UPDATE span_owners SET session = ? WHERE step = ?", heir, node)
        nodes = self._database.column("SELECT id FROM nodes WHERE session = ?", session_id)
        for table, column in (("frames", "id"), ("outputs", "step"), ("summaries", "first_step"), ("nodes", "id")):
            self._delete(table, column, nodes)
        own = "SELECT span FROM span_owners GROUP BY span HAVING min(session) = ?1 AND max(session) = ?1"
        run(f"DELETE FROM spans WHERE session = ?1 OR seq IN ({own})", session_id)
        for table in ("span_owners", "running", "operations", "substitutions", "alerts", "key_holders", "marks"):
            run(f"DELETE FROM {table} WHERE session = ?", session_id)
        run("DELETE FROM sessions WHERE id = ?", session_id)
        run("UPDATE sessions SET forked_from = NULL WHERE forked_from = ?", session_id)
        self._drop_unneeded(workspace)

    def sweep(self) -> None:
        """Deletes the content that no frame uses, and gives the space back."""
        with self._database.transaction():
            roots = self._database.run(f"SELECT {', '.join(BODY_COLUMNS)} FROM frames")
            self._contents.sweep(row for rows in roots for row in rows if row)
        self._database.connection.executescript("PRAGMA incremental_vacuum")
        self._database.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def _drop_unneeded(self, workspace: str) -> None:
        place = cell(workspace)
        if not self._database.value("SELECT 1 FROM sessions WHERE workspace = ?", place):
            strays = self._database.column("SELECT id FROM nodes WHERE workspace = ? AND session IS NULL", place)
            self._delete("frames", "id", strays)
            self._delete("nodes", "id", strays)
        oldest = self._database.value(
            "SELECT min(mark) FROM ("
            " SELECT mark FROM frames JOIN nodes USING (id) WHERE workspace = ?1 AND snapshot IS NOT NULL"
            " UNION ALL SELECT mark FROM marks WHERE workspace = ?1"
            " UNION ALL SELECT mark FROM operations JOIN sessions ON session = sessions.id WHERE workspace = ?1)",
            place,
        )
        self._drop_before(workspace, 2**62 if oldest is None else oldest)
        if oldest is None:
            self._delete("workspaces", "path", [place])

    def _drop_before(self, workspace: str, horizon: int) -> int:
        run, place = self._database.run, cell(workspace)
        old = "workspace = ?1 AND seq <= ?2"
        run(f"DELETE FROM span_owners WHERE span IN (SELECT seq FROM spans WHERE {old})", place, horizon)
        run(f"DELETE FROM spans WHERE {old}", place, horizon)
        run("UPDATE marks SET snapshot = NULL WHERE workspace = ?1 AND mark < ?2", place, horizon)
        run(
            "UPDATE operations SET details = json_set(details, '$.pruned', 1)"
            " WHERE mark < ?2 AND session IN (SELECT id FROM sessions WHERE workspace = ?1)",
            place,
            horizon,
        )
        return run(
            "UPDATE frames SET snapshot = NULL, no_snapshot = ?3"
            " WHERE snapshot IS NOT NULL AND mark < ?2 AND id IN (SELECT id FROM nodes WHERE workspace = ?1)",
            place,
            horizon,
            _PRUNED,
        ).rowcount

    def _delete(self, table: str, column: str, values: Iterable[object]) -> None:
        self._database.connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(each,) for each in values])
