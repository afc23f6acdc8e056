"""The Python API. Each method does what the command of its name does, and returns what that prints with `--json`."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self

from ctxproxy.config import load_settings
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.points import named_nodes
from ctxproxy.lookup.sessions import choose_session, current_workspace, label, side_by_side
from ctxproxy.operations.fork import ForkWish, make_forks
from ctxproxy.operations.mark import session_for_mark
from ctxproxy.operations.pick import origin_of, plan_pick
from ctxproxy.operations.planning.file_wish import FileWish, path_in_workspace
from ctxproxy.operations.planning.plans import Planner, carry_out
from ctxproxy.operations.rewind import Rewind, plan_rewind
from ctxproxy.operations.undo import plan_redo, plan_undo, session_of_operation
from ctxproxy.reports import listings
from ctxproxy.reports.diffs import changes_named
from ctxproxy.state.app import App
from ctxproxy.store import Frame
from ctxproxy.workspace import unified_diff

Ref = str | int
Folder = str | os.PathLike[str]
Paths = Sequence[str | os.PathLike[str]]


class Workspace:
    """`session` is an id, its start or a name, and by default the latest here. A refusal raises `CtxproxyError`."""

    def __init__(self, folder: Folder, home: Folder | None) -> None:
        self._app = App(load_settings({**os.environ, **({"CTXPROXY_HOME": os.fspath(home)} if home else {})}))
        self.dir = current_workspace(self._app.store, Path(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._app.close()

    def sessions(self, *, all: bool = False) -> list[listings.SessionInfo]:
        """Newest first. With `all`, those of every workspace."""
        found = self._app.store.sessions.recent(None if all else self.dir)
        return [listings.session_json(self._app, each) for each in found]

    def log(self, *, session: str | None = None) -> list[listings.TurnInfo]:
        """The turns of the current branch, newest first."""
        return listings.log_json(self._app, self._to_read(session))

    def frames(self, *, session: str | None = None, all: bool = False) -> list[listings.FrameInfo]:
        """The steps of the current branch, oldest first. With `all`, every call in the workspace."""
        if all:
            return listings.workspace_frames_json(self._app, self._to_read(session).workspace if session else self.dir)
        return listings.branch_frames_json(self._app, self._to_read(session))

    def request(self, ref: Ref, *, session: str | None = None) -> Any:
        """The body that went upstream. None if ctxproxy answered the call itself."""
        return self._app.store.frames.body(self._frame(ref, session).upstream)

    def response(self, ref: Ref, *, session: str | None = None) -> Any:
        """The response as it would be unstreamed. None if there was none."""
        return self._app.store.frames.body(self._frame(ref, session).response)

    def diff(self, ref: Ref, other: Ref | None = None, *, session: str | None = None) -> str:
        """A unified diff of what a turn or step changed, or between two points."""
        chosen = self._to_read(session, str(ref))
        changes = changes_named(self._app, chosen, str(ref), None if other is None else str(other))
        return unified_diff(self._app.files, changes)

    def rewind(
        self,
        ref: Ref,
        *,
        only: Literal["files", "conversation"] | None = None,
        note: str | None = None,
        exact: bool = False,
        paths: Paths = (),
        keep: Paths = (),
        take: Paths = (),
        markers: bool = False,
        dry_run: bool = False,
        session: str | None = None,
    ) -> Json:
        """Acts without asking, and returns the plan. `paths` are relative to the workspace."""
        if only not in (None, "files", "conversation") or (only == "conversation" and exact):
            raise ValueError('only must be "files" or "conversation", and exact needs the files')
        if isinstance(paths, str | os.PathLike) or (paths and only != "files"):
            raise ValueError('paths must be a list, and goes with only="files"')
        chosen = self._to_change(session, str(ref))
        inside = [path_in_workspace(chosen, path, Path(chosen.workspace)) for path in paths]
        planner = partial(
            plan_rewind,
            self._app,
            wish=Rewind(str(ref), only, note, exact, inside, _files(chosen, keep, take, markers)),
        )
        return self._apply(chosen, planner, dry_run)

    def undo(
        self,
        op: str | None = None,
        *,
        keep: Paths = (),
        take: Paths = (),
        markers: bool = False,
        dry_run: bool = False,
        session: str | None = None,
    ) -> Json:
        chosen = self._to_change(session or session_of_operation(self._app, op))
        return self._apply(
            chosen, partial(plan_undo, self._app, name=op, files=_files(chosen, keep, take, markers)), dry_run
        )

    def redo(
        self,
        op: str | None = None,
        *,
        keep: Paths = (),
        take: Paths = (),
        markers: bool = False,
        dry_run: bool = False,
        session: str | None = None,
    ) -> Json:
        chosen = self._to_change(session or session_of_operation(self._app, op))
        return self._apply(
            chosen, partial(plan_redo, self._app, name=op, files=_files(chosen, keep, take, markers)), dry_run
        )

    def fork(
        self,
        ref: Ref | None = None,
        *,
        n: int = 1,
        name: str | None = None,
        dir: Folder | None = None,
        here: bool = False,
        session: str | None = None,
    ) -> list[Json]:
        if n < 1 or (here and dir):
            raise ValueError("n must be 1 or more, and here does not go with dir")
        wish = ForkWish(None if ref is None else str(ref), n, name, Path(dir).resolve() if dir else None, here)
        return [dict(fork.to_json()) for fork in make_forks(self._app, self._to_change(session, wish.ref), wish)]

    def pick(
        self, fork: str, *, keep: Paths = (), take: Paths = (), markers: bool = False, dry_run: bool = False
    ) -> Json:
        chosen = choose_session(self._app.store, self.dir, fork, None)
        origin = origin_of(self._app, chosen)
        planner = partial(plan_pick, self._app, fork_id=chosen.id, files=_files(origin, keep, take, markers))
        return self._apply(origin, planner, dry_run)

    def _apply(self, session: Session, planner: Planner, dry_run: bool) -> Json:
        return dict((planner(session) if dry_run else carry_out(self._app, session, planner)).to_json())

    def _frame(self, ref: Ref, session: str | None) -> Frame:
        node = self._app.store.nodes.find(str(ref).removesuffix("+"))
        node = node or named_nodes(self._app, self._to_read(session, str(ref)), str(ref))[0]
        return self._app.store.frames.get(node.id)

    def _to_read(self, session: str | None, ref: str | None = None) -> Session:
        marked = None if session else session_for_mark(self._app, self.dir, ref)
        return marked or choose_session(self._app.store, self.dir, session, ref)

    def _to_change(self, session: str | None, ref: str | None = None) -> Session:
        rivals = side_by_side(self._app.store, self._app.presence, self.dir, session, ref)
        if len(rivals) > 1:
            names = ", ".join(map(label, rivals))
            raise CtxproxyError(f"Several sessions have worked here side by side. Pass one as session=: {names}.")
        return self._to_read(session, ref)


def _files(session: Session, keep: Paths, take: Paths, markers: bool) -> FileWish:
    if any(isinstance(paths, str | os.PathLike) for paths in (keep, take)):
        raise ValueError("keep and take must be lists of paths")
    return FileWish.typed(session, Path(session.workspace), keep, take, markers)
