"""Replays each session's operations, to give each the view before and after it in place of flags."""

from typing import Any

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.store.database import Database
from ctxproxy.store.rows import cell

_OLD = [
    "seq",
    "id",
    "kind",
    "session",
    "time",
    "description",
    "after",
    "mark",
    "tip",
    "undoes",
    "source",
    "target",
    "details",
]
_SCHEMA = (
    "DROP TABLE operations",
    "CREATE TABLE operations (seq INTEGER PRIMARY KEY, id TEXT, kind TEXT, session TEXT, time REAL, description TEXT,"
    " after INTEGER, mark INTEGER, tip TEXT, undoes TEXT, end_mark INTEGER, back_to INTEGER, view_before TEXT,"
    " view_after TEXT, details TEXT)",
    "CREATE UNIQUE INDEX idx_operations_id ON operations (id)",
    "CREATE INDEX idx_operations_session_after ON operations (session, after)",
    "CREATE INDEX idx_operations_session_seq ON operations (session, seq)",
    "DROP TABLE substitutions",
    "CREATE TABLE substitutions (id INTEGER PRIMARY KEY, session TEXT, owner TEXT, key TEXT, text TEXT, saved INTEGER)",
    "CREATE INDEX idx_substitutions_session ON substitutions (session)",
)
_NOW_IN_VIEWS = ("saved", "of", "flags", "files", "end_mark", "unsigned_before")


def migrate(database: Database) -> None:
    logs: dict[str, list[Json]] = {}
    for row in database.query(f"SELECT {', '.join(_OLD)} FROM operations ORDER BY seq"):
        operation = dict(zip(_OLD, row, strict=True)) | {"details": jsonio.loads(row[-1])}
        logs.setdefault(operation["session"], []).append(operation)
    rows = database.query("SELECT id, session, operation, owner, key, text FROM substitutions ORDER BY id")
    for statement in _SCHEMA:
        database.run(statement)
    makers = _copy_substitutions(database, rows, logs)
    for session, log in logs.items():
        _copy_log(database, log, makers.get(session, {}))


def _copy_substitutions(
    database: Database, rows: list[Any], logs: dict[str, list[Json]]
) -> dict[str, dict[int, str | None]]:
    """By session and stub, the operation that added it. None for a stub that the session began with."""
    saved = {
        (step, key): tokens
        for log in logs.values()
        for operation in log
        for step, key, tokens in operation["details"].get("saved", ())
    }
    evictions = {(session, *block) for _, session, maker, *block in rows if maker not in (None, "inherited")}
    makers: dict[str, dict[int, str | None]] = {}
    for number, session, maker, owner, key, text in rows:
        if maker == "inherited" and (session, owner, key, text) in evictions:
            continue  # A pick copied the session's own stub back to it.
        tokens = saved.get((owner, key), 0) if maker else None
        database.run("INSERT INTO substitutions VALUES (?, ?, ?, ?, ?, ?)", number, session, owner, key, text, tokens)
        if maker:
            picks = (each for each in logs.get(session, ()) if each["kind"] == "pick")
            bringing = (each["id"] for each in picks if (each["details"]["fork"], owner, key, text) in evictions)
            makers.setdefault(session, {})[number] = next(bringing, None) if maker == "inherited" else maker
    return makers


def _copy_log(database: Database, log: list[Json], makers: dict[int, str | None]) -> None:
    done: set[str | None] = {None}
    undone: set[str] = set()
    # By operation, the value before it. Only operations that changed the value noted it.
    unsigned = [database.value("SELECT unsigned_through FROM sessions WHERE id = ?", log[0]["session"]) or 0]
    for operation in reversed(log):
        unsigned.insert(0, operation["details"].get("unsigned_before", unsigned[0]))

    def view(head: str | None, unsigned_through: int) -> Json:
        stubs = [number for number, maker in makers.items() if maker in done and maker not in undone]
        return {
            "head": head,
            "stubs": stubs,
            "reverted": [],
            "undone": sorted(undone),
            "unsigned_through": unsigned_through,
        }

    for at, operation in enumerate(log):
        kind, details = operation["kind"], operation["details"]
        before = view(operation["target" if kind == "fork" else "source"], unsigned[at])
        done.add(operation["id"])
        if kind == "undo":
            undone.update(details["flags"])
        elif kind == "redo":
            undone.difference_update(details["flags"])
            undone.add(operation["undoes"])
        values = [
            *(operation[column] for column in _OLD[:10]),
            details.get("end_mark", operation["mark"]),
            _back_to(database, operation, log) if details.get("files") else None,
            before,
            view(operation["target"], unsigned[at + 1]),
            {name: value for name, value in details.items() if name not in _NOW_IN_VIEWS},
        ]
        database.run(f"INSERT INTO operations VALUES ({', '.join('?' * len(values))})", *map(cell, values))


def _back_to(database: Database, operation: Json, log: list[Json]) -> int:
    """It was not stored. For a rewind, the last step that stayed is close enough."""
    if operation["undoes"]:
        return int(next(each["mark"] for each in log if each["id"] == operation["undoes"]))
    sql = (
        "WITH RECURSIVE branch(id) AS (VALUES (?) UNION SELECT parent FROM nodes JOIN branch USING (id))"
        " SELECT max(mark) FROM frames JOIN branch USING (id)"
    )
    return int(database.value(sql, operation["target"]) or 0)
