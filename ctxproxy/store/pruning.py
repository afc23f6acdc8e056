"""Deleting from the store, without leaving anything that still refers to what went."""

import os
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256

from ctxproxy.store.contents import Contents
from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table, cell, current_number, next_number
from ctxproxy.store.tables.frames import BODY_COLUMNS
from ctxproxy.store.tables.held import Held, find_held
from ctxproxy.store.tables.marks import Mark
from ctxproxy.store.tables.spans import Span

_PRUNED = "retention has deleted it"
_ALL = 2**62
_BY_SESSION = ("span_owners", "running", "operations", "substitutions", "alerts", "key_holders", "marks", "copies")


class Pruning:
    def __init__(self, database: Database, contents: Contents) -> None:
        self._database, self._contents = database, contents

    def spans(self) -> list[Span]:
        """The spans that no fork or pick needs, oldest first."""
        held = find_held(self._database).spans
        return [span for span in Table(self._database, "spans", Span).select("ORDER BY seq") if span.seq not in held]

    def held_trees(self) -> list[str]:
        """The snapshots that forks and picks need, ordered so that neighbours differ little."""
        held = find_held(self._database)
        spans = [
            span
            for span in Table(self._database, "spans", Span).select("ORDER BY workspace, seq")
            if span.seq in held.spans
        ]
        trees = [tree for span in spans for tree in (span.before, span.after)]
        frames = self._database.run("SELECT id, snapshot FROM frames WHERE snapshot IS NOT NULL ORDER BY mark")
        return list(dict.fromkeys([*trees, *(tree for step, tree in frames if step in held.steps)]))

    def horizon(self, workspace: str) -> int:
        """The newest span that the workspace has lost. No rewind there goes past it, though forks hold older ones."""
        return current_number(self._database, _horizon_name(workspace))

    def trees(self) -> set[str]:
        """Every snapshot that something refers to."""
        sql = (
            "SELECT before FROM spans UNION SELECT after FROM spans UNION SELECT tree FROM workspaces"
            " UNION SELECT git_before FROM spans UNION SELECT git_after FROM spans UNION SELECT git FROM workspaces"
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
            held = find_held(self._database)
            return sum(self._drop_before(workspace, horizon, held) for workspace, horizon in horizons.items())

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
            return self._drop_workspaces(idle, find_held(self._database))

    def drop_all(self) -> None:
        """For when the snapshots themselves are lost."""
        with self._database.transaction():
            self._drop_workspaces(self._database.column("SELECT path FROM workspaces"), Held())

    def delete_session(self, session_id: str, workspace: str, heirs: Mapping[str, str]) -> None:
        """`heirs` names, for each node that other sessions need, the session that takes it over."""
        run = self._database.run
        next_number(self._database, "deletions")
        for node, heir in heirs.items():
            run("UPDATE nodes SET session = ?, chain = NULL, conversation = NULL WHERE id = ?", heir, node)
            run("UPDATE span_owners SET session = ? WHERE step = ?", heir, node)
        nodes = self._database.column("SELECT id FROM nodes WHERE session = ?", session_id)
        self._delete("agent_marks", "step", nodes)
        for table, column in (("frames", "id"), ("outputs", "step"), ("summaries", "first_step"), ("nodes", "id")):
            self._delete(table, column, nodes)
        own = "SELECT span FROM span_owners GROUP BY span HAVING min(session) = ?1 AND max(session) = ?1"
        run(f"DELETE FROM spans WHERE session = ?1 OR seq IN ({own})", session_id)
        for table in _BY_SESSION:
            run(f"DELETE FROM {table} WHERE session = ?", session_id)
        run("DELETE FROM sessions WHERE id = ?", session_id)
        run("UPDATE sessions SET forked_from = NULL WHERE forked_from = ?", session_id)
        self._drop_unneeded(workspace)

    def sweep(self) -> None:
        """Deletes the content that no frame or node uses, and gives the space back."""
        with self._database.transaction():
            roots = self._database.query(f"SELECT {', '.join(BODY_COLUMNS)} FROM frames")
            roots += self._database.query("SELECT text_content FROM nodes WHERE text_content")
            self._contents.sweep(row for rows in roots for row in rows if row)
        self._database.shrink()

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
        held = find_held(self._database)
        if oldest is None:
            self._drop_workspaces([workspace], held)
        else:
            self._drop_before(workspace, oldest, held)

    def _drop_workspaces(self, workspaces: Sequence[str], held: Held) -> int:
        going = [each for each in map(os.fsdecode, workspaces) if each not in held.workspaces]
        dropped = sum(self._drop_before(workspace, _ALL, held) for workspace in going)
        self._delete("workspaces", "path", map(cell, going))
        return dropped

    def _drop_before(self, workspace: str, horizon: int, held: Held) -> int:
        if workspace in held.workspaces:
            return 0
        run, column, place = self._database.run, self._database.column, cell(workspace)
        spans = set(column("SELECT seq FROM spans WHERE workspace = ? AND seq <= ?", place, horizon)) - held.spans
        self._delete("span_owners", "span", spans)
        self._delete("spans", "seq", spans)
        if spans:
            newest = max(*spans, self.horizon(workspace))
            run("INSERT OR REPLACE INTO counters (name, value) VALUES (?, ?)", _horizon_name(workspace), newest)
        run("UPDATE marks SET snapshot = NULL WHERE workspace = ?1 AND mark < ?2", place, horizon)
        run(
            "UPDATE operations SET details = json_set(details, '$.pruned', 1)"
            " WHERE mark < ?2 AND session IN (SELECT id FROM sessions WHERE workspace = ?1)",
            place,
            horizon,
        )
        old = "SELECT id FROM frames JOIN nodes USING (id) WHERE workspace = ? AND snapshot IS NOT NULL AND mark < ?"
        frames = set(column(old, place, horizon)) - held.steps
        self._database.connection.executemany(
            "UPDATE frames SET snapshot = NULL, no_snapshot = ? WHERE id = ?", [(_PRUNED, each) for each in frames]
        )
        return len(frames)

    def _delete(self, table: str, column: str, values: Iterable[object]) -> None:
        self._database.connection.executemany(f"DELETE FROM {table} WHERE {column} = ?", [(each,) for each in values])


def _horizon_name(workspace: str) -> str:
    """A hash, because the counter stays after `rm` and must not give the folder's path away."""
    return f"horizon {sha256(os.fsencode(workspace)).hexdigest()[:24]}"
