"""Undo and redo: taking back an operation is one more operation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.points import Point
from ctxproxy.operations.planning import moving
from ctxproxy.operations.planning.file_wish import NO_WISH, FileRequest, FileWish
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.planning.signatures import restore_signatures
from ctxproxy.operations.request import session_to_change
from ctxproxy.state.app import App
from ctxproxy.store import Operation
from ctxproxy.workspace import NotSnapshotted

_UNDOABLE = ("rewind", "pick", "evict")
_REWIND_LAST = "To take back the agent's last turn, use `ctxproxy rewind last`."


@dataclass(frozen=True)
class _OfOperation(FileRequest):
    op: str | None = None
    """An operation's id. By default, the latest that applies."""

    def locate(self, app: App, workspace: str, name: str | None) -> tuple[Self, Session]:
        return self, session_to_change(app, workspace, name or session_of_operation(app, self.op))


@dataclass(frozen=True)
class Undo(_OfOperation):
    def plan(self, app: App, session: Session) -> ViewPlan:
        return plan_undo(app, session, self.op, self.wish(session))


@dataclass(frozen=True)
class Redo(_OfOperation):
    def plan(self, app: App, session: Session) -> ViewPlan:
        return plan_redo(app, session, self.op, self.wish(session))


def session_of_operation(app: App, name: str | None) -> str | None:
    operation = app.store.rules.find(name) if name else None
    return operation.session if operation else None


def plan_undo(app: App, session: Session, name: str | None = None, files: FileWish = NO_WISH) -> ViewPlan:
    operations = app.store.rules.operations(session.id)
    if name:
        operation = _named(operations, name)
        if operation.kind == "undo":
            return plan_redo(app, session, name, files)
        if operation.kind == "redo":
            operation = _named(operations, operation.details["of"])
        if operation.kind == "fork":
            raise CtxproxyError(f"To take back a fork, remove it: `ctxproxy rm {session.id}`.")
        if operation.undone:
            raise CtxproxyError(f"{operation.id} is already undone. `ctxproxy redo` applies it again.")
    else:
        latest = next((each for each in operations if each.kind in _UNDOABLE and not each.undone), None)
        if latest is None:
            raise CtxproxyError(f"This session has no operation to undo. {_REWIND_LAST}")
        operation = latest
        _require_no_newer_turn(app, operations, operation, "undo", _REWIND_LAST)
    # Later moves started from where this one ended, so they go with it.
    later = [
        each for each in operations if each.seq > operation.seq and each.kind in ("rewind", "pick") and not each.undone
    ]
    flags = {each.id: True for each in [operation, *(later if operation.kind != "evict" else [])]}
    return _taking_back(app, session, "undo", operation, operation, flags, files)


def plan_redo(app: App, session: Session, name: str | None = None, files: FileWish = NO_WISH) -> ViewPlan:
    operations = app.store.rules.operations(session.id)
    undos = [each for each in operations if each.kind == "undo" and not each.undone]
    if name:
        named = _named(operations, name)
        undos = [each for each in undos if named.id in (each.id, each.undoes)]
    else:
        newest = max((each.seq for each in operations if each.kind in _UNDOABLE), default=0)
        undos = [each for each in undos if each.seq > newest]
    if not undos:
        raise CtxproxyError(
            "There is nothing to redo: it applies again what `undo` took back. `ctxproxy ops` lists both."
        )
    undo = undos[0]
    original = _named(operations, undo.details["of"])
    if not name and original.kind != "evict":
        _require_no_newer_turn(app, operations, undo, "redo", "")
    flags = {undo.id: True, **dict.fromkeys(undo.details["flags"], False)}
    return _taking_back(app, session, "redo", undo, original, flags, files)


def _taking_back(
    app: App,
    session: Session,
    kind: str,
    operation: Operation,
    original: Operation,
    flags: dict[str, bool],
    files: FileWish,
) -> ViewPlan:
    is_edit = original.kind == "evict"
    description = f"{kind} {original.id} ({original.description})"
    plan = moving.plan_conversation(app, session, kind, description, session.head if is_edit else operation.source)
    plan.undoes, plan.details = operation.id, {"of": original.id, "flags": list(flags), "files": not is_edit}
    if is_edit:
        saved = sum(tokens for _, _, tokens in original.details["saved"])
        plan.tokens_freed = saved if kind == "redo" else -saved
    elif operation.details.get("pruned"):
        moving.without_files(plan, NotSnapshotted("the snapshots of that time have been deleted by retention"))
    else:
        try:
            moving.plan_files(app, plan, Point(f"before {operation.id}", operation.source, operation.mark), files)
        except NotSnapshotted as reason:
            moving.without_files(plan, reason)

    def also(new: Operation) -> None:
        for operation_id, undone in flags.items():
            app.store.rules.update(operation_id, undone=undone)
        if is_edit:
            restore_signatures(app, new, operation)

    plan.also = also
    return plan


def _named(operations: Sequence[Operation], name: str) -> Operation:
    found = [each for each in operations if each.id.startswith(name) or each.id == f"op-{name}"]
    if len(found) != 1:
        raise CtxproxyError(f"This session has no operation {name}. `ctxproxy ops` lists them.")
    return found[0]


def _require_no_newer_turn(
    app: App, operations: Sequence[Operation], operation: Operation, verb: str, hint: str
) -> None:
    redone = [each for each in operations if each.kind == "redo" and each.details["of"] == operation.id]
    since = max(each.after for each in (operation, *(redone if verb == "undo" else [])))
    steps = app.store.nodes.of_kind(operation.session, "main")
    if operation.kind != "evict" and any(step.starts_turn and step.seq > since for step in steps):
        raise CtxproxyError(
            f"A new turn has followed {operation.id} ({operation.description}), so name it: `ctxproxy {verb}"
            f" {operation.id}`. The newer turns then stay as a branch. {hint}".rstrip()
        )
