"""Naming the present point."""

import re
import time

from ctxproxy.authorship.observing import observe
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.refs import is_numbered
from ctxproxy.history.sessions import new_session_id
from ctxproxy.state.app import App
from ctxproxy.store import Mark
from ctxproxy.workspace import NotSnapshotted

NO_AGENT = "none"


def session_for_mark(app: App, workspace: str, ref: str | None) -> Session | None:
    """Where no agent has worked yet, a mark still needs a session to log its rewinds in. That one has no turns."""
    if app.store.sessions.recent(workspace, 1) or not app.store.marks.find(workspace, (ref or "").removesuffix("+")):
        return None
    session = Session(new_session_id(), workspace, NO_AGENT, "", time.time(), time.time())
    app.store.sessions.add(session)
    return session


def set_mark(app: App, workspace: str, session: Session | None, name: str) -> Mark:
    if not re.fullmatch(r"[^\W\d][\w.-]*", name) or is_numbered(name) or app.store.nodes.has(name):
        raise CtxproxyError(
            f"{name!r} cannot name a mark. Start with a letter, go on with letters, digits, dots and dashes,"
            " and avoid `last` and frame ids."
        )
    mark = Mark(workspace, name, time.time(), None, 0, None, None, None)
    if session:
        mark.session, mark.node = session.id, session.head
    try:
        seen = observe(app, workspace, full=True)
        mark.snapshot, mark.mark, mark.git_head = seen.tree, seen.mark, seen.git_head
    except NotSnapshotted:
        if session is None:
            raise
    app.store.marks.set(mark)
    return mark
