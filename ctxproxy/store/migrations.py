"""The schema, as numbered migrations. A released one is never edited: add the next, and raise `VERSION`."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlite_utils import Database, Migrations

from ctxproxy.errors import CtxproxyError
from ctxproxy.store import database
from ctxproxy.store.contents import Contents
from ctxproxy.store.database import VERSION
from ctxproxy.store.rows import cell
from ctxproxy.store.tables.frames import billing_in
from ctxproxy.store.views import VIEWS

migrations = Migrations("ctxproxy")
_DAMAGE = (CtxproxyError, LookupError, TypeError, ValueError)


def migrate(path: Path) -> None:
    # Two processes that switch a new file to WAL at once collide, whatever the busy timeout.
    with FileLock(f"{path}.lock", mode=0o600), closing(Database(path)) as db:
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.enable_wal()
        migrations.apply(db)
        db.execute(f"PRAGMA user_version = {VERSION}")


class _Migrating(database.Database):
    """Lets the store's own readers work on the connection that is migrating it."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def run(self, sql: str, *parameters: Any) -> sqlite3.Cursor:
        return self._db.execute(sql, parameters)


def _create(db: Database, name: str, pk: str | tuple[str, ...], /, *indexes: str, **columns: Any) -> None:
    table = db.table(name).create(columns, pk=pk)
    for index in indexes:
        table.create_index(index.removeprefix("unique ").split(), unique=index.startswith("unique "))


# fmt: off
@migrations()
def m001_first_release(db: Database) -> None:
    _create(db, "contents", "id", "unique digest", id=int, digest=bytes, previous=int, links=str, data=bytes)
    _create(
        db, "nodes", "seq", "unique id", "chain", "sent_parent", "conversation", "session kind", "workspace", "origin",
        seq=int, id=str, kind=str, session=str, workspace=str, time=float, parent=str, turn=int, step=int, text=str,
        origin=str, graft=str, agent=str, client=str, conversation=str, turn_hint=str, chain=str, count=int,
        sent_parent=str, tail=str, said=str, outcome=str,
    )
    _create(
        db, "frames", "id", "response_id",
        id=str, dialect=str, model=str, method=str, url=str, headers=str, proxy=str, had_key=bool, setup=str,
        sealed=str,
        spliced=bool, relocated=bool,
        sent=int, sent_whole=int, upstream=int, upstream_whole=int, response=int, response_id=str, status=int,
        error=str, ended=float, input_tokens=int, cache_read_tokens=int, cache_write_tokens=int, output_tokens=int,
        context_tokens=int, has_thinking=bool, tool_calls=str,
        snapshot=str, no_snapshot=str, mark=int, git_head=str,
    )
    _create(
        db, "sessions", "id", "workspace updated", "updated",
        id=str, workspace=str, agent=str, dialect=str, created=float, updated=float, name=str, model=str, client=str,
        conversation=str, head=str, tip=str, forked_from=str, base=str, fork=str, ruled=bool, unsigned_through=int,
        command=str, cwd=str,
    )
    _create(
        db, "operations", "seq", "unique id", "session after",
        seq=int, id=str, kind=str, session=str, time=float, description=str, after=int, mark=int, moves=bool, tip=str,
        source=str, target=str, undoes=str, undone=bool, details=str,
    )
    _create(
        db, "substitutions", "id", "session",
        id=int, session=str, operation=str, owner=str, key=str, text=str,
    )
    _create(db, "counters", "name", name=str, value=int)
    _create(db, "workspaces", "path", path=str, tree=str, seen=float)
    _create(
        db, "spans", "seq", "workspace", "tag",
        seq=int, workspace=str, before=str, after=str, time=float, operation=str, session=str, tag=str,
    )
    _create(
        db, "span_owners", ("span", "frame"), "step",
        span=int, frame=str, step=str, session=str, doubt=str,
    )
    _create(
        db, "running", "frame", "workspace",
        frame=str, step=str, session=str, workspace=str, client=str, since=float,
    )
    _create(
        db, "outputs", ("step", "key"),
        step=str, key=str, kind=str, tool=str, target=str, subject=str, digest=str, estimate=int,
        tokens=int, measured=bool,
    )
    _create(
        db, "marks", ("workspace", "name"),
        workspace=str, name=str, time=float, snapshot=str, mark=int, git_head=str, session=str, node=str,
    )
    _create(
        db, "alerts", "seq", "unique key", "workspace",
        seq=int, key=str, time=float, kind=str, workspace=str, session=str, node=str, message=str,
    )
    _create(db, "summaries", ("first_step", "last_step"), first_step=str, last_step=str, known=int, files=str)
    _create(db, "key_holders", ("session", "host", "proxy"), session=str, host=str, proxy=str)
    _create(db, "jobs", "id", "proxy state", id=str, proxy=str, state=str, request=str, result=str)
    for name, sql in VIEWS.items():
        db.create_view(name, sql)
# fmt: on


@migrations()
def m002_evidence_of_authorship(db: Database) -> None:
    db.table("span_owners").add_column("evidence", str)
    db.table("running").add_column("stretches", str).add_column("proxy", str).add_column("is_job", bool)


@migrations()
def m003_billing(db: Database) -> None:
    """Reads from each stored response what its price depends on."""
    db.table("frames").add_column("billing", str)
    contents = Contents(_Migrating(db))
    for frame, dialect, response in db.execute("SELECT id, dialect, response FROM frames WHERE response").fetchall():
        # A damaged response must not keep the store shut. `doctor --store` reports it.
        with suppress(*_DAMAGE):
            if billing := billing_in(dialect, contents.get(response)):
                db.execute("UPDATE frames SET billing = ? WHERE id = ?", [cell(billing), frame])
