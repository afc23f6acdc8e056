"""Fork: new sessions with the history and the files of one point, each in a folder of its own."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import TypedDict

from ctxproxy.agents import GENERIC, profile_named
from ctxproxy.authorship.observing import observe
from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.sessions import new_session_id
from ctxproxy.jsonio import Json
from ctxproxy.lookup.forks import start_of
from ctxproxy.lookup.points import Point, point_of
from ctxproxy.lookup.sessions import is_imported, is_name, label
from ctxproxy.operations.fork_files import fork_folders
from ctxproxy.operations.fork_files.environment import environment
from ctxproxy.operations.fork_files.filling import Original, fill
from ctxproxy.operations.fork_files.moves import Moves
from ctxproxy.operations.fork_files.unsaved import take_inventory
from ctxproxy.operations.planning import moving
from ctxproxy.operations.planning.plan_text import file_lines
from ctxproxy.operations.request import Line, Plan, Request, require
from ctxproxy.state.app import App
from ctxproxy.store import Operation
from ctxproxy.text import wording
from ctxproxy.workspace import Change, FileSummary, NotSnapshotted, checkout, display, summarize

MOST_FORKS = 50
_NOW = "now"
_LONGEST_STEM = 250
"""A folder's name holds 255 bytes, and a piece of the session's id follows."""


class ForkJson(TypedDict):
    session: str
    name: str | None
    dir: str
    command: str
    worktree: bool
    remarks: list[str]


class ForkPlanJson(TypedDict):
    applied: bool
    kind: str
    session: str
    description: str
    names: list[str]
    files: list[Json]


@dataclass
class NewFork:
    session: Session
    is_worktree: bool = False
    remarks: list[str] = field(default_factory=list)

    @property
    def command(self) -> str:
        session = self.session
        agent = shlex.quote(program_of(session) or "YOUR_AGENT")
        if session.fork == "here":
            return f"ctxproxy run --session {session.id} -- {agent}"
        return f"cd {shlex.quote(session.workspace)} && ctxproxy run -- {agent}"

    def to_json(self) -> ForkJson:
        session = self.session
        return ForkJson(
            session=session.id,
            name=session.name,
            dir=session.workspace,
            command=self.command,
            worktree=self.is_worktree,
            remarks=self.remarks,
        )


@dataclass
class ForkPlan(Plan):
    request: "Fork"
    point: Point
    names: list[str]
    differences: Callable[[], list[FileSummary]]
    """How a fork's files differ from the folder's. Worked out only for a plan that is shown."""
    setup: str
    forks: list[NewFork] = field(default_factory=list)

    def outcome(self, command: str = "ctxproxy") -> list[str]:
        lines = []
        for made in self.forks:
            kind = " (a git worktree)" if made.is_worktree else ""
            lines += [f"{made.session.name}{kind}", f"  {made.command}", *made.remarks]
        return [*lines, "", "Start each in a terminal of its own. This conversation goes on as it was."]

    def to_json(self) -> list[ForkJson] | ForkPlanJson:
        if not self.applied:
            return ForkPlanJson(
                applied=False,
                kind="fork",
                session=self.session.id,
                description=self._description,
                names=self.names,
                files=[] if self.request.here else [asdict(each) for each in self.differences()],
            )
        return [each.to_json() for each in self.forks]

    @property
    def _description(self) -> str:
        return f"Make {wording.counted(len(self.names), 'fork')} of the session as it is {self.point.label}"

    def _essence(self) -> object:
        # Whatever the folder holds by then is what a fork of the present was meant to get.
        return self.request, self.point.head, self.point.label != _NOW and self.point.snapshot

    def _lines(self, most_files: int | None) -> list[Line]:
        lines: list[Line] = [("title", self._description)]
        if self.request.here:
            return [*lines, ("plain", "Only the conversation is reused. No folder is made and no file is touched.")]
        files = self.differences()
        lines += [
            ("plain", "Each gets a folder of its own, a worktree if this is a git repository."),
            ("heading", "How its files differ from yours, which stay" if files else "Its files are the same as yours"),
            *file_lines(files[:most_files]),
        ]
        if self.setup:
            lines.append(("warning", f"fork_setup: `{self.setup}` runs in each new folder."))
        return lines

    def _apply(self, app: App) -> None:
        self.forks = [_make(app, self.session, self.request, self.point, name) for name in self.names]


@dataclass(frozen=True)
class Fork(Request[ForkPlan]):
    ref: str | None = None
    count: int = 1
    name: str | None = None
    folder: Path | None = None
    here: bool = False

    def __post_init__(self) -> None:
        require(1 <= self.count <= MOST_FORKS, f"-n must be from 1 to {MOST_FORKS}.")
        require(not (self.here and self.folder), "--here makes no folder, so it does not go with --dir.")

    def plan(self, app: App, session: Session) -> ForkPlan:
        point = _fork_point(app, session, self)

        def differences() -> list[FileSummary]:
            now = app.store.spans.last_seen(session.workspace)
            return summarize(app.files, app.files.diff(now, point.snapshot)) if now and point.snapshot else []

        names = _names(app, session, self)
        for name in names:
            if folder := _named_folder(self, name):
                fork_folders.require_usable(Path(session.workspace), folder)
        return ForkPlan(session, self, point, names, differences, app.settings.fork_setup)


def program_of(session: Session) -> str | None:
    """None for a script, whose arguments are not recorded."""
    if profile_named(session.agent) is GENERIC:
        return None
    return session.command[0] if session.command and Path(session.command[0]).name == session.agent else session.agent


def _fork_point(app: App, session: Session, request: Fork) -> Point:
    moving.require_spliceable(app.store, session)
    # An imported session's own files are those of its last step, not the ones in this folder.
    ref = request.ref or ("last+" if is_imported(session) and session.head else None)
    point = point_of(app.store, session, ref) if ref else Point(_NOW, session.head)
    if request.here:
        return point
    way_out = "`fork --here` reuses the conversation without them."
    if ref is None:
        try:
            seen = observe(app, session.workspace, full=True)
        except NotSnapshotted as reason:
            raise CtxproxyError(f"{reason} {way_out}") from None
        point.snapshot, point.mark, point.git_head = seen.tree, seen.mark, seen.git_head
    if point.snapshot is None or not app.files.has(point.snapshot):
        raise CtxproxyError(
            f"The files {point.label} are not known: {point.no_files or 'the snapshot is gone'}. {way_out}"
        )
    return point


def _make(app: App, session: Session, request: Fork, point: Point, name: str) -> NewFork:
    now = time.time()
    child = Session(new_session_id(), session.workspace, session.agent, session.dialect, now, now, name, session.model)
    child.forked_from, child.command, child.ruled = session.id, session.command, True
    child.unsigned_through = session.unsigned_through
    fork = NewFork(child)
    if request.here:
        # It must not take the place of the session that commands here act on.
        child.fork, child.cwd, child.updated = "here", session.cwd, session.updated - 0.001
        _register(app, session, child, point, {"origin": session.id})
    else:
        _give_folder(app, session, fork, point, request)
    return fork


def _named_folder(request: Fork, name: str) -> Path | None:
    return request.folder / name if request.folder and request.count > 1 else request.folder


def _give_folder(app: App, session: Session, fork: NewFork, point: Point, request: Fork) -> None:
    assert point.snapshot
    child, source = fork.session, Path(session.workspace)
    stem = str(child.name).encode()[:_LONGEST_STEM].decode(errors="ignore")
    folder = _named_folder(request, str(child.name))
    folder = folder or private_folder(app.settings.home / "forks") / f"{stem}-{child.id[:4]}"
    child.fork, child.workspace, child.cwd = "folder", str(folder), str(folder)
    fork.is_worktree = fork_folders.create(source, folder, point.git_head)
    side = app.settings.home / "fork-data" / child.id
    try:
        details: Json = {"origin": session.id, "source": session.workspace, "side": str(side)}
        if point.is_from_export or is_imported(session):
            _check_out_import(app, fork, point.snapshot)
        else:
            filled = fill(app, _original(app, session, point), folder, side)
            details |= {"moves": filled.moves.places, "earlier": filled.earlier}
            fork.remarks += filled.remarks + _set_up(app.settings.fork_setup, folder, details)
        seen = observe(app, child.workspace, full=True)
        take_inventory(app, folder, seen.tree, side)
        details |= {"tree": seen.tree, "git_head": seen.git_head, "replaces": _replaced(app, point)}
        _register(app, session, child, point, details)
    except BaseException:
        fork_folders.remove(folder)
        fork_folders.remove(side)
        raise


def _check_out_import(app: App, fork: NewFork, tree: str) -> None:
    """Someone else's code gets none of this machine's secrets, and nothing is run in it."""
    checkout(app.files, tree, Path(fork.session.workspace))
    if missing := [
        display(path) for path, entry in app.files.walk(tree) if entry.reason in ("too-large", "unreadable")
    ]:
        fork.remarks.append(f"Not in any snapshot, so not in the fork: {wording.listed(missing)}.")
    fork.remarks.append(
        "These files came from an export, so no ignored file was copied, and `fork_copy` and `fork_setup` were not"
        " applied."
    )


def _original(app: App, session: Session, point: Point) -> Original:
    assert point.snapshot
    now, commit = point.snapshot if point.label == _NOW else None, point.git_head
    if now is None and Path(session.workspace).is_dir():
        with suppress(NotSnapshotted):
            seen = observe(app, session.workspace, full=True)
            now, commit = seen.tree, seen.git_head
    inherited = _start_in(app, session.workspace)
    earlier = {node.workspace: session.workspace for node in app.store.nodes.path(session.head)}
    earlier |= _all_moves(inherited).places
    is_present = (now, commit) == (point.snapshot, point.git_head)
    environ = environment_in(app, session.workspace)
    return Original(Path(session.workspace), point.snapshot, now, is_present, environ, earlier)


def environment_in(app: App, workspace: str) -> dict[str, str]:
    """This process's variables. In a fork's folder, those that lead to the original lead to the fork."""
    return environment(_all_moves(_start_in(app, workspace)), workspace, os.environ)


def for_the_original(app: App, fork: Session, changes: Sequence[Change]) -> list[Change]:
    """A fork's changes, with the original's paths wherever their content names the fork's."""
    return Moves(start_of(app.store, fork).details.get("moves", {})).backwards().changes(app.files, changes)


