"""What an agent had running at the moment when each file changed."""

import os
import time
from collections.abc import Sequence

from ctxproxy.state.activity import file_clock, state_between
from ctxproxy.state.app import App
from ctxproxy.store.tables.spans import Running, State, Stretch
from ctxproxy.workspace import Change, MissingData
from ctxproxy.workspace.model import parents

_SECOND = 10**9
_REPORT_SECONDS = 0.15
"""By then a proxy has stored what it saw."""


def gather_evidence(app: App, running: Sequence[Running], before: str, after: str) -> dict[str, dict[str, State]]:
    """By frame, for those whose agent is watched, as `Owner.evidence`."""
    if not any(each.proxy for each in running):
        return {}
    try:
        changes = app.files.diff(before, after)
    except MissingData:
        return {}
    workspace = running[0].workspace
    moments = _moments(workspace, changes, int(app.store.spans.seen_at(workspace) * _SECOND))
    watched = {each.frame: watch.stretches for each in running if (watch := app.activity.current(each.frame))}
    if any(each.proxy and each.frame not in watched for each in running):
        age = (file_clock() - max((last for _, last in moments.values()), default=0)) / _SECOND
        time.sleep(min(max(_REPORT_SECONDS - age, 0), _REPORT_SECONDS))
        watched = {**_as_stored(app, workspace), **watched}
    found: dict[str, dict[str, State]] = {}
    for frame, stretches in watched.items():
        states = {os.fsdecode(path): state_between(stretches, *moment) for path, moment in moments.items()}
        found[frame] = {path: state for path, state in states.items() if state != "call"}
    return found


def changed_at(workspace: str, path: bytes) -> int:
    """In nanoseconds. For a path that is gone, when the folder above it last changed."""
    for each in (path, *parents(path), b""):
        try:
            return os.lstat(os.fsencode(workspace) + b"/" + each).st_ctime_ns
        except OSError:
            continue
    return file_clock()


def _moments(workspace: str, changes: Sequence[Change], seen: int) -> dict[bytes, tuple[int, int]]:
    """The earliest and latest time of each change. `seen` is that of the snapshot before them."""
    times = {change.path: changed_at(workspace, change.path) for change in changes}
    moments = {}
    for change in changes:
        first = last = times[change.path]
        if change.after is None:
            first = min(seen, last)
        elif last < seen and (above := [times[folder] for folder in parents(change.path) if folder in times]):
            # A file keeps its times when its folder is moved.
            first, last = sorted((seen, max(above)))
        # Some disks keep whole seconds only, or every other.
        moments[change.path] = first, last + (0 if last % _SECOND else 2 * _SECOND)
    return moments


def _as_stored(app: App, workspace: str) -> dict[str, list[Stretch]]:
    found = {}
    for each in app.store.spans.running(workspace, with_jobs=True):
        if each.proxy and each.stretches:
            *earlier, (since, state) = each.stretches
            # A proxy that was killed did not see the last stretch end.
            is_known = state == "idle" or app.presence.is_held(each.proxy)
            found[each.frame] = [*earlier, (since, state if is_known else "stray")]
    return found
