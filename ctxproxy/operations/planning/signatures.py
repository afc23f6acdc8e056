"""Thinking signatures cover all that precedes them, so an edit in the middle of a history voids those made so far."""

from ctxproxy.state.app import App
from ctxproxy.store import Operation


def void_signatures(app: App, operation: Operation) -> None:
    session = app.store.sessions.get(operation.session)
    operation.details["unsigned_before"] = session.unsigned_through
    app.store.sessions.update(session, unsigned_through=operation.after)


def restore_signatures(app: App, operation: Operation, taken_back: Operation) -> None:
    """If nothing has happened since the edit, the history is again what was signed, and what is cached."""
    void_signatures(app, operation)
    session = app.store.sessions.get(operation.session)
    is_latest = app.store.rules.operations(session.id)[0].id == taken_back.id
    if is_latest and (session.tip is None or app.store.nodes.get(session.tip).seq <= taken_back.after):
        app.store.sessions.update(session, unsigned_through=taken_back.details["unsigned_before"])
