"""The snapshots that forks and picks depend on, in whichever workspace. Retention leaves them."""

from dataclasses import dataclass, field

from ctxproxy.history.model import Session
from ctxproxy.store.database import Database
from ctxproxy.store.rows import Table
from ctxproxy.store.tables.rules import Rules
from ctxproxy.store.tables.spans import Spans

_BRANCH = (
    "WITH RECURSIVE branch(id) AS (SELECT ?1 UNION SELECT parent FROM nodes JOIN branch USING (id))"
    " SELECT id FROM nodes JOIN branch USING (id) WHERE workspace != (SELECT workspace FROM sessions WHERE id = ?2)"
)


@dataclass
class Held:
    workspaces: set[str] = field(default_factory=set)
    """The folders of forks. A rewind into inherited turns goes back through all that happened there."""
    steps: set[str] = field(default_factory=set)
    """Those that a fork or a pick brought from another folder."""
    spans: set[int] = field(default_factory=set)


def find_held(database: Database) -> Held:
    held, rules, spans = Held(), Rules(database), Spans(database)
    sessions = Table(database, "sessions", Session, command=list)
    for session in sessions.select(
        "WHERE fork = 'folder' OR id IN (SELECT session FROM operations WHERE kind = 'pick')"
    ):
        for operation in rules.operations(session.id):
            # Once its own workspace has lost the changes since, no rewind reaches into what a pick brought.
            if operation.kind in ("fork", "pick") and not operation.details.get("pruned"):
                held.steps.update(database.column(_BRANCH, operation.view_after.head, session.id))
                held.steps.update(operation.details.get("strays", ()))
            if (replaces := operation.details.get("replaces")) and (
                origin := sessions.first("WHERE id = ?", session.forked_from)
            ):
                # A pick of this fork takes back the work that it is an alternative to, and operations since.
                later = spans.after(origin.workspace, replaces["from"] or 0)
                last = max([replaces["to"], *(each.seq for each in later if each.operation)])
                held.spans.update(each.seq for each in later if each.seq <= last)
                held.steps.update(replaces["imported"])
        if session.fork == "folder":
            held.workspaces.add(session.workspace)
            held.spans.update(each.seq for each in spans.after(session.workspace, 0))
    held.spans.update(each.seq for each in spans.of_steps(list(held.steps)))
    return held
