"""Search across prompts, answers, calls and results. Each search first brings the index up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import STEP_KINDS, Session
from ctxproxy.jsonio import Json
from ctxproxy.reports.listings import iso
from ctxproxy.reports.passages import returned_to, said_in
from ctxproxy.reports.timeline import title_of
from ctxproxy.state.app import App
from ctxproxy.store.search_index import Hit, SearchIndex, delete_index
from ctxproxy.store.tables.activity import session_stamp

_SEARCHED_KINDS = (*STEP_KINDS, "subagent", "replay")
_ATTEMPTS = 3


def search(app: App, query: str, sessions: list[Session], limit: int) -> list[Json]:
    """Newest first."""
    path = app.settings.home / "search.db"
    for _ in range(_ATTEMPTS):
        try:
            # Opened before the store is read: `rm` deletes it last, so no removed text can be left in a new one.
            with closing(SearchIndex(path)) as index:
                for session in sessions:
                    _catch_up(app, index, session)
                return list(_described(app, index.find(query, [session.id for session in sessions], limit)))
        except sqlite3.Error as error:
            failure = error
            if error.sqlite_errorname != "SQLITE_BUSY":
                delete_index(path)
    raise CtxproxyError(f"The search index {path} cannot be built: {failure}. Check for a full disk, and search again.")


def _catch_up(app: App, index: SearchIndex, session: Session) -> None:
    stamp = session_stamp(app.store.database, session.id)
    if index.is_current(session.id, stamp):
        return
    with index.updating(session.id, stamp) as covered:
        nodes = [
            node
            for node in app.store.nodes.of_session(session.id)
            if node.kind in _SEARCHED_KINDS and node.outcome != "pending" and (node.id, "results") not in covered
        ]
        frames = app.store.frames.many([node.id for node in nodes])
        for node in nodes:
            if (node.id, "said") not in covered:
                index.add(node, "said", said_in(app, node, frames.get(node.id)))
            if (results := returned_to(app, node, frames.get(node.id))) is not None:
                index.add(node, "results", results)


def _described(app: App, hits: list[Hit]) -> Iterator[Json]:
    branches: dict[str, set[str]] = {}
    titles: dict[str, str] = {}
    for hit in hits:
        node = app.store.nodes.find(hit.frame)
        session = app.store.sessions.find(node.session) if node else None
        if node is None or session is None:
            continue
        if session.id not in branches:
            branch = app.store.nodes.path(session.head)
            branches[session.id], titles[session.id] = {each.id for each in branch}, title_of(branch)
        yield {
            "session": session.id,
            "session_name": session.name,
            "session_title": titles[session.id] or None,
            "frame": node.id,
            "frame_kind": node.kind,
            "ref": node.ref if node.id in branches[session.id] else None,
            "time": iso(node.time),
            "kind": hit.kind,
            "tool": hit.tool or None,
            "snippet": hit.snippet,
            "highlights": hit.highlights,
        }
