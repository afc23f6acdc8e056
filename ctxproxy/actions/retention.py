"""Keeping the store within its age and size: oldest snapshots first, and conversations last."""

import time
from dataclasses import dataclass

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.removal import delete_session, free_space
from ctxproxy.actions.sessions import is_working
from ctxproxy.history.model import Session
from ctxproxy.history.refs import turns_of
from ctxproxy.store import Span

_ROLE = "retention"
_DAY = 86_400
_SECONDS_BETWEEN_PASSES = 3600
_REFILL_MARGIN = 0.85
"""A pass goes this far below the cap, so that the next step does not start another."""
_LARGEST_SHARE_PER_ROUND = 0.5


@dataclass
class Collection:
    bytes_before: int
    bytes_after: int = 0
    sessions_deleted: int = 0
    snapshots_deleted: int = 0


def store_bytes(app: App) -> int:
    return app.files.size() + app.store.database.size()


def collect_if_due(app: App) -> None:
    stamp = app.settings.home / "collected"
    is_overdue = not stamp.exists() or time.time() - stamp.stat().st_mtime > _SECONDS_BETWEEN_PASSES
    if (is_overdue or store_bytes(app) > app.settings.max_store_bytes) and app.presence.claim(_ROLE):
        try:
            stamp.touch(0o600)
            collect(app, only_if_changed=True)
        finally:
            app.presence.release(_ROLE)


def collect(app: App, *, only_if_changed: bool = False) -> Collection:
    done, cap = Collection(store_bytes(app)), app.settings.max_store_bytes
    cutoff = time.time() - app.settings.keep_days * _DAY
    for session in app.store.sessions.recent(None):
        if session.updated < cutoff and _is_disposable(app, session, cutoff):
            delete_session(app, session)
            done.sessions_deleted += 1
    spare = _spare(app, app.store.pruning.spans(), cutoff)
    done.snapshots_deleted += app.store.pruning.drop_through([span for span in spare if span.time < cutoff])
    done.snapshots_deleted += app.store.pruning.drop_idle_before(cutoff)
    if done.sessions_deleted or done.snapshots_deleted or not only_if_changed or done.bytes_before > cap:
        free_space(app)
    if store_bytes(app) > cap:
        _shrink(app, done, cutoff)
    done.bytes_after = store_bytes(app)
    return done


def _shrink(app: App, done: Collection, cutoff: float) -> None:
    pruning, cap = app.store.pruning, app.settings.max_store_bytes
    was_forced = False
    while store_bytes(app) > cap * _REFILL_MARGIN and (spans := pruning.spans()):
        spare = _spare(app, spans, cutoff)
        if not spare and store_bytes(app) <= cap and not was_forced:
            break
        was_forced = not spare
        excess = 1 - cap * _REFILL_MARGIN / store_bytes(app)
        going = (spare or spans)[: max(round(len(spans) * min(excess, _LARGEST_SHARE_PER_ROUND)), 1)]
        done.snapshots_deleted += pruning.drop_through(going)
        free_space(app)
        for workspace in () if spare else {span.workspace for span in going}:
            message = (
                f"The store reached its cap of {wording.size(cap)}, so snapshots of recent turns were deleted, oldest"
                " first. Raise `max_store_bytes`, or `exclude` large files that change often."
            )
            app.alert("retention", f"{workspace}:{int(time.time() // _DAY)}", workspace, message)
    # Conversations go only where they are themselves the weight.
    for session in reversed(app.store.sessions.recent(None)[1:]):
        if store_bytes(app) > cap and app.store.database.size() > cap / 2 and _is_disposable(app, session, cutoff):
            delete_session(app, session)
            free_space(app)
            done.sessions_deleted += 1
            message = (
                f"The store reached its cap of {wording.size(cap)}, so session {session.id} was deleted. Raise"
                " `max_store_bytes`."
            )
            app.alert("retention", session.id, session.workspace, message)


def _is_disposable(app: App, session: Session, cutoff: float) -> bool:
    """The agent may resume a session at any time, and a rewind must still hold then. Its marks would go with it."""
    marks = app.store.marks.of(session.workspace)
    is_marked = any(each.session == session.id and each.time >= cutoff for each in marks)
    return not (session.ruled or session.name or is_marked or is_working(app, session))


def _spare(app: App, spans: list[Span], cutoff: float) -> list[Span]:
    """Judged afresh each time, since agents and rewinds go on during a pass."""
    needed = _oldest_needed(app, cutoff)
    return [span for span in spans if span.seq <= needed.get(span.workspace, span.seq)]


def _oldest_needed(app: App, cutoff: float) -> dict[str, int]:
    """By workspace, the span past which recent turns, marks and operations need every change."""
    points = app.store.pruning.points_since(cutoff)
    for session in app.store.sessions.recent(None):
        if session.updated < cutoff or not app.settings.keep_turns:
            break
        turns = turns_of(app.store.nodes.path(session.head))[-app.settings.keep_turns :]
        steps = {step.id: step.workspace for turn in turns for step in turn.steps}
        points += [(steps[each.id], each.mark) for each in app.store.frames.many(list(steps)).values() if each.snapshot]
    needed: dict[str, int] = {}
    for workspace, mark in points:
        needed[workspace] = min(mark, needed.get(workspace, mark))
    return needed
