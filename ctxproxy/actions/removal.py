"""Deleting a session, with what only it used."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path

from ctxproxy.actions import fork_folders, rule_stamp, wording
from ctxproxy.actions.app import App
from ctxproxy.actions.fork import start_of
from ctxproxy.actions.observing import observe
from ctxproxy.actions.sessions import is_working, label
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node, Session
from ctxproxy.history.moves import without_notes
from ctxproxy.jsonio import Json
from ctxproxy.workspace import Change, Entry, display, git_head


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
    if is_working(app, session) and not force:
        raise CtxproxyError(f"Session {label(session)} is still working. Stop its agent first, or add --force.")
    has_folder = session.fork == "folder" and Path(session.workspace).is_dir()
    frames = len(app.store.frames.many([node.id for node in app.store.nodes.of_session(session.id)]))
    removal = Removal(session, frames, session.workspace if has_folder else None)
    if has_folder and not force and (unsaved := _unsaved_work(app, session)):
        raise CtxproxyError(
            f"{session.workspace} holds work that is saved nowhere else: {wording.listed(unsaved)}. Bring it back with"
            f" `ctxproxy pick {label(session)}`, commit it to a branch, or delete it anyway with --force."
        )
    if session.ruled and not session.fork:
        removal.remarks.append(
            "Its rewinds end with it: if the agent resumes this conversation, the dropped turns are back."
        )
    return removal


def remove(app: App, removal: Removal) -> None:
    if removal.folder:
        fork_folders.remove(Path(removal.folder))
    delete_session(app, removal.session)
    free_space(app)


def delete_session(app: App, session: Session) -> None:
    store = app.store
    with store.transaction():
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


def _unsaved_work(app: App, session: Session) -> list[str]:
    """What is neither as the fork began, nor picked, nor in the original folder, nor committed to a branch."""
    start = start_of(app, session)
    folder, now = Path(session.workspace), observe(app, session.workspace, full=True).tree
    origin = app.store.sessions.find(session.forked_from)
    operations = app.store.rules.operations(origin.id) if origin else []
    saved = [each.details["tree"] for each in operations if each.details.get("fork") == session.id and not each.undone]
    if origin and Path(origin.workspace).is_dir():
        saved.append(observe(app, origin.workspace, full=True).tree)
    is_on_branch, uncommitted = fork_folders.commit_state(folder)

    def is_saved(change: Change) -> bool:
        if any(_same(app.files.entry(tree, change.path), change.after) for tree in saved):
            return True
        return is_on_branch and uncommitted is not None and change.path not in uncommitted

    changes = [each for each in app.files.diff(start.details["tree"], now) if _is_work(each)]
    unsaved = [display(each.path) for each in changes if not is_saved(each)]
    has_moved = git_head(folder) != start.details["git_head"]
    return unsaved + ([] if is_on_branch or not has_moved else ["commits that are on no branch"])


def _is_work(change: Change) -> bool:
    """Ignored files are taken for build products. One that is too large to capture is not."""
    entries = [entry for entry in (change.before, change.after) if entry]
    return any(entry.kind in ("file", "link") or entry.reason in ("too-large", "unreadable") for entry in entries)


def _same(first: Entry | None, second: Entry | None) -> bool:
    return first == second and (first is None or first.kind != "skipped")
