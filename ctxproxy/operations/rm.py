"""Deleting a session, with what only it used."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node, Session
from ctxproxy.history.moves import without_notes
from ctxproxy.jsonio import Json
from ctxproxy.lookup.forks import start_of
from ctxproxy.lookup.sessions import is_working, label
from ctxproxy.operations.fork_files import fork_folders
from ctxproxy.operations.fork_files.unsaved import unsaved_work
from ctxproxy.state import rule_stamp
from ctxproxy.state.app import App
from ctxproxy.text import wording


@dataclass
class Removal:
    session: Session
    frames: int
    folder: str | None
    """A fork's folder, which goes too."""
    remarks: list[str] = field(default_factory=list)

    def to_json(self, applied: bool) -> Json:
        return {
            "session": self.session.id,
            "applied": applied,
            "frames": self.frames,
            "dir": self.folder,
            "remarks": self.remarks,
        }


def plan_removal(app: App, session: Session, *, force: bool = False) -> Removal:
    has_folder = session.fork == "folder" and Path(session.workspace).is_dir()
    tenant = _tenant(app, session)
    frames = len(app.store.frames.many([node.id for node in app.store.nodes.of_session(session.id)]))
    removal = Removal(session, frames, session.workspace if has_folder and not tenant else None)
    for each in app.store.sessions.recent(session.workspace) if removal.folder else [session]:
        if is_working(app, each) and not force:
            raise CtxproxyError(f"Session {label(each)} is still working. Stop its agent first, or add --force.")
    if removal.folder and not force and (unsaved := unsaved_work(app, session, start_of(app, session))):
        pick = f"Bring it back with `ctxproxy pick {label(session)}`, copy it" if session.forked_from else "Copy it"
        raise CtxproxyError(
            f"{session.workspace} holds work that is saved nowhere else: {wording.listed(unsaved)}. {pick} out, commit"
            " it to a branch, or delete it anyway with --force."
        )
    if tenant:
        removal.remarks.append(f"Its folder stays, and passes to its fork {label(tenant)}, which works there too.")
    if session.ruled and not session.fork:
        removal.remarks.append(
            "Its rewinds end with it: if the agent resumes this conversation, the dropped turns are back."
        )
    if forks := [label(each) for each in app.store.sessions.forks_of(session.id) if each.fork and each != tenant]:
        removal.remarks.append(
            f"Its forks keep their history and files, but can no longer be picked: {wording.listed(forks)}."
        )
    return removal


def remove(app: App, removal: Removal) -> None:
    session = removal.session
    if tenant := _tenant(app, session):
        _hand_over(app, session, tenant)
    elif session.fork == "folder":
        for folder in filter(None, (removal.folder, start_of(app, session).details.get("side"))):
            fork_folders.remove(Path(folder))
    delete_session(app, session)
    free_space(app)


def delete_session(app: App, session: Session) -> None:
    store = app.store
    with store.transaction():
        for fork in store.sessions.forks_of(session.id):
            if fork.fork:
                start = start_of(app, fork)
                store.rules.update(
                    start.id, details={"source": session.workspace} | start.details | {"origin": session.id}
                )
        store.pruning.delete_session(session.id, session.workspace, _heirs(app, session))
        rule_stamp.renew(app.settings.home)
        if not any(other.ruled for other in store.sessions.recent(session.workspace)):
            store.markers.clear(session.workspace)
    store.nodes.forget()
    # The index holds the session's text too, and the next search builds it again.
    for file in app.settings.home.glob("search.db*"):
        file.unlink(missing_ok=True)
    outputs = app.settings.home / "outputs" / session.id
    if not store.rules.mention(str(outputs)):
        shutil.rmtree(outputs, ignore_errors=True)


def free_space(app: App) -> None:
    app.store.pruning.sweep()
    app.files.collect(app.store.pruning.trees)


def _tenant(app: App, session: Session) -> Session | None:
    """A fork that was made with `--here` in this fork's folder."""
    sharing = app.store.sessions.recent(session.workspace) if session.fork == "folder" else []
    return next((each for each in sharing if each.fork == "here"), None)


def _hand_over(app: App, session: Session, tenant: Session) -> None:
    """The tenant takes the fork's place: it owns the folder, and is picked into the fork's original."""
    start, own = start_of(app, session), start_of(app, tenant)
    with app.store.transaction():
        app.store.rules.update(own.id, details=start.details, mark=start.mark)
        app.store.sessions.update(tenant, fork="folder", forked_from=session.forked_from)


def _heirs(app: App, session: Session) -> dict[str, str]:
    """The session's nodes that the history of another is built on."""
    store = app.store
    own = {node.id: node for node in store.nodes.of_session(session.id)}
    heirs: dict[str, str] = {}
    for other in store.sessions.recent(None):
        operations = store.rules.operations(other.id) if other.id != session.id else []
        if other.id == session.id or not (operations or other.forked_from or other.base):
            continue
        ends = [other.base, *(end for each in operations for end in (each.source, each.target))]
        waiting = [*(link for node in store.nodes.of_session(other.id) for link in _links(node)), *ends]
        steps = {without_notes(store.nodes, end) for end in ends if end and store.nodes.has(end)}
        waiting += [witness_of(store.nodes, store.nodes.get(step)).id for step in steps if step]
        while waiting:
            if (node := own.get(waiting.pop() or "")) and node.id not in heirs:
                heirs[node.id] = other.id
                waiting += [*_links(node), *(each.id for each in store.nodes.subagents_of(node.id))]
    return heirs


def _links(node: Node) -> list[str | None]:
    return [
        node.parent,
        node.sent_parent,
        node.origin,
        node.graft.witness if node.graft else None,
        *(owner for _, owner in node.tail),
    ]