def _start_in(app: App, workspace: str) -> Json:
    """The details of the fork that this folder was made for. Empty for any other folder."""
    owner = next((each for each in app.store.sessions.recent(workspace) if each.fork == "folder"), None)
    return start_of(app.store, owner).details if owner else {}


def _all_moves(details: Json) -> Moves:
    return Moves(details.get("earlier", {}) | details.get("moves", {}))


def _replaced(app: App, point: Point) -> Json:
    """The original's work past the point, to which the fork is an alternative."""
    return {"head": point.head, "from": point.mark, "to": app.store.spans.newest_seq(), "imported": point.imported}


def _register(app: App, original: Session, child: Session, point: Point, details: Json) -> None:
    store = app.store
    with store.transaction():
        store.markers.set(child.workspace)
        child.base = point.head
        if child.workspace != original.workspace:
            text = (
                f"[This conversation goes on in a copy of the project, at {child.workspace}. Work only there."
                " Paths above that lie in another copy mean the same files in this one.]"
            )
            child.base = store.nodes.add_note(child, point.head, text).id
        child.head = child.base
        store.sessions.add(child)
        store.rules.inherit(child.id, original.id)
        view = store.rules.view(child)
        operation = Operation("fork", child.id, child.created, f"fork of {label(original)} ({point.label})", view, view)
        operation.after, operation.details = store.nodes.newest_seq(), details
        operation.mark = operation.end_mark = store.spans.newest_seq()
        store.rules.add(operation)


def _set_up(command: str, folder: Path, details: Json) -> list[str]:
    if not command:
        return []
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=environment(_all_moves(details), str(folder), os.environ),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode == 0:
        return []
    said = wording.one_line((done.stderr or done.stdout).strip().rpartition("\n")[2], 200)
    return [f"The set-up command failed with status {done.returncode}, so run it there yourself. {said}".rstrip()]


def _names(app: App, session: Session, request: Fork) -> list[str]:
    taken = {each.name for each in app.store.sessions.recent(None)}
    if request.name is not None and not is_name(request.name):
        raise CtxproxyError(f"{request.name!r} cannot name a fork. Use letters, digits, dots and dashes.")
    if request.name and request.count == 1:
        if any(each.name == request.name for each in (session, *app.store.sessions.forks_of(session.id))):
            raise CtxproxyError(
                f"The name {request.name} is taken. Choose another, or `ctxproxy rm {request.name}` first."
            )
        return [request.name]
    numbered = (f"{request.name or 'fork'}-{number}" for number in count(1))
    return list(islice((name for name in numbered if name not in taken), request.count))
