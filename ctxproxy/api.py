"""The Python API: the project, with a method for each command that changes something."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from ctxproxy.operations.evict import Evict
from ctxproxy.operations.fork import Fork
from ctxproxy.operations.mark import Mark
from ctxproxy.operations.pick import Pick
from ctxproxy.operations.replay import Replay
from ctxproxy.operations.request import Plan, Request
from ctxproxy.operations.revert import Revert
from ctxproxy.operations.rewind import Rewind
from ctxproxy.operations.rm import Remove
from ctxproxy.operations.trim import Trim
from ctxproxy.operations.undo import Redo, Undo
from ctxproxy.project import Project
from ctxproxy.project.base import Ref, SessionName

AnyPath = str | os.PathLike[str]
Paths = Sequence[AnyPath]


class Choices(TypedDict, total=False):
    """The options of every operation that may change files."""

    keep: Paths
    take: Paths
    markers: bool
    keep_git: bool | None


class Workspace(Project):
    """Each method acts without asking, and returns what its command prints with `--json`.

    Paths start at the workspace. A refusal raises `CtxproxyError`.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rewind(
        self,
        ref: Ref,
        *,
        only: Literal["files", "conversation"] | None = None,
        note: str | None = None,
        exact: bool = False,
        paths: Paths = (),
        dry_run: bool = False,
        session: SessionName = None,
        **choices: Unpack[Choices],
    ) -> Any:
        return self._run(Rewind(str(ref), only, note, exact, paths, **choices), session, dry_run)

    def undo(
        self, op: str | None = None, *, dry_run: bool = False, session: SessionName = None, **choices: Unpack[Choices]
    ) -> Any:
        return self._run(Undo(op, **choices), session, dry_run)

    def redo(
        self, op: str | None = None, *, dry_run: bool = False, session: SessionName = None, **choices: Unpack[Choices]
    ) -> Any:
        return self._run(Redo(op, **choices), session, dry_run)

    def revert(
        self,
        ref: Ref,
        *,
        forget: bool = False,
        dry_run: bool = False,
        session: SessionName = None,
        **choices: Unpack[Choices],
    ) -> Any:
        return self._run(Revert(str(ref), forget, **choices), session, dry_run)

    def evict(
        self,
        ref: Ref,
        *,
        call: int | None = None,
        prompt: bool = False,
        dry_run: bool = False,
        session: SessionName = None,
    ) -> Any:
        return self._run(Evict(str(ref), call, prompt), session, dry_run)

    def trim(self, keep: int = Trim.keep, *, dry_run: bool = False, session: SessionName = None) -> Any:
        return self._run(Trim(keep), session, dry_run)

    def mark(self, name: str, *, session: SessionName = None) -> Any:
        return self._run(Mark(name), session, dry_run=False)

    def replay(
        self,
        ref: Ref,
        *,
        prompt: str | None = None,
        model: str | None = None,
        n: int = 1,
        route: Sequence[str] = (),
        session: SessionName = None,
    ) -> Any:
        return self._run(Replay(str(ref), prompt, model, n, route), session, dry_run=False)

    def fork(
        self,
        ref: Ref | None = None,
        *,
        n: int = 1,
        name: str | None = None,
        dir: AnyPath | None = None,
        here: bool = False,
        agent: str | Sequence[str] = (),
        session: SessionName = None,
    ) -> Any:
        folder, agents = Path(dir).resolve() if dir else None, (agent,) if isinstance(agent, str) else tuple(agent)
        request = Fork(None if ref is None else str(ref), n, name, folder, here, agents)
        return self._run(request, session, dry_run=False)

    def pick(self, fork: str, *, dry_run: bool = False, **choices: Unpack[Choices]) -> Any:
        return self._run(Pick(fork, **choices), None, dry_run)

    def rm(self, *sessions: str, force: bool = False, dry_run: bool = False) -> Any:
        return self._run(Remove(sessions, force), None, dry_run)

    def _run(self, request: Request[Plan], session: SessionName, dry_run: bool) -> Any:
        return (self.plan(request, session) if dry_run else self.apply(request, session)).to_json()
