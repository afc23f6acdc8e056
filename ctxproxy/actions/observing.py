"""Snapshots of a workspace, and the record of whose tools were running while it changed."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ctxproxy.actions.app import App
from ctxproxy.history.moves import was_dropped
from ctxproxy.store import Owner, Span
from ctxproxy.workspace import git_head, recover

_STALE_SECONDS = 600
"""A tool call with no result after this long yields to the tools of another session."""


@dataclass(frozen=True)
class Observation:
    tree: str
    mark: int
    git_head: str | None


def observe(
    app: App, workspace: str, *, full: bool = False, progress: Callable[[int], None] | None = None
) -> Observation:
    """Raises NotSnapshotted for a folder that is not captured."""
    folder, spans = app.folder(workspace), app.store.spans
    with folder.locked():
        finish_interrupted_restore(app, workspace)
        tree = folder.snapshot(full=full, progress=progress)
        if tree != spans.last_seen(workspace):
            with app.store.transaction():
                if (before := spans.last_seen(workspace)) and before != tree:
                    spans.add(Span(0, workspace, before, tree, time.time()), _owners(app, workspace))
                spans.set_last_seen(workspace, tree)
        return Observation(tree, spans.newest_seq(), git_head(Path(workspace)))


def finish_interrupted_restore(app: App, workspace: str) -> str | None:
    outcome = recover(app.folder(workspace), lambda tag: app.store.spans.has_tag(tag))
    if outcome:
        app.alert("restore", f"{workspace}:{time.time()}", workspace, outcome)
    return outcome


def end_tools(app: App, workspace: str, client: str) -> None:
    """The agent has exited: from now on, changes are not its interrupted calls'."""
    unfinished = [each for each in app.store.spans.running(workspace) if each.client == client]
    try:
        if unfinished:
            observe(app, workspace)
    finally:
        for each in unfinished:
            app.store.spans.stop(each.frame)


def _owners(app: App, workspace: str) -> list[Owner]:
    running = app.store.spans.running(workspace)
    active = {each.session for each in running if time.time() - each.since < _STALE_SECONDS}
    owners = []
    for each in running:
        step = app.store.nodes.find(each.step)
        if step and (each.session in active or not active):
            # The doubt is lifted when the call's results arrive.
            owners.append(
                Owner(0, each.frame, each.step, each.session, "late" if was_dropped(app.store, step) else "interrupted")
            )
    return owners
